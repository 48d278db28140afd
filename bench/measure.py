"""Takes all the runs that a workload's goals need."""

import json
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from processes import BENCH, Program, Run, install_peer, run_peer, usable_cores
from workloads import Workload

REPEATS_PER_ROUND = 3


@dataclass
class Measurements:
    """Runs of each kind, on one thread and from the cache unless the name says otherwise."""

    peer: list[Run] = field(default_factory=list)
    cold: list[Run] = field(default_factory=list)
    one_thread: list[Run] = field(default_factory=list)
    two_threads: list[Run] = field(default_factory=list)
    variants: dict[str, list[Run]] = field(default_factory=dict)


def write_data(workload: Workload, folder: Path) -> list[str]:
    """Save the workload's data in the folder, and return the arguments for --data."""
    for name, read in workload.data.items():
        (folder / f"{name}.json").write_text(json.dumps(read()))
    return [f"{name}={folder / name}.json" for name in workload.data]


def measure(workload: Workload, bnmc: Path, rounds: int) -> Measurements:
    """The two sides take turns, so that a change in the machine's speed or load reaches both."""
    python = install_peer(workload.peer.environment)
    source = BENCH / "programs" / f"{workload.program or workload.name}.bnm"
    runs = Measurements()
    with tempfile.TemporaryDirectory(prefix="bnm-bench-") as cache:
        program = Program(bnmc, source, cache, workload.settings, write_data(workload, Path(cache)))
        variants = {
            name: replace(program, settings=(*workload.settings, *settings))
            for name, settings in workload.variants().items()
        }
        for each in (program, *variants.values()):
            each.run()  # Fills the cache.
        for _ in range(rounds):
            runs.peer.append(run_peer(workload.peer, python, REPEATS_PER_ROUND))
            for _ in range(REPEATS_PER_ROUND):
                runs.one_thread.append(program.run())
                if len(usable_cores()) >= 2:
                    runs.two_threads.append(program.run(threads=2))
            runs.cold.append(program.run("--no-cache"))
            for name, variant in variants.items():
                runs.variants.setdefault(name, []).append(variant.run())
    return runs
