"""Takes the runs of one topic, and makes a line of figures for each spelling of each row."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from processes import usable_cores

from survey import peer
from survey.ours import Experiment, FromCommandLine, FromPython, check
from survey.row import FEATURES, Job, Outcome, Row, best_of, load_topic, speed


@dataclass(frozen=True)
class Interfaces:
    """Times in seconds. A first answer is at the small size with no cache, and the rest are at the large."""

    first_from_python: float | None
    first_from_command_line: float
    cached_command_line: float
    two_threads_speedup: float | None
    avx2_slowdown: float
    peak_memory_mb: float


@dataclass(frozen=True)
class Line:
    row: Row
    name: str
    peer: str  # The fastest at the large size.
    small_ratio: float
    large_ratio: float
    large_s: float
    interfaces: Interfaces | None


@dataclass
class Case:
    """A row at one size."""

    row: Row
    size: int
    folder: Path
    job: Job = field(init=False)

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(self.folder):
            self.job = self.row.job(self.size)

    def requests(self) -> list[peer.Request]:
        return [peer.Request(self.row.name, self.size, name, str(self.folder)) for name in self.job.peers]

    def fastest_peer(self) -> tuple[str, Outcome]:
        results = [request.result() for request in self.requests()]
        fastest = max(results, key=lambda result: speed(result[1]))
        for name, outcome in results:
            check(f"{name} on `{self.row.name}`", outcome.answer, fastest[1].answer, self.job.tolerance)
        return fastest


class Trial:
    """One spelling of a case, run warm on one thread."""

    def __init__(self, bnmc: Path, topic: str, name: str, case: Case) -> None:
        self.peer, theirs = case.fastest_peer()
        source = FEATURES / f"{case.row.program or topic}.bnm"
        self.experiment = Experiment(bnmc, source, name, case.size, case.job, case.folder, theirs.answer)
        self.writes = case.row.writes
        self.run: Callable[..., Outcome] = (
            FromPython(self.experiment).run
            if self.writes is None
            else functools.partial(FromCommandLine(self.experiment).write, *self.writes)
        )
        self.first = self.run()
        self.warm = best_of(self.run)
        self.ratio = speed(self.warm) / speed(theirs)


def through_interfaces(small: Trial, large: Trial) -> Interfaces:
    out = () if small.writes is None else ("--out", str(small.experiment.folder / "out"), *small.writes)
    command_line = FromCommandLine(large.experiment)
    command_line.run(*out)  # Fills the cache.
    cached = command_line.run(*out)
    two_threads = best_of(lambda: large.run(threads=2), most=3) if len(usable_cores()) >= 2 else None
    return Interfaces(
        first_from_python=small.first.seconds if small.writes is None else None,
        first_from_command_line=FromCommandLine(small.experiment).run(*out, "--no-cache").wall_s,
        cached_command_line=cached.wall_s,
        two_threads_speedup=speed(two_threads) / speed(large.warm) if two_threads else None,
        avx2_slowdown=command_line.run(*out, "--cpu", "x86-64-v3").run_s / cached.run_s,
        peak_memory_mb=cached.peak_memory_mb,
    )


def cases_of(row: Row, folder: Path) -> list[Case]:
    return [Case(row, size, folder / row.name / str(size)) for size in (row.small, row.large)]


def time_peers(topic: str, rows: Sequence[Row], folder: Path) -> None:
    """One process for each environment. A result that is already in the folder is kept."""
    environments = load_topic(topic).environments
    wanted: dict[str, list[peer.Request]] = {}
    for request in (each for row in rows for case in cases_of(row, folder) for each in case.requests()):
        if not request.file.exists():
            wanted.setdefault(environments[request.peer], []).append(request)
    for environment, requests in wanted.items():
        peer.ask(topic, environment, requests)


def time_row(bnmc: Path, topic: str, row: Row, folder: Path, every_interface: bool) -> Iterator[Line]:
    cases = cases_of(row, folder)
    for name in row.spellings or (row.name,):
        small, large = (Trial(bnmc, topic, name, case) for case in cases)
        assert large.warm.seconds is not None
        interfaces = through_interfaces(small, large) if every_interface else None
        yield Line(row, name, large.peer, small.ratio, large.ratio, large.warm.seconds, interfaces)
