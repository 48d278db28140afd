"""Compares every spike of programs/spike_times.bnm, and the last plastic weights, with Brian 2's."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from goals import Row
from processes import BENCH, Peer, Program, ask_peer, install_peer

NAME = "spike_times"
PEER = Peer(script="spike_times.py", name="brian2", environment="brian")
SIZES = (20, 50)  # The compiler treats groups below and above 32 neurons differently.
WEIGHT_TOLERANCE = 1e-10  # Of the largest weight.


def judge_spikes(network: str, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Row:
    own, wanted = (sorted(zip(side["steps"], side["neurons"], strict=True)) for side in (ours, theirs))
    unmatched = set(own) ^ set(wanted)
    first = f", which differ from step {min(unmatched)[0]}" if unmatched else ""
    return Row(network, f"{len(own)} spikes{first}", f"{len(wanted)} spikes", "the same steps", own == wanted)


def judge_weights(network: str, ours: list[float], theirs: list[float]) -> Row:
    error = max(abs(own - wanted) for own, wanted in zip(ours, theirs, strict=True)) / max(theirs)
    goal = f"within {WEIGHT_TOLERANCE:g}"
    return Row(f"{network}: weights", f"within {error:.0e}", goal=goal, met=error <= WEIGHT_TOLERANCE)


def judge_networks(size: int, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Iterator[Row]:
    for name, wanted in theirs.items():
        network = f"{name}, {size} neurons"
        yield judge_spikes(network, ours[name], wanted)
        if "weights" in wanted:
            yield judge_weights(network, ours[name]["weights"], wanted["weights"])


def compare_spike_times(bnmc: Path) -> tuple[str, list[Row]]:
    """Return the peer's name and version, and the rows of each network at each size."""
    python = install_peer(PEER.environment)
    rows: list[Row] = []
    for size in SIZES:
        theirs, _ = ask_peer(replace(PEER, options=("--neurons", str(size))), python, repeats=1)
        with tempfile.TemporaryDirectory(prefix="bnm-bench-") as cache:
            ours = Program(bnmc, BENCH / "programs" / f"{NAME}.bnm", cache, [f"n={size}"]).run().values
        rows += judge_networks(size, ours, theirs["networks"])
    return f"{PEER.name} {theirs['version']}", rows
