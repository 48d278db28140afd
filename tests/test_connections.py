"""Connection rules against their definitions, and spike delivery against dense NumPy sums."""

import numpy as np
import pytest
from scipy import stats

WIRED = """
neuron Cell() {{ state v: real = 0; spike when v > 1 {{ v = 0 }} }}
circuit Net() {{
  group a[{n_pre}] = Cell()
  group b[{n_post}] = Cell()
  connect c: a[i] -> b[j] by {rule} {{ on pre {{ post.v += 1 }} }}
}}
experiment e {{
  c = simulate(Net(), 1 ms, dt = 1 ms).last.c
  report i = c.i
  report j = c.j
}}
"""


def count_matrix(reports, n_pre, n_post):
    pairs = np.array(reports["i"], int) * n_post + np.array(reports["j"], int)
    return np.bincount(pairs, minlength=n_pre * n_post).reshape(n_pre, n_post)


@pytest.fixture
def wire(bnm):
    """The number of synapses of each pair."""

    def run(rule, n_pre, n_post):
        return count_matrix(bnm(WIRED.format(rule=rule, n_pre=n_pre, n_post=n_post)).reports, n_pre, n_post)

    return run


def assert_binomial(counts, tries, p):
    """Independent counts have neither too wide nor too narrow a spread about their means."""
    statistic = np.sum((counts - tries * p) ** 2 / (tries * p * (1 - p)))
    assert 1e-4 < stats.chi2.cdf(statistic, counts.size) < 1 - 1e-4


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("All()", [[1, 1, 1], [1, 1, 1]]),
        ("All() where i != j", [[0, 1, 1], [1, 0, 1]]),
        ("OneToOne()", [[1, 0], [0, 1]]),
        ("OneToOne() where i > 0", [[0, 0], [0, 1]]),
        ("Pairs([1, 0, 1], [2, 1, 2])", [[0, 1, 0], [0, 0, 2]]),
        ("Pairs(1, [0, 2])", [[0, 0, 0], [1, 0, 1]]),
        ("Random(0)", [[0, 0]]),
        ("Random(1)", [[1, 1]]),
        ("Random([[0, 1, 1], [1, 0, 0]])", [[0, 1, 1], [1, 0, 0]]),
        ("Random((s, t) => s < t)", [[0, 1, 1], [0, 0, 1]]),
        ("Random(1 / abs(i - j)) where i != j", [[0, 1], [1, 0]]),
        ("Indegree([2, 0, 2])", [[1, 0, 1], [1, 0, 1]]),
        ("Outdegree(3 * i)", [[0, 0, 0], [1, 1, 1]]),
        ("{sources: (t, ends) => [1, 0, 1][..t + 1]}", [[0, 1, 1], [1, 1, 2]]),
    ],
)
def test_rule_gives_exactly_these_synapses(wire, rule, expected):
    assert wire(rule, *np.shape(expected)).tolist() == expected


@pytest.mark.parametrize("p", [0.01, 0.4])
def test_random_pairs_are_independent(wire, p):
    synapses = wire(f"Random({p})", 500, 600)
    assert synapses.max() == 1
    assert_binomial(synapses.sum(0), 500, p)
    assert_binomial(synapses.sum(1), 600, p)


def test_probability_follows_distance(wire):
    synapses = wire("Random(0.9 * exp(-abs(i - j) / 40))", 400, 400)
    offsets = np.arange(-80, 81)
    found = np.array([np.trace(synapses, offset) for offset in offsets])
    assert_binomial(found, 400 - abs(offsets), 0.9 * np.exp(-abs(offsets) / 40))


@pytest.mark.parametrize(("k", "n"), [(30, 100), (99, 100), (3, 800)])
@pytest.mark.parametrize("rule", ["Indegree", "Outdegree"])
def test_degree_is_exact_and_even(wire, rule, k, n):
    choosers = 4000
    synapses = (
        wire(f"{rule}({k})", n, choosers).T if rule == "Indegree" else wire(f"{rule}({k})", choosers, n)
    )
    assert synapses.max() == 1
    assert np.all(synapses.sum(1) == k)
    assert_binomial(synapses.sum(0), choosers, k / n)


def test_degree_is_exact_and_even_among_allowed_pairs(wire):
    synapses = wire("Indegree(10) where mod(i, 3) == 0", 300, 2000)
    assert np.all(synapses[::3].sum(0) == 10)
    assert synapses.sum() == 10 * 2000
    assert_binomial(synapses[::3].sum(1), 2000, 0.1)


def test_degree_is_exact_under_a_condition_that_draws(wire):
    assert np.all(wire("Indegree(10) where uniform() < 0.5", 100, 200).sum(0) == 10)


@pytest.mark.parametrize(
    ("rule", "n", "message"),
    [
        ("Random(2)", 3, "must be from 0 to 1, but it is 2"),
        ("Random(1 mV)", 3, "must be a plain number"),
        ("Random(ones([2, 3]))", 3, "is 2 by 3, but there are 3 sources and 3 targets"),
        ("Indegree(4)", 3, "needs 4 different sources for target 0, but there are only 3"),
        ("Outdegree(3) where i != j", 3, "only 2 that `where` allows"),
        ("Indegree(1.5)", 3, "must be a whole number"),
        ("Indegree([1, 1])", 3, "has 2 elements, but there are 3 targets"),
        ("Indegree(i)", 3, "cannot use the source's index"),
        ("Pairs([0, 3], [1, 1])", 3, "gives source 3, but there are 3 sources"),
        ("Pairs([0, 1], [1])", 3, "lists 2 sources but 1 targets"),
        ("{targets: (s, ends) => [-1]}", 3, "gives target -1"),
        ("0.1", 3, "needs a rule"),
        ("All()", 10**7, "of memory"),
    ],
)
def test_bad_rule_is_refused(bnm, rule, n, message):
    outcome = bnm(WIRED.format(rule=rule, n_pre=n, n_post=n))
    assert outcome.status in (2, 3)
    assert message in outcome.stderr


