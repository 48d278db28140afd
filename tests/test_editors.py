"""Highlighting, and the diagnostics that editors read."""

import json
import re
import runpy

import pytest
from conftest import ROOT
from pygments.token import Comment, Error, Keyword, Name, Number, String

LEXER = runpy.run_path(str(ROOT / "editors/bnm_pygments/__init__.py"))["BnmLexer"]()
MISMATCH = "experiment e {\n  τ = 2 ms; report x = τ + 1 mV\n}\n"


def words(source, kind):
    return [text for token, text in LEXER.get_tokens(source) if token in kind]


def keywords(source):
    return [text for token, text in LEXER.get_tokens(source) if token in Keyword and token != Keyword.Type]


@pytest.fixture(scope="module")
def all_programs():
    paths = [*ROOT.glob("examples/**/*.bnm"), *ROOT.glob("stdlib/*.bnm")]
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def test_every_program_is_lexed_whole(all_programs):
    tokens = list(LEXER.get_tokens(all_programs))
    assert "".join(text for _, text in tokens) == all_programs
    assert not [text for token, text in tokens if token is Error]


def test_the_keywords_are_those_of_the_compiler(all_programs):
    reserved = re.findall(r"'([a-z]+)';", (ROOT / "grammar/BnmLexer.g4").read_text())
    token_filter = (ROOT / "compiler/syntax/token_filter.cpp").read_text()
    lines = re.findall(r'.*(?:== "|", L::|kClauses\{).*', token_filter)
    contextual = re.findall(r'"([a-z]+)"', "".join(lines))
    highlighted = set(" ".join(keywords(all_programs + "spike at rate r\ncontinue\n")).split())
    assert highlighted - {"count", "none", "inf", "pi"} == {*reserved, *contextual}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("state v = 0", ["state"]),
        ("state = step(data, input)", []),
        ("delay = 2; factor -x", ["factor"]),
        ("x = where(trials, by, run.sweep)", []),
        ("each = trials 10 { report x }", ["trials", "report"]),
        ("connect E -> I by All() where i != j using STDP()", ["connect", "by", "where", "using"]),
        ("group given (y = 1)", ["given"]),
        ("expect a == 1 within 5%", ["expect", "within"]),
    ],
)
def test_a_word_is_a_keyword_only_where_the_compiler_takes_it_for_one(source, expected):
    assert keywords(source) == expected


def test_numbers_units_strings_and_comments():
    source = 'x1 = f(0..10, 1.5e-3 ms, 0.3 (mS/cm^2), 90°, "a # \\" b") # if 2 s\n'
    assert words(source, Number) == ["0", "10", "1.5e-3", "0.3", "90"]
    assert words(source, Keyword.Type) == ["ms", "(mS/cm^2)", "°"]
    assert words(source, String) == ['"a # \\" b"']
    assert words(source, Comment) == ["# if 2 s"]
    assert words(source, Name) == ["x1", "f"]


def test_the_problem_matcher_reads_an_error(bnmc, tmp_path):
    (tmp_path / "main.bnm").write_text(MISMATCH, encoding="utf-8")
    extension = json.loads((ROOT / "editors/vscode/package.json").read_text())
    first, second = extension["contributes"]["problemMatchers"][0]["pattern"]
    lines = bnmc("check", "main.bnm").stderr.splitlines()
    assert re.match(first["regexp"], lines[0])[first["code"]] == "unit-mismatch"
    assert re.match(second["regexp"], lines[1]).group(second["file"], second["line"]) == ("main.bnm", "2")


def test_check_gives_a_diagnostic_as_json_with_columns_in_characters(bnmc, tmp_path):
    (tmp_path / "main.bnm").write_text(MISMATCH, encoding="utf-8")
    outcome = bnmc("check", "main.bnm", "--json")
    assert (outcome.status, outcome.stderr) == (2, "")
    [found] = outcome.json["diagnostics"]
    assert (found["severity"], found["code"], found["file"]) == ("error", "unit-mismatch", "main.bnm")
    assert found["message"] in bnmc("check", "main.bnm").stderr
    line = MISMATCH.splitlines()[found["line"] - 1]
    marked = [line[label["column"] - 1 :][: label["length"]] for label in found["labels"]]
    assert marked == ["τ", "1 mV"]


def test_check_gives_an_empty_list_for_a_good_program(bnmc, tmp_path):
    (tmp_path / "main.bnm").write_text("experiment e { report x = 1 }")
    outcome = bnmc("check", "main.bnm", "--json")
    assert (outcome.status, outcome.json) == (0, {"format": 1, "diagnostics": []})


def test_a_diagnostic_with_no_place_has_no_line(bnmc):
    [found] = bnmc("check", "absent.bnm", "--json").json["diagnostics"]
    assert "absent.bnm" in found["message"]
    assert "line" not in found
