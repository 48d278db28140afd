"""The networks of ../programs/spike_times.bnm in Brian 2. Prints every spike, and the last weights."""

import json

from common import setup

N = int(setup(["brian2"], neurons=["20", "50"]).neurons)
import brian2 as b
import numpy as np
from brian2 import ms

WIRED = "i != j and (7 * i + 3 * j) % 5 < 2"
OWN_DELAY = "((3 * i + 5 * j) % 31) * 0.1 * ms"
DRIVE = "21 * mV + 0.7 * mV * i * scale"
scale = 20 / N
b.prefs.codegen.target = "numpy"
b.defaultclock.dt = 0.1 * ms


def current_cells(method="exact"):
    cells = b.NeuronGroup(
        N,
        """
        dv/dt = (drive + current + leak - v) / (20 * ms) : volt (unless refractory)
        dcurrent/dt = -current / (5 * ms) : volt
        drive : volt (constant)
        leak : volt
        """,
        threshold="v > 20 * mV",
        reset="v = 10 * mV",
        refractory=3 * ms,
        method=method,
    )
    cells.drive = DRIVE
    return cells


def linked(delay, model="", **blocks):
    cells = current_cells()
    links = b.Synapses(cells, cells, model, method="exact", **blocks)
    links.connect(WIRED)
    links.delay = delay
    return cells, links


def jumps(delay):
    return linked(
        delay,
        on_pre="""
        v_post += 0.9 * mV * scale * sin(i + 2 * j)
        current_post += 2 * mV * scale * cos(3 * i + j)
        """,
    )


def timing(delay):
    cells, links = linked(
        delay,
        """
        w : volt
        dbefore/dt = -before / (17 * ms) : volt (event-driven)
        dafter/dt = -after / (34 * ms) : volt (event-driven)
        """,
        on_pre="current_post += w; before += 0.1 * mV * scale; w = clip(w - after, 0 * mV, 3 * mV * scale)",
        on_post="after += 0.055 * mV * scale; w = clip(w + before, 0 * mV, 3 * mV * scale)",
    )
    links.w = "1 * mV * scale"
    return cells, links


def depressing():
    cells, links = linked(
        0.5 * ms,
        "dw/dt = (1 - w) / (200 * ms) : 1 (clock-driven)",
        on_pre="current_post += 4 * mV * scale * w; w *= 0.7",
    )
    links.w = 1
    return cells, links


def conductances(method):
    cells = b.NeuronGroup(
        N,
        """
        dv/dt = (-60 * mV - v - ge * v + gi * (-80 * mV - v) + drive) / (20 * ms) : volt (unless refractory)
        dge/dt = -ge / (5 * ms) : 1
        dgi/dt = -gi / (10 * ms) : 1
        drive : volt (constant)
        """,
        threshold="v > -50 * mV",
        reset="v = -60 * mV",
        refractory=5 * ms,
        method=method,
    )
    cells.v = "-60 * mV"
    cells.drive = "12 * mV + 0.6 * mV * i * scale"
    excitation = b.Synapses(cells, cells, on_pre="ge_post += 0.11 * scale")
    excitation.connect(f"4 * i < {3 * N} and {WIRED}")
    inhibition = b.Synapses(cells, cells, on_pre="gi_post += 0.7 * scale", delay=0.8 * ms)
    inhibition.connect(f"4 * i >= {3 * N} and {WIRED}")
    return cells, excitation, inhibition


def adapting():
    cells = b.NeuronGroup(
        N,
        """
        dv/dt = (drive - v - w) / (20 * ms) : volt
        dw/dt = (0.3 * v - w) / (80 * ms) : volt
        drive : volt (constant)
        """,
        threshold="v > 20 * mV",
        reset="v = 8 * mV; w += 1.5 * mV",
        method="exact",
    )
    cells.drive = f"{DRIVE} + 8 * mV"
    links = b.Synapses(cells, cells, on_pre="v_post += 0.31 * mV * scale")
    links.connect(WIRED)
    return cells, links


def gap_junctions():
    cells = current_cells("euler")
    links = b.Synapses(cells, cells, "leak_post = 0.03 * scale * (v_pre - v_post) : volt (summed)")
    links.connect(WIRED)
    return cells, links


def run(cells, *connections):
    spikes = b.SpikeMonitor(cells)
    b.Network(cells, *connections, spikes).run(600 * ms, namespace={"scale": scale})
    result = {
        "steps": np.rint(spikes.t / b.defaultclock.dt).astype(int).tolist(),
        "neurons": spikes.i[:].tolist(),
    }
    if "w" in connections[0].equations:
        result["weights"] = connections[0].w_[:].tolist()
    return result


METHODS = {"euler": "euler", "exponential_euler": "exponential_euler", "midpoint": "rk2", "rk4": "rk4"}
networks = {
    "zero_delay": run(*jumps(0 * ms)),
    "shared_delay": run(*jumps(1.5 * ms)),
    "own_delays": run(*jumps(OWN_DELAY)),
    "adaptation": run(*adapting()),
    **{f"conductances_{ours}": run(*conductances(theirs)) for ours, theirs in METHODS.items()},
    "stdp_shared_delay": run(*timing(1 * ms)),
    "stdp_own_delays": run(*timing(OWN_DELAY)),
    "depression": run(*depressing()),
    "gap_junctions": run(*gap_junctions()),
}
print(json.dumps({"version": b.__version__, "networks": networks}))
