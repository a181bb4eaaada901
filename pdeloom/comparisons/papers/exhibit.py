"""How a paper's table or figure is stated."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from pdeloom.errors import InputError, suggest

CURVES = "curves"
"""Among an exhibit's pictures, each problem's error against steps and against time."""

LOSSES, GRADIENTS = "losses", "gradients"
"""The same for each problem's loss in training, and for the steadiness of its gradient."""

Printed = float | tuple[float, float]
"""A number as the paper prints it, or a mean and its spread."""


class Column(NamedTuple):
    """`measure` is a field of `Outcome`, or else is what a `Reading` finds in each run's model.

    The paper prints it in multiples of `unit`.
    """

    measure: str
    unit: float = 1.0


@dataclass(frozen=True)
class Case:
    """A problem of the catalog, with the paper's parameters."""

    name: str
    source: str
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Line:
    """A row. `printed` has a value for each of the exhibit's columns, or none at all.

    `by_recipe` holds the settings of one recipe only. `origin` is the name of an earlier line,
    whose model this one starts from. A line with an `only` is left out under the other recipe.
    """

    case: Case
    variant: str = ""
    printed: tuple[Printed, ...] = ()
    method: str = "3d"
    settings: Mapping[str, Any] = field(default_factory=dict)
    by_recipe: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    origin: str | None = None
    only: str | None = None

    @property
    def name(self) -> str:
        return f"{self.case.name}/{self.variant}" if self.variant else self.case.name


@dataclass(frozen=True)
class Exhibit:
    """A table or a figure. `pictures` holds the three kinds above, or names of a run's pictures.

    `spread` is "std" or "ci95", as `Row` gives them. `recipe` is set if only one makes sense.
    """

    title: str
    columns: tuple[Column, ...]
    lines: tuple[Line, ...]
    seeds: tuple[int, ...]
    notes: tuple[str, ...] = ()
    pictures: tuple[str, ...] = ()
    spread: str = "std"
    recipe: str | None = None
    reads_models: bool = False

    def under(self, recipe: str) -> "Exhibit":
        lines = tuple(line for line in self.lines if line.only in (None, recipe))
        return replace(self, lines=lines)

    @property
    def needs_training(self) -> bool:
        return [column.measure for column in self.columns] != ["parameters"]

    def select(self, patterns: Iterable[str]) -> tuple[Line, ...]:
        """The lines with these names or problems, and those that they start from."""
        names = set()
        for pattern in patterns:
            found = {
                line.name
                for line in self.lines
                if fnmatchcase(line.name, pattern) or pattern == line.case.name
            }
            if not found:
                hint = suggest(pattern, [line.name for line in self.lines])
                raise InputError(f"There is no row '{pattern}'. {hint}")
            names |= found
        for line in reversed(self.lines):
            if line.name in names and line.origin:
                names.add(line.origin)
        return tuple(line for line in self.lines if line.name in names)
