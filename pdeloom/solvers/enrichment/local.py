"""The equations near a point, with their coefficients frozen there."""

import math
from collections.abc import Iterator

import numpy as np
import sympy

from pdeloom.problems import Axis, Partial, Problem, derivative, evaluate, partial, partials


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


def characteristic_roots(
    problem: Problem,
    axis: Axis,
    points: np.ndarray,
    levels: dict[str, float],
    *,
    feels_the_box: bool,
) -> Iterator[np.ndarray]:
    """The μ for which exp(μ × axis) solves an equation, shaped (point, root).

    If it `feels_the_box`, derivatives along other axes count as the mildest decay that it allows.
    """
    lengths = dict(zip(problem.axis_names, np.ptp(problem.bounds, axis=1).tolist(), strict=True))
    for equation in problem.equations:
        found = coefficients(problem, equation.residual, points, levels)
        for field in problem.fields:
            order = problem.order(axis.name, field)
            along = [found.get(partial(field, *[axis.name] * k)) for k in range(order, -1, -1)]
            if order < 2 or along[0] is None:
                continue
            rows = np.column_stack([np.zeros(len(points)) if c is None else c for c in along])
            with np.errstate(all="ignore"):
                rows = rows / rows[:, :1]
                for each, values in found.items() if feels_the_box else ():
                    if each.field == field and each.axes and axis.name not in each.axes:
                        scale = math.prod(math.pi / lengths[name] for name in each.axes)
                        is_wave = each.axes.count("t") > 1
                        rows[:, -1] -= (order == 2 and not is_wave) * abs(values / along[0]) * scale
            if len(rows := rows[np.isfinite(rows).all(1)]):
                yield np.array([np.roots(row) for row in rows], complex)
