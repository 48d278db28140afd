"""How a topic states its rows. Each peer's environment imports this, so it needs nothing but Python."""

import functools
import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FEATURES = Path(__file__).resolve().parent.parent / "features"


@dataclass(frozen=True)
class Outcome:
    """What a run gives. A peer that has only an answer may return that alone."""

    answer: Any  # A number or an array. BNM reports it as `answer`.
    work: float = 1  # Such as effective draws, which BNM reports as `work`. Speed is work for each second.
    seconds: float | None = None  # By the peer's own clock, if the call also builds or sets up.


@dataclass(frozen=True)
class Job:
    """A row at one size. It is made again in each peer's process, so its data must be seeded."""

    peers: Mapping[str, Callable[[], Any]]  # By package name. Each imports its package when it is called.
    data: Mapping[str, Any] = field(default_factory=dict)  # An array, a dict of arrays, or a file's Path.
    params: Mapping[str, str] = field(default_factory=dict)  # As for --set. The size is always set as `n`.
    tolerance: float = 0  # Between two answers, beyond 1e-9 of their size.
    reads_files: bool = False  # Whether each call must read them again, as the peer's does.


@dataclass(frozen=True)
class Row:
    name: str
    job: Callable[[int], Job]  # Of the size. It runs in a folder of its own, where it may write files.
    small: int
    large: int
    spellings: Sequence[str] = ()  # Experiments that do the same work. By default, the one of the row's name.
    program: str | None = None  # In place of TOPIC.bnm.
    writes: Sequence[str] | None = None  # Times `bnmc --out` with these options, in place of Python's call.
    goal: float = 2
    quick: bool = False  # Whether `--quick` runs it.
    note: str = ""  # What the profile shows, if the row misses its goal.


@dataclass
class Topic:
    environments: Mapping[str, str]  # For each peer, the NAME of environments/NAME.yml.
    rows: list[Row] = field(default_factory=list)

    def add(self, name: str, job: Callable[[int], Job], small: int, large: int, **options: Any) -> None:
        self.rows.append(Row(name, job, small, large, **options))

    def row(self, small: int, large: int, **options: Any) -> Callable[[Callable[[int], Job]], None]:
        """Adds a row named after the function that it decorates."""
        return lambda job: self.add(job.__name__, job, small, large, **options)


def prepared(prepare: Callable[[], Callable[[], Any]]) -> Callable[[], Any]:
    """A peer that first imports, compiles or builds, once and untimed, and returns the call to time."""
    once = functools.cache(prepare)
    return lambda: once()()


def topic_names() -> list[str]:
    return sorted(path.stem for path in FEATURES.glob("[!_]*.py"))


def load_topic(name: str) -> Topic:
    topic: Topic = importlib.import_module(f"features.{name}").topic
    return topic


def best_of(run: Callable[[], Outcome], most: int = 200, budget_s: float = 0.4) -> Outcome:
    """The fastest run: of three at least, or of one that takes seconds."""
    runs: list[Outcome] = []
    spent = 0.0
    while len(runs) < most and spent < (budget_s if len(runs) >= 3 else 5 * budget_s):
        runs.append(run())
        spent += runs[-1].seconds or 0
    return max(runs, key=speed)


def speed(outcome: Outcome) -> float:
    assert outcome.seconds is not None
    return outcome.work / outcome.seconds
