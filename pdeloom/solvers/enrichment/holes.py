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
from pdeloom.solvers.enrichment.corners import sharp_point_weights
from pdeloom.solvers.enrichment.parts import Enrichment, Shell

_MOST_SINGLE_HOLES = 4
"""More holes than this share their inputs, with the others of their name."""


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
    """The fields of a source and of two dipoles."""
    if (outside := _outside_coordinate(problem, shape)) is None:
        return ()
    logarithm, _ = plane.parts(plane.log(outside))
    logarithm = plane.times(logarithm, 2 / math.log(2 + size / shape.widths.max()))
    return (plane.plus(logarithm, -1), *plane.parts(plane.power(outside, -1)))


def _at_airfoil(problem: Problem, airfoil: Airfoil) -> Enrichment:
    chord, (nose, _, tail) = float(airfoil.widths.max()), _spine(airfoil)
    shells = [((z.real, z.imag), chord / 100, 2 * chord) for z in (nose, tail)]
    shells += [(tuple(airfoil.bounds.mean(1).tolist()), chord, chord)]
    foci = tuple((Shell(plane.space_axes(problem), *shell),) for shell in shells)
    return Enrichment(foci=foci) + sharp_point_weights(problem, tail, chord / 4)


def _outside_coordinate(problem: Problem, shape: Shape) -> Expr | None:
    """A conformal coordinate whose modulus is near 1 on the shape's edge, and grows like z's."""
    assert problem.region is not None
    if isinstance(shape, Ball):
        return plane.times(plane.measured_from(problem, complex(*shape.center)), 1 / shape.radius)
    low, high = problem.region.bounds.T
    if (shape.bounds[:, 0] <= low).any() or (shape.bounds[:, 1] >= high).any():
        return None  # It is a notch, and its corners say all.
    first, middle, last = _spine(shape)
    outside = plane.measured_from(problem, middle)
    if first != last:
        # Joukowsky's map, with its cut along the arc through these three points.
        turn = -(middle - first) / (middle - last)
        ratio = plane.times(
            plane.measured_from(problem, last), plane.power(plane.measured_from(problem, first), -1)
        )
        arc = [(last - first * r) / (1 - r) for r in -np.geomspace(1e-2, 1e2, 41) / turn]
        if (shape.distance([(z.real, z.imag) for z in arc]) < 0).all():
            root = plane.times(
                plane.power(plane.times(plane.number(turn), ratio), 0.5),
                plane.number(1 / cmath.sqrt(turn)),
            )
            outside = plane.times(
                plane.plus(1, root), plane.power(plane.plus(1, plane.times(-1, root)), -1)
            )
    edge = np.concatenate([curve.at(np.linspace(0, 1, 16)) for curve in shape.curves()])
    values = evaluate(outside, dict(zip((a.symbol for a in problem.space), edge.T, strict=True)))
    return plane.times(outside, 1 / float(np.abs(values).min()))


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
        tail = (tail + lower.trace(np.array([1.0]))[0].item()) / 2
        # A round nose is singular at its focus, half a radius in.
        beside = lower.trace(np.array([1e-3]))[0].item() - nose
        inward = -lower.trace(np.array([0.0]))[1].item()
        focus = nose + inward * abs(beside) ** 2 / (4 * (beside / inward).real)
        return focus, deepest, tail + 1e-4 * (deepest - tail)
    core = z[depths > depths.max() / 2]
    first = complex(core[np.abs(core - deepest).argmax()])
    last = complex(core[np.abs(core - first).argmax()])
    is_long = min(abs(first - deepest), abs(last - deepest)) > 2 * depths.max()
    return (first, deepest, last) if is_long else (deepest,) * 3
