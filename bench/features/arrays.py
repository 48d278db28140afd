"""Reductions, sorting and counting beside NumPy. The size is the number of elements."""

from collections.abc import Callable
from typing import Any

import numpy as np
from survey import Job, Topic

topic = Topic(environments={"numpy": "jax"})

INPUTS: dict[str, Callable[[Any, int], Any]] = {
    "x": lambda rng, n: rng.normal(size=n),
    "labels": lambda rng, n: rng.integers(0, 1000, n),
    "wide": lambda rng, n: rng.normal(size=(n // 500, 500)),
    "narrow": lambda rng, n: rng.normal(size=(n // 10, 10)),
}

SCAN = "Bound by memory. Each call first reads its input for missing values, which takes as long as a sum."
SCATTER = "Most of the time is the update of a count for each value, which lanes do not speed up."
PRODUCT = "Most of the time is in the product's kernel, which finds one triangle, as NumPy's does."


def row(name: str, of: str, by_numpy: Callable[[Any], Any], **options: Any) -> None:
    def job(n: int) -> Job:
        values = INPUTS[of](np.random.default_rng(1), n)
        return Job({"numpy": lambda: by_numpy(values)}, {of: values})

    topic.add(name, job, 10_000, 4_000_000, **options)


def softmax(x: Any) -> Any:
    mass = x - x.max(1, keepdims=True)
    np.exp(mass, out=mass)
    mass /= mass.sum(1, keepdims=True)
    return mass


row("sum", "x", np.sum, note=SCAN)
row("argmax", "x", np.argmax, note=SCAN)
row("var", "x", lambda x: x.var(ddof=1), note=SCAN)
row("var_of_columns", "wide", lambda x: x.var(0, ddof=1).max(), note=SCAN)
row("softmax_of_rows", "wide", lambda x: softmax(x).max())
row("cumsum", "x", lambda x: x.cumsum().max())
row("sort", "x", lambda x: np.sort(x)[::1000].sum(), note="Both are vector quicksorts.")
row("argsort", "x", lambda x: np.argsort(x)[::1000].sum())
row("quantile", "x", lambda x: np.quantile(x, [0.025, 0.5, 0.975]), quick=True)
row("median_of_columns", "wide", lambda x: np.median(x, 0).sum())
row("searchsorted", "x", lambda x: np.searchsorted(np.linspace(-3, 3, 1000), x).sum())
row("histogram", "x", lambda x: np.histogram(x, 100, (-3, 3))[0], note=SCATTER)
row("histogram_by_edges", "x", lambda x: np.histogram(x, np.linspace(-3, 3, 101))[0], note=SCATTER)
row("bincount", "labels", lambda k: np.bincount(k).max(), note=SCATTER)
row("unique", "labels", lambda k: np.unique(k).sum())
row("cov_of_10", "narrow", lambda x: np.cov(x.T).max())
row("cov_of_500", "wide", lambda x: np.cov(x.T).max(), note=PRODUCT)
