"""Each distribution's density, tails, quantiles, moments and draws, against SciPy and closed forms."""

import mpmath
import numpy as np
import pytest
from scipy import stats

DRAWS = 40_000
LEVELS = [1e-9, 0.02, 0.31, 0.6, 0.97, 1 - 1e-7]


def mixture(weights, parts):
    class Mixed(stats.rv_continuous):
        def _pdf(self, x):
            return sum(w * part.pdf(x) for w, part in zip(weights, parts, strict=True))

        def _cdf(self, x):
            return sum(w * part.cdf(x) for w, part in zip(weights, parts, strict=True))

        def _stats(self):
            mean = sum(w * part.mean() for w, part in zip(weights, parts, strict=True))
            return (
                mean,
                sum(w * part.moment(2) for w, part in zip(weights, parts, strict=True)) - mean**2,
                None,
                None,
            )

        def _sf(self, x):
            return sum(w * part.sf(x) for w, part in zip(weights, parts, strict=True))

    return Mixed()()


def table(masses, first=0):
    return stats.rv_discrete(values=(first + np.arange(len(masses)), np.divide(masses, np.sum(masses))))()


SCALAR = {
    "Normal(1, 2)": stats.norm(1, 2),
    "HalfNormal(2)": stats.halfnorm(0, 2),
    "LogNormal(0.3, 0.5)": stats.lognorm(0.5, 0, np.exp(0.3)),
    "StudentT(7, 1, 2)": stats.t(7, 1, 2),
    "StudentT(0.7, 0, 1)": stats.t(0.7),
    "Cauchy(1, 2)": stats.cauchy(1, 2),
    "HalfCauchy(2)": stats.halfcauchy(0, 2),
    "Laplace(1, 2)": stats.laplace(1, 2),
    "Exponential(4)": stats.expon(0, 0.25),
    "Gamma(2.5, 4)": stats.gamma(2.5, 0, 0.25),
    "Gamma(0.1, 1)": stats.gamma(0.1),
    "Gamma(1e6, 1)": stats.gamma(1e6),
    "Beta(2, 5)": stats.beta(2, 5),
    "Beta(0.3, 0.6)": stats.beta(0.3, 0.6),
    "Uniform(-1, 3)": stats.uniform(-1, 4),
    "VonMises(1, 2.5)": stats.vonmises_line(2.5, 1),
    "VonMises(0, 0.01)": stats.vonmises_line(0.01),
    "Truncated(Normal(0, 1), -1, 2)": stats.truncnorm(-1, 2),
    "Truncated(Normal(0, 1), 12, inf)": stats.truncnorm(12, np.inf),
    "Mixture([0.3, 0.7], [Normal(-2, 1), Laplace(1, 0.5)])": mixture(
        [0.3, 0.7], [stats.norm(-2), stats.laplace(1, 0.5)]
    ),
    "Mixture([0.3, 0.7], Normal([-2, 1], 1))": mixture([0.3, 0.7], [stats.norm(-2), stats.norm(1)]),
    "Bernoulli(0.3)": stats.bernoulli(0.3),
    "Binomial(20, 0.8)": stats.binom(20, 0.8),
    "Binomial(5000, 0.3)": stats.binom(5000, 0.3),
    "Categorical([0.2, 0, 0.5, 0.3])": table([0.2, 0, 0.5, 0.3]),
    "Poisson(3.5)": stats.poisson(3.5),
    "Poisson(59)": stats.poisson(59),
    "Poisson(4000)": stats.poisson(4000),
    "NegativeBinomial(6, 2.5)": stats.nbinom(2.5, 2.5 / 8.5),
    "Truncated(Poisson(3), 2, 6)": table(stats.poisson(3).pmf(range(2, 7)), 2),
}


def literal(values):
    return str(np.asarray(values, dtype=float).tolist())


def numbers(value):
    """JSON's null and "inf" as floats."""
    return np.array(value, dtype=float)


