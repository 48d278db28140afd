"""What is benchmarked, and against which goals. A new workload is one more entry in WORKLOADS."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from peers.head_direction_data import read_recording
from peers.ratings import read_counts
from processes import Peer

# A ratio of 1, less the noise between two timings of the same work.
NO_SLOWER = 0.97


@dataclass(frozen=True)
class Answer:
    """A number that both sides must get right, under the name that each gives it."""

    report: str
    peer_field: str
    expected: float
    tolerance: float
    peer_index: int | None = None  # If the peer's field is a list.


@dataclass(frozen=True)
class Network:
    """The goals for a large spiking network, and the settings that they are measured with."""

    synapses: int
    wiring_s: float
    bytes_per_synapse: float
    unrecorded: str
    one_step: str
    few_synapses: str
    tenfold_duration: str
    tenfold_neurons: str  # With the same in-degree.

    def variants(self) -> Mapping[str, tuple[str, ...]]:
        return {
            "unrecorded": (self.unrecorded,),
            "wired": (self.unrecorded, self.one_step),
            "bare": (self.unrecorded, self.one_step, self.few_synapses),
            "long": (self.unrecorded, self.tenfold_duration),
            "large": (self.unrecorded, self.tenfold_neurons),
        }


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
    less_memory_than_peer: bool = False
    tenfold_setting: str | None = None  # For --set: ten times the work, which may take no more memory.
    program: str | None = None  # In place of NAME, for a program that several workloads share.
    settings: tuple[str, ...] = ()  # For --set.
    data: Mapping[str, Callable[[], object]] = field(default_factory=dict)  # For --data, as JSON files.
    work: str | None = None  # A number that both sides report. Speed is then this much for each second.
    speedup_from_source: float | None = None  # Of compiling and running together, with no cache.
    network: Network | None = None

    def variants(self) -> Mapping[str, tuple[str, ...]]:
        """The further runs that the goals need, each with its settings."""
        tenfold = {"tenfold": (self.tenfold_setting,)} if self.tenfold_setting else {}
        return {**tenfold, **(self.network.variants() if self.network else {})}


def nuts_workloads() -> Iterator[Workload]:
    """Each posterior beside the faster of CmdStan and NumPyro, and beside nutpie."""
    # The first two posterior means, with tolerances of about five Monte Carlo errors.
    means = {
        "schools": (("mu", 4.4, 0.3), ("tau", 3.6, 0.3)),
        "gsm": (("z", 1.04, 0.03), ("y_0", 1.37, 0.045)),
        "glm": (("alpha", 0.4914, 0.001), ("beta_1", 0.1624, 0.001)),
    }
    for name, model, settings, fastest in (
        ("schools", "schools", (), ("cmdstan", "stan", 5)),
        ("gsm", "gsm", (), ("cmdstan", "stan", 5)),
        ("glm", "glm", (), ("numpyro", "numpyro", 3)),
        ("glm_by_element", "glm", ("by_element=true",), ("numpyro", "numpyro", 3)),
    ):
        for peer, environment, speedup in (fastest, ("nutpie", "nutpie", 2)):
            yield Workload(
                name=f"{name}_{peer}",
                peer=Peer("nuts.py", peer, environment, ("--model", model)),
                answers=tuple(
                    Answer(report, "first_means", expected, tolerance, peer_index=k)
                    for k, (report, expected, tolerance) in enumerate(means[model])
                ),
                speedup_over_peer=speedup,
                cold_compile_s=1,
                program=model,
                settings=settings,
                work="min_bulk_ess",
                speedup_from_source=15 if (name, peer) == ("gsm", "cmdstan") else None,
            )


def meta_d_workloads() -> Iterator[Workload]:
    """Real ratings of 19 people: a fit to each, and the group model beside both NumPyro and CmdStan."""
    yield Workload(
        name="meta_d",
        peer=Peer(script="meta_d.py", name="metadpy", environment="metadpy"),
        answers=(Answer(report="mean_meta_d", peer_field="mean_meta_d", expected=1.2207, tolerance=0.0005),),
        speedup_over_peer=1000,
        data={"counts": read_counts},
    )
    for peer, environment in (("numpyro", "numpyro"), ("cmdstan", "stan")):
        yield Workload(
            name=f"meta_d_group_{peer}",
            peer=Peer("nuts.py", peer, environment, ("--model", "meta_d_group")),
            answers=(
                Answer("mean_log_m_ratio", "first_means", expected=-0.395, tolerance=0.01, peer_index=0),
                Answer("person_sd", "first_means", expected=0.417, tolerance=0.017, peer_index=1),
            ),
            speedup_over_peer=3,
            program="meta_d_group",
            data={"counts": read_counts},
            work="min_bulk_ess",
        )


def head_direction_workloads() -> Iterator[Workload]:
    """Beside NumPy with its usual row-major arrays, and with column-major ones, which suit it better."""
    for name, layout, speedup in (
        ("head_direction", "windows_in_rows", 3),
        ("head_direction_by_columns", "windows_in_columns", NO_SLOWER),
    ):
        yield Workload(
            name=name,
            peer=Peer("head_direction.py", "numpy", "jax", ("--layout", layout)),
            answers=(Answer(report="mean_peak", peer_field="mean_peak", expected=0.546105, tolerance=1e-6),),
            speedup_over_peer=speedup,
            program="head_direction",
            data={"recording": read_recording},
        )


def training_workloads() -> Iterator[Workload]:
    """One gradient at the paper's sizes. That through the simulation is noisy, with an sd of about 0.4."""
    for through, error_tolerance, slope_tolerance in (("simulation", 1.5, 2), ("closure", 0.02, 0.002)):
        yield Workload(
            name=f"training_{through}",
            peer=Peer("training.py", "jax", "jax", ("--through", through)),
            answers=(
                Answer("error", "error", expected=5.30, tolerance=error_tolerance),
                Answer("slope", "slope", expected=-7.94, tolerance=slope_tolerance),
            ),
            speedup_over_peer=2,
            cold_compile_s=1,
            less_memory_than_peer=True,
            program="training",
            settings=("through_closure=true",) if through == "closure" else (),
        )


