"""What a time-stepping loop records is read as it is made, and gives what NumPy gives of the whole record."""

import re

import numpy as np
import pytest

STEPS, UNITS = 9000, 40

PROGRAM = f"""
param length = {STEPS}.0
steps = round(length)
fn trace(drive) = scan(0..steps, full({UNITS}, 0.5), (v, k) => {{
  state: v + (drive * sin(0.01 * k) - v) / linspace(5, 20, {UNITS}), value: v
}}).values
experiment e {{
  v = trace(1)
  weights = linspace(0, 1, {UNITS})
  picks = argsort(cos(7.0 * arange({UNITS})))[..3]
  LINES
}}
"""

WEIGHTS = np.linspace(0, 1, UNITS)
PICKS = np.argsort(np.cos(7.0 * np.arange(UNITS)))[:3]


def trace(drive):
    rows = np.full((STEPS, UNITS), 0.5)
    tau = np.linspace(5, 20, UNITS)
    for k in range(STEPS - 1):
        rows[k + 1] = rows[k] + (drive * np.sin(0.01 * k) - rows[k]) / tau
    return rows


READERS = {
    "v[:, 0..5]": lambda v: v[:, :5],
    "v[:, 3]": lambda v: v[:, 3],
    "v[:, picks]": lambda v: v[:, PICKS],
    "v[-1]": lambda v: v[-1],
    "v[100, 3]": lambda v: v[100, 3],
    "v[1000..1010]": lambda v: v[1000:1010],
    "v[mod(37 * arange(20)^2, 101)]": lambda v: v[37 * np.arange(20) ** 2 % 101],
    "sd(v[mod(arange(steps), 7) < 2], axis = 0)": lambda v: v[np.arange(STEPS) % 7 < 2].std(axis=0, ddof=1),
    "[v[10 * k, 3] for k in 0..steps // 10]": lambda v: v[::10, 3],
    "v[-3.., 7]": lambda v: v[-3:, 7],
    "v[1000.., 2] - mean(v[1000.., 2])": lambda v: v[1000:, 2] - v[1000:, 2].mean(),
    "mean(v[1000..])": lambda v: v[1000:].mean(),
    "sum(v[steps..])": lambda _: 0,
    "var(v[steps // 2..], axis = 0)": lambda v: v[STEPS // 2 :].var(axis=0, ddof=1),
    "mean(v[..500], axis = 1)": lambda v: v[:500].mean(axis=1),
    "mean(v, axis = 1)": lambda v: v.mean(axis=1),
    "mean(v^2, axis = 0)": lambda v: (v**2).mean(axis=0),
    "sd(v)": lambda v: v.std(ddof=1),
    "cov(v)": lambda v: np.cov(v.T),
    "cov(v[200.., 0..4])": lambda v: np.cov(v[200:, :4].T),
    "[min(v), max(v)]": lambda v: [v.min(), v.max()],
    "sum(v > 0.25)": lambda v: (v > 0.25).sum(),
    "histogram(v, 7, range = [-1, 1.1]).counts": lambda v: np.histogram(v, 7, (-1, 1.1))[0],
    "sum(v[1..] > 0 and v[..-1] <= 0, axis = 0)": lambda v: ((v[1:] > 0) & (v[:-1] <= 0)).sum(axis=0),
    "mean(v[30..] * v[..-30] + v[10..-20])": lambda v: (v[30:] * v[:-30] + v[10:-20]).mean(),
    "v @ weights": lambda v: v @ WEIGHTS,
    "mean(v @ outer(weights, [1, 2]), axis = 0)": lambda v: (v @ np.outer(WEIGHTS, [1, 2])).mean(axis=0),
}


def program(*lines):
    return PROGRAM.replace("LINES", "\n".join(lines))


def reporting(expressions):
    return program(*(f"report r{k} = {each}" for k, each in enumerate(expressions)))


@pytest.fixture
def lowered(bnmc, tmp_path):
    def emit(source):
        (tmp_path / "lowered.bnm").write_text(source)
        outcome = bnmc("emit", "--ir", "lowered.bnm")
        assert outcome.status == 0, outcome.stderr
        return outcome.stdout

    return emit


def stores_whole_record(ir):
    return re.search(rf"real\[(\d+, )?%\d+, {UNITS}\]", ir) is not None


def test_all_readers_at_once_match_numpy_and_store_no_record(bnm, lowered):
    assert not stores_whole_record(lowered(reporting(READERS)))
    reports = bnm(reporting(READERS)).reports
    v = trace(1)
    for k, (expression, expected) in enumerate(READERS.items()):
        np.testing.assert_allclose(reports[f"r{k}"], expected(v), rtol=1e-9, atol=1e-11, err_msg=expression)


def test_a_record_that_is_needed_whole_is_stored_and_changes_no_other_number(bnm, lowered):
    folds = ["mean(v)", "var(v[1000..], axis = 0)", "mean(v, axis = 1)"]
    beside = reporting([*folds, "median(v)", "mean(abs(v - v[-1]))"])
    assert stores_whole_record(lowered(beside))
    reports = bnm(beside).reports
    for k, each in enumerate(folds):
        assert bnm(reporting([each])).reports["r0"] == reports[f"r{k}"]
    v = trace(1)
    np.testing.assert_allclose([reports["r3"], reports["r4"]], [np.median(v), np.abs(v - v[-1]).mean()])


@pytest.mark.parametrize("count", [3, 20])
def test_readers_join_within_trials(bnm, lowered, count):
    source = program(
        f"runs = trials {count} {{ u = trace(trial + 1); late = mean(u[1000..], axis = 0); last = u[-1] }}",
        "report late = runs.late[2]; report last = runs.last[2]",
    )
    assert not stores_whole_record(lowered(source))
    reports = bnm(source).reports
    np.testing.assert_allclose(reports["late"], trace(3)[1000:].mean(axis=0), rtol=1e-9)
    np.testing.assert_allclose(reports["last"], trace(3)[-1], rtol=1e-9)


@pytest.mark.parametrize(
    "reader", ["v[steps]", "mean(v[..steps + 1])", "sum([v[k + 5, 0] for k in 0..steps - 4])"]
)
def test_rows_past_the_end_are_still_an_error(bnm, reader):
    outcome = bnm(reporting([reader]))
    assert outcome.status == 3
    assert "out of range" in outcome.stderr


def test_a_long_sum_keeps_its_digits(bnm):
    source = """experiment e {
      x = scan(0..20000000, 0.1, (x, k) => {state: abs(x), value: x}).values
      report level = mean(x)
    }"""
    assert bnm(source).reports["level"] == pytest.approx(0.1, rel=1e-12, abs=0)


def test_only_the_length_of_what_is_appended_is_kept(bnm, lowered):
    source = """experiment e {
      runs = trials 1000 { some = nonzero(mod(arange(50), 7) == mod(trial, 7)) }
      report count = len(runs.some)
    }"""
    assert "appends 1" not in lowered(source)
    assert bnm(source).reports["count"] == sum(
        (np.arange(50) % 7 == trial % 7).sum() for trial in range(1000)
    )


def random_step(rng, n):
    """Statements that change the arrays a, b and c, each in BNM and in Python."""
    x, y, z = rng.choice(list("abc"), 3)
    at = rng.integers(n)
    form = rng.integers(8)
    if form >= 6:
        (first, first_py), (second, second_py) = random_step(rng, n), random_step(rng, n)
        test, test_py = [("mod(k, 3) == 0", "k % 3 == 0"), (f"{x}[{at}] > 0.1", f"{x}[{at}] > 0.1")][form - 6]
        indented = [each.replace("\n", "\n ") for each in (first_py, second_py)]
        if rng.integers(2):
            return f"if {test} {{ {first} }}", f"if {test_py}:\n {indented[0]}"
        return f"if {test} {{ {first} }} else {{ {second} }}", "if {}:\n {}\nelse:\n {}".format(
            test_py, *indented
        )
    return [
        (f"{x} = 0.5 * {x} + 0.3 * sin({y} + k)",) * 2,
        (f"{x} = 0.4 * {y} - 0.5 * {z}[{at}]",) * 2,
        (f"{x} = {y}", f"{x} = {y}.copy()"),
        (f"{x}[mod(k, {n})] = 0.9 * {y}[{at}]", f"{x}[k % {n}] = 0.9 * {y}[{at}]"),
        (f"{x} = 0.7 * roll({y}, 1)",) * 2,
        (f"total += sum({x} * {y})",) * 2,
    ][form]


@pytest.mark.parametrize("seed", range(12))
def test_random_steps_match_numpy(bnm, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([9, 33, 150]))
    lines = [random_step(rng, n) for _ in range(6)]
    before, after = rng.choice(list("abc"), 2)
    statements = "\n".join(line for line, _ in lines)
    source = f"""fn run(start) = scan(0..30, {{a: start, b: cos(start), c: -start, total: 0.0}}, (s, k) => {{
      mut a = s.a; mut b = s.b; mut c = s.c; mut total = s.total
      {statements}
      {{state: {{a, b, c, total}}, value: {{before: s.{before}, after: {after}}}}}
    }})
    experiment e {{
      alone = run(linspace(-1, 1, {n}))
      each = trials 20 {{ last = run(linspace(-1, trial - 18, {n})).state }}
      report rows = alone.values.before - 2 * alone.values.after
      report lasts = [s.a + 2 * s.b + 3 * s.c + s.total for s in [alone.state, each.last[19]]]
    }}"""
    start = np.linspace(-1, 1, n)
    s = {"a": start.copy(), "b": np.cos(start), "c": -start, "total": 0.0, "sin": np.sin, "roll": np.roll}
    rows = []
    for s["k"] in range(30):
        old = s[before].copy()
        exec("\n".join(line for _, line in lines), s)
        rows.append(old - 2 * s[after])
    reports = bnm(source).reports
    np.testing.assert_allclose(reports["rows"], rows, atol=1e-9)
    np.testing.assert_allclose(
        reports["lasts"], [s["a"] + 2 * s["b"] + 3 * s["c"] + s["total"]] * 2, atol=1e-9
    )


def test_a_group_is_stepped_in_one_pass_with_no_copy(bnmc, tmp_path, lowered):
    ir = lowered("""neuron Cell(tau: ms) {
      state v: mV ~ Uniform(-60 mV, -50 mV)
      state g: real = 1
      tau * v' = -45 mV - v - g * v
      g' = -g / 5 ms
      spike when v > -50 mV { v = -60 mV; g += 0.1 }
      refractory 5 ms holds v
    }
    circuit Net() {
      group cells[i in 0..1001] = Cell(10 ms + i * 0.01 ms)
      when t >= 0.1 s { cells.g = 2 * cells.g }
    }
    experiment e {
      run = simulate(Net(), 0.7 s, dt = 0.1 ms, method = rk4)
      report count = len(run.cells.spikes.t)
      report level = mean(run.cells.v[1000..])
    }""")
    step = re.search(r"^%[^\n]*appends 0[^>]*> 7000,.*?\n(.*?)^}", ir, re.M | re.S).group(1)
    (only_pass,) = re.findall(r"^  %[^\n]*> 1001 @.*?^  }", step, re.M | re.S)
    assert "divide" not in only_pass
    assert "[7000" not in ir
    assert "memmove" not in bnmc("emit", "--llvm", tmp_path / "lowered.bnm").stdout
