"""Spiking networks in Brian 2's C++ mode, at any number of neurons. Potentials are in mV."""

from collections.abc import Callable
from typing import Any

import numpy as np
from peers.common import brian_build
from survey import Job, Outcome, prepared

Network = Callable[[Any, int], tuple[list[Any], Any]]


def coba(b: Any, n: int) -> tuple[list[Any], Any]:
    equations = """dv/dt = ((-60 - v) + ge * (0 - v) + gi * (-80 - v) + 20) / (20*ms) : 1 (unless refractory)
                   dge/dt = -ge / (5*ms) : 1
                   dgi/dt = -gi / (10*ms) : 1"""
    cells = b.NeuronGroup(n, equations, "euler", threshold="v > -50", reset="v = -60", refractory="5*ms")
    cells.v = "-60 + 10 * rand()"
    objects = [cells]
    for sources, jump in (cells[: n * 4 // 5], "ge_post += 0.6"), (cells[n * 4 // 5 :], "gi_post += 6.7"):
        objects.append(b.Synapses(sources, cells, on_pre=jump))
        objects[-1].connect(p=80 / n)
    return objects, b.SpikeMonitor(cells)


def brunel(b: Any, n: int, has_own_delays: bool = False) -> tuple[list[Any], Any]:
    leak = "dv/dt = -v / (20*ms) : 1 (unless refractory)"
    cells = b.NeuronGroup(n, leak, "exact", threshold="v > 20", reset="v = 10", refractory="2*ms")
    cells.v = "20 * rand()"
    objects = [cells, b.PoissonInput(cells, "v", N=1000, rate=20 * b.Hz, weight=0.1)]
    rng = np.random.default_rng(1)
    for sources, degree, weight in (cells[: n * 4 // 5], 1000, 0.1), (cells[n * 4 // 5 :], 250, -0.5):
        delay = None if has_own_delays else 1.5 * b.ms
        synapses = b.Synapses(sources, cells, on_pre=f"v_post += {weight}", delay=delay)
        chosen = np.concatenate([rng.choice(len(sources), degree, replace=False) for _ in range(n)])
        order = np.argsort(chosen, kind="stable")  # Sorted by source, it misses the cache far less.
        synapses.connect(i=chosen[order], j=order // degree)
        if has_own_delays:
            synapses.delay = "(10 + floor(11 * rand())) * 0.1*ms"
        objects.append(synapses)
    return objects, b.SpikeMonitor(cells)


def beside_brian(network: Network, seconds: float, tolerance_hz: float) -> Callable[[int], Job]:
    """The answer is the mean rate. Brian's time is that of its stepping loop, without the wiring."""

    def job(n: int) -> Job:
        def prepare() -> Callable[[], Outcome]:
            run = brian_build(lambda b: network(b, n), seconds, "brian")

            def rate() -> Outcome:
                run_s, spikes = run()
                return Outcome(spikes / n / seconds, seconds=run_s)

            return rate

        return Job({"brian2": prepared(prepare)}, params={"duration": f"{seconds} s"}, tolerance=tolerance_hz)

    return job
