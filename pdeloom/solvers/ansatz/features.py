"""Finds the switches and peaks of an expression from its form, however narrow they are."""

from collections.abc import Iterable, Iterator

import numpy as np
import sympy

from pdeloom.problems import Problem, evaluate
from pdeloom.problems.calculus import has_kink
from pdeloom.problems.density import FEW_AXES
from pdeloom.problems.tables import Tabulated

_POINTS = 256
_HALVINGS = 30
_MOST_GUIDES = 32
_MOST_STEPS, _STEP = 4, 1e-3
"""Rows of a table that are closer than this share of its span may stand for a step."""


def guides(problem: Problem, expressions: Iterable[sympy.Expr]) -> list[sympy.Expr]:
    """For each switch or peak, a broad function of the axes that is nearest to zero there."""
    found, axes = set(), {axis.symbol for axis in problem.axes}
    # With many axes, searching for every smooth peak would take too long.
    for expression in filter(has_kink, expressions) if len(axes) > FEW_AXES else expressions:
        for node in sympy.preorder_traversal(expression):
            if node.is_Relational or isinstance(node, sympy.Max | sympy.Min):
                found.add(node.args[0] - node.args[1])
            elif isinstance(node, sympy.exp | sympy.tanh | sympy.sech | sympy.erf) or (
                node.is_Pow and node.exp.is_negative
            ):
                found.add(node.args[0])
            elif isinstance(node, Tabulated):
                found.update(_steps(node))
    of_axes = (each for each in found if set() < each.free_symbols <= axes)
    return sorted(of_axes, key=str)[:_MOST_GUIDES]


def _steps(table: Tabulated) -> Iterator[sympy.Expr]:
    grid, *coordinates = table.args
    for coordinate, nodes in zip(coordinates, grid.nodes, strict=True):
        gaps = np.diff(nodes)
        for row in np.argsort(gaps)[:_MOST_STEPS]:
            if gaps[row] < _STEP * gaps.sum():
                yield coordinate - (nodes[row] + gaps[row] / 2)


def nearest(problem: Problem, guide: sympy.Expr, points: np.ndarray) -> int:
    distances = np.abs(evaluate(guide, problem.bind(points)))
    return int(np.nan_to_num(distances, nan=np.inf).argmin())


def closing_in(
    problem: Problem, guide: sympy.Expr, point: np.ndarray, is_fixed: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Points in ever smaller boxes around the guide's zero, starting around `point`.

    Each box comes with its share of the section in which the axes that `is_fixed` marks stay put.
    """
    (low, high), rng = problem.bounds.T, np.random.default_rng(0)
    shrinks = np.array([axis.symbol in guide.free_symbols for axis in problem.axes])
    for halvings in range(2, _HALVINGS, 2):
        reach = (high - low) * np.where(shrinks, 0.5**halvings, 1) * ~is_fixed
        start, stop = np.clip([point - reach, point + reach], low, high)
        points = rng.uniform(start, stop, (_POINTS, len(low)))
        if not len(points := points[problem.contains(points)]):
            return
        share = np.prod((stop - start) / (high - low), where=~is_fixed) * len(points) / _POINTS
        yield points, float(share)
        point = points[nearest(problem, guide, points)]
