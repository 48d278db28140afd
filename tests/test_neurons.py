"""The standard library's neurons, against SciPy's integration of their equations in the papers' units."""

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp
from scipy.special import erfcx, exprel

DURATION = 100


def squid_rates(v):
    # The 1952 form, in which the potential counts from rest and depolarisation is negative.
    u = -(v + 65)
    opening = [1 / exprel((u + 25) / 10), 0.07 * np.exp(u / 20), 0.1 / exprel((u + 10) / 10)]
    return np.array([opening, [4 * np.exp(u / 18), 1 / (np.exp((u + 30) / 10) + 1), 0.125 * np.exp(u / 80)]])


def traub_miles_rates(v):
    opening = [
        0.32 * (v + 54) / (1 - np.exp(-(v + 54) / 4)),
        0.128 * np.exp(-(v + 50) / 18),
        0.032 * (v + 52) / (1 - np.exp(-(v + 52) / 5)),
    ]
    closing = [
        0.28 * (v + 27) / (np.exp((v + 27) / 5) - 1),
        4 / (1 + np.exp(-(v + 27) / 5)),
        0.5 * np.exp(-(v + 57) / 40),
    ]
    return np.array([opening, closing])


def wang_buzsaki_rates(v):
    opening = [
        0.1 * (v + 35) / (1 - np.exp(-(v + 35) / 10)),
        0.35 * np.exp(-(v + 58) / 20),
        0.05 * (v + 34) / (1 - np.exp(-(v + 34) / 10)),
    ]
    closing = [4 * np.exp(-(v + 60) / 18), 5 / (1 + np.exp(-(v + 28) / 10)), 0.625 * np.exp(-(v + 44) / 80)]
    return np.array([opening, closing])


def channels(rates, conductances, reversals, current, rest, threshold, is_instant):
    def slopes(_, y):
        opening, closing = rates(y[0])
        m = opening[0] / (opening[0] + closing[0]) if is_instant else y[1]
        open_shares = np.array([m**3 * y[2], y[3] ** 4, 1])
        ionic = np.sum(open_shares * conductances * (np.array(reversals) - y[0]))
        return [ionic + current, *(opening * (1 - y[1:]) - closing * y[1:])]

    opening, closing = rates(rest)
    return slopes, [rest, *(opening / (opening + closing))], threshold, None


def adaptive_exponential(_, y):
    v, w = y
    return [(-30 * (v + 70.6) + 60 * np.exp((v + 50.4) / 2) - w + 1000) / 281, (4 * (v + 70.6) - w) / 144]


def izhikevich(a, c, d):
    def slopes(_, y):
        return [0.04 * y[0] ** 2 + 5 * y[0] + 140 - y[1] + 10, a * (0.2 * y[0] - y[1])]

    return slopes, [-65, -13], 30, lambda y: [c, y[1] + d]


def spike_times(slopes, start, threshold, reset):
    def crossing(_, y):
        return y[0] - threshold

    crossing.direction, crossing.terminal = 1, reset is not None
    times, now = [], 0
    while True:
        path = solve_ivp(slopes, (now, DURATION), start, "LSODA", events=crossing, rtol=1e-9, atol=1e-10)
        times += list(path.t_events[0])
        if path.status != 1:
            return times
        now, start = path.t[-1], reset(path.y[:, -1])


SQUID = channels(squid_rates, [120, 36, 0.3], [50, -77, -54.387], 10, -65, 0, False)
CELLS = [
    ("HodgkinHuxley()", "10 (uA/cm^2)", SQUID),
    ("HodgkinHuxley(area = (200 um)^2)", "4 nA", SQUID),
    (
        "ReducedTraubMiles()",
        "1.4 (uA/cm^2)",
        channels(traub_miles_rates, [100, 80, 0.1], [50, -100, -67], 1.4, -67, -20, True),
    ),
    (
        "WangBuzsaki()",
        "100 pA",
        channels(wang_buzsaki_rates, [35, 9, 0.1], [55, -90, -65], 1, -65, -20, True),
    ),
    ("AdEx()", "1 nA", (adaptive_exponential, [-70.6, 0], -40.4, lambda y: [-70.6, y[1] + 80.5])),
    ("Izhikevich()", "10 pA", izhikevich(0.02, -65, 8)),
    ("Izhikevich(c = -50, d = 2)", "10 pA", izhikevich(0.02, -50, 2)),
]


@pytest.mark.parametrize(("cell", "current", "model"), CELLS, ids=[each[0] for each in CELLS])
def test_spike_times_under_a_steady_current(bnm, cell, current, model):
    outcome = bnm(f"""
        circuit Clamp() {{ group cell = {cell}; cell.current = {current} }}
        experiment e {{ report times: ms = simulate(Clamp(), {DURATION} ms, dt = 0.5 us).cell.spikes.t }}""")
    expected = spike_times(*model)
    assert len(expected) >= 3
    np.testing.assert_allclose(outcome.reports["times"], expected, atol=0.02)


def test_rate_of_a_noisy_neuron_is_siegerts_integral(bnm):
    drives, sigmas = [-20, 0, 9, 10, 11, 30, 300], [2.0, 5.0, 100.0]
    outcome = bnm(f"""experiment e {{
        report rates: Hz = [lif_rate(LIF(), drive * 1 mV, sigma * 1 mV)
                            for drive in {drives}, sigma in {sigmas}] }}""")

    def siegert(drive, sigma):
        area = quad(lambda w: erfcx(-w), -drive / sigma, (10 - drive) / sigma, epsrel=1e-11)[0]
        return 1 / (0.005 + 0.02 * np.sqrt(np.pi) * area)

    expected = [[siegert(drive, sigma) for sigma in sigmas] for drive in drives]
    np.testing.assert_allclose(outcome.reports["rates"], expected, rtol=1e-8)
