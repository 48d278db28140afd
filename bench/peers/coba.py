"""COBA network (Brette et al. 2007, benchmark 1), with a constant drive."""

from common import brian_run, setup

N, NE, SECONDS = 4000, 3200, 10


def network(b):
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


if __name__ == "__main__":
    brian_run(setup(["brian2"]), "coba", network, N, SECONDS)
