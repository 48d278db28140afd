"""Calls into a program. A call is an experiment added to its text, and the arguments are `data` lines."""

import functools
import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .inputs import Inputs, as_array, as_quantity, field_names, literal, parse_unit, set_data
from .lib import _core
from .results import Report
from .runner import Runner, checked

_EXPERIMENT = "_from_python"
_ELEMENT_TYPES = {"b": "bool", "i": "int", "u": "int", "f": "real"}


def _identifier(column: Any) -> str:
    """`RT (ms)` gives `RT_ms`."""
    name = re.sub(r"\W+", "_", str(column)).strip("_")
    return name if name.isidentifier() else f"column_{name}"


class Call:
    """One evaluation of an expression."""

    def __init__(self, runner: Runner, inputs: Inputs) -> None:
        self._runner = runner
        self._inputs = inputs
        self._given = _core.Given(inputs.given)
        self._lines: list[str] = []

    def argument(self, value: Any, label: str) -> str:
        """An expression that stands for the value."""
        quantity = as_quantity(value)
        if quantity is None:
            if isinstance(value, str):
                return value
            if value is None or isinstance(value, int | np.integer | np.bool_):
                return literal(value)
            if (names := field_names(value)) is not None:
                fields = (
                    f"{_identifier(name)}: {self.argument(value[name], f'{label}.{name}')}" for name in names
                )
                return "{" + ", ".join(fields) + "}"
        array = as_array(quantity.value if quantity else value)
        element = _ELEMENT_TYPES.get(array.dtype.kind, "string")
        if array.dtype == object and not all(isinstance(cell, str | None) for cell in array.flat):
            raise TypeError(f"{label} must hold only numbers, only bools or only strings")
        if quantity and quantity.unit:
            parse_unit(quantity.unit)
            element = quantity.unit
        name = f"_argument{len(self._lines)}"
        sizes = ", ".join(f"{name}_size{axis}" for axis in range(array.ndim))
        self._lines.append(f'data {name}: {element}{f"[{sizes}]" if sizes else ""} = ""')
        set_data(self._given, name, array, label)
        return name

    def evaluate(self, expression: str) -> Report:
        addition = "\n".join(
            ["", *self._lines, f"experiment {_EXPERIMENT} {{", f"report value = {expression}", "}"]
        )
        results = self._runner.run((_EXPERIMENT,), self._inputs, self._given, addition)
        return checked(results).reports["value"]


class Function:
    """A function of a program or of the standard library. A result that has a unit is a Quantity."""

    def __init__(self, runner: Runner, inputs: Inputs, expression: str) -> None:
        self._runner = runner
        self._inputs = inputs
        self._expression = expression if expression.isidentifier() else f"({expression})"

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.report(*arguments, **named).quantity

    def report(self, /, *arguments: Any, **named: Any) -> Report:
        """The call's result with its axes, or a fit with its draws."""
        call = Call(self._runner, self._inputs)
        texts = [call.argument(value, f"argument {k + 1}") for k, value in enumerate(arguments)]
        texts += [f"{name} = {call.argument(value, f'`{name}`')}" for name, value in named.items()]
        return call.evaluate(f"{self._expression}({', '.join(texts)})")


class Model:
    """A model's flat view: `x` is a vector with no bounds and no units, and `z` one of its finite latents."""

    def __init__(self, runner: Runner, inputs: Inputs, expression: str) -> None:
        self._runner = runner
        self._inputs = inputs
        self._expression = f"({expression})"

    @functools.cached_property
    def dim(self) -> int:
        """The length of `x`."""
        return int(Call(self._runner, self._inputs).evaluate(f"{self._expression}.dim").value)

    def init(self) -> NDArray[np.float64]:
        """A random `x` with a finite density."""
        return np.asarray(self._member("init")())

    def init_sites(self) -> NDArray[np.int64]:
        """The `z` that goes with `init()`."""
        return np.asarray(self._member("init_sites")())

    def logp(self, x: ArrayLike, z: ArrayLike | None = None) -> float:
        """The log density, with its Jacobian. It is -inf outside the domain."""
        return float(self._at("logp", x, z))

    def logp_grad(self, x: ArrayLike, z: ArrayLike | None = None) -> tuple[float, NDArray[np.float64]]:
        here = self._at("logp_grad", x, z)
        return here["logp"], here["grad"]

    def constrain(self, x: ArrayLike, z: ArrayLike | None = None) -> dict[str, Any]:
        """The model's variables at `x`."""
        return dict(self._at("constrain", x, z))

    def unconstrain(self, values: dict[str, Any]) -> Any:
        """`x` for these variables, or a dict of `x` and `z` if there are finite latents."""
        return self._member("unconstrain")(values)

    def _member(self, name: str) -> Function:
        return Function(self._runner, self._inputs, f"{self._expression}.{name}")

    def _at(self, name: str, x: ArrayLike, z: ArrayLike | None) -> Any:
        point = np.asarray(x, np.float64)
        if point.shape != (self.dim,):
            raise ValueError(f"`x` must have the shape ({self.dim},), but it has {point.shape}")
        return self._member(name)(*([point] if z is None else [point, np.asarray(z)]))