@pytest.mark.parametrize("written", SCALAR)
def test_scalar_distribution(bnm, written):
    peer = SCALAR[written]
    is_discrete = hasattr(peer.dist, "pmf")
    points = peer.ppf(LEVELS[1:-1] if written.startswith(("Mixture", "VonMises", "Beta(0")) else LEVELS)
    got = bnm(f"""
        experiment e {{
          D = {written}
          x = {literal(points)}
          report density = logpdf(D, x)
          report lower = logcdf(D, x)
          report upper = logccdf(D, x)
          report quantiles = quantile(D, {literal(LEVELS[1:-1])})
          report moments = [mean(D), variance(D)]
          report draws = sample(D, {DRAWS})
        }}""").reports
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(
            numbers(got["density"]), (peer.logpmf if is_discrete else peer.logpdf)(points), 1e-8, 1e-9
        )
        np.testing.assert_allclose(np.exp(numbers(got["lower"])), peer.cdf(points), 1e-6)
        np.testing.assert_allclose(np.exp(numbers(got["upper"])), peer.sf(points), 1e-6, 1e-15)
    np.testing.assert_allclose(got["quantiles"], peer.ppf(LEVELS[1:-1]), 1e-7, 1e-12)

    draws = np.array(got["draws"])
    assert (draws.dtype.kind == "i") == is_discrete
    edges = np.unique(peer.ppf(np.linspace(0.002, 0.998, 25)))
    expected = DRAWS * np.diff(peer.cdf(edges), prepend=0, append=1)
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(expected))
    assert seen[expected < 1e-6].sum() == 0
    assert stats.chisquare(seen[expected >= 1e-6], expected[expected >= 1e-6]).pvalue > 1e-4
    if "Cauchy" not in written and "0.7, 0" not in written:
        mean, variance = peer.mean(), peer.var()
        np.testing.assert_allclose(got["moments"], [mean, variance], 1e-6, 1e-9)
        assert abs(draws.mean() - mean) < 4.5 * np.sqrt(variance / DRAWS)
        assert abs(draws.var() - variance) < 4.5 * np.std((draws - mean) ** 2) / np.sqrt(DRAWS)


def test_far_tails(bnm):
    mpmath.mp.dps = 60
    von_mises = mpmath.quad(
        lambda t: mpmath.exp(1000 * (mpmath.cos(t) - mpmath.cos(2))), [2, 2.002, 2.02, 2.2, mpmath.pi]
    )
    cases = {
        "logcdf(Normal(0, 1), -40)": mpmath.log(mpmath.ncdf(-40)),
        "logcdf(Normal(0, 1), 9)": mpmath.log(mpmath.ncdf(9)),
        "logcdf(Gamma(500, 1), 3)": mpmath.log(mpmath.gammainc(500, 0, 3, regularized=True)),
        "logcdf(Beta(300, 2), 0.01)": mpmath.log(mpmath.betainc(300, 2, 0, "0.01", regularized=True)),
        "logcdf(Poisson(2000), 3)": mpmath.log(mpmath.gammainc(4, 2000, regularized=True)),
        "logcdf(Binomial(3000, 0.5), 1)": mpmath.log(3001) - 3000 * mpmath.log(2),
        "logcdf(Cauchy(0, 1), -1e200)": -mpmath.log(mpmath.pi * 1e200),
        "logcdf(StudentT(2, 0, 1), -1e100)": -mpmath.log(2e200),
        "logcdf(Laplace(0, 1), -2000)": -2000 - mpmath.log(2),
        "logcdf(Exponential(1), 50)": -mpmath.exp(-50),
        "logcdf(VonMises(0, 1000), -2)": mpmath.log(von_mises / (2 * mpmath.pi * mpmath.besseli(0, 1000)))
        + 1000 * mpmath.cos(2),
        "logpdf(VonMises(0, 1e6), 0.001)": 1e6 * mpmath.cos("0.001")
        - mpmath.log(2 * mpmath.pi * mpmath.besseli(0, 1e6)),
    }
    got = bnm(f"experiment e {{ report y = [{', '.join(cases)}] }}").reports["y"]
    np.testing.assert_allclose(got, [float(value) for value in cases.values()], 1e-9)


