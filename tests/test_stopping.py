"""Ctrl-C, kills, failures and full disks keep what was finished, and `--resume` goes on from it."""

import contextlib
import json
import os
import signal

import pytest
from background import PADDING, WALK, has_progress, outcome_of, progress_files, run, started, wait_until
from conftest import BNMC

pytestmark = pytest.mark.usefixtures("in_own_folder")

COMMAND = [BNMC, "main.bnm", "--json", "--out", "out"]
SLOW_MODEL = "model M() { m ~ Normal(0, 1); y: real[300] ~ Normal(sin(m * arange(300)), 1) }\n"
LONG_RUNS = {
    "trials": """each = trials 64 { x = walk(100000); ragged = arange(mod(trial, 3)) * x }
                 report spread = var(each.x); report ragged = each.ragged""",
    "few_points": "report x = (sweep k in 1..4 { x = walk(k * 1000000) }).x",
    "inner_trials": "report x = (sweep k in 0..2 { x = mean((trials 4 { y = walk(1500000) }).y) }).x",
    "chains": "report m = infer(M() given (y = zeros(300)), Metropolis(), warmup = 5000, draws = 50).m",
}


def saved_reports(folder):
    experiments = json.loads((folder / "results.json").read_text())["experiments"].values()
    return {name: report["value"] for each in experiments for name, report in each["reports"].items()}


def save_all_progress(*arguments):
    """A run that cannot print has failed, and so keeps its progress."""
    with open("/dev/full", "w") as full:
        outcome = run([*COMMAND, *arguments], stdout=full)
    assert outcome.status == 3
    assert "No space left" in outcome.stderr


@pytest.mark.parametrize("kind", LONG_RUNS)
def test_a_killed_run_resumes_to_the_same_results(tmp_path, kind):
    (tmp_path / "main.bnm").write_text(f"{WALK}{SLOW_MODEL}experiment e {{ {LONG_RUNS[kind]} }}\n{PADDING}")
    with started([*COMMAND, "--scalar", "--threads", "1"]) as process:
        wait_until(lambda: has_progress(tmp_path / "out"), process)
        process.kill()
    resumed = run([*COMMAND, "--scalar", "--threads", "3", "--resume"])
    assert "resuming with" in resumed.stderr
    assert resumed.reports == run([BNMC, "main.bnm", "--json", "--scalar"]).reports
    assert not progress_files(tmp_path / "out")


SMALL = (
    WALK
    + """param gain = 1.0
data d: real[N] = "d.json"
experiment e { report x = (trials 40 { x = gain * d[0] * walk(200000) }).x }
"""
)


@pytest.fixture
def small_program(tmp_path):
    (tmp_path / "main.bnm").write_text(SMALL)
    (tmp_path / "d.json").write_text("[1.0]")


@pytest.mark.usefixtures("small_program")
def test_progress_of_another_run_is_never_mixed_in(tmp_path):
    save_all_progress()
    original = saved_reports(tmp_path / "out")["x"]
    (tmp_path / "twice.json").write_text("[2.0]")
    (tmp_path / "twice.bnm").write_text((tmp_path / "main.bnm").read_text().replace("= gain", "= 2 * gain"))
    doubled = [
        [*COMMAND, "--set", "gain=2"],
        [*COMMAND, "--data", "d=twice.json"],
        [BNMC, "twice.bnm", *COMMAND[2:]],
    ]
    for command in doubled:
        outcome = run([*command, "--resume"])
        assert outcome.reports["x"] == [2 * x for x in original]
        assert "starts from the beginning" in outcome.stderr
    assert set(run([*COMMAND, "--seed", "2", "--resume"]).reports["x"]).isdisjoint(original)
    assert "resuming with" in run([*COMMAND, "--resume"]).stderr


@pytest.mark.usefixtures("small_program")
def test_damaged_progress_is_run_again(tmp_path):
    save_all_progress()
    expected = saved_reports(tmp_path / "out")
    [path] = progress_files(tmp_path / "out")
    whole = path.read_bytes()
    assert whole.startswith(b"BNM progress, format 1\n")
    flipped = whole[:-3] + bytes([whole[-3] ^ 1]) + whole[-2:]
    for damaged in (whole[:-5], flipped, whole[:100] + b"\xff" * 99, whole.replace(b"format 1", b"format 9")):
        path.write_bytes(damaged)
        assert run([*COMMAND, "--resume"]).reports == expected


