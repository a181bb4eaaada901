"""Reads [domain]: the axes, their ranges, and the region of space."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import sympy

from pdeloom.errors import InputError, suggest
from pdeloom.geometry import Region
from pdeloom.problems.algebra import elements, elementwise
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.limits import MAX_AXES
from pdeloom.problems.places import at, check_keys
from pdeloom.problems.scope import Scope
from pdeloom.problems.shapes import read_shape
from pdeloom.problems.statement import Statement, as_list
from pdeloom.problems.symbols import symbol

Kind = Literal["time", "space", "parameter"]

_OPTIONS = ("periodic", "inside")
_KEYS_OF_CONDITIONS = ("initial", "boundary", "inside")


@dataclass(frozen=True)
class Axis:
    """An input of the solution. `ends` holds `low` and `high` exactly, such as 2*pi."""

    name: str
    low: float
    high: float
    kind: Kind
    periodic: bool
    ends: tuple[sympy.Expr, sympy.Expr]

    @property
    def symbol(self) -> sympy.Symbol:
        return symbol(self.name)

    @property
    def slack(self) -> float:
        """How far rounding may put a coordinate from the end that it means."""
        return 1e-10 * (self.high - self.low) + 4 * math.ulp(max(abs(self.low), abs(self.high)))


def read_axes(statement: Statement, scope: Scope) -> tuple[Axis, ...]:
    """Declare the axes of [domain], then the parameter axes, and read their ranges."""
    domain = statement["domain"]
    entries = [("domain", key, entry) for key, entry in domain.items() if key not in _OPTIONS]
    if not entries:
        raise InputError("[domain] has no axis. Add one such as x = [0, 1].")
    entries += [("parameters", *item) for item in parameter_axes(statement).items()]

    declared = []
    for table, key, entry in entries:
        kind: Kind = "parameter" if table == "parameters" else "time" if key == "t" else "space"
        with at(f"[{table}] {key}"):
            declared.append((f"[{table}] {key}", kind, *_declare(key, entry, kind, scope)))
    for name in (*scope.axis_names, *statement.get("unknowns", {})):
        if scope.is_normal(symbol(name)):
            raise InputError(f"'{name}' is a component of the normal. Choose another name.")
    with at("[domain] periodic"):
        periodic = _periodic(domain.get("periodic", []), scope, parameter_axes(statement))

    axes = []
    for place, kind, names, extent in declared:
        with at(place):
            for name, ends in zip(names, _ranges(extent, len(names), scope), strict=True):
                low, high = (evaluate(end, {}) for end in ends)
                _check_range(low, high)
                axes.append(Axis(name, low, high, kind, name in periodic, ends))
    return tuple(axes)


def parameter_axes(statement: Statement) -> dict[str, Any]:
    parameters = statement.get("parameters", {}).items()
    return {
        name: entry for name, entry in parameters if isinstance(entry, dict) and "range" in entry
    }


def _declare(key: str, entry: Any, kind: Kind, scope: Scope) -> tuple[list[str], Any]:
    """The names of the axes under one key, and their range as it is written."""
    names, extent = [key], entry
    if isinstance(entry, dict):
        if entry.keys() & {"center", "box", "polygon", "airfoil"}:
            raise InputError("a shape goes under the key 'inside', or in [holes].")
        check_keys(entry, ["range"], [] if kind == "time" else ["count"])
        extent = entry["range"]
    if not isinstance(extent, list) or len(extent) != 2:
        is_names = all(isinstance(item, str) for item in as_list(extent))
        hint = " Did you mean 'periodic'?" if is_names and key.lower().startswith("per") else ""
        raise InputError(f"a range [low, high] is expected, not {extent!r}.{hint}")
    if isinstance(entry, dict) and "count" in entry:
        count = evaluate(scope.constant(entry["count"]), {})
        if count < 1 or not count.is_integer():
            raise InputError(f"count must be a whole number, 1 or more, not {count:g}.")
        names = [f"{key}{index + 1}" for index in range(int(min(count, MAX_AXES + 1)))]
        scope.declare_vector(key, names)
    if len(scope.axis_names) + len(names) > MAX_AXES:
        raise InputError(f"this is beyond the limit of {MAX_AXES:,} axes.")
    for name in names:
        scope.declare_axis(name, is_space=kind == "space")
    return names, extent


def _periodic(entry: Any, scope: Scope, parameters: Mapping[str, Any]) -> set[str]:
    names: set[str] = set()
    for name in as_list(entry):
        if not isinstance(name, str):
            raise InputError('a list of axes is expected, such as ["x"].')
        if name in parameters:
            raise InputError(f"'{name}' is a parameter axis, which cannot be periodic.")
        if name not in scope.axis_names and name not in scope.vectors:
            raise InputError(f"'{name}' is not an axis. {suggest(name, scope.axis_names)}")
        names.update(scope.vectors.get(name, [name]))
    return names


def _ranges(extent: list[Any], count: int, scope: Scope) -> list[tuple[sympy.Expr, sympy.Expr]]:
    """One pair of ends for each axis. For a vector, an end may be a list."""
    ends = [elementwise(scope.require_constant, scope.read(end)) for end in extent]
    for end in ends:
        if isinstance(end, tuple) and len(end) != count:
            raise InputError(f"an end of the range is a list of {len(end)}; it needs {count}.")
    lows, highs = (elements(end) * (count // len(elements(end))) for end in ends)
    return list(zip(lows, highs, strict=True))


def _check_range(low: float, high: float) -> None:
    if low > high:
        raise InputError(f"the range is reversed. Did you mean [{high:g}, {low:g}]?")
    if high - low <= 1000 * math.ulp(max(abs(low), abs(high))):
        raise InputError(f"the range [{low:g}, {high:g}] is empty.")
    if math.isinf(high - low):
        raise InputError("the range is too wide for double precision.")


def read_region(statement: Statement, space: Sequence[Axis], scope: Scope) -> Region | None:
    """The box of the space axes, cut to `inside`, less the holes."""
    domain, stated_holes = statement["domain"], statement.get("holes", {})
    if not space:
        if stated_holes or "inside" in domain:
            raise InputError("shapes lie in space, and [domain] has no axis of space.")
        return None
    inside, holes = None, {}
    if "inside" in domain:
        with at("[domain] inside"):
            inside = read_shape(domain["inside"], scope)
    for name, entry in stated_holes.items():
        with at(f"[holes] {name}"):
            if name in _KEYS_OF_CONDITIONS or "=" in name:
                raise InputError("in [conditions] this name would mean something else.")
            if entry == []:
                raise InputError("the list of shapes is empty.")
            holes[name] = [read_shape(shape, scope) for shape in as_list(entry)]
    with at("[domain] with [holes]" if holes else "[domain]"):
        bounds = np.array([(axis.low, axis.high) for axis in space])
        return Region(bounds, tuple(axis.name for axis in space), inside, holes)
