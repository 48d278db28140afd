"""A program that comes whole from the cache does what it would if it were compiled again."""

import shutil
import time

import pytest
from conftest import ROOT

MAIN = """import "lib.bnm"
param gain: Hz = 2 Hz
param k = 0
data d: {side: string[N], rt: ms[N]} = "d.csv"
experiment e {
  report names = levels(d.side).names
  report lefts = sum(d.side == "left")
  report rate: kHz = scaled(gain) * uniform()
  report middle: ms = median(d.rt[present(d.rt)])
  report chosen: ms = 2 * d.rt[k]
}
experiment other { expect 1 mV == 2 mV }
"""


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    """A data file that has only just been written is not trusted to stay as it is."""
    folder = tmp_path_factory.mktemp("data")
    for name in ("same", "changed"):
        (folder / name).mkdir()
        (folder / name / "main.bnm").write_text(MAIN)
        (folder / name / "lib.bnm").write_text("fn scaled(x) = 3 * x")
        (folder / name / "d.csv").write_text("side,rt\nsecretive,123.456\nleft,NA\nleft,300\n")
    time.sleep(2.1)
    return folder


def seen(outcome):
    return outcome.status, outcome.json["experiments"], outcome.json.get("error"), outcome.stderr


def entries(cache):
    """An entry that is written again is a new file."""
    return {path: path.stat().st_ino for path in cache.glob("*.bnmo")}


@pytest.mark.parametrize(
    "options",
    [[], ["e", "--set", "gain=5 kHz"], ["--set", "k=1"], ["--set", "k=[1, 2][floor(2 + uniform())]"]],
    ids=str,
)
def test_results_and_messages_are_the_same(bnmc, settled, tmp_path, options):
    def run(*more):
        return seen(bnmc("main.bnm", *options, "--json", *more, cwd=settled / "same", cache=tmp_path))

    first = run()
    kept = entries(tmp_path)
    assert run() == first
    assert run("--seed", 5) == run("--seed", 5, "--no-cache")
    assert entries(tmp_path) == kept
    assert not any(b"secretive" in path.read_bytes() for path in kept)


def test_no_change_is_missed(bnmc, settled, tmp_path, monkeypatch):
    folder, stdlib = settled / "changed", shutil.copytree(ROOT / "stdlib", tmp_path / "stdlib")
    monkeypatch.setenv("BNM_STDLIB", str(stdlib))
    before = []

    def assert_fresh():
        now = seen(bnmc("main.bnm", "--json", cwd=folder, cache=tmp_path / "cache"))
        assert now == seen(bnmc("main.bnm", "--json", "--no-cache", cwd=folder))
        assert now not in before
        before.append(now)

    assert_fresh()
    (folder / "lib.bnm").write_text("fn scaled(x) = 4 * x")
    assert_fresh()
    (folder / "main.bnm").write_text("\n" + MAIN)
    assert_fresh()
    home = next(path for path in stdlib.glob("*.bnm") if "\nfn median(" in path.read_text())
    home.write_text(home.read_text().replace("\nfn median(", "\nfn median(x) = max(x)\nfn _old_median("))
    assert_fresh()
    (folder / "d.csv").write_text("side,rt\nsecretive,123.456\nleft,NA\nleft,400\n")
    assert_fresh()
