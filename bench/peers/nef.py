"""An ensemble of 500 LIF neurons turns band-limited Gaussian noise into uniform variates."""

from common import report, setup, timed

args = setup(["nengo"])
import nengo
import numpy as np
from scipy.special import ndtr

SECONDS, RMS = 100, 0.3

with nengo.Network(seed=1) as network:
    noise = nengo.Node(nengo.processes.WhiteSignal(SECONDS, high=12, rms=RMS))
    cells = nengo.Ensemble(500, dimensions=1)
    variate = nengo.Node(size_in=1)
    nengo.Connection(noise, cells, synapse=None)
    nengo.Connection(cells, variate, function=lambda x: 2 * ndtr(x / RMS) - 1, synapse=0.005)
    probe = nengo.Probe(variate)


def build():
    return nengo.Simulator(
        network, model=nengo.builder.Model(decoder_cache=nengo.cache.NoDecoderCache()), progress_bar=False
    )


def run():
    simulator.reset()
    return timed(lambda: simulator.run(SECONDS))[1:]


simulator, build_s, _ = timed(build)
with simulator:
    run_s, cpu_s = min(run() for _ in range(args.repeats))
values = simulator.data[probe][:, 0]
report(
    args, "nef", nengo.__version__, build_s, run_s, cpu_s, sd=values.std(), mean_size=np.abs(values).mean()
)
