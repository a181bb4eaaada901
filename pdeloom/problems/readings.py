"""Reads [data]: measured values of the fields, for inverse problems."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdeloom.datasets import Table, match_names
from pdeloom.errors import InputError
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.places import check_keys, listed
from pdeloom.problems.sampling import Domain
from pdeloom.problems.scope import Scope


@dataclass(frozen=True, eq=False)
class Readings:
    """`coordinates` has every axis, and `values` the fields that were measured."""

    coordinates: dict[str, np.ndarray]
    values: dict[str, np.ndarray]
    sigma: float | None  # the standard deviation of the noise, where it is known


def read_readings(entry: Mapping[str, Any], domain: Domain, scope: Scope) -> Readings:
    check_keys(entry, ["file"], ["sigma"])
    sigma = evaluate(scope.constant(entry["sigma"]), {}) if "sigma" in entry else None
    if sigma is not None and sigma <= 0:
        raise InputError(f"sigma must be above zero, not {sigma:g}.")
    table = scope.files.table(scope.text(entry["file"]))
    columns = _columns(table, domain, scope)
    coordinates = {name: columns[name] for name in domain.axis_names}
    values = {
        name: columns[f"{name}.re"] + 1j * columns[f"{name}.im"]
        if scope.algebra.is_complex
        else columns[name]
        for name in scope.fields
        if name in columns or {f"{name}.re", f"{name}.im"} <= columns.keys()
    }
    points = np.column_stack(list(coordinates.values()))
    if len(outside := points[~domain.contains(points)]):
        first = [f"{name} = {value:g}" for name, value in zip(coordinates, outside[0], strict=True)]
        raise InputError(
            f"{table.source} has readings outside the domain ({len(outside)} of {len(points)}), "
            f"the first at {listed(first)}."
        )
    return Readings(coordinates, values, sigma)


def _columns(table: Table, domain: Domain, scope: Scope) -> dict[str, np.ndarray]:
    """The columns of all axes, and of each field that the table holds in full."""
    suffixes = (".re", ".im") if scope.algebra.is_complex else ("",)
    groups = [[field + suffix for suffix in suffixes] for field in scope.fields]
    wanted = [name for group in groups for name in group]
    found = match_names([*domain.axis_names, *wanted], table.columns)
    measured = [name for group in groups if found.keys() >= set(group) for name in group]
    if not measured or not found.keys() >= set(domain.axis_names):
        raise InputError(
            f"{table.source} needs a column for each axis ({listed(domain.axis_names)}) and for a "
            f"field ({listed(wanted)}); it has {listed(list(table.columns))}."
        )
    return {name: table.column(found[name]) for name in (*domain.axis_names, *measured)}
