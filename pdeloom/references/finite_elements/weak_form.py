"""A problem as integrals against test functions, which is all that the discrete solver sees."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy
from sympy.core.relational import Relational

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Axis, Partial, Problem, derivative, evaluate, normal, partial, partials
from pdeloom.references.finite_elements.layout import TYPICAL, Layout, Piece, bind
from pdeloom.references.gauge import Gauge

SAME_DIRECTION = 1e-4
"""Directions that differ by fewer radians than this are one."""

Terms = dict[Partial, sympy.Expr]
"""The integrand Σ expression · test, keyed by the test function's field and derivative."""


@dataclass(frozen=True)
class Constraint:
    """Σ direction · field = value on the boundary, over the form's `primary` fields."""

    direction: tuple[sympy.Expr, ...]
    value: sympy.Expr


@dataclass(frozen=True, eq=False)
class Wall:
    """What holds on some pieces of the boundary. An open wall lets fluid through."""

    terms: Terms
    constraints: tuple[Constraint, ...] = ()
    is_open: bool = False


@dataclass(frozen=True)
class WeakForm:
    problem: Problem
    layout: Layout
    primary: tuple[str, ...]
    volume: Terms
    walls: dict[Wall, list[int]]
    """Each wall with the indices of its pieces."""
    gauge: Gauge | None = None
    pressure: str | None = None
    initial: sympy.Expr | None = None

    @property
    def fields(self) -> tuple[str, ...]:
        return (*self.primary, self.pressure) if self.pressure else self.primary


class Probe:
    """A few points, with arbitrary values of the fields, at which to test coefficients."""

    def __init__(self, problem: Problem, values: Mapping[sympy.Symbol, np.ndarray]) -> None:
        self._values = dict(values)
        self._count = len(next(iter(values.values())))
        self._rng = np.random.default_rng(0)
        if time := problem.time:
            self._values[time.symbol] = self._rng.uniform(time.low, time.high, self._count)

    @classmethod
    def inside(cls, problem: Problem) -> "Probe":
        assert problem.region is not None
        points = problem.region.sample(256, np.random.default_rng(0), "uniform")
        return cls(problem, bind(problem.space, points))

    @classmethod
    def along(cls, problem: Problem, piece: Piece) -> "Probe":
        assert piece.outline is not None
        points = piece.at(np.linspace(0.03, 0.96, 16))
        values = bind(problem.space, points)
        values |= dict(zip(normals(problem.space), piece.outline.normals(points).T, strict=True))
        return cls(problem, values)

    def __call__(self, expression: sympy.Expr) -> np.ndarray:
        for unknown in sorted(partials(expression) - self._values.keys(), key=str):
            self._values[unknown] = self._rng.uniform(0.5, 1.5, self._count)
        with np.errstate(all="ignore"):
            return np.broadcast_to(evaluate(expression, self._values), self._count)

    def agree(self, first: sympy.Expr, second: sympy.Expr) -> bool:
        a, b = self(first), self(second)
        return not np.any(np.abs(a - b) > 1e-10 * np.maximum(np.abs(a), np.abs(b)))


def normals(space: tuple[Axis, ...]) -> list[sympy.Symbol]:
    return [normal(axis.name) for axis in space]


def gradient(field: str, space: tuple[Axis, ...]) -> list[Partial]:
    return [partial(field, axis.name) for axis in space]


def dot(first: Sequence[sympy.Expr], second: Sequence[sympy.Expr]) -> sympy.Expr:
    return sympy.Add(*(a * b for a, b in zip(first, second, strict=True)))


def normal_slope(expression: sympy.Expr, field: str, space: tuple[Axis, ...]) -> sympy.Expr:
    """The derivative by a field's normal derivative, with its tangential one held."""
    return dot(normals(space), [derivative(expression, each) for each in gradient(field, space)])


def without_second_derivatives(expression: sympy.Expr) -> sympy.Expr:
    second = [each for each in partials(expression) if len(each.axes) == 2]
    return expression.xreplace(dict.fromkeys(second, sympy.S.Zero))


WallReader = Callable[[list[sympy.Expr], list[sympy.Expr], Probe], Wall]


def read_walls(
    problem: Problem, layout: Layout, fluxes: list[sympy.Expr], read: WallReader
) -> dict[Wall, list[int]]:
    """Call `read(conditions, outward fluxes, probe)` once for each kind of boundary piece."""
    space = {axis.name for axis in problem.space}
    kinds: dict[tuple, Wall] = {}
    walls: dict[Wall, list[int]] = {}
    for index, piece in enumerate(layout.pieces):
        if piece.outline is None:
            continue
        name = piece.outline.part.name
        on_it, within = (
            {axis.symbol: x for axis, x in zip(problem.space, point[0], strict=True)}
            for point in (piece.at(np.array([TYPICAL])), piece.beside(-1))
        )
        conditions = [
            _settle(equation.residual, on_it)
            for condition in problem.conditions
            if any(part.name == name for part in condition.parts)
            for equation in condition.equations
        ]
        outward = [_settle(flux, within) for flux in fluxes]
        kind = (name, *conditions, *outward)
        if kind not in kinds:
            try:
                for each in set().union(*map(partials, conditions)):
                    if len(each.axes) > 1 or not space.issuperset(each.axes):
                        raise UnsupportedError(f"it takes no condition that holds {each}")
                kinds[kind] = read(conditions, outward, Probe.along(problem, piece))
            except UnsupportedError as reason:
                raise UnsupportedError(f"on '{name}', {reason}") from None
        walls.setdefault(kinds[kind], []).append(index)
    return walls


def _settle(expression: sympy.Expr, point: Mapping[sympy.Symbol, float]) -> sympy.Expr:
    """The expression with each `where` that the point decides replaced by its branch there."""
    answers = {
        relation: sympy.true if evaluate(relation, point) else sympy.false
        for relation in expression.atoms(Relational)
        if relation.free_symbols <= point.keys()
    }
    return expression.xreplace(answers)
