"""What is benchmarked, and against which goals. A new workload is one more entry in WORKLOADS."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Peer:
    """A script in peers/, run as `SCRIPT --peer NAME` with the packages of environments/ENVIRONMENT.yml."""

    script: str
    name: str
    environment: str


@dataclass(frozen=True)
class Answer:
    """A number that both sides must get right, under the name that each gives it."""

    report: str
    peer_field: str
    expected: float
    tolerance: float


@dataclass(frozen=True)
class Workload:
    """programs/NAME.bnm, its fastest peer and its goals. None leaves a goal out."""

    name: str
    peer: Peer
    answers: tuple[Answer, ...]
    speedup_over_peer: float
    speedup_on_two_threads: float | None = None
    cold_compile_s: float = 0.5
    cached_compile_s: float = 0.1
    peak_memory_mb: float | None = None
    tenfold_setting: str | None = None  # For --set: ten times the work, which may take no more memory.


WORKLOADS = (
    Workload(
        name="ppc",
        peer=Peer(script="ppc.py", name="jax", environment="jax"),
        answers=(
            Answer(report="excess", peer_field="var_times_fisher", expected=1.007, tolerance=0.012),
            Answer(report="doubt", peer_field="circular_variance", expected=0.00152, tolerance=0.000002),
        ),
        speedup_over_peer=2,
        speedup_on_two_threads=1.8,
        peak_memory_mb=200,
        tenfold_setting="n_trials=2000000",
    ),
    Workload(
        name="particle_filter",
        peer=Peer(script="particle_filter.py", name="numba", environment="jax"),
        answers=(
            Answer(report="log_evidence", peer_field="log_evidence", expected=-2593.1, tolerance=3),
            Answer(report="data_sum", peer_field="data_sum", expected=5503.61, tolerance=0.01),
        ),
        speedup_over_peer=4,
        peak_memory_mb=200,
        tenfold_setting="n_steps=10000",
    ),
)
