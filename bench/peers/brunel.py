"""Brunel (2000) model A in the asynchronous irregular state (g = 5, eta = 2)."""

import math

from common import network_run

N, NE, SECONDS = 12500, 10000, 1


def in_brian(b):
    import numpy as np

    ms = b.ms
    cells = b.NeuronGroup(
        N,
        "dv/dt = -v / tau : 1 (unless refractory)",  # v in mV
        threshold="v > 20",
        reset="v = 10",
        refractory=2 * ms,
        method="exact",
        namespace={"tau": 20 * ms},
    )
    cells.v = "20 * rand()"
    exc = b.Synapses(cells[:NE], cells, on_pre="v_post += 0.1", delay=1.5 * ms)
    inh = b.Synapses(cells[NE:], cells, on_pre="v_post -= 0.5", delay=1.5 * ms)
    rng = np.random.default_rng(1)
    for synapses, sources in (exc, NE), (inh, N - NE):
        degree = sources // 10
        pre = np.concatenate([rng.choice(sources, degree, replace=False) for _ in range(N)])
        order = np.argsort(pre.astype(np.int16), kind="stable")  # sorted by source: far fewer cache misses
        synapses.connect(i=pre[order], j=order // degree)
    drive = b.PoissonInput(cells, "v", N=1000, rate=20 * b.Hz, weight=0.1)
    return [cells, exc, inh, drive], b.SpikeMonitor(cells)


def in_nest(nest):
    cell = {
        "tau_m": 20.0,
        "E_L": 0.0,
        "V_th": 20.0,
        "V_reset": 10.0,
        "t_ref": 2.0,
        "V_m": nest.random.uniform(0.0, 20.0),
    }
    cells = nest.Create("iaf_psc_delta", N, cell)
    one_weight = {
        "synapse_model": "static_synapse_hpc",
        "delay": 1.5,
    }  # The smallest synapses.
    nest.Connect(
        nest.Create("poisson_generator", params={"rate": 20000.0}),
        cells,
        syn_spec={"weight": 0.1, "delay": 1.5},
    )
    for sources, weight in (cells[:NE], 0.1), (cells[NE:], -0.5):
        rule = {"rule": "fixed_indegree", "indegree": len(sources) // 10, "allow_multapses": False}
        nest.Connect(sources, cells, rule, {**one_weight, "weight": weight})
    return cells


def in_annarchy(ann, network):
    # A conductance with no equation is cleared in each step, so it acts as a jump. The drive is the diffusion
    # approximation of Poisson(2) jumps.
    cell = ann.Neuron(
        equations=[f"v = {math.exp(-0.1 / 20)} * v + g_exc + Normal(0.2, {0.1 * math.sqrt(2)})"],
        spike="v > 20.0",
        reset="v = 10.0",
        refractory=2.0,
    )
    cells = network.create(N, cell)
    cells.v = ann.Uniform(0.0, 20.0)
    for sources, weight in (cells[:NE], 0.1), (cells[NE:], -0.5):
        network.connect(sources, cells, "exc").fixed_number_pre(
            sources.size // 10, weights=weight, delays=1.5
        )
    return cells


if __name__ == "__main__":
    network_run(
        "brunel", {"brian2": in_brian, "nest-simulator": in_nest, "annarchy": in_annarchy}, N, SECONDS
    )
