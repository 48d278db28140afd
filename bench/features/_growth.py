"""Particle filters on the nonlinear growth model of Gordon et al. (1993)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from peers.growth_model import numba_filter, series
from survey import Job, prepared


def in_particles(y: Any, n: int) -> float:
    import particles
    from particles import distributions, state_space_models

    def moved(x: Any, k: int) -> Any:
        return x / 2 + 25 * x / (1 + x * x) + 8 * np.cos(1.2 * (k + 1))

    class First(distributions.ProbDist):  # type: ignore[misc]
        def rvs(self, size: int) -> Any:
            return np.random.normal(moved(np.random.normal(0, 5**0.5, size), 0), 10**0.5)  # noqa: NPY002

    class Growth(state_space_models.StateSpaceModel):  # type: ignore[misc]
        def PX0(self) -> Any:
            return First()

        def PX(self, t: int, xp: Any) -> Any:
            return distributions.Normal(moved(xp, t), 10**0.5)

        def PY(self, t: int, xp: Any, x: Any) -> Any:
            return distributions.Normal(x * x / 20, 1)

    run = particles.SMC(fk=state_space_models.Bootstrap(Growth(), y), N=n, ESSrmin=1, collect="off")
    run.run()
    return float(run.logLt)


def growth_job(n: int, steps: int) -> Job:
    y = series(steps)

    def in_numba() -> Callable[[], float]:
        run = numba_filter(n, y)
        return lambda: float(run(np.random.Generator(np.random.SFC64(1)), steps))

    peers = {"numba": prepared(in_numba), "particles": lambda: in_particles(y, n)}
    return Job(peers, {"y": y}, tolerance=25 * (steps / n) ** 0.5)
