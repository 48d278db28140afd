"""The mean of a special function over n arguments, which are made from numbers between 0 and 1."""

from collections.abc import Callable
from typing import Any

import numpy as np
from features._elementwise import scipy_and_jax
from survey import Job, Topic

topic = Topic(environments=dict.fromkeys(("scipy", "jax"), "jax"))


def function(
    name: str, f: Callable[[Any, Any], Any], large: int = 1_000_000, in_jax: bool = True, **options: Any
) -> None:
    def job(n: int) -> Job:
        data = {"u": np.random.default_rng(1).uniform(size=n)}
        return Job(scipy_and_jax(lambda package, u: f(package.special, u).mean(), data, in_jax), data)

    topic.add(name, job, 10_000, large, **options)


function("lgamma", lambda s, u: s.gammaln(20 * u), quick=True)
function("digamma", lambda s, u: s.digamma(0.1 + 20 * u))
function(
    "erf",
    lambda s, u: s.erf(4 * u - 1),
    note="Lanes on both sides of 1 need two formulas, each right to 2.5 ulp. JAX runs with fast maths.",
)
function("erfcx", lambda s, u: s.erfcx(8 * u - 1), in_jax=False)
function("log_ndtr", lambda s, u: s.log_ndtr(10 * u - 8))
function("ndtri", lambda s, u: s.ndtri(u))
function("i0e", lambda s, u: s.i0e(30 * u))
function("gammainc", lambda s, u: s.gammainc(2.5, 8 * u), large=300_000)
function("betainc", lambda s, u: s.betainc(2.5, 4.0, u), large=300_000)
function("gammaincinv", lambda s, u: s.gammaincinv(2.5, u), large=100_000, in_jax=False)
