"""Checks of fits: the diagnostics against ArviZ, and the warnings and tables as a user sees them."""

import numpy as np
import pytest
from arviz_stats.base import array_stats as arviz
from scipy import special, stats

DIAGNOSE = """
data draws: real[N, V] = "draws.npy"
data chain: int[N] = "chain.npy"
x = tag(draws, {chain})
experiment e {
  report bulk = ess(x)
  report tail = ess_tail(x)
  report r = rhat(x)
  report error = mcse(x)
  report time = autocorrelation_time(x)
}
"""


def autoregressive(rng, correlation, shape):
    x = rng.standard_normal(shape)
    for k in range(1, shape[1]):
        x[:, k] = correlation * x[:, k - 1] + np.sqrt(1 - correlation**2) * x[:, k]
    return x


def awkward_chains(chains, length):
    """Chain by draw by variable: fast, slow, alternating, heavy-tailed, tied, shifted, unequally wide."""
    rng, shape = np.random.default_rng(1), (chains, length)
    apart = np.arange(chains)[:, None]
    columns = [autoregressive(rng, correlation, shape) for correlation in (0, 0.8, 0.995, -0.6)]
    columns += [rng.standard_cauchy(shape), rng.poisson(2, shape), 1e9 + 1e-3 * columns[1]]
    columns += [columns[0] + apart, columns[0] * (1 + 2 * apart)]
    return np.stack(columns, axis=-1)


def diagnose(bnm, folder, draws, chain):
    np.save(folder / "draws.npy", draws)
    np.save(folder / "chain.npy", chain)
    return bnm(DIAGNOSE).reports


@pytest.mark.parametrize(("chains", "length"), [(4, 1000), (3, 101), (2, 10)])
def test_diagnostics_match_arviz(bnm, tmp_path, chains, length):
    x = awkward_chains(chains, length)
    got = diagnose(bnm, tmp_path, x.reshape(chains * length, -1), np.repeat(np.arange(chains), length))
    x = np.moveaxis(x, -1, 0)
    np.testing.assert_allclose(got["bulk"], arviz.ess(x, method="bulk"), rtol=1e-8)
    np.testing.assert_allclose(got["r"], arviz.rhat(x), rtol=1e-8)
    np.testing.assert_allclose(got["error"], arviz.mcse(x, method="mean"), rtol=1e-3)
    np.testing.assert_allclose(got["time"], chains * length / arviz.ess(x, method="mean"), rtol=1e-3)
    if length % 2 == 0:  # ArviZ takes the quantiles before it drops the middle draw of a chain.
        np.testing.assert_allclose(got["tail"], arviz.ess(x, method="tail", prob=(0.05, 0.95)), rtol=1e-8)


def test_chains_may_be_interleaved(bnm, tmp_path):
    x = awkward_chains(4, 200)
    got = diagnose(bnm, tmp_path, x.swapaxes(0, 1).reshape(800, -1), np.tile([7, 2, 5, -1], 200))
    np.testing.assert_allclose(got["r"], arviz.rhat(np.moveaxis(x, -1, 0)), rtol=1e-8)


def test_autocorrelation_time_of_one_long_chain(bnm):
    got = bnm("""experiment e {
      x[i in 0..400000] ~ Normal(if i == 0 then 0.0 else 0.9 * x[i - 1], 1)
      report time = autocorrelation_time(x)
    }""").reports
    assert got["time"] == pytest.approx((1 + 0.9) / (1 - 0.9), rel=0.1)


def test_constants_and_short_chains(bnm):
    outcome = bnm("""experiment e {
      same = full(100, 0.1)
      report constant = [ess(same), ess_tail(same), rhat(same), mcse(same)]
      chain = [i // 50 for i in 0..100]
      report stuck = rhat(tag(0.1 * chain, {chain})) > 1e6
      report short = ess([1.0, 2.0, 3.0])
    }""")
    assert outcome.reports == {"constant": [100, 100, 1, pytest.approx(0)], "stuck": True, "short": None}
    assert "at least 4 draws" in outcome.stderr


