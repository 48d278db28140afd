"""The networks of ../programs/spike_times.bnm in Brian 2. Prints the step and the neuron of every spike."""

import json

from common import setup

setup(["brian2"])
import brian2 as b
import numpy as np
from brian2 import ms

N = 20
WIRED = "i != j and (7 * i + 3 * j) % 5 < 2"
b.prefs.codegen.target = "numpy"
b.defaultclock.dt = 0.1 * ms


def current_cells():
    cells = b.NeuronGroup(
        N,
        """
        dv/dt = (drive + current - v) / (20 * ms) : volt (unless refractory)
        dcurrent/dt = -current / (5 * ms) : volt
        drive : volt (constant)
        """,
        threshold="v > 20 * mV",
        reset="v = 10 * mV",
        refractory=3 * ms,
        method="exact",
    )
    cells.drive = "21 * mV + 0.7 * mV * i"
    return cells


def delayed():
    cells = current_cells()
    links = b.Synapses(
        cells, cells, on_pre="v_post += 0.9 * mV * sin(i + 2 * j); current_post += 2 * mV * cos(3 * i + j)"
    )
    links.connect(WIRED)
    links.delay = "((3 * i + 5 * j) % 31) * 0.1 * ms"
    return cells, links


def conductances():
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
        method="euler",
    )
    cells.v = "-60 * mV"
    cells.drive = "12 * mV + 0.6 * mV * i"
    excitation = b.Synapses(cells, cells, on_pre="ge_post += 0.11")
    excitation.connect(f"i < 15 and {WIRED}")
    inhibition = b.Synapses(cells, cells, on_pre="gi_post += 0.7", delay=0.8 * ms)
    inhibition.connect(f"i >= 15 and {WIRED}")
    return cells, excitation, inhibition


def plastic():
    cells = current_cells()
    links = b.Synapses(
        cells,
        cells,
        """
        w : volt
        dbefore/dt = -before / (17 * ms) : volt (event-driven)
        dafter/dt = -after / (34 * ms) : volt (event-driven)
        """,
        on_pre="current_post += w; before += 0.1 * mV; w = clip(w - after, 0 * mV, 3 * mV)",
        on_post="after += 0.055 * mV; w = clip(w + before, 0 * mV, 3 * mV)",
        delay=1 * ms,
    )
    links.connect(WIRED)
    links.w = "1 * mV"
    return cells, links


result = {"version": b.__version__}
for make_network in (delayed, conductances, plastic):
    objects = make_network()
    spikes = b.SpikeMonitor(objects[0])
    b.Network(*objects, spikes).run(2 * b.second, namespace={})
    result[f"{make_network.__name__}_steps"] = np.rint(spikes.t / b.defaultclock.dt).astype(int).tolist()
    result[f"{make_network.__name__}_neurons"] = spikes.i[:].tolist()
print(json.dumps(result))
