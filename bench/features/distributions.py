"""Draws of each distribution: n with one value of its argument, and n with a value for each."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from survey import Job, Topic, prepared

topic = Topic(environments=dict.fromkeys(("numpy", "numba", "jax"), "jax"))

# Takes a generator, the argument that varies (from 0 to 1), and the number of draws or None.
Sampler = Callable[[Any, Any, Any], Any]


def arguments(n: int) -> Any:
    return np.random.default_rng(1).uniform(0.05, 0.95, n)


def generator() -> Any:
    return np.random.Generator(np.random.SFC64(1))


def by_numba(sampler: Sampler, a: Any) -> Callable[[], Any]:
    import numba

    one, rng = numba.njit(sampler), generator()

    def means(rng: Any, a: Any) -> tuple[float, float]:
        same = each = 0.0
        for value in a:
            same += one(rng, 0.5, None)
            each += one(rng, value, None)
        return same / len(a), each / len(a)

    compiled = numba.njit(means)
    return lambda: compiled(rng, a)


def scalar(name: str, sampler: Sampler, sd: float, in_numba: bool = True, **options: Any) -> None:
    def job(n: int) -> Job:
        a, rng = arguments(n), generator()
        peers = {"numpy": lambda: [sampler(rng, 0.5, n).mean(), sampler(rng, a, n).mean()]}
        if in_numba:
            peers["numba"] = prepared(lambda: by_numba(sampler, a))
        return Job(peers, {"a": a}, tolerance=7 * sd / math.sqrt(n))

    topic.add(name, job, 10_000, 1_000_000, **options)


scalar("uniform", lambda r, a, n: a * r.random(n), 0.2)
scalar("normal", lambda r, a, n: a + r.standard_normal(n), 1, quick=True)
scalar("log_normal", lambda r, a, n: np.exp(a * r.standard_normal(n)), 1.2)
scalar("exponential", lambda r, a, n: a * r.standard_exponential(n), 0.6)
scalar("laplace", lambda r, a, n: r.laplace(a, 1.0, n), 1.5)
scalar("cauchy", lambda r, a, n: r.standard_cauchy(n) < a, 0.5)
scalar("student_t", lambda r, a, n: r.standard_t(4 + 4 * a, n), 1.3)
scalar("gamma", lambda r, a, n: r.standard_gamma(5 * a, n), 1.6)
scalar("beta", lambda r, a, n: r.beta(5 * a, 2.0, n), 0.3)
scalar("von_mises", lambda r, a, n: r.vonmises(0.0, 5 * a, n), 1, in_numba=False)
scalar("bernoulli", lambda r, a, n: r.random(n) < a, 0.5)
scalar("poisson_few", lambda r, a, n: r.poisson(8 * a, n), 2)
scalar("poisson_many", lambda r, a, n: r.poisson(200 * a, n), 10, quick=True)
scalar("binomial", lambda r, a, n: r.binomial(100, a, n), 5)
scalar("negative_binomial", lambda r, a, n: r.negative_binomial(2, 1 / (1 + 4 * a), n), 4)


@topic.row(small=10_000, large=1_000_000)
def truncated_normal(n: int) -> Job:
    a = arguments(n)

    def by_jax() -> Callable[[], Any]:
        import jax

        def means(key: Any, a: Any) -> Any:
            return jax.numpy.stack(
                [jax.random.truncated_normal(key, lo, 3.0, (n,)).mean() for lo in (0.5, a)]
            )

        compiled, key, on_device = jax.jit(means), jax.random.key(1), jax.device_put(a)
        return lambda: compiled(key, on_device)

    return Job({"jax": prepared(by_jax)}, {"a": a}, tolerance=4 / math.sqrt(n))


def joint(
    name: str, size: int, statistic: Callable[[Any, Any, int], float], sd: float, **options: Any
) -> None:
    """These have one vector of arguments for all the draws."""

    def job(n: int) -> Job:
        a, rng = arguments(size), generator()
        return Job({"numpy": lambda: statistic(rng, a, n)}, {"a": a}, tolerance=7 * sd / math.sqrt(n))

    topic.add(name, job, 10_000, 300_000)


def mean_square(x: Any) -> Any:
    return np.vdot(x, x) / x.size


def correlated(r: Any, a: Any, n: int) -> Any:
    return r.multivariate_normal(a, np.outer(a, a) + np.eye(len(a)), n, method="cholesky")


joint("categorical_10", 10, lambda r, a, n: r.choice(10, n, p=a / a.sum()).mean(), 3)
joint("categorical_1000", 1000, lambda r, a, n: r.choice(1000, n, p=a / a.sum()).mean(), 300)
joint("multinomial", 5, lambda r, a, n: mean_square(r.multinomial(30, a / a.sum(), n)), 10)
joint("dirichlet", 5, lambda r, a, n: mean_square(r.dirichlet(5 * a, n)), 0.03)
joint("mv_normal", 10, lambda r, a, n: mean_square(correlated(r, a, n)), 1.2)