COVARIANCE = [[2, 0.6], [0.6, 1]]
JOINT = {
    f"MvNormal([1, -1], {COVARIANCE})": (stats.multivariate_normal([1, -1], COVARIANCE), [0.3, 0.4]),
    "Dirichlet([0.5, 2, 3])": (stats.dirichlet([0.5, 2, 3]), [0.2, 0.3, 0.5]),
    "Multinomial(9, [0.2, 0.5, 0.3])": (stats.multinomial(9, [0.2, 0.5, 0.3]), [1, 5, 3]),
}


@pytest.mark.parametrize("written", JOINT)
def test_joint_distribution(bnm, written):
    peer, point = JOINT[written]
    got = bnm(f"""
        experiment e {{
          D = {written}
          draws = sample(D, 200000)
          report density = logpdf(D, [{point}, {point}])
          report stated = {{mean: mean(D), cov: cov(D)}}
          report drawn = {{mean: mean(draws, axis = 0), cov: cov(draws)}}
        }}""").reports
    np.testing.assert_allclose(
        got["density"], (peer.logpmf if hasattr(peer, "logpmf") else peer.logpdf)(point), 1e-10
    )
    mean, cov = (value() if callable(value) else value for value in (peer.mean, peer.cov))
    np.testing.assert_allclose(got["stated"]["mean"], mean, 1e-12)
    np.testing.assert_allclose(got["stated"]["cov"], cov, 1e-12)
    spread = np.sqrt(np.diag(cov))
    np.testing.assert_array_less(np.abs(got["drawn"]["mean"] - mean), 0.011 * spread)
    np.testing.assert_array_less(
        np.abs(np.subtract(got["drawn"]["cov"], cov)), 0.03 * np.outer(spread, spread)
    )


def report_each(bnm, expressions, preamble=""):
    """The value of each expression, from one run."""
    lines = "".join(f"  report r{k} = {expression}\n" for k, expression in enumerate(expressions))
    got = bnm(f"{preamble}\nexperiment e {{\n{lines}}}\n").reports
    return [numbers(got[f"r{k}"]) for k in range(len(expressions))]


# Each family, with its arguments in the vector t, and rows of values for them.
EXTREME = {
    "Poisson(t[0])": (stats.poisson, [[0.001], [9.9], [10], [11.5], [60], [1e7], [1e12], [1e15]]),
    "Binomial(t[0], t[1])": (
        stats.binom,
        [
            [1, 0.5],
            [19, 0.5],
            [20, 0.5],
            [1e9, 9e-9],
            [1e9, 1 - 5e-8],
            [1e12, 1e-12],
            [1e12, 0.3],
            [5, 1e-12],
        ],
    ),
    "NegativeBinomial(t[0], t[1])": (
        lambda m, r: stats.nbinom(r, r / (r + m)),
        [[3, 0.01], [1e4, 2], [5, 1e9]],
    ),
    "Gamma(t[0], 1)": (stats.gamma, [[0.02], [0.999], [1], [1e8], [1e15]]),
    "Beta(t[0], t[1])": (stats.beta, [[0.02, 3], [1, 1], [1e8, 1e8], [1e9, 1e10], [0.5, 1e12]]),
    "StudentT(t[0], 0, 1)": (stats.t, [[0.1], [2], [1e9]]),
    "VonMises(0, t[0])": (stats.vonmises, [[1e-9], [0.7], [30], [1e6]]),
    "Truncated(Normal(0, 1), t[0], t[1])": (
        stats.truncnorm,
        [[40, 1e3], [30, 31], [-9, -8], [-300, -299.99], [-1e-3, 1e-3]],
    ),
}


def is_all_but_normal(row):
    """SciPy has no quantiles for a Poisson or gamma distribution so large."""
    return row in ([1e12], [1e15])


