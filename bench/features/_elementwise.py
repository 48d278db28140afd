"""Peers for a formula that SciPy and JAX both can say."""

from collections.abc import Callable, Mapping
from typing import Any

from survey import prepared


def scipy_and_jax(
    formula: Callable[..., Any], data: Mapping[str, Any], in_jax: bool = True
) -> dict[str, Callable[[], Any]]:
    """`formula` takes the package `scipy` or `jax.scipy`, and then the data by name."""

    def by_scipy() -> Any:
        import scipy

        return formula(scipy, **data)

    def by_jax() -> Callable[[], Any]:
        import jax

        compiled = jax.jit(lambda arrays: jax.numpy.asarray(formula(jax.scipy, **arrays)))
        on_device = jax.device_put(dict(data))
        return lambda: compiled(on_device)

    return {"scipy": by_scipy, "jax": prepared(by_jax)} if in_jax else {"scipy": by_scipy}
