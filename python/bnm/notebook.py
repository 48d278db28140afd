"""The `%%bnm` cell of IPython and Jupyter."""

import argparse
import functools
import shlex
from pathlib import Path
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.display import display

from .errors import Error
from .inputs import Inputs
from .runner import Runner, checked


class CellError(Error):
    """Shown as bnmc's message alone, with no Python traceback."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage()}")


def _binding(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    return name.strip(), value.strip() if sign else name.strip()


def _parse(line: str) -> argparse.Namespace:
    parser = _Parser(prog="%%bnm", add_help=False)
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT")
    for flag in ("--set", "--data"):
        parser.add_argument(flag, action="append", default=[], type=_binding, metavar="NAME[=VALUE]")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--results", metavar="VARIABLE")
    return parser.parse_intermixed_args(shlex.split(line))


@functools.lru_cache(maxsize=16)
def _runner(cell: str) -> Runner:
    return Runner(Path("<cell>"), cell)


def register(shell: Any) -> None:
    def values(bindings: list[tuple[str, str]]) -> dict[str, Any]:
        return {name: shell.user_ns.get(text, text) for name, text in bindings}

    def bnm(line: str, cell: str) -> None:
        """Runs the cell as a BNM program, and shows its reports and figures.

        %%bnm [EXPERIMENT...] [--set NAME=VALUE] [--data NAME=PATH] [--seed N] [--threads N]
              [--results VARIABLE]

        A VALUE or PATH may be the name of a Python variable, and `--data d` is `--data d=d`.
        """
        options = _parse(line)
        inputs = Inputs(values(options.set), values(options.data), options.seed, options.threads)
        try:
            # The first line is the magic's own, so that a message's line number is that of the cell.
            results = _runner("\n" + cell).run(tuple(options.experiments), inputs, as_text=True)
            if options.results:
                shell.user_ns[options.results] = results
            print(results._text, end="")
            for figure in results.figures.values():
                display(figure)  # type: ignore[no-untyped-call]
            checked(results)
        except Error as error:
            raise CellError(str(error)) from None

    shell.register_magic_function(bnm, "cell")