@pytest.mark.parametrize("written", EXTREME)
def test_draws_at_extreme_arguments(bnm, written):
    family, rows = EXTREME[written]
    edges = []
    for row in rows:
        peer = family(*row)
        levels = np.linspace(0.0005, 0.9995, 40)
        edges.append(
            stats.norm(peer.mean(), peer.std()).ppf(levels).round()
            if is_all_but_normal(row)
            else peer.ppf(levels)
        )
    many = 300_000
    (below,) = report_each(
        bnm,
        ["[below(rows[k], edges[k]) for k in 0..len(rows)]"],
        f"""rows = {literal(rows)}
            edges = {literal(edges)}
            fn below(t, edges) {{
              draws = sample({written}, {many})
              [sum(draws <= edge) for edge in edges]
            }}""",
    )
    for row, at, seen in zip(rows, edges, below, strict=True):
        peer = stats.norm(row[0], row[0] ** 0.5) if is_all_but_normal(row) else family(*row)
        # Kolmogorov's bound, at a level of 1e-4.
        assert np.abs(seen / many - peer.cdf(at)).max() < 2.23 / np.sqrt(many), row


def test_draws_with_a_tiny_shape(bnm):
    """Half of their mass lies below the smallest real, so only the rest can be compared."""
    edges = [1e-300, 1e-100, 1e-10, 0.5]
    peers = {
        "Gamma(1e-3, 1)": stats.gamma(1e-3),
        "Beta(1e-3, 1e-3)": stats.beta(1e-3, 1e-3),
        "Beta(1e-3, 1e8)": stats.beta(1e-3, 1e8),
        "Dirichlet([1e-3, 1e-3, 1e-3])": stats.beta(1e-3, 2e-3),
        "NegativeBinomial(5, 1e-3)": stats.nbinom(1e-3, 1e-3 / 5.001),
    }
    shares = [f"mean(expand_dims(ravel(sample({D}, 100000)), 1) <= {edges}, axis = 0)" for D in peers]
    for seen, peer in zip(report_each(bnm, shares), peers.values(), strict=True):
        np.testing.assert_allclose(seen, peer.cdf(edges), atol=0.007)


@pytest.mark.parametrize(
    ("written", "peer"), [("Poisson(10)", stats.poisson(10)), ("Binomial(25, 0.4)", stats.binom(25, 0.4))]
)
def test_counts_are_exact_where_their_expansion_is_worst(bnm, written, peer):
    many = 20_000_000
    (seen,) = report_each(bnm, [f"histogram(sample({written}, {many}), 24, [-0.5, 23.5]).counts"])
    expected = many * peer.pmf(range(24))
    assert stats.chi2(24).sf(np.sum((seen - expected) ** 2 / expected)) > 1e-4


def test_values_and_slopes_at_the_edges(bnm):
    inverse_mills = np.exp(stats.norm.logpdf(40) - stats.norm.logsf(40))
    cases = {
        "logpdf(Poisson(t), 0)": [0, -1],
        "logcdf(Poisson(t), 0)": [0, -1],
        "pdf(Poisson(t), 3)": [0, 0],
        "logpdf(NegativeBinomial(t, 2), 0)": [0, -1],
        "logcdf(NegativeBinomial(t, 2), 0)": [0, -1],
        "logcdf(Binomial(5, t), 0)": [0, -5],
        "logpdf(Binomial(5, 1 + t), 5)": [0, 5],
        "logpdf(Multinomial(3, [t, 0, 1 - t]), [0, 0, 3])": [0, -3],
        "logpdf(Gamma(1, 2 + t), 0)": [np.log(2), 0.5],
        "cdf(Normal(t, 1 + t), inf) - cdf(Normal(t, 1 + t), -inf)": [1, 0],
        "cdf(Cauchy(t, 1 + t), inf) + cdf(HalfCauchy(1 + t), inf) + cdf(Exponential(1 + t), inf)": [3, 0],
        "logcdf(Cauchy(0, 1 + t), -1e300)": [-np.log(np.pi * 1e300), 1],
        "logccdf(Gamma(2, 1), 1e18 + t)": [-1e18, -1],
        "logccdf(Normal(t, 1), 40)": [stats.norm.logsf(40), inverse_mills],
        "logpdf(Truncated(Normal(t, 1), 40, inf), 41)": [
            stats.truncnorm(40, np.inf).logpdf(41),
            41 - inverse_mills,
        ],
        "logpdf(VonMises(0, 1e6 * exp(t)), 0)": [np.log(1e6 / (2 * np.pi)) / 2 - 1.25e-7, 0.5 + 1.25e-7],
        "logpdf(Bernoulli(sigmoid(50 + t)), 0)": [-50, -1],
        "sum(logpdf(Bernoulli(1 / (1 + exp(-[50, -50] - t))), [0, 0]))": [-50, -1],
        "logpdf(Binomial(2, ndtr(10 + t)), 0) / 2": [
            stats.norm.logsf(10),
            -stats.norm.pdf(10) / stats.norm.sf(10),
        ],
    }
    got = report_each(
        bnm, [f"both(t => {case})" for case in cases], "fn both(f) = [value_grad(f)(0.0).value, grad(f)(0.0)]"
    )
    for found, (case, expected) in zip(got, cases.items(), strict=True):
        np.testing.assert_allclose(found, expected, 1e-10, 1e-15, err_msg=case)