DELIVERED = """
neuron Sender() {{ spike at rate 300 Hz {{ }} }}
neuron Counter() {{ state v: real = 0 }}
circuit Net() {{
  group a[305] = Sender()
  group b[{n_post} + 3] = Counter()
  connect c: a[5..][i] -> b[3..][j] by {rule} {{ {body} }}
}}
experiment e {{
  run = simulate(Net(), 20 ms, dt = 1 ms)
  report i = run.last.c.i
  report j = run.last.c.j
  report v = run.last.b.v
  report sender = run.a.spikes.i
  report sent = round(run.a.spikes.t / 1 ms)
}}
"""


@pytest.mark.parametrize(
    ("rule", "n_post"),
    [("Random(0.2)", 2100), ("Random(0.02)", 600), ("Outdegree(9)", 70000), ("OneToOne()", 300)],
)
@pytest.mark.parametrize(
    ("body", "weight", "delay"),
    [
        ("on pre { post.v += 2 }", lambda i, j: 2, lambda i, j: 0),
        ("state w: real = i + 0.5 * j; on pre { post.v += w }", lambda i, j: i + 0.5 * j, lambda i, j: 0),
        ("delay mod(i + j, 4) * 2 ms; on pre { post.v += 1 }", lambda i, j: 1, lambda i, j: (i + j) % 4 * 2),
        ("state w: real = mod(i, 3) - 1; on pre { post.v += w }", lambda i, j: i % 3 - 1, lambda i, j: 0),
        ("delay mod(j, 3) * 3 ms; on pre { post.v += i }", lambda i, j: i, lambda i, j: j % 3 * 3),
        ("on pre { post.v -= mod(i, 3) * mod(j, 5) }", lambda i, j: -(i % 3) * (j % 5), lambda i, j: 0),
    ],
    ids=["shared", "weighted", "delayed", "by source", "by source and delayed", "by class"],
)
def test_each_spike_reaches_each_of_its_synapses(bnm, rule, n_post, body, weight, delay):
    got = bnm(DELIVERED.format(rule=rule, n_post=n_post, body=body)).reports
    i, j = np.array(got["i"]), np.array(got["j"])
    fired = np.zeros((20, 305))
    np.add.at(fired, (got["sent"], got["sender"]), 1)
    arrived = fired.cumsum(0)[19 - delay(i, j), i + 5]
    assert arrived.sum() > 0
    np.testing.assert_array_equal(got["v"], np.bincount(j + 3, arrived * weight(i, j), n_post + 3))


def test_each_spike_reaches_each_synapse_onto_its_neuron(bnm):
    got = bnm("""
neuron Cell() { spike at rate 300 Hz { } }
circuit Net() {
  group cells[60] = Cell()
  connect c: cells[..40][i] -> cells[10..][j] by Random(0.3) { state w: real = 0; on post { w += 1 + i } }
}
experiment e {
  run = simulate(Net(), 20 ms, dt = 1 ms)
  report i = run.last.c.i
  report j = run.last.c.j
  report w = run.last.c.w
  report spikes = run.cells.count
}
""").reports
    assert sum(got["w"]) > 0
    np.testing.assert_array_equal(
        got["w"], np.array(got["spikes"])[np.add(got["j"], 10)] * np.add(got["i"], 1)
    )


@pytest.mark.parametrize("options", [(), ("--scalar", "--no-optimize")])
def test_delivery_in_place_leaves_each_trial_and_each_recorded_step_its_own_values(bnm, options):
    source = """
neuron Sender() { spike at rate 300 Hz { } }
neuron Counter() { state v: real = 0 }
circuit Net() {
  group a[20] = Sender()
  group b[3] = Counter()
  connect a -> b { on pre { post.v += 1 } }
}
experiment e {
  each = trials 40 {
    run = simulate(Net(), 10 ms, dt = 1 ms)
    is_rising = all(diff(run.b.v[:, 0]) >= 0) and run.b.v[1, 0] < run.b.v[-1, 0]
    surplus = run.last.b.v - sum(run.a.count)
  }
  expect each.is_rising
  expect each.surplus == 0
}
"""
    outcome = bnm(source, *options)
    assert outcome.status == 0, outcome.stderr


def test_values_for_listed_pairs_follow_the_lists_order(bnm):
    got = bnm("""
neuron Cell() { state v: real = 0; spike when v > 1 { v = 0 } }
circuit Net() {
  group a[3] = Cell()
  connect c: a[i] -> a[j] by Pairs([2, 0, 1], [0, 0, 2]) where i != j {
    state w: real = [10, 20, 30]
    on pre { post.v += w }
  }
}
experiment e { report w = simulate(Net(), 1 ms, dt = 1 ms).last.c.w }
""").reports
    assert got["w"] == [10, 30]
