"""Decoders on recorded data and on bad input. Their mathematics is checked in tests/programs/."""

import numpy as np
import pytest
from conftest import ROOT

EXAMPLES = ROOT / "examples" / "population_codes"

CODES = """ring = circle(360 deg)
population Pair(baseline = 0, space = ring) {
  stimulus s in space
  response ~ Poisson(cosine_tuning(s, [0, 180 deg]) + baseline)
}
population Shared(scale = [1, 1], c = 0.5) {
  stimulus s in interval(1, 2)
  response ~ CorrelatedNormal(scale * s, scale, [[1, c], [c, 1]])
}
few = [[1, 2, 4], [3, 1, 1]]
more = [[5, 2, 0], [4, 4, 7]]
"""


def run_expression(bnm, expression):
    result = bnm(f"{CODES}experiment e {{ report answer = {expression} }}\n")
    assert f"main.bnm:{CODES.count(chr(10)) + 1}:" in result.stderr or "main.bnm:8:" in result.stderr
    return result


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("ml_estimate(Pair(), [1, 1], grid = 7)", "impossible at every stimulus"),
        ("mean(decode(Pair(), [[1, 0], [1, 1]], grid = 7))", "impossible at every stimulus"),
        ("mean(decode(linear_code(Pair(), 7), [1, 1]))", "impossible at every stimulus"),
        ("decode_path(Pair(), [[1, 0], [0, 1]], eye(2), grid = 2).path", "impossible at every stimulus"),
        ("decode_path(Pair(), [1, 0], Normal(0, 1)).path", "a row of responses for each time step"),
        ("decode_path(Pair(), [[1, 0]], 0.1).path", "a random walk is Normal"),
        ("decode_path(Pair(), [[1, 0]], eye(3), grid = 4).path", "3 rows, but the grid has 4"),
        ("winner_take_all(Pair(), [1, 0, 0])", "3 neurons"),
        ("mean(decode(linear_code(Pair(1)), [1, 0, 0]))", "3 neurons"),
        ("combine_codes(Pair(), Pair(1)).weights_a", "mean is 0 at some stimuli"),
        ("combine_codes(Pair(1), Pair(1, circle(180 deg))).weights_a", "different periods"),
        ("combine_codes(linear_code(Pair(1), 8), linear_code(Pair(1), 9)).weights_a", "grid"),
        ("prior_activity(Shared(), Uniform(1, 1.5))", "rules some stimuli out"),
        ("marginalise_gain(Shared()).kernel", "only for Poisson neurons"),
        ("marginalise_gain(Pair(1), LogNormal(0, 1)).kernel", "must be a Gamma"),
        ("fisher(Shared([1, 0]), 1.5)", "a silent neuron"),
        ("draw(Shared(c = 1.5)(1))", "not positive definite"),
        ("linear_fisher([1, 1], [[1, 2], [2, 1]])", "negative eigenvalue"),
        ("linear_fisher([1, 1], [[1, 0], [0, 0]])", "has no noise"),
        ("uniform_correlation(5, -0.5)", "cannot all have a correlation"),
        ("fit_local_readout(few, more, 0, 1).weights", "more trials than neurons"),
        ("fit_local_readout(few, more, 1, 1).weights", "must differ"),
        ("fit_local_readout(few, few, 0, 1).weights", "nothing can be read out"),
        ("fit_local_readout(few, more[:, ..2], 0, 1).weights", "3 neurons, and the other 2"),
        ("estimate_fisher(few, more, 0, 1).information", "3 active neurons need more than 8 trials"),
        ("fit_tuning([[0.5, 2]], [[1]], box([0, 0], [1, 1])).means", "outside the space"),
        ("cross_validate([0, 1], few, (s, r, unseen) => unseen)", "2 trials cannot be cut into 5 folds"),
        ("cross_validate(0..9, 0..9, (s, r, unseen) => s, 3)", "6 answers for 3 unseen trials"),
        ("divisive_normalisation([1, 0], pool = [0, 1])", "silent pool"),
        ("divisive_normalisation([1, 0], pool = [1, 1, 1])", "2 drives"),
    ],
)
def test_bad_input_is_an_error_that_names_the_cause(bnm, expression, cause):
    result = run_expression(bnm, expression)
    assert result.status in (2, 3)
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("combine_codes(Pair(1), Pair(1), basis = s => [sin(s)]).weights_a", "misses over 5%"),
        ("prior_activity(Shared(), Normal(1.5, 0.1))", "no activity of this code"),
        ("decode_path(Pair(1), [[1, 0]], Normal(0, 1 deg), grid = 12).path", "too small to leave a point"),
        ("fit_linear_readout([0, 1], few).weights", "fits their noise exactly"),
    ],
)
def test_doubtful_input_is_warned_of(bnm, expression, cause):
    result = run_expression(bnm, expression)
    assert result.status == 0
    assert cause in result.stderr


