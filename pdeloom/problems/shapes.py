"""Reads a SHAPE: a ball, a box, a polygon or an airfoil."""

import re
from typing import Any

import numpy as np

from pdeloom.datasets import match_names
from pdeloom.errors import InputError, suggest
from pdeloom.geometry import Airfoil, Ball, Box, Polygon, Shape
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.places import check_keys, listed
from pdeloom.problems.scope import Scope

_KEYS = ("center", "radius", "box", "polygon", "airfoil")


def read_shape(entry: Any, scope: Scope) -> Shape:
    if not isinstance(entry, dict) or not entry:
        raise InputError("a shape is expected, such as { center = [0, 0], radius = 1 }.")
    for key in entry:
        if key not in _KEYS:
            raise InputError(f"a shape has no key '{key}'. {suggest(key, _KEYS)}")
    kind, *others = (key for key in _KEYS if key in entry)
    if kind in ("center", "radius") and set(others) <= {"radius"}:
        return _ball(entry, scope)
    if others:
        raise InputError(f"'{kind}' and '{others[-1]}' are different shapes. Put them in a list.")
    if kind == "box":
        return _box(entry[kind], scope)
    if len(scope.space) != 2:
        raise InputError(f"'{kind}' needs two axes of space; there are {len(scope.space)}.")
    return _polygon(entry[kind], scope) if kind == "polygon" else _airfoil(entry[kind], scope)


def _numbers(entry: Any, scope: Scope) -> list[float]:
    return [evaluate(constant, {}) for constant in scope.constants(entry)]


def _pairs(entry: Any, form: str, scope: Scope) -> np.ndarray:
    rows = [_numbers(row, scope) for row in entry] if isinstance(entry, list) else []
    if not rows or any(len(row) != 2 for row in rows):
        raise InputError(f"a list of pairs is expected: [{form}, …].")
    return np.array(rows)


def _check_dimension(what: str, count: int, scope: Scope) -> None:
    if count != len(scope.space):
        raise InputError(
            f"{what} needs an entry for each axis of space ({listed(scope.space)}); it has {count}."
        )


def _ball(entry: dict[str, Any], scope: Scope) -> Ball:
    check_keys(entry, ["center", "radius"])
    center = _numbers(entry["center"], scope)
    if len(center) == 1 and not isinstance(entry["center"], list):
        center *= len(scope.space)
    _check_dimension("center", len(center), scope)
    return Ball(np.array(center), evaluate(scope.constant(entry["radius"]), {}))


def _box(entry: Any, scope: Scope) -> Box:
    bounds = _pairs(entry, "[low, high]", scope)
    _check_dimension("box", len(bounds), scope)
    return Box(bounds)


def _polygon(entry: Any, scope: Scope) -> Polygon:
    if not isinstance(entry, str):
        return Polygon(_pairs(entry, "[x, y]", scope))
    table = scope.files.table(scope.text(entry))
    columns = list(match_names(scope.space, table.columns).values())
    if not columns and len(table.columns) == 2:
        columns = list(table.columns)
    if len(columns) != 2:
        raise InputError(
            f"{table.source} needs the columns {listed(scope.space)}; "
            f"it has {listed(list(table.columns))}."
        )
    return Polygon(np.column_stack([table.column(name) for name in columns]))


def _airfoil(entry: Any, scope: Scope) -> Airfoil:
    name = scope.text(entry)
    if digits := re.fullmatch(r"naca[ -]?(\d+)|(\d{4})", name, re.IGNORECASE):
        return Airfoil.naca(digits[1] or digits[2])
    if name.lower().endswith(".csv"):
        table = scope.files.table(name)
        if len(columns := match_names("xy", table.columns)) == 2:
            return Airfoil(np.column_stack([table.column(each) for each in columns.values()]))
    return Airfoil.from_text(scope.files.text(name))
