"""Chains in BlackJAX and nutpie. Their work is the mean bulk ESS, which is found after the clock stops."""

import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from peers import posteriors
from peers.pymc_models import compile_for_nutpie
from survey import Outcome, prepared

WARMUP = 1000


def outcome(sample: Callable[[], Any], answer: Callable[[Any], Any]) -> Callable[[], Outcome]:
    """`sample` is seeded, and gives draws by chain, draw and element."""

    @functools.cache
    def summary() -> tuple[Any, float]:
        draws = np.asarray(sample())
        columns = range(min(draws.shape[2], 40))
        return answer(draws.mean((0, 1))), float(
            np.mean([posteriors.bulk_ess(draws[..., k]) for k in columns])
        )

    def run() -> Outcome:
        means, work = summary()
        start = time.perf_counter()
        np.asarray(sample())
        return Outcome(means, work, time.perf_counter() - start)

    return run


def last_states(kernel: Any, state: Any, key: Any, steps: int) -> Any:
    import jax

    def step(state: Any, key: Any) -> tuple[Any, Any]:
        state = kernel.step(key, state)[0]
        return state, state.position

    return jax.lax.scan(step, state, jax.random.split(key, steps))[1]


def in_blackjax(
    chain: Callable[[Any], Any], chains: int, answer: Callable[[Any], Any], together: bool = False
) -> Callable[[], Any]:
    """`chain` takes a key. Chains whose steps all cost the same run `together`, under vmap."""

    def prepare() -> Callable[[], Outcome]:
        import jax

        keys = jax.random.split(jax.random.key(1), chains)
        if together:
            return outcome(functools.partial(jax.jit(jax.vmap(chain)), keys), answer)
        compiled = jax.jit(chain)
        return outcome(lambda: [compiled(key) for key in keys], answer)

    return prepared(prepare)


def nuts_chain(
    logp: Callable[[Any], Any], dim: int, draws: int, warmup: int = WARMUP
) -> Callable[[Any], Any]:
    def chain(key: Any) -> Any:
        import blackjax
        import jax
        from blackjax.adaptation.base import get_filter_adapt_info_fn

        keys = jax.random.split(key, 3)
        tuning = blackjax.window_adaptation(
            blackjax.nuts, logp, adaptation_info_fn=get_filter_adapt_info_fn()
        )
        (state, settings), _ = tuning.run(
            keys[0], jax.random.uniform(keys[1], dim, minval=-2, maxval=2), warmup
        )
        return last_states(blackjax.nuts(logp, **settings), state, keys[2], draws)

    return chain


@functools.cache
def nutpie_model(name: str) -> Any:
    return compile_for_nutpie(name, getattr(posteriors, f"{name}_data")())


def in_nutpie(name: str, variable: str, chains: int) -> Callable[[], Any]:
    """The timed runs leave out the conversion to ArviZ."""

    def prepare() -> Callable[[], Outcome]:
        import nutpie

        sample = functools.partial(
            nutpie.sample, nutpie_model(name), chains=chains, tune=WARMUP, cores=1, seed=1, progress_bar=False
        )
        draws = sample().posterior[variable].values
        work = float(np.mean([posteriors.bulk_ess(draws[..., k]) for k in range(draws.shape[2])]))

        def run() -> Outcome:
            sample(return_raw_trace=True, save_warmup=False)
            return Outcome(draws.mean((0, 1)), work)

        return run

    return prepared(prepare)
