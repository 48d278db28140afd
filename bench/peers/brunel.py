"""Brunel (2000) model A in the asynchronous irregular state (g = 5, eta = 2)."""

from common import brian_run, setup

N, NE, SECONDS = 12500, 10000, 1


def network(b):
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


if __name__ == "__main__":
    brian_run(setup(["brian2"]), "brunel", network, N, SECONDS)
