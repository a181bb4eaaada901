"""How a problem was understood, and what looks wrong with it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy

from pdeloom.problems.calculus import derivative, has_kink, substitute_fields
from pdeloom.problems.conditions import Condition, place_of
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.expressions import Equation
from pdeloom.problems.forms import solve_for
from pdeloom.problems.places import listed
from pdeloom.problems.posedness import findings
from pdeloom.problems.problem import Problem
from pdeloom.problems.symbols import partials, symbol

_PROBES = 256
_MOST_AXES = 64  # for differentiating an initial value along each, which costs their square
_AGREEMENT = 1e-6  # relative to the size of the terms


def describe(problem: Problem) -> dict[str, Any]:
    """The problem as plain data that JSON can hold."""
    readings = problem.readings
    return {
        "name": problem.name,
        "fields": list(problem.fields),
        "equations": _texts(problem.equations),
        "axes": [
            {"name": a.name, "low": a.low, "high": a.high, "kind": a.kind, "periodic": a.periodic}
            for a in problem.axes
        ],
        "conditions": [
            {
                "key": condition.key,
                "kind": condition.kind,
                "where": _where(condition),
                "equations": _texts(condition.equations),
            }
            for condition in problem.conditions
        ],
        "orders": {name: problem.order(name) for name in problem.axis_names},
        "is_linear": problem.is_linear,
        "is_complex": problem.is_complex,
        "has_jumps": problem.has_jumps,
        "exact": list(problem.exact),
        "unknowns": dict(problem.unknowns),
        "readings": len(next(iter(readings.values.values()))) if readings else 0,
        "files": list(problem.files),
    }


def _texts(equations: tuple[Equation, ...]) -> list[str]:
    return list(dict.fromkeys(equation.text for equation in equations))


def _where(condition: Condition) -> list[str]:
    if condition.parts:
        return [part.name for part in condition.parts]
    return [", ".join(f"{name} = {value:.12g}" for name, value in condition.fixed.items())]


def free_constants(problem: Problem) -> list[str]:
    """The fields that appear only differentiated, so that any constant can be added to them."""
    held = set().union(*(partials(equation.residual) for equation in problem.all_equations))
    fixed = {found.field for found in held if not found.axes}
    fixed.update(problem.readings.values if problem.readings else ())
    return [field for field in problem.fields if field not in fixed]


def concerns(problem: Problem) -> list[str]:
    """What looks wrong but may be meant, a sentence or two each."""
    doubts = [f"[conditions]: {message}" for message, _ in findings(problem)]
    if len(doubts) > 6:
        doubts[6:] = [f"[conditions]: there are {len(doubts) - 6} more of this kind."]
    return [
        *doubts,
        *(
            f"{field} appears only in derivatives, so there is either no solution, or one for each "
            f"constant added to {field}. A condition at a point fixes the constant."
            for field in free_constants(problem)
        ),
        *_idle_parts(problem),
        *_jumps_outside_fluxes(problem),
        *_periodic_jumps(problem),
        *_disagreements(problem),
    ]


def _idle_parts(problem: Problem) -> Iterator[str]:
    if problem.unused_parameters:
        yield f"[parameters]: nothing uses {listed(problem.unused_parameters)}."
    if problem.unknowns and problem.readings is None:
        yield "[unknowns] has no [data] to fit, so only extra conditions can determine them."
    if problem.region:
        exposed = {part.name for part in problem.region.parts}
        for name in problem.region.holes:
            if name not in exposed:
                yield f"[holes] {name}: none of its surface bounds the domain."


def _jumps_outside_fluxes(problem: Problem) -> Iterator[str]:
    for equation in problem.equations:
        if equation.fluxes or not equation.residual.has(sympy.Piecewise):
            continue
        second = [found for found in partials(equation.residual) if len(found.axes) > 1]
        in_space = [found for found in second if "t" not in found.axes]
        if any(has_kink(derivative(equation.residual, found)) for found in in_space):
            yield (
                f'In "{equation.text}" a second derivative has a coefficient k that jumps, outside '
                "div and diff, so the slope is continuous there. If the flux should be, write "
                "div(k*grad(u))."
            )


def initial_values(problem: Problem) -> dict[str, sympy.Expr]:
    """The fields whose value at the start is stated outright, with that value: it holds no t."""
    values = {}
    for condition in problem.conditions:
        for equation in condition.equations if condition.kind == "initial" else ():
            found, *others = partials(equation.residual)
            value = None if others or found.axes else solve_for(equation.residual, found)
            if value is not None:
                time = problem.axis("t")
                values[found.field] = value.xreplace({time.symbol: time.ends[0]})
    return values


def _largest(values: Any) -> float:
    return float(np.max(np.abs(values)))


def _periodic_jumps(problem: Problem) -> Iterator[str]:
    points = problem.sample(_PROBES, np.random.default_rng(0), "uniform")
    for field, value in initial_values(problem).items():
        inside = problem.bind(points) | _start(problem)
        size = _largest(evaluate(value, inside))
        for axis in (axis for axis in problem.space if axis.periodic):
            low, high = (evaluate(value, inside | {axis.symbol: e}) for e in (axis.low, axis.high))
            if _largest(high - low) > _AGREEMENT * size:
                yield f"The initial value of {field} jumps across the periodic ends of {axis.name}."


def _disagreements(problem: Problem) -> Iterator[str]:
    """Boundary conditions that the initial values break."""
    if len(problem.axes) > _MOST_AXES:
        return
    initial, rng = initial_values(problem), np.random.default_rng(0)
    for condition in problem.conditions:
        for equation in condition.equations if condition.kind == "boundary" else ():
            if any(f.field not in initial or "t" in f.axes for f in partials(equation.residual)):
                continue
            there = problem.bind(*problem.sample_condition(condition, _PROBES, rng, "uniform"))
            there |= _start(problem)
            # The terms may all vanish on the boundary, so their size is taken over the domain too.
            inside = there | problem.bind(problem.sample(_PROBES, rng, "uniform"))
            terms = [substitute_fields(t, initial) for t in sympy.Add.make_args(equation.residual)]
            size = max(_largest(evaluate(t, where)) for t in terms for where in (there, inside))
            if _largest(sum(evaluate(term, there) for term in terms)) > _AGREEMENT * size:
                yield (
                    f"{place_of(condition.key)}: the initial value does not satisfy "
                    f'"{equation.text}", so the solution is not smooth at the start.'
                )


def _start(problem: Problem) -> dict[sympy.Symbol, float]:
    values = {"t": problem.axis("t").low} | problem.unknowns
    return {symbol(name): value for name, value in values.items()}
