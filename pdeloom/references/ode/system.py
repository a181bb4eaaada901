"""An ODE problem as a first-order system on pieces in which its coefficients are smooth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sympy import Expr

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Axis, Partial, Problem, evaluate, partial, partials
from pdeloom.references.approximation import Fields
from pdeloom.references.ode.pointwise import Pointwise, join
from pdeloom.references.ode.reduction import (
    continuous_quantities,
    first_order_rates,
    located_residuals,
    solve_affine,
)
from pdeloom.references.piecewise import inset, piece_edges, residuals, rounding


@dataclass(frozen=True)
class System:
    """y' = rates(x, y), where `continuous` holds across each edge, with located `conditions`."""

    problem: Problem
    axis: Axis
    rates: dict[Partial, Expr]
    continuous: dict[Partial, Expr]
    conditions: list[tuple[float, Expr]]
    edges: np.ndarray

    @property
    def states(self) -> list[Partial]:
        return list(self.rates)

    @property
    def rounding(self) -> float:
        return rounding(self.axis, self.edges)

    def function(self, expressions: list[Expr]) -> Pointwise:
        return Pointwise(expressions, self.states, self.problem.is_complex)

    def fields(self, rows: np.ndarray) -> Fields:
        values = dict(zip(self.states, join(rows, self.problem.is_complex), strict=True))
        return {field: values[partial(field)] for field in self.problem.fields}

    def edge_at(self, position: float) -> int:
        return int(np.abs(self.edges - position).argmin())

    def piece_of(self, x: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges[1:-1], x)

    def interiors(self, tolerance: float) -> np.ndarray:
        """Per piece, the range to which x is clipped when the rates are evaluated.

        That takes a jump's limit from inside the piece, and keeps clear of a 0/0 by a margin
        that shrinks with the tolerance, so that its effect shows in the error estimate.
        """
        margin = inset(self.axis) + self.singular * tolerance * np.diff(self.edges).min()
        return np.stack([(self.edges + margin)[:-1], (self.edges - margin)[1:]], axis=1)

    @cached_property
    def singular(self) -> np.ndarray:
        """For each edge, whether a rate is undefined there, as u_r/r is at r = 0."""
        middles = (self.edges[1:] + self.edges[:-1]) / 2
        undefined = ~np.isfinite(self.rate_sizes(self.edges, {}))
        return undefined & np.isfinite(self.rate_sizes(middles, {})).all()

    def rate_sizes(self, x: np.ndarray, known: dict[Partial, Expr]) -> np.ndarray:
        """The sum of the rates' moduli, with arbitrary values for the states not `known`."""
        arbitrary = np.linspace(0.3, 0.7, len(self.states))
        values = {self.axis.symbol: x, **dict(zip(self.states, arbitrary, strict=True))}
        sizes = [np.abs(evaluate(rate.xreplace(known), values)) for rate in self.rates.values()]
        return sum(sizes, np.zeros_like(x))


def as_system(problem: Problem) -> System:
    if len(problem.axes) != 1 or problem.axes[0].kind == "parameter":
        raise UnsupportedError("it takes only problems with one axis, of time or space")
    if problem.region is not None and not problem.region.is_box:
        raise UnsupportedError("it takes only one whole interval; solve each part by itself")
    (axis,) = problem.axes
    rates = first_order_rates(problem, axis)
    conditions = [pair for each in problem.conditions for pair in located_residuals(each, axis)]
    needed = 0 if axis.periodic else len(rates)
    if len(conditions) != needed:
        raise UnsupportedError(
            f"these equations need {needed} conditions, but there are {len(conditions)}"
        )
    for _, residual in conditions:
        if too_high := partials(residual) - set(rates):
            raise UnsupportedError(
                f"a condition holds {min(map(str, too_high))}; "
                "only derivatives below the equation's order may appear there"
            )
    edges = piece_edges(axis, residuals(problem), [position for position, _ in conditions])
    continuous = continuous_quantities(problem, axis)
    system = System(problem, axis, rates, continuous, conditions, edges)
    for edge in np.flatnonzero(system.singular):
        _require_finite_limit(system, int(edge))
    return system


def _require_finite_limit(system: System, edge: int) -> None:
    """Refuses a singular point unless the conditions there keep the rates bounded near it."""
    position, axis = system.edges[edge], system.axis
    known: dict[Partial, Expr] = {}
    for where, residual in system.conditions:
        if system.edge_at(where) == edge:
            at_point = residual.xreplace({axis.symbol: position})
            known |= solve_affine([at_point], list(partials(at_point))) or {}
    inward = (axis.high - axis.low) * (1 if position < axis.high else -1)
    near, nearer = system.rate_sizes(position + inward * np.array([1e-5, 1e-10]), known)
    if not nearer <= 10 * near:
        raise UnsupportedError(
            f"the equation is infinite at {axis.name} = {position:g}; it takes such a point only "
            "with a condition that cancels the infinite term, as u_r = 0 does for u_r/r"
        )