def test_densities_keep_their_digits_at_huge_arguments(bnm):
    with mpmath.workdps(60):
        log, lgamma, mpf = mpmath.log, mpmath.loggamma, mpmath.mpf

        def poisson(k, mean):
            return k * log(mean) - mean - lgamma(mpf(k) + 1)

        def beta(a, b, x):
            return (a - 1) * log(x) + (b - 1) * log(1 - mpf(x)) - log(mpmath.beta(a, b))

        n, k = 10**12, 25 * 10**10 + 400_000
        cases = {
            "logpdf(Poisson(1e15), 1e15 + 3e7)": poisson(1e15 + 3e7, 1e15),
            "logpdf(Gamma(1e12, 1), 1e12 + 2e6)": poisson(1e12 - 1, 1e12 + 2e6),
            "logpdf(Beta(1e10, 3e10), 0.250001)": beta(1e10, 3e10, 0.250001),
            "logpdf(Beta(2, 1e12), 1e-12)": beta(2, 1e12, 1e-12),
            "logpdf(Dirichlet([1e10, 3e10]), [0.25, 0.75])": beta(1e10, 3e10, 0.25),
            f"logpdf(Binomial({n}, 0.25), {k})": beta(k + 1, n - k + 1, 0.25) - log(n + 1),
            f"logpdf(Multinomial({n}, [0.25, 0.75]), [{k}, {n - k}])": beta(k + 1, n - k + 1, 0.25)
            - log(n + 1),
            "logpdf(NegativeBinomial(3, 1e14), 5)": poisson(5, 3),
            "logpdf(StudentT(1e14, 0, 1), 2)": log(mpmath.npdf(2)),
            "logcdf(StudentT(1e14, 0, 1), -9)": log(mpmath.ncdf(-9)),
            # Ramanujan: P(X <= n) = 1/2 + 2/3 P(X = n), to a part in n.
            "logcdf(Poisson(1e12), 1e12)": log(0.5 + 2 * mpmath.exp(poisson(1e12, 1e12)) / 3),
            "logccdf(Poisson(1e-30), 2)": poisson(3, 1e-30),
            "logccdf(Binomial(1000, 1e-20), 0)": log(1e-17),
            "logccdf(Truncated(Normal(0, 1), 40, inf), 41)": log(mpmath.ncdf(-41) / mpmath.ncdf(-40)),
        }
    np.testing.assert_allclose(report_each(bnm, list(cases)), [float(y) for y in cases.values()], 1e-10)


