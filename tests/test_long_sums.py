"""Rounding errors do not pile up over a billion terms."""

import pytest


@pytest.mark.parametrize("n", [30_000_000, pytest.param(1_000_000_000, marks=pytest.mark.slow)])
def test_equal_terms(bnm, n):
    """Equal terms are the worst case, as each addition rounds the same way."""
    got = bnm(f"""
        param zero = 0.0
        fn term(i) = 0.1 + zero * i
        fn by_loop() {{
          mut total = 0.0
          for i in 0..{n} {{ total += term(i) }}
          total
        }}
        experiment e {{
          each = trials {n} {{ x = term(trial) }}
          report means = [sum([term(i) for i in 0..{n}]) / {n}, mean([term(i) for i in 0..{n}]),
                          by_loop() / {n}, mean(each.x)]
        }}""").reports
    assert got["means"] == pytest.approx([0.1] * 4, rel=2e-11, abs=0)
