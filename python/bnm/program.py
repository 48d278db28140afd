"""A program, and the ways to run it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from .functions import Call, Function, Model
from .inputs import Inputs
from .results import Report, Results
from .runner import Runner, checked

Values: TypeAlias = Mapping[str, Any] | None


class Program:
    """BNM source text. It is compiled when it is first run, and the code is kept for later runs.

    Every method takes `params` and `data`, by the names of those lines, a `seed`, and a number of `threads`.
    """

    def __init__(self, text: str = "") -> None:
        """Paths in the text are relative to the working directory."""
        self._runner = Runner(Path("<string>"), text)

    @property
    def compilations(self) -> int:
        """How many times the compiler has run."""
        return self._runner.compilations

    def run(
        self,
        *experiments: str,
        params: Values = None,
        data: Values = None,
        seed: int = 1,
        threads: int | None = None,
        check: bool = True,
    ) -> Results:
        """Runs these experiments, or all. A failed `expect` raises, unless `check` is false."""
        return checked(self._runner.run(experiments, Inputs(params, data, seed, threads)), check)

    def evaluate(
        self,
        expression: str,
        *,
        params: Values = None,
        data: Values = None,
        seed: int = 1,
        threads: int | None = None,
    ) -> Report:
        """The value of an expression, such as `infer(Model() given (y = d.y), NUTS())`."""
        return Call(self._runner, Inputs(params, data, seed, threads)).evaluate(expression)

    def function(
        self,
        name: str,
        *,
        params: Values = None,
        data: Values = None,
        seed: int = 1,
        threads: int | None = None,
    ) -> Function:
        """A function to call from Python, by its name or as any expression."""
        return Function(self._runner, Inputs(params, data, seed, threads), name)

    def model(
        self,
        expression: str,
        *,
        params: Values = None,
        data: Values = None,
        seed: int = 1,
        threads: int | None = None,
    ) -> Model:
        """The density of a model, such as `Model() given (y = d.y)`, for an outside optimiser or sampler."""
        return Model(self._runner, Inputs(params, data, seed, threads), expression)


def load(path: str | os.PathLike[str]) -> Program:
    """The program in a file. Each run uses the file, and those that it imports, as they then are."""
    program = Program()
    program._runner = Runner(Path(path).absolute(), None)
    return program