# Each family, with its arguments in the vector t, values for them, and a point.
SMOOTH = {
    "Normal(t[0], t[1])": ([1, 2], 0.3),
    "HalfNormal(t[0])": ([2], 0.3),
    "LogNormal(t[0], t[1])": ([0.3, 0.5], 2),
    "StudentT(t[0], t[1], t[2])": ([7, 1, 2], 1),
    "Cauchy(t[0], t[1])": ([1, 2], 1),
    "HalfCauchy(t[0])": ([2], 3),
    "Laplace(t[0], t[1])": ([1, 2], 0.3),
    "Exponential(t[0])": ([4], 0.3),
    "Gamma(t[0], t[1])": ([1, 4], 0.3),
    "Gamma(t[0], 1)": ([0.4], 2),
    "Beta(t[0], t[1])": ([0.7, 5], 0.6),
    "Uniform(t[0], t[1])": ([-1, 3], 0.3),
    "VonMises(t[0], t[1])": ([1, 2.5], 0.3),
    "Truncated(Normal(t[0], t[1]), t[2], inf)": ([1, 2, 0.5], 3),
    "Truncated(Normal(t[0], 1), 6, t[1])": ([0, 6.5], 6.1),
    "Mixture([t[0], 1 - t[0]], [Normal(t[1], 1), Laplace(1, t[2])])": ([0.3, -1, 0.8], 0.3),
    "Poisson(t[0])": ([3.5], 2),
    "Binomial(20, t[0])": ([0.8], 14),
    "NegativeBinomial(t[0], t[1])": ([6, 2.5], 4),
}


@pytest.mark.parametrize("written", SMOOTH)
def test_derivatives_match_differences(bnm, written):
    arguments, x = SMOOTH[written]
    is_discrete = written.startswith(("Poisson", "Binomial", "Negative"))
    last = "0" if is_discrete else "quantile(D(t), 0.8)"
    slopes, differences, *of_draws = report_each(
        bnm,
        ["transpose(jacobian(f)(at))", "difference(f)"]
        + (
            []
            if is_discrete
            else ["mean(each.slope, axis = 0)", "sd(each.slope, axis = 0)", "difference(average)"]
        ),
        f"""at = {literal(arguments)}
            fn D(t) = {written}
            fn f(t) = [logpdf(D(t), {x}), logcdf(D(t), {x}), logccdf(D(t), {x}), {last}]
            fn difference(g) = [sum([side * g(at + side * h) for side in [-1, 1]], axis = 0) / 2e-4
                                for h in 1e-4 * eye(len(at))]
            fn average(t) = expectation(D(t), atan)
            fn drawn() = trials 10000 {{ slope = grad(t => atan(draw(D(t))))(at) }}
            each = {"0" if is_discrete else "drawn()"}""",
    )
    np.testing.assert_allclose(slopes, differences, 1e-6, 1e-8)
    if of_draws:
        mean, sd, exact = of_draws
        np.testing.assert_array_less(np.abs(mean - exact), 4.5 * sd / 100 + 1e-6)


def test_second_derivatives_of_quantiles(bnm):
    families = ["Gamma(a, 1)", "Beta(a, 2)", "StudentT(a, 0, 1)", "VonMises(0, a)"]
    for second, (before, after) in zip(
        report_each(bnm, [f"hessian(a => quantile({D}, 0.8))(3.0)" for D in families]),
        report_each(bnm, [f"[grad(a => quantile({D}, 0.8))(b) for b in [2.999, 3.001]]" for D in families]),
        strict=True,
    ):
        assert second == pytest.approx((after - before) / 0.002, rel=1e-5)


# For each response to a stimulus s, the Fisher information at s = 1.
INFORMATION = {
    "Normal(2 * s, s)": 6,
    "HalfNormal(s)": 2,
    "LogNormal(s, 2)": 1 / 4,
    "Cauchy(s, 2)": 1 / 8,
    "HalfCauchy(s)": 1 / 2,
    "Laplace(s, 2)": 1 / 4,
    "StudentT(3, s, 1)": 2 / 3,
    "Exponential(3 * s)": 1,
    "Gamma(s, 1)": np.pi**2 / 6,
    "Beta(s, 1)": 1,
    "VonMises(0, s - 1)": 1 / 2,
    "Poisson([0, 3] * s)": 3,
    "Bernoulli([0, 1, s / 2])": 1,
    "Binomial(5, s / 2)": 5,
    "NegativeBinomial(2 * s, 2)": 1,
    "Categorical([s / 2, 0, 1 - s / 2])": 1,
    "Multinomial(5, [s / 2, 0, 1 - s / 2])": 5,
    "Dirichlet([s, 1])": 1,
    "MvNormal([s, 0], s * eye(2))": 2,
    "LKJCholesky(2, s)": np.pi**2 / 6 - (np.pi**2 / 2 - 4),
}


