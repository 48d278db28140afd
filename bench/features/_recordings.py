"""Seeded recordings, and the loops over their spikes that numba compiles."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Recording:
    """Poisson spikes in time order, in seconds."""

    t: Any
    i: Any
    neurons: int
    seconds: int

    @property
    def data(self) -> dict[str, Any]:
        return {"d": {"t": self.t, "i": self.i}}

    @property
    def params(self) -> dict[str, str]:
        return {"cells": str(self.neurons), "duration": f"{self.seconds} s"}


def record(seconds: int, neurons: int = 100, rate: int = 10) -> Recording:
    rng = np.random.default_rng(1)
    count = seconds * neurons * rate
    return Recording(
        np.sort(rng.uniform(0, seconds, count)), rng.integers(0, neurons, count), neurons, seconds
    )


@functools.cache
def compiled(loop: Callable[..., Any]) -> Any:
    import numba

    return numba.njit(fastmath=True)(loop)


def squares(x: Any) -> float:
    flat = np.ravel(x, order="K")
    return float(flat @ flat)


def count_loop(t: Any, i: Any, neurons: int, bins: int, width: float) -> Any:
    counts = np.zeros((bins, neurons), np.int64)
    for k in range(len(t)):
        counts[int(t[k] / width), i[k]] += 1
    return counts


def cv_loop(t: Any, i: Any, neurons: int) -> Any:
    latest = np.full(neurons, -1.0)
    count, total, squared = np.zeros(neurons), np.zeros(neurons), np.zeros(neurons)
    for k in range(len(t)):
        cell = i[k]
        if latest[cell] >= 0:
            gap = t[k] - latest[cell]
            count[cell] += 1
            total[cell] += gap
            squared[cell] += gap * gap
        latest[cell] = t[k]
    return np.sqrt((squared - total**2 / count) / (count - 1)) / (total / count)


def group_loop(t: Any, i: Any, neurons: int) -> Any:
    """The times a neuron at a time, and where each neuron's end."""
    free = np.zeros(neurons + 1, np.int64)
    for cell in i:
        free[cell + 1] += 1
    free = np.cumsum(free)
    grouped = np.empty(len(t))
    for k in range(len(t)):
        grouped[free[i[k]]] = t[k]
        free[i[k]] += 1
    return grouped, free[:-1]


def lag_loop(a: Any, b: Any, reach: int, width: float) -> Any:
    counts = np.zeros(2 * reach + 1, np.int64)
    half = (reach + 0.5) * width
    first = 0
    for at in a:
        while first < len(b) and b[first] < at - half:
            first += 1
        k = first
        while k < len(b) and b[k] < at + half:
            counts[min(int((b[k] - at + half) / width), 2 * reach)] += 1
            k += 1
    return counts


def pair_loop(t: Any, i: Any, neurons: int, reach: int, width: float) -> Any:
    counts = np.zeros((neurons, neurons, 2 * reach + 1), np.int64)
    for j in range(len(t)):
        for k in range(j + 1, len(t)):
            lag = int((t[k] - t[j]) / width + 0.5)
            if lag > reach:
                break
            counts[i[j], i[k], reach + lag] += 1
            counts[i[k], i[j], reach - lag] += 1
    return counts


def aligned_loop(t: Any, i: Any, onsets: Any, neurons: int, bins: int, width: float) -> Any:
    counts = np.zeros((bins, neurons), np.int64)
    for onset in onsets:
        for k in range(np.searchsorted(t, onset), np.searchsorted(t, onset + bins * width)):
            counts[min(int((t[k] - onset) / width), bins - 1), i[k]] += 1
    return counts