def test_a_circle_has_no_wall(bnm):
    got = bnm("""experiment e {
      x[i in 0..4000] ~ Normal(if i == 0 then zeros(2) else 0.8 * x[i - 1], 3 deg)
      turned = tag(mod(x + [0 deg, 90 deg], 180 deg), {space: circle(180 deg)})
      report line = [ess(x), ess_tail(x), rhat(x), mcse(x)]
      report round = [ess(turned), ess_tail(turned), rhat(turned), mcse(turned)]
    }""").reports
    np.testing.assert_allclose(got["round"], got["line"], rtol=0.01)


def test_weights_records_and_units(bnm):
    got = bnm("""experiment e {
      x = tag([1 mV, 2 mV, 4 mV], {weight: [1.0, 1.0, 2.0]})
      report kish = ess({x, pair: tag(ones([3, 2]), tags(x))})
      report error: mV = mcse(x)
    }""").reports
    assert got["kish"]["x"] == pytest.approx(16 / 6)
    assert got["kish"]["pair"] == pytest.approx([16 / 6] * 2)
    assert got["error"] == pytest.approx(np.linalg.norm([-1.75, -0.75, 2 * 1.25]) / 4)


def test_a_sweep_of_fits_has_a_diagnostic_for_each(bnm):
    got = bnm("""
    model M(centre) { x ~ Normal(centre, 1) }
    experiment e {
      each = sweep centre in [0.0, 50.0] { x = infer(M(centre), Slice()).x }
      report r = rhat(each.x)
    }""").reports
    assert got["r"] == pytest.approx([1, 1], abs=0.01)


WARNS = """experiment e {
  each = trials 20000 {
    u = uniform()
    warn(u < 0.999, "trial {} drew {}", trial, u * 1 mV, hint = "a hint")
    warn(u < 0.999, "the same condition")
    warn(u < 2, "never")
    if u > 2 { warn(false, "not reached") }
  }
  warn([1, -2, -3] > 0, "element {}", [1, -2, -3])
  report first = argmax(each.u >= 0.999)
}"""


def test_warn_tells_the_first_failure_once_and_goes_on(bnm):
    outcomes = [bnm(WARNS, "--threads", threads) for threads in (1, 2, 5)]
    first = outcomes[0]
    assert first.status == 0
    assert all(outcome.stderr == first.stderr for outcome in outcomes)
    messages = [line.split(": ", 1)[1] for line in first.stderr.splitlines() if line.startswith("warning")]
    assert messages[0].startswith(f"trial {first.reports['first']} drew 0.999")
    assert messages[1:] == ["the same condition", "element -2"]
    assert "hint: a hint" in first.stderr


def test_a_warning_does_not_stand_in_for_a_requirement(bnm):
    outcome = bnm("""experiment e {
      holds = uniform() > 2
      warn(holds, "soft")
      require(holds, "hard")
    }""")
    assert outcome.status == 3
    assert "warning[doubtful]: soft" in outcome.stderr
    assert "error[invalid-argument]: hard" in outcome.stderr


def test_report_of_a_fit_is_one_table(bnmc, tmp_path):
    (tmp_path / "main.bnm").write_text("""
    model M() {
      size: cm ~ Normal(10 cm, 1 cm)
      y: real[2] ~ Normal([0, 5], 1)
    }
    experiment e { report fit = infer(M()) }""")
    outcome = bnmc("run", "main.bnm")
    assert outcome.stderr == ""
    lines = outcome.stdout.splitlines()[2:]
    assert lines[0].split() == ["mean", "sd", "q5", "median", "q95", "mcse", "ess", "rhat"]
    assert len({len(line) for line in lines}) == 1
    rows = {" ".join(line.split()[:-8]): [float(cell) for cell in line.split()[-8:]] for line in lines[1:]}
    assert list(rows) == ["size (cm)", "y[0]", "y[1]"]
    for row, mean in zip(rows.values(), (10, 0, 5), strict=True):
        assert row[:5] == pytest.approx([mean, 1, mean - 1.645, mean, mean + 1.645], abs=0.2)


