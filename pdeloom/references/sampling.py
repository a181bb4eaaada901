"""A reference as a Dataset: its values on stored points, and its own interpolant."""

from collections.abc import Mapping
from functools import partial
from math import prod

import numpy as np

from pdeloom.datasets import Dataset
from pdeloom.problems import Problem
from pdeloom.references.approximation import Fields
from pdeloom.references.grids import choose_nodes
from pdeloom.references.truth import DEFAULT_TIME_LIMIT, Truth, find_truth

MOST_PROBES = 2**15
POINTS_AT_ONCE = 2**18


def solve_reference(
    problem: Problem,
    solver: str = "auto",
    tol: float = 1e-6,
    grid: Mapping[str, int] | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Dataset:
    """The reference on a grid, such as {"t": 101, "x": 256}, with NaN outside the domain.

    It missed the tolerance if its `error_estimate` is above `tol`. Called with coordinates, it
    evaluates the solver's own solution, to that accuracy whatever the grid.
    """
    nodes = choose_nodes(problem, grid)
    size = prod(nodes.shape)
    probed = np.random.default_rng(0).choice(size, min(size, MOST_PROBES), replace=False)
    truth = find_truth(problem, tol, time_limit, solver=solver, points=nodes.points(probed))

    dtype = complex if problem.is_complex else float
    fields = {name: np.empty(nodes.shape, dtype) for name in problem.fields}
    for start in range(0, size, POINTS_AT_ONCE):
        stop = min(start + POINTS_AT_ONCE, size)
        for name, values in truth.evaluate(nodes.points(np.arange(start, stop))).items():
            fields[name].reshape(-1)[start:stop] = values
    return Dataset(
        nodes.axes,
        fields,
        nodes.is_grid,
        problem=problem.text,
        solver=truth.solver,
        error_estimate=truth.error_estimate,
        evaluator=partial(_at_coordinates, truth),
        files=dict(problem.files),
    )


def _at_coordinates(truth: Truth, coordinates: Fields) -> Fields:
    return truth.evaluate(np.column_stack([coordinates[name] for name in truth.problem.axis_names]))
