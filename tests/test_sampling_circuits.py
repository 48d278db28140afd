"""Circuits made from generated models, against importance sampling, which needs no gradient."""

import numpy as np
import pytest

# Each is a prior, and an expression of the latent {0} that is of order 1 and near 0.
SCALAR_PRIORS = [
    (" ~ Gamma(5, 4)", "({0} - 1)"),
    (" ~ Beta(3, 4)", "(3 * {0} - 1)"),
    (" ~ LogNormal(0, 0.4)", "log({0})"),
    (" ~ StudentT(12, 0.3, 0.8)", "tanh({0})"),
    (" ~ Truncated(Normal(0.5, 0.6), -1, 2)", "{0}"),
    (": ms ~ Gamma(6, 1 / 2 ms)", "({0} / 10 ms - 1)"),
    (" ~ VonMises(10 deg, 5)", "sin({0})"),
    (" ~ Normal(0.4 * tanh({earlier}), 0.7)", "{0}"),
]


def observation(rng, drive):
    return [
        (f"Poisson(2 * exp({drive}))", rng.integers(1, 4)),
        (f"StudentT(6, {drive}, 0.7)", round(rng.normal(0, 0.4), 2)),
        (f"Binomial(6, 1 / (1 + exp(-({drive}))))", rng.integers(2, 5)),
    ][rng.integers(3)]


def generated_model(seed):
    """A model `p` with 2 to 10 latent numbers. Each observation couples several, also by a product."""
    rng = np.random.default_rng(seed)
    size = 2 + seed % 9
    lines, features, observed = [], [], []
    if size >= 5 and seed % 2:
        lines.append("shares ~ Dirichlet([3, 4, 5])")
        features += [f"(3 * shares[{k}] - 1)" for k in range(3)]
    while len(features) < size:
        name = f"a{len(features)}"
        prior, feature = SCALAR_PRIORS[rng.integers(len(SCALAR_PRIORS) if features else 3)]
        lines.append(name + prior.format(earlier=features[-1] if features else None))
        features.append(feature.format(name))
    for k in range(1 + size // 2):
        chosen = rng.choice(features, min(size, 3), replace=False)
        terms = [f"{rng.choice([-1, 1]) * rng.uniform(0.4, 0.8):.2f} * {each}" for each in chosen]
        distribution, value = observation(rng, " + ".join([*terms, "0.15 * " + " * ".join(chosen)]))
        lines.append(f"y{k} ~ {distribution}")
        observed.append(f"y{k} = {value}")
    body = "\n  ".join(lines)
    return f"model Generated() {{\n  {body}\n}}\np = Generated() given ({', '.join(observed)})\n"


EXPERIMENT = """
param effort = 1
experiment match {
  reference = infer(p, Importance(effort * 100000))
  langevin = simulate(LangevinCircuit(p, tau = 20 ms), effort * 60 s, dt = 0.02 ms, every = 4 ms,
    skip = 1 s, method = euler)
  M = 0.8 * eye(p.dim) + 0.2
  hamiltonian = simulate(HamiltonianCircuit(p, M), effort * 200 s, dt = 0.1 ms, every = 10 ms, skip = 2 s)
  boards = {langevin: scoreboard(langevin, reference), hamiltonian: scoreboard(hamiltonian, reference)}
  report worst_z = [boards.langevin.worst_z, boards.hamiltonian.worst_z]
  report resolution = [boards.langevin.cov_error.mcse, boards.hamiltonian.cov_error.mcse]
  report settled = simulate(PredictiveCodingCircuit(p), 3 s).last.sample
  report mode = map(p)
}
"""


@pytest.mark.parametrize(
    "seed", [pytest.param(k, marks=[pytest.mark.slow] * (k not in (0, 7))) for k in range(20)]
)
def test_networks_match_the_reference(bnm, seed):
    program = generated_model(seed) + EXPERIMENT
    found = bnm(program, "--seed", seed + 1).reports
    # The models make about 1,000 comparisons, so one time in ten chance takes one past 4 errors.
    # A fresh run that is four times as long clears that, and shows a real bias at twice as many errors.
    if max(found["worst_z"]) >= 4:
        found = bnm(program, "--seed", seed + 101, "--set", "effort=4").reports
    assert max(found["worst_z"]) < 4
    assert max(found["resolution"]) < 0.05
    for name, value in found["settled"].items():
        np.testing.assert_allclose(value, found["mode"][name], rtol=1e-4, atol=1e-6)