@pytest.mark.parametrize(
    ("members", "method", "told"),
    [
        (
            "a ~ Normal(0, 1); b: real[3] ~ Normal(0, 3); factor -20 * (b[1]^2 - 4)^2",
            "Metropolis(), chains = 16, draws = 5000",
            "the chains disagree about `b[1]`",
        ),
        ("a ~ Normal(0, 1)", "Metropolis(), chains = 1, draws = 150", "the fit has not converged"),
        ("a ~ Normal(0, 1)", "Metropolis(1e9), chains = 1, warmup = 0", "`a` never moved"),
        ("a ~ Normal(0, 1)", "Metropolis(), draws = 2", "too short"),
        ("v ~ Normal(0, 3); x: real[9] ~ Normal(0, exp(v))", "NUTS()", "the fit has not converged"),
    ],
)
def test_a_bad_fit_says_so(bnm, members, method, told):
    outcome = bnm(f"model M() {{ {members} }}\nexperiment e {{ report fit = infer(M(), {method}) }}")
    assert outcome.status == 0
    assert told in outcome.stderr
    assert "hint:" in outcome.stderr


def test_divergences_are_told(bnm):
    outcome = bnm("""
    model Cliff() { x ~ Normal(0, 1); factor -1e9 * max(x - 1, 0)^2 }
    experiment e { report n = sum(infer(Cliff()).stats.divergent) }""")
    assert f"{outcome.reports['n']} of 4000 draws ended in a divergence" in outcome.stderr


def test_good_fits_are_silent(bnm):
    outcome = bnm("""
    model Schools() {
      mu ~ Normal(0, 5)
      tau ~ HalfNormal(5)
      t: real[8] ~ Normal(0, 1)
      y ~ Normal(mu + tau * t, [15, 10, 16, 11, 9, 11, 10, 18])
    }
    experiment e {
      each = trials 20 { centre = mean(infer(Schools() given (y = [28, 8, -3, 7, -1, 1, 18, 12])).mu) }
      expect mean(each.centre) == 4.4 within 0.2
    }""")
    assert (outcome.status, outcome.stderr) == (0, "")


LOO = """
data y: real[N] = "y.npy"
model M() {
  mu ~ Normal(0, 2)
  y: real[N] ~ Normal(mu, 1)
}
experiment e {
  p = M() given (y = y)
  fit = infer(p, METHOD)
  report mu = fit.mu
  report checked = loo(p, fit)
}
"""


@pytest.mark.parametrize("method", ["NUTS()", "Grid(400)"])
def test_loo_matches_exact_leave_one_out(bnm, tmp_path, method):
    y = np.random.default_rng(2).normal(1, 1, 12)
    np.save(tmp_path / "y.npy", y)
    outcome = bnm(LOO.replace("METHOD", method))
    precision = 1 / 4 + len(y) - 1
    exact = stats.norm.logpdf(y, (y.sum() - y) / precision, np.sqrt(1 + 1 / precision))
    got = outcome.reports["checked"]
    np.testing.assert_allclose(got["pointwise"], exact, atol=0.08)
    assert got["elpd"] == pytest.approx(exact.sum(), abs=0.15)
    assert got["se"] == pytest.approx(np.sqrt(len(y)) * exact.std(ddof=1), rel=0.05)
    assert outcome.stderr == ""


def test_loo_smooths_as_arviz_does_and_names_an_outlier(bnm, tmp_path):
    y = np.array([0.1, -0.3, 0.5, 14.0])
    np.save(tmp_path / "y.npy", y)
    outcome = bnm(LOO.replace("METHOD", "Slice(), draws = 900"))
    log_likelihood = stats.norm.logpdf(y[:, None], outcome.reports["mu"])
    log_weights, k = arviz.psislw(log_likelihood, r_eff=1)
    got = outcome.reports["checked"]
    np.testing.assert_allclose(got["pareto_k"], k, rtol=1e-6)
    np.testing.assert_allclose(
        got["pointwise"], special.logsumexp(log_weights + log_likelihood, 1), rtol=1e-6
    )
    assert "number 3 has a Pareto k" in outcome.stderr
