"""The equations near a point, with their coefficients frozen there."""

import numpy as np
import sympy

from pdeloom.problems import Partial, Problem, derivative, evaluate, partial, partials


def space_order(problem: Problem, field: str) -> int:
    return max((problem.order(axis.name, field) for axis in problem.space), default=0)


def coefficients(
    problem: Problem, residual: sympy.Expr, points: np.ndarray, levels: dict[str, float]
) -> dict[Partial, np.ndarray]:
    """Of the equation as linearised about fields that are constant, at these `levels`."""
    held = partials(residual)
    values = problem.bind(points)
    values |= {each: 0.0 if each.axes else levels.get(each.field, 0.0) for each in held}
    return {
        each: np.broadcast_to(evaluate(derivative(residual, each), values), len(points))
        for each in held
    }


def laplacian_stretch(problem: Problem, place: complex) -> complex | None:
    """The s for which one equation of second order is Laplace's in z + s z̄, if there is one."""
    (field, *others), (x, y) = problem.fields, (axis.name for axis in problem.space)
    if others or space_order(problem, field) != 2:
        return None
    point = problem.bounds.mean(1)[None]
    point[0, [problem.axis_names.index(x), problem.axis_names.index(y)]] = place.real, place.imag
    found = coefficients(problem, problem.equations[0].residual, point, {field: 1.0})
    xx, xy, yy = (found.get(partial(field, *axes), [0])[0] for axes in ((x, x), (x, y), (y, y)))
    if not (yy and np.isfinite([xx, xy, yy]).all()):
        return None
    slope = max(np.roots([yy, xy, xx]).tolist(), key=lambda root: root.imag)
    if not slope.imag > 0:
        return None
    stretch = (1 + 1j * slope) / (1 - 1j * slope)
    return stretch if abs(stretch) > 1e-12 else 0j
