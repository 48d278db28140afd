"""Meta-d' of 19 people by maximum likelihood, from their rating counts."""

import importlib.metadata
import warnings

from common import best_of, report, setup, timed
from ratings import LEVELS, read_counts

args = setup(["metadpy"])
import numpy as np
from metadpy.mle import metad

warnings.simplefilter("ignore")
counts = np.array(read_counts(), dtype=float)


def fit(table):
    return metad(nR_S1=table[0].copy(), nR_S2=table[1].copy(), nRatings=LEVELS)["meta_d"].item()


_, build_s, _ = timed(lambda: fit(counts[0]))  # numba compiles on the first call
fits, run_s, cpu_s = best_of(args, lambda: [fit(table) for table in counts])
version = importlib.metadata.version("metadpy")
report(args, "meta_d", version, build_s, run_s, cpu_s, mean_meta_d=np.mean(fits), meta_d=fits)