def other_simulator_workloads() -> Iterator[Workload]:
    """Beside NEST and ANNarchy, whose steps order their events a little differently."""
    for program, peer, environment, rate, tolerance, speedup in (
        ("brunel", "nest-simulator", "nest", 37.1, 1, 4),
        ("brunel", "annarchy", "annarchy", 37.1, 1, 2),
        ("coba", "annarchy", "annarchy", 22, 4, 2),
    ):
        yield Workload(
            name=f"{program}_{environment}",
            peer=Peer(f"{program}.py", peer, environment),
            answers=(Answer("rate", "rate_hz", rate, tolerance),),
            speedup_over_peer=speedup,
            program=program,
        )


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
    *head_direction_workloads(),
    *nuts_workloads(),
    *meta_d_workloads(),
    *training_workloads(),
    Workload(
        name="particle_filter",
        peer=Peer(script="particle_filter.py", name="numba", environment="jax"),
        answers=(
            Answer(report="log_evidence", peer_field="log_evidence", expected=-2593.1, tolerance=3),
            Answer(report="data_sum", peer_field="data_sum", expected=5503.61, tolerance=0.01),
        ),
        speedup_over_peer=5.1,
        peak_memory_mb=200,
        tenfold_setting="n_steps=10000",
    ),
    Workload(
        name="neural_sampling",
        peer=Peer(script="neural_sampling.py", name="numba", environment="jax"),
        answers=(
            Answer(report="mean_marginal", peer_field="mean_marginal", expected=0.316, tolerance=0.0005),
            Answer("first_marginal", "first_marginals", expected=0.448, tolerance=0.004, peer_index=0),
        ),
        speedup_over_peer=3.5,
        peak_memory_mb=200,
    ),
    Workload(
        name="coba",
        peer=Peer(script="coba.py", name="brian2", environment="brian"),
        answers=(Answer(report="rate", peer_field="rate_hz", expected=22, tolerance=4),),
        speedup_over_peer=4.4,
        speedup_on_two_threads=NO_SLOWER,
        cold_compile_s=1,
        speedup_from_source=10,
    ),
    Workload(
        name="brunel",
        peer=Peer(script="brunel.py", name="brian2", environment="brian"),
        answers=(Answer(report="rate", peer_field="rate_hz", expected=37.1, tolerance=0.6),),
        speedup_over_peer=15,
        speedup_on_two_threads=NO_SLOWER,
        cold_compile_s=1,
        network=Network(
            synapses=12500 * 1250,
            wiring_s=0.3,
            bytes_per_synapse=4,
            unrecorded="record=false",
            one_step="duration=0.1 ms",
            few_synapses="n_inputs=5",
            tenfold_duration="duration=10 s",
            tenfold_neurons="n=125000",
        ),
    ),
    *other_simulator_workloads(),
    Workload(
        name="nef",
        peer=Peer(script="nef.py", name="nengo", environment="nengo"),
        answers=(
            Answer(report="spread", peer_field="sd", expected=0.565, tolerance=0.01),
            Answer(report="mean_size", peer_field="mean_size", expected=0.488, tolerance=0.01),
        ),
        speedup_over_peer=30,
    ),
    Workload(
        name="ssn",
        peer=Peer(script="ssn.py", name="numba", environment="jax"),
        answers=(
            Answer(report="level", peer_field="mean", expected=6.26, tolerance=0.05),
            Answer(report="spread", peer_field="sd", expected=1.13, tolerance=0.02),
        ),
        speedup_over_peer=2,
        speedup_on_two_threads=NO_SLOWER,
        cold_compile_s=1,
        tenfold_setting="duration=20 s",
    ),
)
