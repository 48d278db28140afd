"""Every self-checking program, and every example, passes its own expectations."""

import re

import pytest
from conftest import ROOT

PROGRAMS = sorted((ROOT / "tests" / "programs").glob("*.bnm"))
EXAMPLES = sorted(path for path in (ROOT / "examples").glob("*/*.bnm") if path.parent.name != "lib")


def assert_passes(outcome):
    assert outcome.status == 0, outcome.stderr
    assert any(each["expects"] for each in outcome.json["experiments"].values()), "it expects nothing"


def as_case(path):
    """A program with a comment that starts `# Slow:` runs only under `pytest -m slow`."""
    is_slow = re.search(r"^# Slow:", path.read_text(encoding="utf-8"), re.MULTILINE)
    return pytest.param(
        path, id=f"{path.parent.name}/{path.stem}", marks=[pytest.mark.slow] if is_slow else []
    )


@pytest.mark.parametrize("path", [as_case(path) for path in PROGRAMS + EXAMPLES])
def test_program_passes(bnmc, path):
    assert_passes(bnmc(path, "--json", "--verify"))


@pytest.mark.parametrize(
    "path", [p for p in PROGRAMS if p.stem.startswith("language_")], ids=lambda path: path.stem
)
def test_program_passes_on_one_lane_without_optional_passes(bnmc, path):
    assert_passes(bnmc(path, "--json", "--verify", "--scalar", "--no-optimize"))


@pytest.mark.parametrize(
    "name", ["ppc", "cues", "own_sampler", "coba", "ssn", "circuit_sampler", "spiking_sampler"]
)
def test_reference_program_gives_the_same_numbers_on_one_thread_and_two(bnmc, shared, name):
    one, two = (
        bnmc(shared / "programs" / f"{name}.bnm", "--json", "--threads", threads) for threads in (1, 2)
    )
    assert_passes(one)
    assert one.reports == two.reports


def programs_in_docs():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        for number, source in enumerate(
            re.findall(r"```bnm\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        ):
            if re.search(r"^experiment ", source, re.MULTILINE) and not re.search(
                r"^data ", source, re.MULTILINE
            ):
                yield pytest.param(source, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("source", list(programs_in_docs()))
def test_program_in_the_docs_runs(bnm, source):
    outcome = bnm(source)
    assert outcome.status == 0, outcome.stderr
