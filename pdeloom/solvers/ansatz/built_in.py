"""Conditions that hold by construction: u = lift + multiplier × network.

The multiplier vanishes on chosen faces of the box, and the lift takes the data's values there.
The lift is made from the data as restricted to each face, so it knows nothing of their values
elsewhere. What cannot be built in exactly is left for training to fit.
"""

import dataclasses
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import sympy
from numpy.polynomial import chebyshev

from pdeloom.geometry import BoundaryPart
from pdeloom.problems import (
    Axis,
    Condition,
    Equation,
    Problem,
    derivative,
    evaluate,
    normal,
    partials,
)
from pdeloom.problems.calculus import has_kink
from pdeloom.problems.density import FEW_AXES
from pdeloom.problems.structure import solve_for
from pdeloom.solvers.ansatz.evolution import seam_layer
from pdeloom.solvers.ansatz.features import closing_in, guides, nearest
from pdeloom.solvers.ansatz.handed import Handed
from pdeloom.solvers.ansatz.levels import field_levels
from pdeloom.solvers.ansatz.signs import signed_fields
from pdeloom.solvers.ansatz.trees import is_storable
from pdeloom.solvers.enrichment.parts import Enrichment

_ROUNDING = 1e-12
_SMOOTH_DEGREE = 64
_PROBES = 16


@dataclass(frozen=True)
class BuiltIn:
    lifts: dict[str, sympy.Expr]
    vanishing: np.ndarray
    """Per field, axis and end, the order of the multiplier's zero."""
    periodic: tuple[bool, ...]
    """Per axis, whether the network itself is periodic."""
    left_over: tuple[Condition, ...] = ()
    enrichment: Enrichment = dataclasses.field(default_factory=Enrichment)


class _Datum(NamedTuple):
    """On the face at this `end` of this `axis`, the `order`-th derivative of `field` is `value`."""

    order: int
    field: str
    axis: int
    end: int
    value: sympy.Expr


def build_in(problem: Problem, enrichment: Enrichment | None = None) -> BuiltIn:
    builder, left_over, enrichment = _Builder(problem), [], enrichment or Enrichment()
    normals = {normal(axis.name) for axis in problem.space}
    # The start comes first, since it matters most where the data disagree.
    for conditions in sympy.sift(problem.conditions, lambda c: c.kind == "initial", binary=True):
        data = {
            (condition, equation, part): _datum(problem, condition, equation, part, normals)
            for condition in conditions
            if not (enrichment.frees_faces if condition.parts else enrichment.frees_start)
            for equation in condition.equations
            for part in condition.parts or (None,)
        }
        # A slope can only follow its value.
        usable = sorted(filter(None, data.values()), key=lambda datum: datum.order)
        built = {datum for datum in usable if builder.add(datum)}
        for condition in conditions:
            left_over += _remainders(
                condition,
                {key[1:] for key, datum in data.items() if key[0] is condition and datum in built},
            )
    builder.level_the_free_fields()
    for field in signed_fields(problem):
        builder.raise_above_zero(field)
    followed = sympy.Tuple(*enrichment.expressions).free_symbols
    periodic = tuple(
        (enrichment.is_periodic or axis.symbol not in followed) and builder.wrap(number)
        for number, axis in enumerate(problem.axes)
    )
    return BuiltIn(builder.lifts, builder.vanishing, periodic, tuple(left_over), enrichment)


def _remainders(
    condition: Condition, built: set[tuple[Equation, BoundaryPart | None]]
) -> list[Condition]:
    """What is left of a condition, with the equations grouped by where they are still to be met."""
    by_place = defaultdict(list)
    for equation in condition.equations:
        if left := [part for part in condition.parts or (None,) if (equation, part) not in built]:
            by_place[tuple(filter(None, left))].append(equation)
    return [replace(condition, parts=at, equations=tuple(each)) for at, each in by_place.items()]


