"""Drives the Python package from a notebook, on a real kernel."""

import base64

import nbformat
import pytest
from conftest import FOR_PYTHON
from nbclient import NotebookClient

CELLS = [
    "%load_ext bnm\nimport pandas as pd\nframe = pd.DataFrame({'rt': [400, 500, 900]})\nscale = 2.0",
    """%%bnm --data d=frame --set scale --set "delay=100 ms" --results found
param scale = 1.0
param delay = 0 ms
data d: {rt: ms[N]} = "trials.csv"
experiment times {
  report typical: ms = scale * mean(d.rt) + delay
  plot rts = line(arange(N), d.rt)
}""",
    "found['typical']",
    "%%bnm\nexperiment wrong { report x = 1 ms + 1 mV }",
]


@pytest.mark.usefixtures("in_own_folder")
def test_cells_show_reports_figures_and_errors(tmp_path, monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    for variable, value in FOR_PYTHON.items():
        monkeypatch.setenv(variable, value)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    NotebookClient(notebook, timeout=300, allow_errors=True).execute()
    setup, program, value, wrong = (cell.outputs for cell in notebook.cells)
    assert setup == []
    assert "1300 ms" in program[0].text
    assert base64.b64decode(program[1].data["image/png"]).startswith(b"\x89PNG")
    assert float(value[0].data["text/plain"]) == pytest.approx(1300)
    assert wrong[0].traceback[0].startswith("error[unit-mismatch]")
    assert "<cell>:2:" in wrong[0].traceback[1]