def test_divergences_give_the_fisher_information(bnm):
    codes = "".join(
        f"population Code{k}() {{ stimulus s in interval(0, 2); response ~ {D} }}\n"
        for k, D in enumerate(INFORMATION)
    )
    got = report_each(bnm, [f"fisher(Code{k}(), 1)" for k in range(len(INFORMATION))], codes)
    assert dict(zip(INFORMATION, map(float, got), strict=True)) == pytest.approx(INFORMATION, rel=1e-7)


def test_divergence_from_another_family_is_refused(bnm):
    outcome = bnm("experiment e { report y = kl(Cauchy(0, 1), Laplace(0, 1)) }")
    assert outcome.status == 2
    assert "needs another Cauchy" in outcome.stderr


def test_exponential_family_members_give_differences_of_log_density(bnm):
    cases = {"Poisson": 3, "Bernoulli": 1, "Exponential": 0.7, "HalfNormal": 0.7}
    rest = "fn rest(D, x) = logpdf(D, x) - natural(D) * statistic(D, x) + log_partition(D)"
    for base in report_each(
        bnm, [f"[rest({D}(a), {x}) for a in [0.2, 0.9, 1]]" for D, x in cases.items()], rest
    ):
        np.testing.assert_allclose(base, base[0], atol=1e-12)


OWN = """
    distribution Kinked(centre) {
      support real
      fn logpdf(x) = -abs(x - centre) / 1 ms - log(2e-3)
      fn draw() = centre + 1 ms * log(uniform() / uniform())
    }
    distribution Hurdle() {
      support counts
      fn logpdf(x) = log(0.5) + (if x == 0 then 0 else logpdf(Poisson(5), x - 1000))
      fn draw() = if uniform() < 0.5 then 0 else 1000 + draw(Poisson(5))
    }
    distribution Cardioid() {
      support circle(180 deg)
      fn logpdf(x) = log((1 + cos(2 * x)) / pi)
      fn draw() = asin(sqrt(uniform()) * cos(pi * uniform()))
    }"""
EXPECTATIONS = {
    "expectation(Normal(0, 1), x => [x^2, x^4, exp(x), abs(x - 1)])": [
        1,
        3,
        np.exp(0.5),
        stats.foldnorm(1).mean(),
    ],
    "expectation(Normal(0, 1), x => x > 5)": stats.norm.sf(5),
    "expectation(Normal([1e6, 1e-9], [1, 1e-12]), x => x)": [1e6, 1e-9],
    "expectation(Exponential(1), floor_of)": 1 / np.expm1(1),
    "expectation(Gamma([1e-4, 0.01, 1e9], 1), x => x)": [1e-4, 0.01, 1e9],
    "expectation(Beta(0.1, 0.2), x => x)": 1 / 3,
    "expectation(StudentT(2.2, 0, 1), x => x^2)": 11,
    "expectation(LogNormal(0, 3), x => x^2)": np.exp(18),
    "expectation(VonMises(6, 1e6), x => x)": 6,
    "expectation(Mixture([0.99, 0.01], Normal([0, 1e4], 1e-3)), x => x)": 100,
    "expectation(Poisson([0, 1e-30, 1e6]), x => x)": [0, 1e-30, 1e6],
    "expectation(Binomial(1e6, 0.3), x => (x - 3e5)^2)": 2.1e5,
    "expectation(Cauchy(0, 1), x => x)": np.nan,
    "variance(Kinked(3 s)) / (1 ms)^2": 2,
    "mean(Hurdle())": 502.5,
    "expectation(Cardioid(), x => cos(2 * x))": 0.5,
    "mean(Truncated(Poisson(3), 200, inf))": 200
    + np.average(np.arange(9), weights=np.cumprod([1, *3 / np.arange(201, 209)])),
}