def _datum(
    problem: Problem,
    condition: Condition,
    equation: Equation,
    part: BoundaryPart | None,
    normals: set[sympy.Symbol],
) -> _Datum | None:
    """The equation as a given value or normal derivative on one face of the box, if it is one."""
    if len(condition.fixed) == 1:
        ((name, place),) = condition.fixed.items()
        axis = problem.axis(name)
        if place not in (axis.low, axis.high):
            return None
        end = int(place == axis.high)
    elif part is not None and part.face is not None:
        axis, end = problem.space[part.face[0]], part.face[1]
    else:
        return None
    held = equation.residual.free_symbols
    outward = dict.fromkeys(normals.intersection(held), sympy.S.Zero)
    residual = equation.residual.xreplace(outward | {normal(axis.name): sympy.Integer(2 * end - 1)})
    if len(found := partials(residual)) != 1:
        return None
    (given,) = found
    if set(given.axes) - {axis.name} or (value := solve_for(residual, given)) is None:
        return None
    if value.has(Handed) or any(each.name in problem.unknowns for each in value.free_symbols):
        return None  # These change later, and a lift would freeze them.
    value = _on_face(problem, value, axis, end)
    if value.free_symbols and part and problem.region and not problem.region.is_box:
        return None  # A hole may cover some of the face, and there the data do not apply.
    return _Datum(len(given.axes), given.field, problem.axes.index(axis), end, value)


def _on_face(problem: Problem, value: sympy.Expr, axis: Axis, end: int) -> sympy.Expr:
    """The value there less what is zero but for rounding, like sin(x) at x = 3.141592653589793."""
    face, terms = {axis.symbol: axis.ends[end]}, sympy.Add.make_args(value)
    if not value.free_symbols or value.xreplace(face) == 0:
        return value.xreplace(face)
    probes = problem.bind(_probes_on(problem, axis, end, value))

    def size(expression: sympy.Expr) -> float:
        return float(np.max(np.abs(evaluate(expression, probes))))

    noise = 8 * np.finfo(float).eps
    if size(value) < noise * max(map(size, terms)) < math.inf:
        return sympy.S.Zero
    shift = noise * abs((axis.low, axis.high)[end])
    return sympy.Add(
        *(
            term.xreplace(face)
            for term in terms
            if axis.symbol not in term.free_symbols
            or not size(term) < shift * size(derivative(term, axis.symbol)) < math.inf
        )
    )


def _probes(problem: Problem) -> np.ndarray:
    low, high = problem.bounds.T
    return np.random.default_rng(0).uniform(low, high, (_PROBES, len(low)))


def _probes_on(problem: Problem, axis: Axis, end: int, value: sympy.Expr) -> np.ndarray:
    """Points on a face, some of them on each narrow patch or peak that the value has there."""
    points, is_fixed = _probes(problem), np.array([each is axis for each in problem.axes])
    points[:, is_fixed] = (axis.low, axis.high)[end]
    closer = [
        box
        for guide in guides(problem, [value])
        for box, _ in closing_in(problem, guide, points[nearest(problem, guide, points)], is_fixed)
    ]
    return np.concatenate([points, *closer])


