"""Checks where two sides meet: across periodic ends, and where a formula changes branch."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import sympy

from pdeloom.problems import Equation, Partial, evaluate, partial, partials
from pdeloom.problems.calculus import derivative as slope
from pdeloom.problems.calculus import has_kink
from pdeloom.problems.switches import bisect, kink_tests
from pdeloom.references.closed_form.inspection import SAMPLE_SIZE, Formula, Inspection, Places
from pdeloom.references.closed_form.sized import Sized

# The two sides are a little apart, so that every way of writing a test agrees on which is which.
GAP = 1e-13
SEAM_LIMIT = 1e-7


def check_periodicity(inspection: Inspection, limit: float) -> Iterator[float]:
    problem = inspection.problem
    columns = np.flatnonzero([axis.periodic for axis in problem.axes])
    if not len(columns):
        return
    count = max(SAMPLE_SIZE, len(columns))
    wrapped = np.resize(columns, count)
    sides = []
    for ends in problem.bounds.T:
        places = inspection.drawn(count)
        places.points[np.arange(count), wrapped] = ends[wrapped]
        sides.append(Formula(inspection, places))
    jumps: dict[Partial, Sized] = {}
    for column in columns:
        name = problem.axes[column].name
        for field in problem.fields:
            for order in range(max(1, problem.order(name, field))):
                matched = partial(field, *[name] * order)
                if matched not in jumps:
                    jumps[matched] = _jump(sides, matched)
                failure = f"the periodicity of {matched} along {name}"
                residual = jumps[matched] * (wrapped == column)
                yield inspection.require_zero(residual, sides[0].places, limit, failure)


def check_branches(inspection: Inspection) -> None:
    """Where the closed form or a flux changes branch, no equation may hide a Dirac delta."""
    problem = inspection.problem
    fluxes = [flux for equation in problem.equations for _, flux in equation.fluxes]
    levels = set().union(*map(kink_tests, [*problem.exact.values(), *fluxes]))
    for level in sorted(levels, key=sympy.default_sort_key):
        is_real_place = not partials(level) and not level.has(sympy.I) and level.free_symbols
        if is_real_place and (sides := _straddle(inspection, level)):
            slopes = {n: sides[0].derivatives.of(level, [n]).value for n in problem.axis_names}
            steepest = sum(np.abs(slopes[n] * length) for n, length in inspection.lengths.items())
            normal = {name: value / steepest for name, value in slopes.items()}
            for equation in problem.equations:
                for what, jump in _jumps(equation, sides, normal):
                    failure = f"the continuity of {what}, which '{equation.text}' needs"
                    inspection.require_zero(jump, sides[0].places, SEAM_LIMIT, failure)


def _jumps(
    equation: Equation, sides: list[Formula], normal: dict[str, np.ndarray]
) -> Iterator[tuple[str, Sized]]:
    """What must not jump across a surface with this normal."""
    is_layered = any(has_kink(flux) for _, flux in equation.fluxes)
    derivatives = sorted((each for each in partials(equation.residual) if each.axes), key=str)
    for derivative in derivatives:
        order = len(derivative.axes)
        # Behind a layered flux, as in (EI·u_xx)_xx, only the lower half of the orders is smooth.
        for lower in range((order + 1) // 2 if is_layered and order > 1 else order - 1):
            for axes in sorted(set(combinations(derivative.axes, lower))):
                smooth = partial(derivative.field, *axes)
                yield str(smooth), _jump(sides, smooth) * _crossing(derivative, normal)

    total = Sized.of(0.0)
    if is_layered:
        for name, flux in equation.fluxes:
            total += _jump(sides, flux) * normal[name]
    else:
        # The Rankine-Hugoniot condition: it allows a shock, or a kink along a characteristic.
        for derivative in derivatives:
            coefficient = slope(equation.residual, derivative)
            mean = (sides[0].evaluate(coefficient) + sides[1].evaluate(coefficient)) * 0.5
            lowered = partial(derivative.field, *derivative.axes[1:])
            total += mean * _jump(sides, lowered) * normal[derivative.axes[0]]
    yield "the flux", total


def _crossing(derivative: Partial, normal: dict[str, np.ndarray]) -> np.ndarray:
    """Where the derivative reaches across the surface, and does not only run along it."""
    return np.all([np.not_equal(normal[name], 0) for name in derivative.axes], axis=0)


def _jump(sides: list[Formula], expression: sympy.Expr) -> Sized:
    return sides[0].evaluate(expression) * -1 + sides[1].evaluate(expression)


def _straddle(inspection: Inspection, level: sympy.Expr) -> list[Formula]:
    """The closed form just to either side of the surface where `level` changes sign."""
    problem, sample = inspection.problem, inspection.sample

    def is_positive(points: np.ndarray) -> np.ndarray:
        return np.broadcast_to(np.real(evaluate(level, problem.bind(points))) > 0, len(points))

    # Moving one coordinate to an end of its axis reaches even a thin layer at a face.
    starts, ends = sample.points, sample.points.copy()
    columns = [k for k, axis in enumerate(problem.axes) if level.has(axis.symbol)]
    moved = inspection.rng.choice(columns, len(ends))
    ends[np.arange(len(ends)), moved] = problem.bounds[moved, np.arange(len(ends)) % 2]
    crosses = is_positive(starts) != is_positive(ends)
    starts, ends = starts[crosses], ends[crosses]
    step = np.sign(ends - starts) * GAP * np.abs(problem.bounds).max(axis=1)
    starts, ends = bisect(lambda points: is_positive(points)[:, None], starts, ends)
    # A surface that is itself a boundary has only one side.
    inside = problem.contains(starts - 1e5 * step) & problem.contains(ends + 1e5 * step)
    if not inside.any():
        return []
    weights = sample.weights[crosses][inside]
    return [Formula(inspection, Places(p[inside], weights)) for p in (starts - step, ends + step)]
