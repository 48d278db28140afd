"""What goes wrong. Each message is the one that bnmc prints."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import Results


class Error(Exception):
    """Anything that makes bnmc exit with a status other than 0."""


class ProgramError(Error):
    """A mistake in the program, its params or its data. Nothing has run."""


class RunError(Error):
    """A failure while running. `results` holds what came before it."""

    results: "Results"


class ExpectError(Error):
    """An `expect` failed. `results` holds all the results."""

    results: "Results"


class RunWarning(UserWarning):
    """A warning from the program, such as that a fit's chains disagree."""
