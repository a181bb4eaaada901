"""How near a point is to each hole, and on which side, as inputs."""

import cmath
import math
from collections.abc import Sequence

import numpy as np
import sympy
from sympy import Expr

from pdeloom.geometry import Airfoil, Ball, Shape
from pdeloom.problems import Problem, evaluate
from pdeloom.solvers.enrichment import plane
from pdeloom.solvers.enrichment.parts import Enrichment, Shell

_MOST_SINGLE_HOLES = 4
"""More holes than this share their inputs, with the others of their name."""

_LEAST_BASE = 1e-5


def near_holes(problem: Problem) -> Enrichment:
    region, found = problem.region, Enrichment()
    if region is None or region.dimension == 1:
        return found
    if isinstance(region.inside, Ball):
        found += Enrichment(inputs=(2 * squared_radius(problem, region.inside) - 1,))
    count = sum(map(len, region.holes.values()))
    size = float(np.ptp(region.bounds, axis=1).max())
    for shapes in region.holes.values():
        balls = [shape for shape in shapes if isinstance(shape, Ball)]
        found += Enrichment(foci=tuple((_around(problem, ball),) for ball in balls))
        if balls and count > _MOST_SINGLE_HOLES:
            found += Enrichment(inputs=_shared_inputs(problem, balls))
        for shape in shapes:
            if isinstance(shape, Airfoil):
                found += _at_airfoil(problem, shape)
            if count > _MOST_SINGLE_HOLES:
                continue
            if region.dimension == 2:
                found += Enrichment(inputs=_planar_inputs(problem, shape, size))
            elif isinstance(shape, Ball):
                found += _in_space(problem, shape)
    return found


def squared_radius(problem: Problem, ball: Ball) -> Expr:
    """1 on the ball's surface."""
    return sympy.Add(*(each**2 for each in _offsets(problem, ball)))


def _offsets(problem: Problem, ball: Ball) -> list[Expr]:
    pairs = zip(problem.space, ball.center.tolist(), strict=True)
    return [plane.times(axis.symbol - centre, 1 / ball.radius) for axis, centre in pairs]


def _around(problem: Problem, ball: Ball) -> Shell:
    centre = tuple(ball.center.tolist())
    return Shell(plane.space_axes(problem), centre, ball.radius / 2, 4 * ball.radius, ball.radius)


def _shared_inputs(problem: Problem, balls: Sequence[Ball]) -> tuple[Expr, ...]:
    rows = []
    for ball in balls:
        squared = squared_radius(problem, ball)
        nearness = sympy.exp(1 - sympy.sqrt(squared), evaluate=False)
        side = plane.times(nearness, plane.power(squared, -1))
        rows.append([nearness, *(plane.times(side, each) for each in _offsets(problem, ball))])
    return tuple(plane.plus(*column) for column in zip(*rows, strict=True))


def _in_space(problem: Problem, ball: Ball) -> Enrichment:
    dimension, squared = len(problem.space), squared_radius(problem, ball)
    pole = plane.power(squared, 1 - dimension / 2)
    dipoles = [plane.times(each, plane.power(squared, -1)) for each in _offsets(problem, ball)]
    return Enrichment(inputs=(pole, *dipoles), factors=(pole,))


def _planar_inputs(problem: Problem, shape: Shape, size: float) -> tuple[Expr, ...]:
    assert problem.region is not None
    (low, high), reach = problem.region.bounds.T, size / shape.widths.max()
    if isinstance(shape, Ball):
        offset = plane.measured_from(problem, complex(*shape.center))
        return _source_and_dipoles(plane.times(offset, 1 / shape.radius), reach)
    if (shape.bounds[:, 0] <= low).any() or (shape.bounds[:, 1] >= high).any():
        return ()  # It is a notch, and its corners say all.
    first, middle, last = _spine(shape)
    outside = plane.measured_from(problem, middle)
    if first != last and (shape.distance(_arc(first, middle, last)) < 0).all():
        outside = _around_arc(problem, first, middle, last)
    edge = np.concatenate([curve.at(np.linspace(0, 1, 16)) for curve in shape.curves()])
    values = evaluate(outside, dict(zip((a.symbol for a in problem.space), edge.T, strict=True)))
    return _source_and_dipoles(plane.times(outside, 1 / float(np.abs(values).min())), reach)


