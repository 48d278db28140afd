"""The posteriors of posteriors.py, written in PyMC."""

from typing import Any


def compile_for_nutpie(name: str, data: dict[str, Any]) -> Any:
    import nutpie
    import pymc as pm

    def schools(y: Any, sigma: Any) -> None:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        pm.Normal("y", mu + tau * pm.Normal("t", shape=8), sigma, observed=y)

    def gsm(A: Any, x: Any) -> None:
        z, y = pm.Gamma("z", 2, 2), pm.Normal("y", shape=32)
        pm.Normal("x", z * pm.math.dot(A, y), 0.1, observed=x)

    def glm(X: Any, y: Any) -> None:
        eta = pm.Normal("alpha") + pm.math.dot(X, pm.Normal("beta", shape=20))
        pm.Potential("y", (y * eta - pm.math.exp(eta)).sum())  # without its constant, as for the other peers

    with pm.Model(check_bounds=False) as model:
        {"schools": schools, "gsm": gsm, "glm": glm}[name](**data)
    return nutpie.compile_pymc_model(model, backend="numba")
