"""Options, output formats, the cache and missing values."""

import json

import pytest

PARAMS = """
param gain: Hz = 15 Hz
param n = 3
param side = "left"
param offset = 0.0
experiment first {
  report spikes = gain * 2 s + offset
  report ids = 0..n
  report side
  report noise = uniform()
}
experiment second { report width: deg = [30 deg, pi] }
"""

NOISY = """
experiment e {
  each = trials 30011 {
    x ~ Normal(0, 1)
    EXTRA
    y = draw(Poisson(exp(x))) + x
  }
  MORE
  report m = mean(each.y)
  report v = var(each.x)
}
"""


def test_json_has_the_documented_form(bnm):
    printed = bnm(
        PARAMS + "experiment third { expect 1 < 2; report r = {t: 2 ms, far: -inf} }", "second", "third"
    ).json
    assert set(printed["timing"]) == {"compile_s", "run_s"}
    assert printed["seed"] == 1
    assert printed["experiments"] == {
        "second": {"reports": {"width": {"value": [30, 180], "unit": "deg"}}, "expects": []},
        "third": {
            "reports": {"r": {"value": {"t": 0.002, "far": "-inf"}, "unit": {"t": "s", "far": ""}}},
            "expects": [{"line": 13, "passed": True}],
        },
    }


def test_set_replaces_params_in_any_unit(bnm):
    reports = bnm(
        PARAMS, "--set", "gain=0.03 kHz", "--set", "n=2e0", "--set", "side=right", "--set", "offset=1"
    ).reports
    assert (reports["spikes"], reports["ids"], reports["side"]) == (61, [0, 1], "right")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "gian=3 Hz"], "did you mean `gain`?"),
        (["--set", "gain=3"], "`gain` must be `Hz`"),
        (["--set", "gain"], "NAME=VALUE"),
        (["--data", "d=x.csv"], "has no data line `d`"),
        (["secnd"], "did you mean `second`?"),
        (["--threads", "0"], "--threads"),
        (["--seed", "-1"], "--seed"),
        (["--cpu", "haswel"], "did you mean `haswell`?"),
    ],
)
def test_bad_command_line(bnm, arguments, message):
    outcome = bnm(PARAMS, *arguments)
    assert outcome.status == 2
    assert message in outcome.stderr


def test_seed_alone_decides_the_draws(bnm):
    first, again, other = (bnm(PARAMS, "--seed", seed).reports["noise"] for seed in (5, 5, 6))
    assert first == again != other


def test_threads_and_further_reports_change_no_number(bnm):
    plain = NOISY.replace("EXTRA", "").replace("MORE", "")
    longer = NOISY.replace("EXTRA", "w ~ Normal(x, 2)").replace("MORE", "report w = max(each.w) + uniform()")
    expected = bnm(plain, "--threads", 1).reports
    assert bnm(plain, "--threads", 3).reports == expected
    assert expected.items() < bnm(longer).reports.items()


def test_check_runs_nothing_and_emit_shows_each_stage(bnmc, tmp_path):
    (tmp_path / "p.bnm").write_text("experiment e { report x = [1, 2][floor(5 + uniform())] }")
    assert (bnmc("check", "p.bnm").status, bnmc("p.bnm").status) == (0, 3)
    for stage, word in [("--ir", "to_uniform"), ("--llvm", "define "), ("--asm", ".text")]:
        assert word in bnmc("emit", stage, "p.bnm").stdout


def test_results_before_a_failure_are_kept(bnm):
    outcome = bnm("experiment a { report x = 1 }\nexperiment b { report y = [1][1] }")
    assert outcome.status == 3
    assert outcome.json["experiments"]["a"]["reports"]["x"]["value"] == 1
    assert outcome.json["error"]["line"] == 2


def test_out_replaces_only_its_own_file(bnm, tmp_path):
    results = tmp_path / "out" / "results.json"
    for seed in (1, 2):
        printed = bnm(PARAMS, "--out", "out", "--seed", seed).json
        assert json.loads(results.read_text()) == printed
    results.write_text("mine")
    assert bnm(PARAMS, "--out", "out").status == 2
    assert results.read_text() == "mine"


def test_cache_is_keyed_on_what_changes_the_code(bnmc, tmp_path):
    cache = tmp_path / "cache"
    (tmp_path / "lib.bnm").write_text("k = 2")
    (tmp_path / "short.csv").write_text("x\n1\n2\n")
    (tmp_path / "long.csv").write_text("x\n1\n2\n3\n")
    (tmp_path / "p.bnm").write_text(
        'import "lib.bnm"\nparam a = 1.0\nparam n = 1\ndata d: {x: real[N]} = "short.csv"\n'
        "experiment e { report y = k * a * n * sum(d.x) }"
    )

    def run(*arguments):
        return bnmc("p.bnm", "--json", *arguments, cache=cache).reports["y"], len(list(cache.glob("*")))

    assert run("--no-cache") == (6, 0)
    assert run() == (6, 2)  # The machine code, and the program with its settings.
    assert run("--set", "a=2.5", "--seed", "9", "--data", "d=long.csv") == (30, 3)
    assert run("--set", "n=2") == (12, 5)
    (tmp_path / "lib.bnm").write_text("k = 3")
    assert run() == (9, 7)
    for entry in cache.glob("*"):
        entry.write_bytes(entry.read_bytes()[:-40] + bytes(40))
    assert run() == (9, 7)


def test_only_what_is_reported_is_stored(bnmc, tmp_path):
    (tmp_path / "p.bnm").write_text(
        "experiment e { each = trials 1000003 { x: real[4] ~ Normal(0, 1); y = sum(x) }\n"
        "report v = var(each.y); report m = mean(each.x, axis = 0)\n"
        "report c = cov(each.x); report top = max(each.y)\n"
        "report h = histogram(each.y, 5, [-2, 2]) }"
    )
    listing = bnmc("emit", "--ir", "p.bnm").stdout
    assert " 1000003," in listing
    assert "[1000003" not in listing


MISSING = 'data d: {who: string[N], rt: ms[N], k: int[N]} = "t.csv"\nexperiment e {\n  %s\n}'


@pytest.fixture
def gappy(bnm, tmp_path):
    (tmp_path / "t.csv").write_text("who,rt,k\nbo,500,1\nal,,2\nbo,700,NA\n")
    return lambda body: bnm(MISSING % body)


def test_missing_cells_can_be_selected_and_reported(gappy):
    reports = gappy(
        "report m: ms = mean(d.rt[present(d.rt)]); report k = d.k; report who = levels(d.who)"
    ).reports
    assert reports == {
        "m": pytest.approx(600),
        "k": [1, 2, None],
        "who": {"names": ["al", "bo"], "index": [1, 0, 1]},
    }


@pytest.mark.parametrize(
    ("use", "place"),
    [
        ("mean(d.rt)", "row 2 of `rt`"),
        ("d.k + 1", "row 3 of `k`"),
        ("max(d.rt[1..])", "row 2 of `rt`"),
        ("d.rt > 0", "row 2"),
    ],
)
def test_computing_with_a_missing_cell_names_it(gappy, use, place):
    outcome = gappy(f"report x = {use}")
    assert outcome.status == 3
    assert f"t.csv: {place}" in outcome.stderr
    assert "main.bnm:3:" in outcome.stderr
