"""Peers that run one array function on NumPy and on JAX, or one loop on numba."""

from collections.abc import Callable
from typing import Any

import numpy as np
from survey import prepared

Peer = Callable[[], Any]
# A block of this many rows stays in the cache.
BLOCK = 250


def on_jax(build: Callable[[Any], Callable[..., Any]], *arguments: Any) -> Peer:
    """`build` is given the module, and gives the function to compile."""

    def prepare() -> Peer:
        import jax

        function, given = jax.jit(build(jax)), jax.device_put(arguments)
        return lambda: np.asarray(function(*given))

    return prepared(prepare)


def on_numba(loop: Callable[..., Any], *arguments: Any, draws: bool = False) -> Peer:
    """With `draws`, the loop's first argument is a generator."""

    def prepare() -> Peer:
        import numba

        compiled = numba.njit(fastmath=True, error_model="numpy")(loop)
        return lambda: compiled(*[generator()] * draws, *arguments)

    return prepared(prepare)


def generator() -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(1))


def mean_over_rows(each: Callable[[Any, Any], Any], rows: Any) -> dict[str, Peer]:
    """The mean of each(xp, block), which has a number for each row of a block."""
    blocks = rows.reshape(-1, BLOCK, *rows.shape[1:])

    def build(jax: Any) -> Callable[[Any], Any]:
        return lambda given: jax.lax.map(lambda block: each(jax.numpy, block).mean(), given).mean()

    return {
        "numpy": lambda: np.mean([each(np, block).mean() for block in blocks]),
        "jax": on_jax(build, blocks),
    }
