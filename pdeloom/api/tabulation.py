"""A solution's values: at the rows of a user's table, or on a grid."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pdeloom.datasets import Dataset, Table, match_names, split_complex
from pdeloom.errors import InputError
from pdeloom.problems import Problem
from pdeloom.references.grids import choose_nodes

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution


@dataclass
class Prediction:
    """`renamed` lists the table's own columns that gave way to a result of the same name."""

    columns: dict[str, np.ndarray | list[str]]
    inside: np.ndarray
    renamed: dict[str, str]


def at_rows(solution: Solution, table: Table, expressions: Mapping[str, str]) -> Prediction:
    """The table's columns, then the fields, then the named expressions."""
    problem = solution.problem
    for name in expressions.keys() & {*problem.axis_names, *problem.fields}:
        raise InputError(f"--expr: '{name}' is a field or an axis. Give the column another name.")
    points = _points(table, problem)
    results = solution.evaluate(points)
    if expressions:
        results |= solution.evaluate(points, expressions)
    results = split_complex(results)

    given, renamed = table.cells(), {}
    for name in (name for name in given if name in results):
        renamed[name] = f"{name}_given"
        while renamed[name] in given or renamed[name] in results:
            renamed[name] += "_"
    kept = {renamed.get(name, name): cells for name, cells in given.items()}
    return Prediction({**kept, **results}, problem.contains(points), renamed)


def on_grid(solution: Solution, grid: Mapping[str, int] | None = None) -> Dataset:
    """The fields on the points that a reference would be stored on; NaN outside the domain."""
    nodes = choose_nodes(solution.problem, grid)
    fields = solution.evaluate(nodes.points(np.arange(math.prod(nodes.shape))))
    shaped = {name: values.reshape(nodes.shape) for name, values in fields.items()}
    return Dataset(nodes.axes, shaped, nodes.is_grid)


def _points(table: Table, problem: Problem) -> np.ndarray:
    # The fields are matched too, so that a temperature T is not taken for the time t.
    names = match_names([*problem.axis_names, *problem.fields], table.columns)
    if missing := [name for name in problem.axis_names if name not in names]:
        has = f"Its columns are {', '.join(table.columns)}."
        cause = has if table.has_header else "It needs a header that names them."
        raise InputError(f"{table.source} has no column for {', '.join(missing)}. {cause}")
    return np.column_stack([table.column(names[name]) for name in problem.axis_names])