class _Builder:
    """Transfinite interpolation, one datum at a time."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.lifts = dict.fromkeys(problem.fields, sympy.S.Zero)
        self.vanishing = np.zeros((len(problem.fields), len(problem.axes), 2), int)
        self._probes = _probes(problem)

    def add(self, datum: _Datum) -> bool:
        """Build the datum in, unless that would be inexact or would make training harder."""
        orders = self.vanishing[self.problem.fields.index(datum.field)]
        if orders[datum.axis, datum.end] != datum.order:
            return False
        axis, lift = self.problem.axes[datum.axis], self.lifts[datum.field]
        here, there = axis.ends[datum.end], axis.ends[1 - datum.end]
        slope = self._derivative(lift, datum.axis, datum.order)
        reach = (axis.high - axis.low) ** datum.order
        size = max(self._size(datum.value) * reach, self._size(lift))
        if datum.value != slope and not _is_rounding(self._misfit(datum, slope) * reach, size):
            change = (
                (datum.value - slope.xreplace({axis.symbol: here}))
                * ((axis.symbol - here) ** datum.order / math.factorial(datum.order))
                * ((axis.symbol - there) / (here - there)) ** int(orders[datum.axis, 1 - datum.end])
            )
            # Each face with data of its own doubles the lift, which only few axes can afford.
            affordable = lift == 0 or len(self.problem.axes) <= FEW_AXES
            if not (affordable and self._is_smooth(change) and self._keeps(change, orders, size)):
                return False
            self.lifts[datum.field] = lift + change
        orders[datum.axis, datum.end] += 1
        return True

    def level_the_free_fields(self) -> None:
        """A field with nothing built in starts from the level of its data."""
        free = [
            f for f, on in zip(self.problem.fields, self.vanishing, strict=True) if not on.any()
        ]
        levels = field_levels(self.problem) if free else {}
        self.lifts |= {field: sympy.Float(levels[field]) for field in free if levels.get(field)}

    def raise_above_zero(self, field: str) -> None:
        """If the lift is zero, make it positive everywhere but on the faces that are built in."""
        if self.lifts[field] == 0:
            orders = self.vanishing[self.problem.fields.index(field)]
            self.lifts[field] = sympy.Mul(
                *(
                    ((axis.symbol - here) / (there - here)) ** int(order)
                    for axis, pair in zip(self.problem.axes, orders, strict=True)
                    for (here, there), order in zip((axis.ends, axis.ends[::-1]), pair, strict=True)
                )
            )

    def wrap(self, number: int) -> bool:
        """Whether the network can be periodic along this axis, as it can if the lifts are.

        A lift that is not gets the layer that diffusion makes of its seam.
        """
        axis = self.problem.axes[number]
        if not axis.periodic:
            return False
        broken = [field for field, lift in self.lifts.items() if not self._wraps(lift, number)]
        for field in broken:
            lift, orders = (
                self.lifts[field],
                self.vanishing[self.problem.fields.index(field)].copy(),
            )
            if axis.kind == "space" and self.problem.time:
                time = self.problem.axes.index(self.problem.time)
                layer = seam_layer(self.problem, field, lift, axis)
                if orders[time, 0] and self._keeps(layer, orders, self._size(lift)):
                    self.lifts[field] = lift + layer
        return not broken

    def _misfit(self, datum: _Datum, slope: sympy.Expr) -> np.ndarray:
        axis, misfit = self.problem.axes[datum.axis], datum.value - slope
        return self._values(misfit, _probes_on(self.problem, axis, datum.end, misfit))

    def _wraps(self, lift: sympy.Expr, number: int) -> bool:
        axis, size = self.problem.axes[number], 0.0
        for _ in range(self.problem.order(axis.name) + 2):
            size = max(size / (axis.high - axis.low), self._size(lift))
            if not _is_rounding(self._at(lift, number, 1) - self._at(lift, number, 0), size):
                return False
            lift = derivative(lift, axis.symbol)
        return True

    def _keeps(self, change: sympy.Expr, orders: np.ndarray, size: float) -> bool:
        """Whether the faces built so far keep their data, as they do where all data agree."""
        lengths = np.ptp(self.problem.bounds, axis=1)
        return all(
            _is_rounding(
                self._at(self._derivative(change, axis, order), axis, end) * lengths[axis] ** order,
                size,
            )
            for axis, end in np.argwhere(orders)
            for order in range(orders[axis, end])
        )

    def _is_smooth(self, change: sympy.Expr) -> bool:
        """A lift carries the data's features across the domain, for the network to cancel.

        It cannot cancel a kink at all, and a sharp front only at great cost.
        """
        if has_kink(change) or not is_storable(change):
            return False
        nodes = chebyshev.chebpts2(2 * _SMOOTH_DEGREE)
        analyse = np.linalg.inv(chebyshev.chebvander(nodes, len(nodes) - 1))
        for number, axis in enumerate(self.problem.axes):
            if axis.symbol in change.free_symbols:
                lines = np.tile(self._probes, (len(nodes), 1, 1))
                lines[..., number] = (axis.low + (axis.high - axis.low) * (nodes + 1) / 2)[:, None]
                values = self._values(change, lines.reshape(-1, lines.shape[-1]))
                spectrum = np.abs(analyse @ values.reshape(len(nodes), -1))
                if not spectrum[_SMOOTH_DEGREE:].max() <= 1e-7 * spectrum.max():
                    return False
        return True

    def _derivative(self, expression: sympy.Expr, axis: int, order: int) -> sympy.Expr:
        for _ in range(order):
            expression = derivative(expression, self.problem.axes[axis].symbol)
        return expression

    def _at(self, expression: sympy.Expr, axis: int, end: int) -> np.ndarray:
        points = self._probes.copy()
        points[:, axis] = self.problem.bounds[axis, end]
        return self._values(expression, points)

    def _size(self, expression: sympy.Expr) -> float:
        return float(np.abs(self._values(expression, self._probes)).max())

    def _values(self, expression: sympy.Expr, points: np.ndarray) -> np.ndarray:
        bound = self.problem.bind(points) if expression.free_symbols else {}
        return np.broadcast_to(evaluate(expression, bound), len(points))


def _is_rounding(values: np.ndarray, size: float) -> bool:
    return bool(np.abs(values).max() <= _ROUNDING * size)
