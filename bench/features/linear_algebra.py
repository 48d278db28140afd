"""Products, solves and factorisations beside NumPy. The size is the number of rows, or of small matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np
from survey import Job, Topic

topic = Topic(environments={"numpy": "jax"})

LAPACK = "Both call the same LAPACK routines of OpenBLAS."


def square(name: str, by_numpy: Callable[[Any], Any], large: int = 1000, **options: Any) -> None:
    """The matrix is symmetric and positive definite."""

    def job(n: int) -> Job:
        root = np.random.default_rng(1).normal(size=(n, n))
        a = root @ root.T / n + np.eye(n)
        return Job({"numpy": lambda: by_numpy(a)}, {"a": a})

    topic.add(name, job, 50, large, **options)


def repeated_products(a: Any) -> Any:
    x = np.ones(len(a))
    for _ in range(200):
        x = np.tanh(a @ x)
    return x.sum()


square(
    "product",
    lambda a: (a @ a).max(),
    quick=True,
    note="Both are near the arithmetic limit, at about 90 GFLOP/s.",
)
square("products_with_vectors", repeated_products, large=500)
square(
    "cholesky",
    lambda a: np.linalg.cholesky(a).sum(),
    note=f"{LAPACK} A fifth of BNM's time checks that the matrix is symmetric.",
)
square("solve", lambda a: np.linalg.solve(a, np.ones(len(a))).sum(), note=LAPACK)
square("inv", lambda a: np.linalg.inv(a).max(), note=LAPACK)
square("eigh", lambda a: (np.linalg.eigh(a).eigenvectors ** 2).max(), large=500, note=LAPACK)
square("svd", lambda a: (np.linalg.svd(a).U ** 2).max(), large=500, note=LAPACK)


@topic.row(small=1000, large=500_000)
def lstsq(n: int) -> Job:
    rng = np.random.default_rng(1)
    data = {"design": rng.normal(size=(n, 10)), "y": rng.normal(size=n)}
    return Job({"numpy": lambda: np.linalg.lstsq(data["design"], data["y"])[0]}, data)


@topic.row(
    small=1000, large=100_000, note="Each system is solved by scalar code, with a bound on its condition."
)
def small_solves(n: int) -> Job:
    many = np.random.default_rng(1).uniform(size=(n, 4, 4)) + 3 * np.eye(4)
    return Job({"numpy": lambda: np.linalg.solve(many, np.ones(4)).sum()}, {"many": many})
