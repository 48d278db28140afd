"""The filters and the diagnostics. The size is the steps, particles, variables or observations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from features._growth import growth_job
from survey import Job, Topic, prepared

topic = Topic(
    environments={
        "numba": "jax",
        "statsmodels": "graphical",
        "hmmlearn": "graphical",
        "particles": "particles",
        "arviz-stats": "nutpie",
    }
)
SHORT = "At the small size, the fixed cost of a call from Python is most of the time."


def wandering(*shape: int) -> Any:
    return np.random.default_rng(1).normal(size=shape) + np.sin(np.arange(shape[0]) / 20).reshape(
        -1, *[1] * (len(shape) - 1)
    )


def state_space(y: Any, F: Any) -> Any:
    from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

    y, states = y.reshape(len(y), -1), np.eye(len(F))
    seen = y.shape[1]
    model = KalmanSmoother(
        seen, len(F), design=states[:seen], obs_cov=np.eye(seen), transition=F, selection=states
    )
    model["state_cov"] = states / 4
    model.bind(y)
    model.initialize_known(np.zeros(len(F)), F @ F.T + states / 4)
    return model


@topic.row(
    small=1000, large=1_000_000, note=f"Each step waits for the one before, as the peer's does. {SHORT}"
)
def kalman_scalar(n: int) -> Job:
    y = wandering(n)

    def by_hand(y: Any) -> float:
        mean, variance, total = 0.0, 1.0, 0.0
        for seen in y:
            mean, variance = 0.9 * mean, 0.81 * variance + 0.25
            gap, precision = seen - mean, 1 / (variance + 1)
            total += np.log(precision / (2 * np.pi)) - gap * gap * precision
            mean, variance = mean + variance * precision * gap, variance * precision
        return total / 2

    def in_numba() -> Callable[[], Any]:
        import numba

        compiled = numba.njit(by_hand, fastmath=True)
        return lambda: compiled(y)

    peers = {
        "numba": prepared(in_numba),
        "statsmodels": prepared(lambda: state_space(y, np.array([[0.9]])).loglike),
    }
    return Job(peers, {"y": y}, tolerance=1e-6)


@topic.row(small=1000, large=100_000)
def kalman_smoother(n: int) -> Job:
    track = wandering(n, 2)

    def prepare() -> Callable[[], Any]:
        from statsmodels.tsa.statespace.kalman_smoother import SMOOTHER_STATE, SMOOTHER_STATE_COV

        model = state_space(track, np.diag([1, 1, 0.9, 0.9]) + 0.1 * np.eye(4, k=2))

        def smooth() -> Any:
            found = model.smooth(smoother_output=SMOOTHER_STATE | SMOOTHER_STATE_COV)
            return (found.smoothed_state**2).mean() + found.smoothed_state_cov.diagonal().mean()

        return smooth

    return Job({"statsmodels": prepared(prepare)}, {"track": track}, tolerance=1e-6)


def hidden_markov(name: str, answer: Callable[[Any, Any], Any]) -> None:
    def job(n: int) -> Job:
        y = wandering(n)

        def prepare() -> Callable[[], Any]:
            from hmmlearn.hmm import GaussianHMM

            model = GaussianHMM(8, implementation="scaling")
            model.startprob_, model.transmat_ = np.full(8, 1 / 8), 0.8 * np.eye(8) + 0.025
            model.means_, model.covars_ = np.arange(8)[:, None] / 2 - 2, np.ones((8, 1))
            return lambda: answer(model, y[:, None])

        return Job({"hmmlearn": prepared(prepare)}, {"y": y}, tolerance=1e-6)

    note = f"Each step waits for the one before, and fills just one register of lanes. {SHORT}"
    topic.add(name, job, 1000, 500_000, quick=name == "hmm_smoother", note=note)


hidden_markov("hmm_evidence", lambda model, y: model.score(y))
hidden_markov("hmm_smoother", lambda model, y: model.predict_proba(y).mean(0))
hidden_markov("hmm_path", lambda model, y: model.predict(y).mean())

topic.add(
    "particles",
    lambda n: growth_job(n, 200),
    1000,
    50_000,
    spellings=("particles", "particles_of_models", "particles_by_hand"),
)


@topic.row(small=1000, large=2_000_000, note=SHORT)
def resampling(n: int) -> Job:
    weights = np.random.default_rng(1).dirichlet(np.ones(n))

    def mean_index() -> Any:
        from particles.resampling import systematic

        return systematic(weights).mean()

    return Job({"particles": mean_index}, {"weights": weights}, tolerance=1.1)


def arviz() -> Any:
    from arviz_stats.base import array_stats

    return array_stats


def chains(variables: int) -> Any:
    """Four chains of 1000 correlated draws, by variable, chain and draw."""
    noise = np.random.default_rng(1).normal(size=(variables, 4, 1004))
    return sum(noise[..., lag : lag + 1000] for lag in range(5)) / 50


def by_rows(draws: Any) -> Any:
    return np.ascontiguousarray(draws.reshape(len(draws), -1).T)


def diagnostic(name: str, answer: Callable[[Any], Any], tolerance: float) -> None:
    def job(n: int) -> Job:
        draws = chains(n)
        return Job({"arviz-stats": lambda: answer(draws)}, {"draws": by_rows(draws)}, tolerance=tolerance)

    topic.add(name, job, 10, 300)


diagnostic("bulk_ess", lambda draws: arviz().ess(draws), 1e-6)
diagnostic("tail_ess", lambda draws: arviz().ess(draws, method="tail", prob=(0.05, 0.95)), 1e-6)
diagnostic("rank_rhat", lambda draws: arviz().rhat(draws), 1e-6)
diagnostic("mean_error", lambda draws: arviz().mcse(draws), 1e-9)


@topic.row(small=20, large=500)
def leave_one_out(n: int) -> Job:
    """ArviZ smooths the largest 189 ratios and BNM 190, so their answers differ a little."""
    draws, y = chains(1), wandering(n)

    def elpd() -> Any:
        return arviz().loo(-((y[:, None, None] - draws) ** 2 + np.log(2 * np.pi)) / 2)[0].sum()

    return Job({"arviz-stats": elpd}, {"draws": by_rows(draws), "y": y}, tolerance=1e-4)
