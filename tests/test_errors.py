"""Each program in errors/ ends with the exit status and the output that its `#|` lines give.

To accept new output, run with BNM_UPDATE=1 and review the diff.
"""

import os

import pytest
from conftest import ROOT

FOLDER = ROOT / "tests" / "errors"
MARK = "#| "


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.bnm")), ids=lambda path: path.stem)
def test_message(bnmc, path):
    lines = path.read_text(encoding="utf-8").splitlines()
    outcome = bnmc(path.name, cwd=FOLDER)
    got = [MARK + line for line in [f"exit status {outcome.status}", *outcome.stderr.splitlines()]]
    if os.environ.get("BNM_UPDATE"):
        program = [line for line in lines if not line.startswith(MARK)]
        path.write_text("\n".join(program + got) + "\n", encoding="utf-8")
    else:
        assert got == [line for line in lines if line.startswith(MARK)]
    assert outcome.stderr
