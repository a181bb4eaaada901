"""Recognises evolution in one space dimension, and pairs each condition with a nodal value."""

from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np
from sympy import Expr

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Axis, Partial, Problem, evaluate, partial, partials
from pdeloom.problems.calculus import derivative, substitute_fields
from pdeloom.problems.switches import jump_tests
from pdeloom.references.evolution import initial_values
from pdeloom.references.ode.reduction import (
    continuous_quantities,
    first_order_rates,
    located_residuals,
)
from pdeloom.references.piecewise import piece_edges, residuals

MAX_SPACE_ORDER = 4
MAX_PIECES = 32


@dataclass(frozen=True)
class EndCondition:
    """A residual that decides `state`, in place of its equation, `depth` nodes in from an end."""

    residual: Expr
    side: int
    state: Partial
    depth: int


@dataclass(frozen=True)
class EvolutionForm:
    """`rates` and `initial` are keyed by state: each field, and its lower derivatives in time.

    The pieces between `edges` are joined by keeping `continuous` so. If `wraps`, there is one
    periodic piece and the stencils wrap around it.
    """

    problem: Problem
    time: Axis
    space: Axis
    rates: dict[Partial, Expr]
    initial: dict[Partial, Expr]
    ends: list[EndCondition]
    continuous: dict[Partial, Expr]
    edges: np.ndarray
    time_edges: np.ndarray

    @property
    def wraps(self) -> bool:
        return self.space.periodic and not self.continuous


def as_evolution(problem: Problem, time: Axis) -> EvolutionForm:
    if problem.region is None or len(problem.space) != 1 or not problem.region.is_box:
        raise UnsupportedError("it takes time only together with one interval of space")
    (space,) = problem.space
    if time.periodic:
        raise UnsupportedError("it needs initial values, not periodic time")
    if problem.order(space.name) > MAX_SPACE_ORDER:
        raise UnsupportedError(f"it takes derivatives in space up to order {MAX_SPACE_ORDER}")
    for each in {each for expr in residuals(problem) for each in partials(expr)}:
        if len(set(each.axes)) > 1:
            raise UnsupportedError(f"it takes no derivative in both time and space, as {each}")
    for condition in problem.conditions:
        if condition.kind == "point":
            raise UnsupportedError(
                f"it takes conditions only at the start and the ends, not '{condition.key}'"
            )
    fluxes = [flux for equation in problem.equations for flux in equation.fluxes]
    if any(name == time.name and jump_tests(flux) for name, flux in fluxes):
        raise UnsupportedError(f"it takes no jump inside a diff along {time.name}")

    rates = first_order_rates(problem, time)
    orders = {field: problem.order(space.name, field) for field in problem.fields}
    if 3 in orders.values() and not space.periodic:
        raise UnsupportedError("it takes a field of third order in space only with periodic ends")
    edges, continuous = _pieces(problem, space, orders)
    form = EvolutionForm(
        problem,
        time,
        space,
        rates,
        initial_values(problem, list(rates)),
        [] if space.periodic else _end_conditions(problem, space, orders, set(rates)),
        continuous,
        edges,
        piece_edges(time, residuals(problem)),
    )
    if form.ends and max(orders.values()) == 1 and len(rates) == len(orders):
        _require_inflow(form)
    return form


def _require_inflow(form: EvolutionForm) -> None:
    """In a first-order system, an end needs one condition for each wave that enters there."""
    problem, space = form.problem, form.space
    initial = {state.field: value for state, value in form.initial.items()}
    slopes = [
        [
            substitute_fields(derivative(rate, partial(field, space.name)), initial)
            for field in problem.fields
        ]
        for rate in form.rates.values()
    ]
    for side, end in enumerate((space.low, space.high)):
        at = {form.time.symbol: form.time.low, space.symbol: end}
        matrix = np.nan_to_num([[evaluate(slope, at) for slope in row] for row in slopes])
        inward = np.linalg.eigvals(matrix).real * (2 * side - 1)
        least = 1e-9 * (space.high - space.low) / (form.time.high - form.time.low)
        given = sum(each.side == side for each in form.ends)
        if not np.sum(inward > least) <= given <= np.sum(inward >= -least):
            raise UnsupportedError(
                f"{space.name} = {end:g} needs a condition for each wave that flows in there "
                f"({np.sum(inward > least)}), but has {given}"
            )


def _pieces(
    problem: Problem, space: Axis, orders: dict[str, int]
) -> tuple[np.ndarray, dict[Partial, Expr]]:
    """Cuts the interval at jumps and kinks, if the equations are of a kind that can be joined."""
    continuous = continuous_quantities(problem, space)
    edges = piece_edges(space, residuals(problem))
    can_join = all(order % 2 == 0 for order in orders.values()) and len(edges) <= MAX_PIECES + 1
    # A join at the periodic ends resolves a kink there, but costs a fourth derivative digits.
    better_wrapped = space.periodic and len(edges) == 2 and max(orders.values()) > 2
    if can_join and not better_wrapped:
        return edges, continuous
    if any(quantity != state for state, quantity in continuous.items()):
        raise UnsupportedError(
            "it takes a jump in a flux only if every field is of even order in space, "
            f"and there are at most {MAX_PIECES} layers"
        )
    return edges[[0, -1]], {}


def _end_conditions(
    problem: Problem, space: Axis, orders: dict[str, int], states: set[Partial]
) -> list[EndCondition]:
    located = [
        (int(position == space.high), residual)
        for condition in problem.conditions
        if condition.kind == "boundary"
        for position, residual in located_residuals(condition, space)
    ]
    if len(located) != sum(orders.values()):
        raise UnsupportedError(
            f"these equations need {sum(orders.values())} conditions at the two ends together, "
            f"but there are {len(located)}; a first-order field takes one only where it flows in"
        )
    ends = []
    for side in (0, 1):
        here = [residual for at, residual in located if at == side]
        depths: Counter[str] = Counter()
        for residual, field in zip(here, _owners(here, orders), strict=True):
            ends.append(
                EndCondition(
                    residual, side, _decided(residual, field, space, orders, states), depths[field]
                )
            )
            depths[field] += 1
    return ends


def _owners(conditions: list[Expr], orders: dict[str, int]) -> tuple[str, ...]:
    """A field for each condition at one end, such that each field gets half its order."""
    candidates = [
        dict.fromkeys(p.field for p in sorted(partials(each), key=lambda p: (-len(p.axes), str(p))))
        for each in conditions
    ]
    for owners in product(*candidates):
        if all(abs(2 * owners.count(field) - order) <= 1 for field, order in orders.items()):
            return owners
    raise UnsupportedError(
        "each end needs half as many conditions on a field as its order in space"
    )


def _decided(
    residual: Expr, field: str, space: Axis, orders: dict[str, int], states: set[Partial]
) -> Partial:
    """The state that a condition decides: the field, or its velocity at an absorbing end."""
    in_time = {each for each in partials(residual) if each.axes and space.name not in each.axes}
    if not in_time:
        return partial(field)
    velocity = in_time.pop()
    if in_time or velocity.field != field or velocity not in states or orders[field] != 2:
        raise UnsupportedError(
            f"it takes {velocity} in a boundary condition only for a wave equation in that field"
        )
    return velocity
