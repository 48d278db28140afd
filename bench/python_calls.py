"""What a warm call from Python costs. The programs do next to no work, so the whole time is overhead."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from goals import Row

NAME = "python"
CALLS = 2000
GOAL_MS = 1.0

SOURCE = """
param gain: Hz = 10 Hz
data d: {x: real[N]} = "none.csv"
model Mean() {
  mu ~ Normal(0, 1)
  x[i in 0..N] ~ Normal(mu, 1)
}
fn scaled(x) = gain * x
experiment total { report rate = sum(scaled(d.x)) * uniform() }
"""


def median_ms(call: Callable[[int], object]) -> float:
    call(0)
    seconds = []
    for k in range(1, CALLS + 1):
        start = time.perf_counter()
        call(k)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def measure_calls(bnmc: Path) -> tuple[str, list[Row]]:
    sys.path.insert(0, str(bnmc.parent.parent / "python"))
    import bnm

    program = bnm.Program(SOURCE)
    x = np.linspace(-1, 1, 20)
    scaled = program.function("scaled")
    model = program.model("Mean() given (x = d.x)", data={"d": {"x": x}})
    calls: dict[str, Callable[[int], object]] = {
        "run, new param, data and seed": lambda k: program.run(
            params={"gain": f"{k + 1} Hz"}, data={"d": {"x": x[k % 10 :]}}, seed=k
        )["rate"],
        "function of an array": lambda k: scaled(x + k),
        "logp_grad": lambda k: model.logp_grad([k / CALLS]),
    }
    times = {name: median_ms(call) for name, call in calls.items()}
    return "", [
        Row(name, f"{ms:.3f} ms", "", f"< {GOAL_MS:g} ms", ms < GOAL_MS) for name, ms in times.items()
    ]
