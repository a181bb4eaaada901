"""Read a problem as an evolution: each field's highest time derivative, and where it starts."""

from dataclasses import dataclass

import sympy

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Axis, Partial, Problem, partial, partials
from pdeloom.references.ode.reduction import first_order_rates, solve_affine


@dataclass(frozen=True)
class Evolution:
    """A system of first order in time.

    Its state holds each field, in order, and then the time derivatives below the highest.
    """

    time: Axis
    rates: dict[Partial, sympy.Expr]
    initial: dict[Partial, sympy.Expr]


def read_evolution(problem: Problem) -> Evolution:
    time = problem.time
    if time is None:
        raise UnsupportedError("it takes only problems that evolve in time")
    if time.periodic or any(condition.kind == "point" for condition in problem.conditions):
        raise UnsupportedError("it takes neither point conditions nor periodicity in time")
    if any(axis.kind == "parameter" for axis in problem.axes):
        raise UnsupportedError("it takes no parameter axis: give the parameter a value")
    rates = first_order_rates(problem, time)
    for mixed in sorted(set().union(*map(partials, rates.values())), key=str):
        if in_time_only(mixed, time) not in rates:
            raise UnsupportedError(f"it takes no derivative in space of a rate, as {mixed} is")
    # A stable sort: the fields' own values come first.
    states = sorted(rates, key=lambda state: len(state.axes))
    return Evolution(
        time, {state: rates[state] for state in states}, initial_values(problem, states)
    )


def initial_values(problem: Problem, states: list[Partial]) -> dict[Partial, sympy.Expr]:
    given = [e.residual for c in problem.conditions if c.kind == "initial" for e in c.equations]
    values = solve_affine(given, states)
    if values is None or any(partials(value) for value in values.values()):
        names = ", ".join(map(str, states))
        raise UnsupportedError(f"the initial conditions must give {names} as formulas in space")
    return values


def in_time_only(derivative: Partial, time: Axis) -> Partial:
    """The state of which this is a derivative in space."""
    return partial(derivative.field, *[time.name] * derivative.axes.count(time.name))
