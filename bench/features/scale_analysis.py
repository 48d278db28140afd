"""A recording of 1,000 neurons at 5 Hz. The size is its length in seconds."""

from typing import Any

import numpy as np
from features import _recordings as loops
from features._recordings import compiled, record, squares
from survey import Job, Topic

topic = Topic(environments={"numba": "files"})


@topic.row(
    small=360, large=3600, program="analysis", note="BNM first sorts the spikes by time, and checks each one."
)
def whole_session(seconds: int) -> Job:
    """From spikes a neuron at a time, as NWB holds them: rates, CVs, Fano factors and all correlations."""
    r = record(seconds, neurons=1000, rate=5)
    by_neuron = np.argsort(r.i.astype(np.int16), kind="stable")
    t, i = r.t[by_neuron], r.i[by_neuron]

    def analyse() -> Any:
        counts = compiled(loops.count_loop)(t, i, r.neurons, 10 * seconds, 0.1)
        means = counts.mean(0)
        cvs = compiled(loops.cv_loop)(t, i, r.neurons)
        fano = counts.var(0, ddof=1) / means
        return [10 * means.mean(), cvs.mean(), fano.mean(), squares(np.corrcoef(counts.T))]

    return Job({"numba": analyse}, {"d": {"t": t, "i": i}}, r.params)
