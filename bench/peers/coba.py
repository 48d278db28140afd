"""COBA network (Brette et al. 2007, benchmark 1), with a constant drive."""

from common import network_run

N, NE, SECONDS = 4000, 3200, 10


def in_brian(b):
    ms = b.ms
    # v in mV; conductances in units of the leak conductance (10 nS)
    cells = b.NeuronGroup(
        N,
        """
        dv/dt = ((-60 - v) + ge * (0 - v) + gi * (-80 - v) + 20) / tau : 1 (unless refractory)
        dge/dt = -ge / tau_e : 1
        dgi/dt = -gi / tau_i : 1
        """,
        threshold="v > -50",
        reset="v = -60",
        refractory=5 * ms,
        method="euler",
        namespace={"tau": 20 * ms, "tau_e": 5 * ms, "tau_i": 10 * ms},
    )
    cells.v = "-60 + 10 * rand()"
    exc = b.Synapses(cells[:NE], cells, on_pre="ge_post += 0.6")
    inh = b.Synapses(cells[NE:], cells, on_pre="gi_post += 6.7")
    exc.connect(p=0.02)
    inh.connect(p=0.02)
    return [cells, exc, inh], b.SpikeMonitor(cells)


def in_annarchy(ann, network):
    cell = ann.Neuron(
        equations=[
            "20.0 * dv/dt = (-60.0 - v) + g_exc * (0.0 - v) + g_inh * (-80.0 - v) + 20.0",
            "5.0 * dg_exc/dt = -g_exc",
            "10.0 * dg_inh/dt = -g_inh",
        ],
        spike="v > -50.0",
        reset="v = -60.0",
        refractory=5.0,
    )
    cells = network.create(N, cell)
    cells.v = ann.Uniform(-60.0, -50.0)
    network.connect(cells[:NE], cells, "exc").fixed_probability(0.02, weights=0.6)
    network.connect(cells[NE:], cells, "inh").fixed_probability(0.02, weights=6.7)
    return cells


if __name__ == "__main__":
    network_run("coba", {"brian2": in_brian, "annarchy": in_annarchy}, N, SECONDS)
