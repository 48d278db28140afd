"""The three posteriors of nuts.py on nutpie, written in PyMC and compiled by numba."""

from argparse import Namespace
from typing import Any

from common import best_of, timed


def sample_with_nutpie(
    args: Namespace, data: dict[str, Any], order: list[str], chains: int, warmup: int, draws: int
) -> tuple[Any, ...]:
    import numpy as np
    import nutpie
    from pymc_models import compile_for_nutpie

    compiled, build_s, _ = timed(lambda: compile_for_nutpie(args.model, data))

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
