"""BNM from Python: `bnm.load("model.bnm").run(params={"gain": "30 Hz"})["width"]`."""

from typing import Any

from .errors import Error, ExpectError, ProgramError, RunError, RunWarning
from .functions import Function, Model
from .inputs import Quantity
from .lib._core import version as __version__
from .program import Program, load
from .results import Figure, Report, Results

__all__ = [
    "Error",
    "ExpectError",
    "Figure",
    "Function",
    "Model",
    "Program",
    "ProgramError",
    "Quantity",
    "Report",
    "Results",
    "RunError",
    "RunWarning",
    "__version__",
    "load",
]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext bnm` calls this."""
    from .notebook import register

    register(shell)
