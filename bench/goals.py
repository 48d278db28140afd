"""Judges measurements against a workload's goals. A time is the best of its runs, and memory the worst."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from measure import Measurements
from processes import Run
from workloads import Answer, Network, Workload

# What "ten times as much" and "no more memory" allow for noise and for fixed costs.
TENFOLD_RANGE = (8, 12)
TENFOLD_MEMORY_LIMIT = 1.05


@dataclass(frozen=True)
class Row:
    measure: str
    bnmc: str
    peer: str = ""
    goal: str = ""
    met: bool | None = None  # None if there is no goal, or if it could not be tried.


def run_s(runs: Sequence[Run]) -> float:
    return min(run.run_s for run in runs)


def compile_s(runs: Sequence[Run]) -> float:
    return min(run.compile_s for run in runs)


def memory_mb(runs: Sequence[Run]) -> float:
    return max(run.peak_memory_mb for run in runs)


def at_least(measure: str, ratio: float, goal: float | None) -> Row:
    if goal is None:
        return Row(measure, f"{ratio:.2f}x")
    return Row(measure, f"{ratio:.2f}x", goal=f">= {goal:g}x", met=ratio >= goal)


def under(measure: str, unit: str, ours: float, theirs: float | None, goal: float | None) -> Row:
    peer = "" if theirs is None else f"{theirs:.4g} {unit}"
    if goal is None:
        return Row(measure, f"{ours:.4g} {unit}", peer)
    return Row(measure, f"{ours:.4g} {unit}", peer, f"< {goal:g} {unit}", ours < goal)


def judge_answer(answer: Answer, runs: Measurements) -> Row:
    peer_value = runs.peer[0].values.get(answer.peer_field)
    if peer_value is not None and answer.peer_index is not None:
        peer_value = peer_value[answer.peer_index]
    values = runs.one_thread[0].values.get(answer.report), peer_value
    ours, theirs = ("missing" if value is None else f"{value:.6g}" for value in values)
    met = all(value is not None and abs(value - answer.expected) <= answer.tolerance for value in values)
    return Row(f"answer: {answer.report}", ours, theirs, f"{answer.expected:g} +- {answer.tolerance:g}", met)


def judge_speed(workload: Workload, runs: Measurements) -> Iterator[Row]:
    ours, theirs = (
        (side[0].values[workload.work] if workload.work else 1) / run_s(side)
        for side in (runs.one_thread, runs.peer)
    )
    if workload.work:
        yield Row(f"{workload.work} per second", f"{ours:.0f}", f"{theirs:.0f}")
    yield at_least("speed over the peer", ours / theirs, workload.speedup_over_peer)


def judge_threads(workload: Workload, runs: Measurements) -> Iterator[Row]:
    if not runs.two_threads:
        yield Row("two threads", "needs two cores")
        return
    speedup = run_s(runs.one_thread) / run_s(runs.two_threads)
    yield at_least("speed on two threads over one", speedup, workload.speedup_on_two_threads)
    same = all(run.values == runs.cold[0].values for run in runs.one_thread + runs.two_threads)
    yield Row("numbers on one thread and two", "identical" if same else "differ", goal="identical", met=same)


def about_tenfold(measure: str, ratio: float) -> Row:
    low, high = TENFOLD_RANGE
    return Row(measure, f"{ratio:.2f}x", goal=f"{low}x to {high}x", met=low <= ratio <= high)


def no_more_memory(measure: str, usual: Sequence[Run], tenfold: Sequence[Run]) -> Row:
    memory = memory_mb(tenfold) / memory_mb(usual)
    limit = TENFOLD_MEMORY_LIMIT
    return Row(measure, f"{memory:.2f}x", goal=f"<= {limit}x", met=memory <= limit)


def judge_from_source(goal: float, runs: Measurements) -> Iterator[Row]:
    ours, theirs = (min(run.compile_s + run.run_s for run in side) for side in (runs.cold, runs.peer))
    yield under("source to result, no cache", "s", ours, theirs, None)
    yield at_least("source to result, over the peer", theirs / ours, goal)


def judge_network(network: Network, runs: Mapping[str, Sequence[Run]]) -> Iterator[Row]:
    """The network's own memory is the peak above that of a run with almost no synapses."""
    own_mb = {name: memory_mb(each) - memory_mb(runs["bare"]) for name, each in runs.items()}
    yield under("wiring", "s", run_s(runs["wired"]), None, network.wiring_s)
    each, limit = own_mb["wired"] * 1e6 / network.synapses, network.bytes_per_synapse
    yield Row("peak bytes for each synapse", f"{each:.2f}", goal=f"<= {limit:g}", met=each <= limit)
    yield no_more_memory("memory for ten times the duration", runs["unrecorded"], runs["long"])
    yield about_tenfold("time for ten times the neurons", run_s(runs["large"]) / run_s(runs["unrecorded"]))
    yield about_tenfold("memory for ten times the neurons", own_mb["large"] / own_mb["unrecorded"])


def judge(workload: Workload, runs: Measurements) -> Iterator[Row]:
    for answer in workload.answers:
        yield judge_answer(answer, runs)
    yield under("run on one thread", "s", run_s(runs.one_thread), run_s(runs.peer), None)
    yield from judge_speed(workload, runs)
    yield from judge_threads(workload, runs)
    yield under("compile, no cache", "s", compile_s(runs.cold), compile_s(runs.peer), workload.cold_compile_s)
    yield under("compile, cached", "s", compile_s(runs.one_thread), None, workload.cached_compile_s)
    memory = memory_mb(runs.cold + runs.one_thread + runs.two_threads)
    peer_memory = memory_mb(runs.peer)
    limit = round(peer_memory) if workload.less_memory_than_peer else workload.peak_memory_mb
    yield under("peak memory", "MB", memory, peer_memory, limit)
    if workload.speedup_from_source:
        yield from judge_from_source(workload.speedup_from_source, runs)
    if tenfold := runs.variants.get("tenfold"):
        yield about_tenfold("time for ten times the work", run_s(tenfold) / run_s(runs.one_thread))
        yield no_more_memory("memory for ten times the work", runs.one_thread, tenfold)
    if workload.network:
        yield from judge_network(workload.network, runs.variants)
