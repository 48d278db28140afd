"""Every self-checking program, and every example, passes its own expectations."""

import pytest
from conftest import ROOT

PROGRAMS = sorted((ROOT / "tests" / "programs").glob("*.bnm"))
EXAMPLES = sorted(path for path in (ROOT / "examples").glob("*/*.bnm") if path.parent.name != "lib")


def assert_passes(outcome):
    assert outcome.status == 0, outcome.stderr
    assert any(each["expects"] for each in outcome.json["experiments"].values()), "it expects nothing"


@pytest.mark.parametrize("path", PROGRAMS + EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_program_passes(bnmc, path):
    assert_passes(bnmc(path, "--json", "--verify"))


@pytest.mark.parametrize("path", [p for p in PROGRAMS if p.stem.startswith("language_")], ids=lambda path: path.stem)
def test_program_passes_on_one_lane_without_optional_passes(bnmc, path):
    assert_passes(bnmc(path, "--json", "--verify", "--scalar", "--no-optimize"))


@pytest.mark.parametrize("name", ["ppc", "cues", "own_sampler"])
def test_reference_program_gives_the_same_numbers_on_one_thread_and_two(bnmc, shared, name):
    one, two = (bnmc(shared / "programs" / f"{name}.bnm", "--json", "--threads", threads) for threads in (1, 2))
    assert_passes(one)
    assert one.reports == two.reports
