"""Random programs give the same numbers however they are compiled, and their gradients match differences.

Set BNM_SEEDS, as in BNM_SEEDS=100..2000, to try others.
"""

import os

import numpy as np
import pytest
from program_generator import Generator

SEEDS = range(*map(int, os.environ.get("BNM_SEEDS", "0..24").split("..")))


def assert_same(found, expected, tolerance):
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=tolerance, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("seed", SEEDS)
def test_optimised_code_matches_plain_code(bnm, seed):
    source = Generator(seed).program()
    plain = bnm(source, "--scalar", "--no-optimize").reports
    default = bnm(source).reports
    # Folds may be taken in another order on lanes, but not on threads.
    assert_same(default, plain, 1e-8)
    assert_same(bnm(source, "--cpu", "x86-64-v3").reports, plain, 1e-8)
    assert bnm(source, "--threads", "1").reports == default


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_first_and_second_derivatives_match_differences(bnm, seed):
    reports = bnm(Generator(seed).gradient_program()).reports
    # The point may lie near a kink, but then one side is smooth.
    errors = np.abs(np.array(reports["differences"]) - reports["slope"]).min(axis=0)
    assert np.all(errors <= 1e-4 * (1 + np.abs(reports["slope"])))
