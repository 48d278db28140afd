"""Compares every spike of programs/spike_times.bnm with Brian 2's."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from goals import Row
from processes import BENCH, Program, ask_peer, install_peer
from workloads import Peer

NAME = "spike_times"
PEER = Peer(script="spike_times.py", name="brian2", environment="brian")
NETWORKS = ("delayed", "conductances", "plastic")


def spikes_of(values: Mapping[str, Any], network: str) -> list[tuple[int, int]]:
    return sorted(zip(values[f"{network}_steps"], values[f"{network}_neurons"], strict=True))


def judge_spikes(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Iterator[Row]:
    for network in NETWORKS:
        own, wanted = spikes_of(ours, network), spikes_of(theirs, network)
        unmatched = set(own) ^ set(wanted)
        first = f", which differ from step {min(unmatched)[0]}" if unmatched else ""
        yield Row(
            network, f"{len(own)} spikes{first}", f"{len(wanted)} spikes", "the same steps", own == wanted
        )


def compare_spike_times(bnmc: Path) -> tuple[str, list[Row]]:
    """Return the peer's name and version, and a row for each network."""
    theirs, _ = ask_peer(PEER, install_peer(PEER), repeats=1)
    with tempfile.TemporaryDirectory(prefix="bnm-bench-") as cache:
        ours = Program(bnmc, BENCH / "programs" / f"{NAME}.bnm", cache).run().values
    return f"{PEER.name} {theirs['version']}", list(judge_spikes(ours, theirs))
