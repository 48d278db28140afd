"""The three posteriors of nuts.py on nutpie, written in PyMC and compiled by numba."""

from argparse import Namespace
from typing import Any

from common import best_of, timed


def sample_with_nutpie(
    args: Namespace, data: dict[str, Any], order: list[str], chains: int, warmup: int, draws: int
) -> tuple[Any, ...]:
    import numpy as np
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

    def build() -> Any:
        with pm.Model(check_bounds=False) as model:
            {"schools": schools, "gsm": gsm, "glm": glm}[args.model](**data)
        return nutpie.compile_pymc_model(model, backend="numba")

    compiled, build_s, _ = timed(build)

    def sample(**options: Any) -> Any:
        return nutpie.sample(
            compiled,
            chains=chains,
            tune=warmup,
            draws=draws,
            cores=args.threads,
            seed=1,
            progress_bar=False,
            **options,
        )

    # The timed runs leave out the conversion to ArviZ. With the same seed, the last run has the same draws.
    _, run_s, cpu_s = best_of(args, lambda: sample(return_raw_trace=True, save_warmup=False))
    fit = sample()
    gradients = fit.sample_stats["n_steps"].values.sum() + fit.warmup_sample_stats["n_steps"].values.sum()
    kept = np.concatenate([fit.posterior[name].values.reshape(chains, draws, -1) for name in order], 2)
    divergences = fit.sample_stats["diverging"].values.sum()
    return nutpie.__version__, build_s, run_s, cpu_s, run_s, gradients, divergences, kept