def _source_and_dipoles(outside: Expr, reach: float) -> tuple[Expr, ...]:
    """Of a conformal coordinate whose modulus runs from 1, at a hole, to about `reach`."""
    logarithm, _ = plane.parts(plane.log(outside))
    logarithm = plane.plus(plane.times(logarithm, 2 / math.log(2 + reach)), -1)
    return (logarithm, *plane.parts(plane.power(outside, -1)))


def _at_airfoil(problem: Problem, airfoil: Airfoil) -> Enrichment:
    """A blunt trailing edge is a small hole of its own, with two corners."""
    chord, (nose, deepest, tail) = float(airfoil.widths.max()), _spine(airfoil)
    shells = [(nose, chord / 100, 2 * chord), (complex(*airfoil.bounds.mean(1)), chord, chord)]
    _, _, *base = airfoil.curves()
    corners = [tail]
    inputs: tuple[Expr, ...] = ()
    if base and base[0].length > _LEAST_BASE * chord:
        corners = first, last = base[0].trace(np.array([0.0, 1.0]))[0].tolist()
        within = (first + last) / 2 + (deepest - tail) / abs(deepest - tail) * base[0].length / 10
        outside = _around_arc(problem, first, within, last)
        inputs = _source_and_dipoles(outside, chord / base[0].length)
    least = abs(corners[0] - corners[-1]) / 10 or chord / 1000
    shells += [(corner, least, chord) for corner in corners]
    axes = plane.space_axes(problem)
    clearances = [plane.clearance(problem, corner, chord / 4) for corner in corners]
    return Enrichment(
        inputs,
        foci=tuple((Shell(axes, (z.real, z.imag), *radii),) for z, *radii in shells),
        clearance=sympy.Mul(*clearances) ** sympy.Rational(1, len(corners)),
    )


def _arc(first: complex, middle: complex, last: complex) -> list[tuple[float, float]]:
    ratios = np.geomspace(1e-2, 1e2, 41) * (middle - last) / (middle - first)
    return [(z.real, z.imag) for z in (last - first * ratios) / (1 - ratios)]


def _around_arc(problem: Problem, first: complex, middle: complex, last: complex) -> Expr:
    """Joukowsky's map of all but the arc through these points to the outside of a circle."""
    turn = (first - middle) / (middle - last)
    ratio = plane.power(plane.measured_from(problem, first), -1)
    ratio = plane.times(plane.number(turn), plane.measured_from(problem, last), ratio)
    root = plane.times(plane.power(ratio, 0.5), plane.number(1 / cmath.sqrt(turn)))
    return plane.times(plane.plus(1, root), plane.power(plane.plus(1, plane.times(-1, root)), -1))


def _spine(shape: Shape) -> tuple[complex, complex, complex]:
    """Two points near the ends of a long shape, and its deepest; all alike for a stout one."""
    grid = np.stack(np.meshgrid(*(np.linspace(low, high, 41) for low, high in shape.bounds)), -1)
    grid = grid.reshape(-1, 2)
    depths, z = -shape.distance(grid), grid[:, 0] + 1j * grid[:, 1]
    deep = z[depths >= 0.99 * depths.max()]
    deepest = complex(deep[np.abs(deep - deep.mean()).argmin()])
    if isinstance(shape, Airfoil):
        upper, lower, *_ = shape.curves()
        tail, nose = upper.trace(np.array([0.0, 1.0]))[0].tolist()
        other = lower.trace(np.array([1.0]))[0].item()
        depth = max(1e-4, abs(tail - other) / abs(deepest - tail))
        tail = (tail + other) / 2
        # A round nose is singular at its focus, half a radius in.
        beside = lower.trace(np.array([1e-3]))[0].item() - nose
        inward = -lower.trace(np.array([0.0]))[1].item()
        focus = nose + inward * abs(beside) ** 2 / (4 * (beside / inward).real)
        return focus, deepest, tail + depth * (deepest - tail)
    core = z[depths > depths.max() / 2]
    first = complex(core[np.abs(core - deepest).argmax()])
    last = complex(core[np.abs(core - first).argmax()])
    is_long = min(abs(first - deepest), abs(last - deepest)) > 2 * depths.max()
    return (first, deepest, last) if is_long else (deepest,) * 3
