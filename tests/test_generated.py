"""Random programs give the same numbers however they are compiled, and their gradients match differences.

Set BNM_SEEDS, as in BNM_SEEDS=100..400, to try others.
"""

import os

import numpy as np
import pytest
from generator import Generator, circuit_program

SEEDS = range(*map(int, os.environ.get("BNM_SEEDS", "0..12").split("..")))
FEWER_SEEDS = SEEDS[: len(SEEDS) // 3]
PROGRAMS = {
    "arrays": lambda seed: Generator(seed).program(),
    "circuit": circuit_program,
}
CASES = [("arrays", seed) for seed in SEEDS] + [("circuit", seed) for seed in FEWER_SEEDS]


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-8, atol=1e-8, err_msg=name)


@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_optimised_code_matches_plain_code(bnm, target, kind, seed):
    source = PROGRAMS[kind](seed)
    optimised = bnm(source, *target, "--threads", "2").reports
    # Folds may be taken in another order on lanes, but not on threads.
    assert_close(optimised, bnm(source, "--scalar", "--no-optimize").reports)
    assert bnm(source, *target, "--threads", "1").reports == optimised
    if "--scalar" not in target:
        assert_close(bnm(source, *target, "--no-optimize").reports, optimised)


@pytest.mark.parametrize("seed", FEWER_SEEDS)
def test_first_and_second_derivatives_match_differences(bnm, target, seed):
    reports = bnm(Generator(seed).gradient_program(), *target).reports
    # The point may lie near a kink, but then one side is smooth.
    errors = np.abs(np.array(reports["differences"]) - reports["slope"]).min(axis=0)
    assert np.all(errors <= 1e-4 * (1 + np.abs(reports["slope"])))


def test_code_for_a_cpu_that_is_not_here_is_refused(bnm, cpu_flags):
    lacking = "x86-64-v4" if "xop" in cpu_flags else "bdver2"  # No processor has the features of both.
    outcome = bnm("experiment e { report x = 1 }", "--cpu", lacking)
    assert outcome.status == 2
    assert f"this machine cannot run code for `{lacking}`" in outcome.stderr
