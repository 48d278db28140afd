"""Neural samplers on generated models, against enumeration in NumPy."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest

SEEDS = [pytest.param(seed, marks=[] if seed in (0, 3, 8) else [pytest.mark.slow]) for seed in range(20)]
TRIALS = 64


@dataclass
class Generated:
    source: str  # Declares `Generated()` and `latents(sample)`, which has a column for each.
    states: np.ndarray
    mass: np.ndarray

    def moments(self):
        mean = self.mass @ self.states
        centred = self.states - mean
        return mean, (centred.T * self.mass) @ centred

    def product_of_marginals(self):
        columns = self.states.T
        return np.prod([np.bincount(column, self.mass)[column] for column in columns], axis=0)

    def divergence(self, share):
        return np.sum(self.mass * np.log(self.mass / share))


def generate(seed, largest=2, order=3):
    """2 to 10 latents of up to `largest` values, tied by random tables of `order` latents and of two."""
    rng = np.random.default_rng(seed)
    n = 2 + seed % 9
    sizes = rng.integers(2, largest + 1, n)
    states = np.array(list(itertools.product(*map(range, sizes))))
    lines, log_mass = [], np.zeros(len(states))
    for k, size in enumerate(sizes):
        prior = rng.dirichlet(np.full(size, 8.0))
        lines.append(f"v{k} ~ Categorical({prior.tolist()})")
        log_mass += np.log(prior)[states[:, k]]
    for width in (min(order, n), *[2] * (n // 2)):
        scope = rng.choice(n, width, replace=False)
        agree = np.ptp(np.indices(sizes[scope]), axis=0) == 0
        table = rng.normal(0, 0.3, sizes[scope]) + 1.5 * agree
        lines.append(f"factor {table.tolist()}[{', '.join(f'v{k}' for k in scope)}]")
        log_mass += table[tuple(states[:, scope].T)]
    source = "model Generated() {\n" + "\n".join(lines) + "\n}\n"
    source += f"fn latents(x) = transpose([{', '.join(f'x.v{k}' for k in range(n))}])\n"
    return Generated(source, states, np.exp(log_mass) / np.exp(log_mass).sum())


@pytest.mark.parametrize("seed", SEEDS)
def test_sampler_and_circuit_match_means_and_covariances(bnm, seed):
    model = generate(seed, largest=2 + seed % 2)
    mean, covariance = model.moments()
    reports = bnm(f"""{model.source}
        fn moments(sample) {{
          centred = latents(sample) - {mean.tolist()}
          {{shift: mean(centred, axis = 0), spread: transpose(centred) @ centred / len(centred)}}
        }}
        experiment both {{
          each = trials {TRIALS} {{
            chain = moments(infer(Generated(), NeuralSampling(), chains = 1, draws = 10000))
            spikes = moments(simulate(NeuralSamplingCircuit(Generated()), 11 s, dt = 1 ms, skip = 1 s).sample)
          }}
          report shifts = [each.chain.shift, each.spikes.shift]
          report spreads = [each.chain.spread, each.spikes.spread]
        }}""").reports
    for name, truth in (("shifts", 0), ("spreads", covariance)):
        found = np.array(reports[name])
        error = found.std(axis=1, ddof=1) / np.sqrt(TRIALS)
        assert np.all(np.abs(found.mean(axis=1) - truth) < 4 * error)


def shares_of_states(bnm, model, runs):
    """The share of each run's time in each state of a binary model."""
    n = model.states.shape[1]
    places = [2**k for k in reversed(range(n))]
    reports = bnm(f"""{model.source}
        fn counts(run) = bincount(latents(run.sample) @ {places}, minlength = {2**n})
        experiment all_runs {{ report found = [{", ".join(f"counts({run})" for run in runs)}] }}""").reports
    counts = np.array(reports["found"]) + 1
    return counts / counts.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_approximate_circuits_beat_the_product_of_marginals(bnm, seed):
    model = generate(seed)
    runs = [
        "simulate(AuxiliaryCircuit(Generated()), 1000 s, dt = 4 ms)",
        "simulate(MarkovBlanketCircuit(Generated()), 300 s, dt = 0.5 ms, every = 4 ms)",
        'simulate(NeuralSamplingCircuit(Generated(), recovery = "moderate"), 300 s, dt = 2 ms)',
    ]
    for share in shares_of_states(bnm, model, runs):
        assert model.divergence(share) < model.divergence(model.product_of_marginals()) / 2


@pytest.mark.parametrize("seed", [1, 7])
def test_alpha_psps_beat_the_product_of_marginals(bnm, seed):
    model = generate(seed, order=2)
    run = 'simulate(NeuralSamplingCircuit(Generated(), psp = "alpha"), 500 s, dt = 1 ms)'
    (share,) = shares_of_states(bnm, model, [run])
    assert model.divergence(share) < model.divergence(model.product_of_marginals())