@pytest.mark.parametrize("written", EXPECTATIONS)
def test_expectation(bnm, written):
    (got,) = report_each(bnm, [written], OWN + "\nfn floor_of(x) = x - mod(x, 1)")
    np.testing.assert_allclose(got, EXPECTATIONS[written], 2e-8)


def test_truncation_of_a_distribution_with_no_cdf(bnm):
    """The smooth density takes the fixed rule, and the kinked one the adaptive panels."""
    own = """
        distribution Logistic(m, s) {
          support real
          fn logpdf(x) = -(x - m) / s - 2 * softplus(-(x - m) / s) - log(s)
          fn draw() = m + s * logit(uniform())
        }
        fn both(f) = append(grad(f)([0.3, 2, 0, 5]), f([0.3, 2, 0, 5]))
        y = linspace(0.5, 4, 20)"""
    smooth, exact, kinked, laplace, far = report_each(
        bnm,
        [
            "both(t => sum(logpdf(Truncated(Logistic(t[0], t[1]), t[2], t[3]), y)))",
            "both(t => sum(logpdf(Logistic(t[0], t[1]), y) - log(diff(sigmoid((t[2..] - t[0]) / t[1]))[0])))",
            "logpdf(Truncated(Kinked(0.3 ms), 0 ms, inf), 1 ms)",
            "logpdf(Truncated(Laplace(0.3 ms, 1 ms), 0 ms, inf), 1 ms)",
            "logpdf(Truncated(Logistic(0, 1), 2000, inf), 2001)",
        ],
        OWN + own,
    )
    np.testing.assert_allclose(smooth, exact, 1e-10)
    np.testing.assert_allclose([kinked, far], [laplace, -1], 1e-9)


INVALID = {
    "draw(Normal(0, -x))": "the sd of Normal must be zero or more, and finite, but it is -2",
    "draw(Normal(sqrt(-x), 1))": "NaN",
    "logpdf(Normal(0, x - 2), 1)": "no density",
    "draw(HalfNormal(-x))": "the sd of HalfNormal",
    "draw(LogNormal(0, -x))": "the sigma of LogNormal",
    "draw(StudentT(-x, 0, 1))": "the df of StudentT",
    "draw(Cauchy(0, -x))": "the scale of Cauchy",
    "draw(HalfCauchy(-x))": "the scale of HalfCauchy",
    "draw(Laplace(0, -x))": "the scale of Laplace",
    "draw(Exponential(-x * 1 Hz))": "-2 Hz",
    "draw(Gamma(x - 2, 1))": "the shape of Gamma",
    "draw(Beta(1, x / 0))": "the b of Beta",
    "draw(Uniform(x, 1))": "from 2 to 1",
    "draw(VonMises(0, -x))": "the kappa of VonMises",
    "draw(MvNormal([0, 0], [[1, x], [x, 1]]))": "positive definite",
    "draw(Dirichlet([1, -x]))": "alpha of Dirichlet",
    "draw(LKJCholesky(3, -x))": "the eta of LKJCholesky",
    "draw(Bernoulli(x))": "the p of Bernoulli",
    "draw(Binomial(x / 4, 0.5))": "whole number, zero or more, but it is 0.5",
    "draw(Categorical([x, 1]))": "they sum to 3",
    "draw(Multinomial(3, [x, -1]))": "one is -1",
    "draw(Poisson(x * 1e30))": "does not fit an int",
    "draw(NegativeBinomial(1, -x))": "the dispersion of NegativeBinomial",
    "draw(Truncated(Uniform(0, 1), x, 3))": "no probability",
    "draw(Mixture([x, 1], Normal([0, 1], 1)))": "the weights of Mixture",
    "quantile(Normal(0, 1), x)": "from 0 to 1, but it is 2",
}


@pytest.mark.parametrize("written", INVALID)
def test_invalid_argument_stops_the_run_at_its_line(bnm, written):
    outcome = bnm(f"param x = 2.0\nexperiment e {{\n  report y = {written}\n}}")
    assert outcome.status == 3
    for part in (INVALID[written], "main.bnm:3:", "hint"):
        assert part in outcome.stderr
