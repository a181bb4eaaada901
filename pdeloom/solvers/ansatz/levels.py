"""A constant near each field, read off the data, so that a large offset costs no digits."""

import numpy as np
import sympy

from pdeloom.problems import Problem, evaluate, partial, partials
from pdeloom.problems.structure import solve_for

_PROBES = 32


def field_levels(problem: Problem) -> dict[str, float]:
    """The middle of the values at which the conditions, or else the equations, hold a flat field.

    A field that none of them holds, such as one that is only differentiated, has no entry.
    """
    rng, found = np.random.default_rng(0), {}
    conditions = [
        (equation.residual, problem.bind(*problem.sample_condition(each, _PROBES, rng, "uniform")))
        for each in problem.conditions
        for equation in each.equations
    ]
    inside = problem.bind(problem.sample(_PROBES, rng, "uniform"))
    equations = [(each.residual, inside) for each in problem.equations]
    for field in problem.fields:
        # A source that varies is balanced by derivatives, and says nothing of the level.
        steady = [v for v in _flat_values(equations, field) if np.ptp(v) < np.abs(v).min()]
        if middles := [np.median(each) for each in _flat_values(conditions, field) or steady]:
            found[field] = float(min(middles) + max(middles)) / 2
    return found


def _flat_values(stated: list[tuple[sympy.Expr, dict]], field: str) -> list[np.ndarray]:
    found = []
    for residual, place in stated:
        flat = residual.xreplace({each: sympy.S.Zero for each in partials(residual) if each.axes})
        value = solve_for(flat, partial(field))
        if value is not None and value.free_symbols <= place.keys():
            found.append(np.real(evaluate(value, place)))
    return [values for values in found if np.isfinite(values).all()]
