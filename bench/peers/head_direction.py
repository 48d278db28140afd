"""The posteriors of 5302 windows of head-direction cells on 36 angles, as one matrix product."""

from common import best_of, report, setup
from head_direction_data import read_recording

args = setup(["numpy"], layout=["windows_in_rows", "windows_in_columns"])
import numpy as np

PASSES = 2000
recording = read_recording()
MEANS = np.array(recording["means"])
# An array with a row for each window, whichever way it lies in memory. Nothing is allocated in a pass.
ORDER = "C" if args.layout == "windows_in_rows" else "F"
COUNTS = np.array(recording["counts"], dtype=float, order=ORDER)
table = np.empty((len(COUNTS), len(MEANS)), order=ORDER)


def decode(means, out):
    np.matmul(COUNTS, np.log(means).T, out=out)
    out -= means.sum(1)
    out -= out.max(1, keepdims=True)
    np.exp(out, out=out)
    out *= 1 / out.sum(1, keepdims=True)


def run():
    for gain in np.linspace(2, 1, PASSES):
        decode(gain * MEANS, table)


_, run_s, cpu_s = best_of(args, run)
report(args, "head_direction", np.__version__, 0.0, run_s, cpu_s, mean_peak=table.max(1).mean())
