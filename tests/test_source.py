"""Source text as editors save it and as papers print it, and the mistakes that `check` lists."""

import pytest

CLEAN = """# A comment with a "quote
param g: nS = 2 uS
param side = "left"
experiment e {
  mu = 3
  report total: nS = -g * mu / 2 + 1e-2 (uS/cm^2) * 1 (cm^2)
  report is_left = side == "left"
}
"""
REPORTS = {"total": -2990, "is_left": True}
MICRO, MU, MINUS, TIMES, NO_BREAK = "\u00b5", "\u03bc", "\u2212", "\u00d7", "\u00a0"

SPELLINGS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(" ", "\t"),
    "non-breaking spaces": CLEAN.replace(" ", NO_BREAK),
    "thin and zero-width spaces": CLEAN.replace(" ", "\u2009\u200b"),
    "curly quotes": CLEAN.replace('"left"', "\u201cleft\u201d", 1),
    "minus signs": CLEAN.replace("-", MINUS),
    "dashes": CLEAN.replace("-", "\u2013"),
    "times and division signs": CLEAN.replace("*", TIMES).replace(" / ", " \u00f7 "),
    "either mu in units": CLEAN.replace("uS", f"{MICRO}S", 1).replace("uS", f"{MU}S"),
    "either mu in a name": CLEAN.replace("mu", MICRO, 1).replace("mu", MU),
    "superscripts": CLEAN.replace("^2", "\u00b2"),
}


@pytest.fixture
def saved(bnmc, tmp_path):
    def run(contents, *arguments):
        (tmp_path / "p.bnm").write_bytes(contents)
        return bnmc(*arguments, "p.bnm", "--json")

    return run


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_gives_the_clean_result_and_keeps_the_place(saved, spelling):
    source = SPELLINGS[spelling]
    assert saved(source.encode()).reports == pytest.approx(REPORTS)
    (mistake,) = saved(source.replace("is_left", "total").encode(), "check").json["diagnostics"]
    assert mistake["line"] == 7


def test_set_takes_the_same_spellings(bnm):
    settings = [f"g{NO_BREAK}={NO_BREAK}{MINUS}2{TIMES}1e{MINUS}3{NO_BREAK}{MU}S", "side=\u201cleft\u201d"]
    outcome = bnm(CLEAN, "--set", settings[0], "--set", settings[1])
    assert outcome.reports == pytest.approx({"total": 13, "is_left": True})


def test_strings_stay_as_written(bnm):
    text = f"\u201ca\u201d {MINUS} {MICRO}{MU} # b"
    assert bnm(f'experiment e {{ report s = "{text}" }}').reports == {"s": text}


@pytest.mark.parametrize(
    ("encoding", "cause", "line"),
    [
        ("utf-16", "UTF-16", 1),
        ("utf-16-le", "UTF-16", 1),
        ("utf-16-be", "UTF-16", 1),
        ("latin-1", "Latin-1", 2),
    ],
)
def test_other_encodings_are_named(saved, encoding, cause, line):
    outcome = saved(CLEAN.replace("uS", f"{MICRO}S").encode(encoding))
    assert outcome.status == 2
    assert cause in outcome.stderr
    assert f"p.bnm:{line}:" in outcome.stderr


def test_check_lists_each_mistake_once_and_none_that_follows_from_another(saved):
    source = b"""bad = 1 mV + 1 ms
unused = 2 s - 1
fn never_called(x: real[N]) = gian * meen(x) + logpdf(x, N)
neuron NeverUsed() { state v = 0; v' = (t - vv) / dt^2 }
experiment first {
  a = bad + 1
  b = a * 2
  report c = [1, 2] + [1, 2, 3]
  report b
}
experiment second { report d = bad; report e = sqrt(1, 2) }
"""
    outcome = saved(source, "check")
    assert outcome.status == 2
    found = sorted((each["line"], each["code"]) for each in outcome.json["diagnostics"])
    units, unknown = "unit-mismatch", "unknown-name"
    assert found == [
        (1, units),
        (2, units),
        (3, unknown),
        (3, unknown),
        (4, unknown),
        (8, "shape-mismatch"),
        (11, "arguments"),
    ]
