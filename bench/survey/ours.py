"""Runs one experiment from Python and from the command line, and checks its answer each time."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from processes import Program, Run, RunFailed

from survey.row import Job, Outcome


def check(name: str, answer: Any, expected: Any, tolerance: float) -> None:
    ours, theirs = np.asarray(answer, float), np.asarray(expected, float)
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=1e-9, atol=tolerance):
        raise RunFailed(f"{name} gives {ours}, which is not within {tolerance:g} of {theirs}")


def save(data: Any, path: Path) -> Path:
    if isinstance(data, Path):
        return path.parent / data
    if isinstance(data, Mapping):
        np.savez(path, **data)
        return path.with_suffix(".npz")
    np.save(path, data)
    return path.with_suffix(".npy")


@dataclass(frozen=True)
class Experiment:
    bnmc: Path
    source: Path
    name: str
    size: int
    job: Job
    folder: Path
    expected: Any

    @property
    def params(self) -> dict[str, str]:
        return {"n": str(self.size), **self.job.params}

    def outcome(self, values: Mapping[str, Any], seconds: float) -> Outcome:
        check(f"`{self.name}` at size {self.size}", values["answer"], self.expected, self.job.tolerance)
        return Outcome(values["answer"], values.get("work", 1), seconds)


class FromPython:
    """Data are in memory, as they are for the peer. The first call compiles."""

    def __init__(self, experiment: Experiment) -> None:
        import bnm

        self.experiment = experiment
        self.program = bnm.load(experiment.source)
        self.data = {
            name: experiment.folder / data if isinstance(data, Path) else data
            for name, data in experiment.job.data.items()
        }

    def run(self, threads: int = 1) -> Outcome:
        import bnm

        params = self.experiment.params
        for file in self.data.values() if self.experiment.job.reads_files else ():
            file.touch()  # BNM keeps what it has read of a file that has not changed.
        start = time.perf_counter()
        try:
            results = self.program.run(self.experiment.name, params=params, data=self.data, threads=threads)
        except bnm.Error as error:
            raise RunFailed(str(error)) from error
        seconds = time.perf_counter() - start
        values = {name: results[name] for name in ("answer", "work") if name in results.reports}
        return self.experiment.outcome(values, seconds)


class FromCommandLine:
    """Data are in files."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        folder = experiment.folder
        self.program = Program(
            experiment.bnmc,
            experiment.source,
            os.environ["BNM_CACHE_DIR"],
            [f"{name}={value}" for name, value in experiment.params.items()],
            [f"{name}={save(data, folder / name)}" for name, data in experiment.job.data.items()],
        )

    def run(self, *options: str, threads: int = 1) -> Run:
        run = self.program.run(self.experiment.name, *options, threads=threads)
        self.experiment.outcome(run.values, run.run_s)
        return run

    def write(self, *options: str, threads: int = 1) -> Outcome:
        """The whole process with `--out`, less its compiling."""
        run = self.run("--out", str(self.experiment.folder / "out"), *options, threads=threads)
        return self.experiment.outcome(run.values, run.wall_s - run.compile_s)
