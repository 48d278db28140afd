"""What bnmc shows a person: help, colour, the progress bar and the profile."""

import contextlib
import os
import pty
import re
import subprocess

import pytest
from conftest import BNMC, ROOT

WALK = """fn walk(steps) {
  mut x = 0.0
  for i in 0..steps { x = sin(x + uniform()) }
  x
}
"""
ENDLESS = {
    "sweep": "each = trials 3000000000 { x = walk(100) }; report x = mean(each.x)",
    "chains": "each = trials 2 { x = walk(100000000000) }; report x = mean(each.x)",
    "simulation": "report n = simulate(LIF(noise = 5 mV), 1e7 s).count",
}


@pytest.fixture
def at_terminal(tmp_path, cache_folder):
    """Runs a program with a terminal as its standard error, to its end or until that shows `until`."""

    def run(source, *arguments, until=None, **variables):
        (tmp_path / "main.bnm").write_text(source)
        ours, theirs = pty.openpty()
        settings = {"BNM_CACHE_DIR": str(cache_folder), "TERM": "xterm", "NO_COLOR": ""} | variables
        command = ["timeout", "300", BNMC, "main.bnm", *arguments]
        shown = ""
        with subprocess.Popen(
            command, cwd=tmp_path, env=os.environ | settings, stdout=subprocess.PIPE, stderr=theirs, text=True
        ) as process:
            os.close(theirs)
            with contextlib.suppress(OSError):  # Reading fails once the other end is closed.
                while not (until and re.search(until, shown)):
                    shown += os.read(ours, 4096).decode()
            os.close(ours)
            if until:
                process.terminate()
            return process.stdout.read(), shown

    return run


def test_help_names_every_documented_option(bnmc):
    page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    shown = "".join(bnmc(*verb, "--help").stdout for verb in ([], ["run"], ["check"], ["emit"], ["doc"]))
    assert set(re.findall(r"--[a-z][a-z-]+", page)) == set(re.findall(r"--[a-z][a-z-]+", shown))
    assert "Exit status" in bnmc("help").stdout


def test_the_version_is_the_projects(bnmc):
    version = re.search(r"project\(bnm VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert bnmc("--version").stdout == f"bnmc {version}\n"


def test_errors_have_colour_only_at_a_terminal_and_without_no_color(at_terminal, bnmc):
    source = "experiment e { report x = y }"
    coloured = at_terminal(source)[1]
    plain = at_terminal(source, NO_COLOR="1")[1]
    assert coloured != plain
    assert re.sub(r"\x1b\[\d+m", "", coloured) == plain
    assert plain.replace("\r", "") == bnmc("main.bnm").stderr


@pytest.mark.parametrize("work", ENDLESS)
def test_a_long_run_shows_a_bar_with_the_time_left(at_terminal, work):
    _, shown = at_terminal(f"{WALK}experiment e {{ {ENDLESS[work]} }}", until="left|so far")
    assert re.search(r"\rline \d+ \[[#-]+\] +\d+%  [\d:]+ left", shown)


def test_watching_changes_no_number(at_terminal, bnmc):
    source = WALK + "experiment e { each = trials 37 { x = walk(500) }; report x = each.x }"
    assert at_terminal(source, "--profile")[0] == bnmc("main.bnm").stdout


def test_the_profile_names_the_line_and_why_it_is_scalar(bnm):
    outcome = bnm(
        WALK + "experiment e {\n  report x = walk(15000000)\n"
        "  each = trials 200000000 { y = sin(uniform()) }\n  report y = mean(each.y)\n}",
        "--profile",
    )
    assert outcome.json["experiments"]["e"]["reports"].keys() == {"x", "y"}
    assert re.search(r"main.bnm:3  for i .*\n.*scalar loop: each turn needs the one before", outcome.stderr)
    assert re.search(r"main.bnm:[89] .*\n.*a loop on \d+ lanes", outcome.stderr)
