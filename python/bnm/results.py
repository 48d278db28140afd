"""What a run has found, as NumPy, xarray and ArviZ objects that share its memory."""

import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from numpy.typing import NDArray

from .inputs import Quantity
from .lib import _core

if TYPE_CHECKING:
    import xarray

T = TypeVar("T")


def _scalar_or_array(array: NDArray[Any]) -> Any:
    return array.item() if array.ndim == 0 else array


def _nest(leaves: list[tuple[list[str], Any]]) -> Any:
    """Nested dicts from paths, or the one value whose path is empty."""
    root: dict[str, Any] = {}
    for path, leaf in leaves:
        if not path:
            return leaf
        record = root
        for name in path[:-1]:
            record = record.setdefault(name, {})
        record[path[-1]] = leaf
    return root


def _dataset(variables: "list[_core.Variable]") -> "xarray.Dataset":
    import xarray

    arrays = {}
    for name, array, unit, shape, axes, stride in variables:
        values = array.reshape(-1)[::stride][: math.prod(shape)].reshape(shape)
        arrays[name] = xarray.Variable(axes, values, {"units": unit} if unit else {})
    dataset = xarray.Dataset(arrays)
    counted = {axis: range(size) for axis, size in dataset.sizes.items() if axis in ("chain", "draw")}
    return dataset.assign_coords({axis: range_ for axis, range_ in counted.items() if axis not in arrays})


class Report:
    """One `report` line. The value and the unit of a record are dicts."""

    def __init__(
        self, name: str, fields: "list[_core.Field]", groups: "dict[str, list[_core.Variable]]"
    ) -> None:
        self.name = name
        self._fields = fields
        self._groups = groups

    @property
    def value(self) -> Any:
        return _nest([(path, _scalar_or_array(array)) for path, array, _ in self._fields])

    @property
    def unit(self) -> Any:
        return _nest([(path, unit) for path, _, unit in self._fields])

    @property
    def quantity(self) -> Any:
        """The value, with each array that has a unit as a Quantity."""
        fields = [(path, _scalar_or_array(array), unit) for path, array, unit in self._fields]
        return _nest([(path, Quantity(value, unit) if unit else value) for path, value, unit in fields])

    def to_xarray(self) -> "xarray.DataArray | xarray.Dataset":
        """A Dataset for a record, and otherwise a DataArray."""
        variables = self._groups[""]
        dataset = _dataset(variables)
        return dataset if self._fields[0][0] else dataset[variables[0][0]]

    def to_arviz(self) -> "xarray.DataTree":
        """A fit's draws, in `posterior` and `sample_stats`, or in `points` if they have weights."""
        import xarray

        groups = {group: _dataset(variables) for group, variables in self._groups.items() if group}
        if not groups:
            raise ValueError(f"`{self.name}` is not a fit; write `report fit`, where `fit = infer(...)`")
        return xarray.DataTree.from_dict(groups)

    def __repr__(self) -> str:
        return f"<bnm.Report {self.name}: {self.quantity!r}>"


class Figure:
    """One `plot` line, drawn when it is shown or saved."""

    def __init__(self, figure: _core.Figure) -> None:
        self._figure = figure

    def render(self, format: Literal["svg", "png", "pdf"] = "svg") -> bytes:
        return self._render(format)

    def save(self, path: str | os.PathLike[str]) -> None:
        """In the format that the extension names."""
        Path(path).write_bytes(self._render(Path(path).suffix.lower().removeprefix(".")))

    def _render(self, format: str) -> bytes:
        if format not in _core.Format.__members__:
            raise ValueError(f"a figure is drawn as svg, png or pdf, not as `{format}`")
        return self._figure.render(_core.Format[format])

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        png = self.render("png")
        pixels = int.from_bytes(png[16:20], "big")
        return png, {"width": pixels * 2 // 5}  # From 300 dpi to 120.


class ByName(Mapping[str, T]):
    """Reports or plots. The key is `experiment.name`, or the name alone if one experiment has it."""

    def __init__(self, entries: list[tuple[str, str, T]]) -> None:
        self._entries = entries

    def __getitem__(self, key: str) -> T:
        found = [entry for entry in self._entries if key == f"{entry[0]}.{entry[1]}"]
        found = found or [entry for entry in self._entries if key == entry[1]]
        if len(found) != 1:
            problem = "several experiments have" if found else "there is no"
            raise KeyError(f"{problem} `{key}`; the names are {list(self)}")
        return found[0][2]

    def __iter__(self) -> Iterator[str]:
        names = [name for _, name, _ in self._entries]
        return (name if names.count(name) == 1 else f"{owner}.{name}" for owner, name, _ in self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class Results(Mapping[str, Any]):
    """Maps each report's name to its value, in the unit that bnmc would show."""

    def __init__(self, outcome: "_core.Outcome", text: str) -> None:
        experiments, self.failed_expects, self.warnings, self._failure, *seconds = outcome
        self.compile_seconds, self.run_seconds = seconds
        self.reports = ByName(
            [(owner, each[0], Report(*each)) for owner, own, _ in experiments for each in own]
        )
        self.figures = ByName(
            [(owner, name, Figure(each)) for owner, _, plots in experiments for name, each in plots.items()]
        )
        self._text = text

    def to_xarray(self, name: str) -> "xarray.DataArray | xarray.Dataset":
        return self.reports[name].to_xarray()

    def to_arviz(self, name: str) -> "xarray.DataTree":
        return self.reports[name].to_arviz()

    def __getitem__(self, name: str) -> Any:
        return self.reports[name].value

    def __iter__(self) -> Iterator[str]:
        return iter(self.reports)

    def __len__(self) -> int:
        return len(self.reports)

    def __repr__(self) -> str:
        return f"<bnm.Results: reports {list(self.reports)}, figures {list(self.figures)}>"