@pytest.mark.parametrize(
    ("endless", "number"),
    [
        ("report y = walk(10000000000000)", signal.SIGINT),
        ("mut y = 0.5; while y < 2 { y = sin(y) }; report z = y", signal.SIGINT),
        ("report y = mean((trials 10000000000000 { y = walk(10) }).y)", signal.SIGTERM),
    ],
    ids=["for", "while", "trials"],
)
def test_an_interrupted_run_keeps_its_reports_warnings_and_progress(tmp_path, endless, number):
    # The progress of the second sweep shows that the first report has been made.
    (tmp_path / "main.bnm").write_text(f"""{WALK}experiment e {{
      report first = uniform()
      warn(first > 1, "a warning")
      report second = first + 1
      report x = (trials 40 {{ x = walk(200000) }}).x
      {endless}
    }}""")
    with started(COMMAND) as process:
        wait_until(lambda: has_progress(tmp_path / "out"), process)
        process.send_signal(number)
        outcome = outcome_of(process)
    assert outcome.status == -number
    assert outcome.json == json.loads((tmp_path / "out/results.json").read_text())
    assert {"first", "second"} <= set(saved_reports(tmp_path / "out"))
    assert "error" in outcome.json
    assert "a warning" in outcome.stderr
    assert "--resume" in outcome.stderr
    assert "did not finish" in (tmp_path / "out/report.html").read_text()


def test_a_report_that_is_not_a_number_ends_the_run_there(bnm):
    outcome = bnm(WALK + "experiment e { report x = log(-uniform()); report y = walk(10000000000000) }")
    assert outcome.status == 3
    assert "`x` is not a number" in outcome.stderr


def test_a_failed_run_never_replaces_earlier_results(tmp_path):
    (tmp_path / "main.bnm").write_text(
        "param k = 0.0\nexperiment e { report a = [k, k]; report b = [7][round(k)] }"
    )
    out = tmp_path / "out"
    assert run([*COMMAND, "--set", "k=1"]).status == 3
    assert saved_reports(out) == {"a": [1, 1]}
    assert run(COMMAND).status == 0
    good = {path: path.read_bytes() for path in out.iterdir()}
    assert run([*COMMAND, "--set", "k=2"]).status == 3
    assert {path: path.read_bytes() for path in good} == good
    assert saved_reports(out / "unfinished") == {"a": [2, 2]}
    assert run(COMMAND).status == 0
    assert set(out.iterdir()) == set(good)


def test_a_full_disk_leaves_the_earlier_results_whole(tmp_path):
    (tmp_path / "main.bnm").write_text(
        WALK + "experiment e { report x = (trials 400 { x = walk(20000) }).x }"
    )
    assert run(COMMAND).status == 0
    good = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    outcome = run([*COMMAND, "--seed", "2"], largest_file=1000)
    assert outcome.status == 3
    assert "cannot write `out/results.json`" in outcome.stderr
    assert len(outcome.json["experiments"]["e"]["reports"]["x"]["value"]) == 400
    left = set((tmp_path / "out").iterdir()) - set(progress_files(tmp_path / "out"))
    assert {path: path.read_bytes() for path in left} == good


def test_results_are_written_though_their_reader_has_gone(tmp_path):
    (tmp_path / "main.bnm").write_text("experiment e { report x = 1 }")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        assert run(COMMAND, stdout=closed).status == 0
    assert saved_reports(tmp_path / "out") == {"x": 1}


def test_many_runs_share_one_cache_and_one_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BNM_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "main.bnm").write_text("param k = 0.0\nexperiment e { report x = [k, k + 1] }")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.bnm-partial.1.1").write_text("left by a run that was killed")
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(started([*COMMAND, "--set", f"k={k}"])) for k in range(6)]
        assert [outcome_of(each).reports["x"] for each in runs] == [[k, k + 1] for k in range(6)]
    last = saved_reports(tmp_path / "out")["x"]
    rows = (tmp_path / "out/e.x.csv").read_text().splitlines()[1:]
    assert [float(row.split(",")[-1]) for row in rows] == last
    assert not list((tmp_path / "out").glob(".bnm-partial*"))
    assert run(COMMAND).status == 0