def test_information_of_a_file_matches_numpy(bnmc, tmp_path):
    trials, neurons, step = 80, 12, 0.5
    rng = np.random.default_rng(1)
    low, high = (rng.poisson(10 + s * np.arange(neurons) / 2, (trials, neurons)) for s in (0, step))
    np.savez(tmp_path / "r.npz", stimulus=np.repeat([0, step], trials), responses=np.vstack([low, high]))
    slope = (high.mean(0) - low.mean(0)) / step
    naive = slope @ np.linalg.solve((np.cov(low.T) + np.cov(high.T)) / 2, slope)
    corrected = naive * (2 * trials - neurons - 3) / (2 * trials - 2) - 2 * neurons / (trials * step**2)

    result = bnmc(
        EXAMPLES / "recorded_information.bnm", "--json", "--data=recording=r.npz", "--set=repeats=4000"
    )
    assert result.status == 0, result.stderr
    assert result.reports["all_neurons"]["naive"] == pytest.approx(naive, rel=1e-10)
    assert result.reports["all_neurons"]["information"] == pytest.approx(corrected, rel=1e-10)


def test_place_cells_of_a_file_with_an_unvisited_corner_and_a_silent_cell(bnmc, tmp_path):
    rng = np.random.default_rng(1)
    position = np.abs((np.cumsum(rng.normal(0, 2, (3000, 2)), 0) + 20) % 80 - 40)
    centres = rng.uniform(0, 40, (20, 2))
    spikes = rng.poisson(1.5 * np.exp(-((position[:, None] - centres) ** 2).sum(2) / 50))
    spikes[:, 3] = 0
    np.savez(tmp_path / "r.npz", position=position, spikes=spikes)
    options = ("--json", "--data=recording=r.npz", "--set=side=60 cm", "--set=smoothing=2 cm")
    result = bnmc("run", EXAMPLES / "place_cells.bnm", "held_out", *options)
    assert result.status == 0, result.stderr
    assert result.reports["smoothed_error"] < 3


def test_real_posteriors_match_the_reference_window_by_window(bnm, shared):
    folder = shared / "data" / "head_direction_peyrache2015"
    result = bnm(f"""
data recording: {{Qrun: int[T, N], angRun: real[T, 2]}} = "{folder}/dataHD.mat"
data reference: {{posterior_mean: real[W], resultant: real[W]}} = "{folder}/reference_decoded.csv"
experiment e {{
  spikes = window_sums(recording.Qrun, 20)
  heading = circular_mean(windows(recording.angRun[:, 1], 20), axis = 1)
  beliefs = decode(fit_tuning(heading[..5301], spikes[..5301], circle(360 deg)), spikes[5301..])
  expect wrap(mean(beliefs) - reference.posterior_mean) == 0 within 1e-5
  expect 1 - circular_variance(beliefs) == reference.resultant within 1e-5
}}""")
    assert result.status == 0, result.stderr
