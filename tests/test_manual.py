"""`bnmc doc`, and the pages that must follow the code."""

import os
import re

import pytest
from conftest import ROOT


def test_an_entry_has_its_signature_comment_and_file(bnmc, tmp_path, monkeypatch):
    (tmp_path / "cells.bnm").write_text(
        "# Cells.\n\n# Leaks.\n# Slowly, as a * b_c.\n"
        'neuron Leaky(tau: ms = 1 ms,  # Its own.\n    name = "a = (") {\n'
        "  state v: mV = 0\n  state _w = 0\n  input drive: mV\n}\n\nfn _hidden() = 1\n"
    )
    monkeypatch.setenv("BNM_STDLIB", str(tmp_path))
    assert bnmc("doc", "Leaky").stdout == (
        'neuron Leaky(tau: ms = 1 ms, name = "a = (")\n  Leaks.\n  Slowly, as a * b_c.\n\n'
        f"  state v: mV\n  input drive: mV\n\nTopic cells, {tmp_path / 'cells.bnm'}\n"
    )
    assert r"Leaks. Slowly, as a \* b\_c." in bnmc("doc", "--markdown").stdout
    assert bnmc("doc", "_hidden").status == 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("fold", "fold(xs, init, step, merge = none)\n"),
        ("log1p", "Elementwise"),
        ("line", "line(x, y = none, options...)\n"),
        ("circular", "fn circular_mean("),
        ("", "circular: wrap circular_mean"),
    ],
)
def test_primitives_marks_and_topics(bnmc, name, expected):
    assert expected in bnmc("doc", name).stdout


@pytest.mark.parametrize(
    ("name", "offered"),
    [("normal", "did you mean `Normal`?"), ("decdoe", "`decode`"), ("leaky", "`LIF`")],
)
def test_a_near_miss_gets_suggestions(bnmc, name, offered):
    outcome = bnmc("doc", name)
    assert outcome.status == 2
    assert offered in outcome.stderr


def test_every_public_name_has_a_comment(bnmc):
    entries = re.findall(r"^- `(.*?)`: (.*)$", bnmc("doc", "--markdown").stdout, re.MULTILINE)
    assert entries
    assert [signature for signature, comment in entries if not comment] == []


def test_the_reference_is_current(bnmc):
    page = ROOT / "docs/stdlib-reference.md"
    current = bnmc("doc", "--markdown").stdout
    if os.environ.get("BNM_UPDATE"):
        page.write_text(current, encoding="utf-8")
    is_current = page.read_text(encoding="utf-8") == current
    assert is_current, "run `build/bin/bnmc doc --markdown > docs/stdlib-reference.md`"


def test_the_gallery_has_every_example():
    listed = re.findall(
        r"\(\.\./(examples/.*?\.bnm)\)", (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    )
    examples = [path for path in ROOT.glob("examples/*/*.bnm") if path.parent.name != "lib"]
    assert set(listed) == {str(path.relative_to(ROOT)) for path in examples}


def test_the_tutorial_fits_its_own_data_file(bnm, tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    (tmp_path / "trials.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    outcome = bnm(re.search(r"```bnm\n(data .*?)```", page, re.DOTALL)[1])
    assert outcome.status == 0, outcome.stderr
