"""Where the expressions of a problem jump or kink, so that a solver can put a node there."""

from collections.abc import Iterable

import numpy as np
import sympy
from sympy import Expr

from pdeloom.problems import Axis, Problem, evaluate
from pdeloom.problems.switches import bisect, jump_tests, kink_tests
from pdeloom.problems.tables import Tabulated
from pdeloom.references.steepness import steep_stretches

# Positions closer than this, relative to the largest coordinate, differ by rounding only.
SAME_PLACE = 1e-14
SCAN_POINTS = 2049


def residuals(problem: Problem) -> list[Expr]:
    return [equation.residual for equation in problem.all_equations]


def jumps_in_space(expression: Expr, problem: Problem) -> bool:
    """Whether the expression may be discontinuous from one place to the next."""
    time = {problem.time.symbol} if problem.time else set()
    return any(test.free_symbols - time for test in jump_tests(expression))


def piece_edges(axis: Axis, expressions: list[Expr], more: Iterable[float] = ()) -> np.ndarray:
    """The axis's ends, `more`, and where an expression jumps, kinks or is steep, in order."""
    along, found = set(), np.array(list(more), float)
    for expr in expressions:
        along |= {test for test in kink_tests(expr) if test.free_symbols == {axis.symbol}}
        for grid, *coordinates in (table.args for table in expr.atoms(Tabulated)):
            if axis.symbol in coordinates:
                found = np.append(found, grid.nodes[coordinates.index(axis.symbol)])
    for test in sorted(along, key=sympy.count_ops):
        # A thin layer hides between scan points, but not from its centre: that is the zero of
        # an inner test, as in abs(x − c) < ε, or of the slope, as in (x − c)² < ε².
        scan = np.union1d(np.linspace(axis.low, axis.high, SCAN_POINTS), found)
        if test.is_polynomial(axis.symbol):
            scan = np.union1d(scan, _zeros(test.diff(axis.symbol), axis, scan))
        found = np.append(found, _zeros(test, axis, scan))
    for start, stop in steep_stretches(axis, expressions):
        if not np.any((start <= found) & (found <= stop)):
            found = np.append(found, (start + stop) / 2)
    gap = inset(axis) / 2
    inner = np.sort(found[(found > axis.low + gap) & (found < axis.high - gap)])
    return np.array([axis.low, *inner[np.diff(inner, prepend=-np.inf) > gap], axis.high])


def inset(axis: Axis) -> float:
    """How far from an edge to evaluate an expression for its limit from that side."""
    return 2 * SAME_PLACE * max(abs(axis.low), abs(axis.high))


def rounding(axis: Axis, edges: np.ndarray) -> float:
    """The relative error that no refinement removes, from the inset and the edges' last digit."""
    last_digit = np.spacing(np.abs(edges).max())
    return 5 * inset(axis) / (axis.high - axis.low) + last_digit / np.diff(edges).min()


def _zeros(test: Expr, axis: Axis, scan: np.ndarray) -> np.ndarray:
    def sign(x: np.ndarray) -> np.ndarray:
        return np.sign(np.real(evaluate(test, {axis.symbol: x})) + np.zeros_like(x))

    signs = sign(scan)
    (crossed,) = np.nonzero(signs[:-1] * signs[1:] < 0)
    _, high = bisect(sign, scan[crossed], scan[crossed + 1])
    beside = np.pad(signs, 1, mode="edge")
    touched = (signs == 0) & ((beside[:-2] != 0) | (beside[2:] != 0))
    return np.append(high, scan[touched])
