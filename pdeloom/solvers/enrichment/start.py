"""The √t layers that diffusion makes of initial data that jump or disagree with the boundary's.

Near such a place u = A erfc(η) + B √t exp(−η²) + a smooth part, with η = distance / 2√(κt).
A and B are smooth, so a network can learn them.
"""

import math
from collections.abc import Iterator

import numpy as np
import sympy
from sympy import Expr

from pdeloom.geometry import Ball, BoundaryPart, Polygon
from pdeloom.problems import (
    Condition,
    Problem,
    derivative,
    evaluate,
    partial,
    partials,
    substitute_fields,
)
from pdeloom.problems.structure import initial_values
from pdeloom.problems.switches import level_functions, switches
from pdeloom.solvers.ansatz.evolution import rates
from pdeloom.solvers.ansatz.trees import is_storable
from pdeloom.solvers.enrichment import plane
from pdeloom.solvers.enrichment.holes import squared_radius
from pdeloom.solvers.enrichment.parts import Enrichment, Shell

_PROBES = 64
_MOST_SEPARATE = 4
_EARLIEST = 1e-3
"""The share of the time below which points are no longer crowded."""


def start_layers(problem: Problem, everywhere: bool) -> Enrichment:
    """Where the data disagree, or `everywhere`, for a disagreement only in their rates."""
    found, rng = Enrichment(), np.random.default_rng(0)
    for condition in (each for each in problem.conditions if each.kind == "boundary"):
        pieces: dict[float, list[tuple[Expr, Shell | None]]] = {}
        for part in condition.parts:
            points, normals = problem.sample_parts([part], _PROBES, rng, "lattice")
            for diffusivity in _diffusivities(problem, points, normals):
                if everywhere or _disagrees(problem, condition, points, normals):
                    pieces.setdefault(diffusivity, []).extend(_distances(problem, part))
        for diffusivity, each in pieces.items():
            is_few = len(each) <= _MOST_SEPARATE and len(problem.space) == 1
            for group in [[piece] for piece in each] if is_few else [each]:
                found += _layer(problem, group, diffusivity)
    found += _inner_layers(problem, rng)
    if not (time := problem.time) or not found.foci:
        return found
    share = (time.symbol - time.ends[0]) / (time.high - time.low)
    return found + Enrichment(weight=(share + 1e-8) ** 0.25, frees_faces=True)


def _layer(
    problem: Problem, pieces: list[tuple[Expr, Shell | None]], diffusivity: float
) -> Enrichment:
    if not pieces:
        return Enrichment()
    width, last, early = _spreading(problem, diffusivity)
    similar = [plane.times(distance, plane.power(width, -1)) for distance, _ in pieces]
    steps = plane.plus(*(plane.plus(1, -sympy.erf(each, evaluate=False)) for each in similar))
    bump = plane.times(width, 1 / last, plane.plus(*map(_bell, similar)))
    spreads = [sympy.exp(plane.times(-1 / last, each), evaluate=False) for each, _ in pieces]
    shells = [s._replace(inner=last * math.sqrt(_EARLIEST), outer=2 * last) for _, s in pieces if s]
    is_thin = last < np.ptp(problem.bounds, axis=1)[list(plane.space_axes(problem))].max() / 4
    return Enrichment(
        inputs=(plane.plus(*spreads),) * bool(is_thin),
        start_factors=(steps, bump),
        foci=tuple((early, shell) for shell in shells) or ((early,),),
    )


def _inner_layers(problem: Problem, rng: np.random.Generator) -> Enrichment:
    """An initial value with a jump or a kink is fitted, so these factors need not start at zero."""
    found, space = Enrichment(), [axis.symbol for axis in problem.space]
    for level in level_functions(switches(initial_values(problem).values())):
        if not (level.free_symbols <= set(space) and is_storable(level)):
            continue
        slopes = [derivative(level, axis) for axis in space]
        distance, shell = _distance_to_level(problem, level, slopes)
        points = problem.sample(16 * _PROBES, rng, "lattice")
        gaps = np.abs(evaluate(distance, problem.bind(points)))
        points = points[np.argsort(gaps)[: _PROBES // 8]]
        normals = np.zeros_like(points)
        for number, slope in zip(plane.space_axes(problem), slopes, strict=True):
            normals[:, number] = evaluate(slope, problem.bind(points))
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        for diffusivity in _diffusivities(problem, points, normals):
            width, last, early = _spreading(problem, diffusivity)
            similar = plane.times(distance, plane.power(width, -1))
            bump = plane.times(width, 1 / last, _bell(similar))
            crowded = shell and shell._replace(inner=last * math.sqrt(_EARLIEST), outer=2 * last)
            found += Enrichment(
                factors=(sympy.erf(similar, evaluate=False), bump),
                foci=((early, crowded) if crowded else (early,),),
            )
    return found


def _distance_to_level(
    problem: Problem, level: Expr, slopes: list[Expr]
) -> tuple[Expr, Shell | None]:
    """To first order, and exactly for a plane. One across a single axis has a shell."""
    squared = sympy.Add(*(slope**2 for slope in slopes))
    if not squared.is_number:
        size = min(axis.high - axis.low for axis in problem.space)
        return level / sympy.sqrt(squared + (4 * level / size) ** 2), None
    axis, *others = (each for each in problem.space if each.symbol in level.free_symbols)
    place = None if others else float(-level.xreplace({axis.symbol: 0}) / level.diff(axis.symbol))
    shell = None if place is None else Shell((problem.axes.index(axis),), (place,), 0, 0)
    return level / sympy.sqrt(squared), shell


def _bell(similar: Expr) -> Expr:
    return sympy.exp(plane.times(-1, plane.power(similar, 2)), evaluate=False)


def _spreading(problem: Problem, diffusivity: float) -> tuple[Expr, float, Shell]:
    """2√(κt), its value at the end, and a shell of early times."""
    time = problem.time
    assert time is not None
    span = time.high - time.low
    # The floor keeps the formula finite at the start, and is far below rounding.
    elapsed = sympy.Max(time.symbol - time.ends[0], 1e-24 * span, evaluate=False)
    early = Shell((problem.axes.index(time),), (time.low,), _EARLIEST * span, span)
    return 2 * sympy.sqrt(diffusivity * elapsed), 2 * math.sqrt(diffusivity * span), early


def _at_start(problem: Problem, expression: Expr, *where: np.ndarray) -> np.ndarray:
    assert problem.time is not None
    fields = dict.fromkeys(problem.fields, sympy.S.Zero) | initial_values(problem)
    values = problem.bind(*where) | {problem.time.symbol: problem.time.low}
    return np.broadcast_to(evaluate(substitute_fields(expression, fields), values), len(where[0]))


def _diffusivities(problem: Problem, points: np.ndarray, normals: np.ndarray) -> list[float]:
    """Along the normals, for each field that diffuses."""
    found = set()
    for field, rate in rates(problem):
        if any(len(each.axes) > 2 for each in partials(rate)):
            continue
        across = sum(
            _at_start(problem, derivative(rate, partial(field, axis.name, axis.name)), points)
            * normals[:, problem.axes.index(axis)] ** 2
            for axis in problem.space
        )
        if (middle := np.median(np.real(across))) > 0:
            found.add(float(f"{middle:.13g}"))
    return sorted(found)


def _disagrees(
    problem: Problem, condition: Condition, points: np.ndarray, normals: np.ndarray
) -> bool:
    inside = problem.sample(len(points), np.random.default_rng(0), "lattice")
    for equation in condition.equations:
        if any("t" in each.axes for each in partials(equation.residual)):
            continue
        terms = sympy.Add.make_args(equation.residual)
        sizes = [_at_start(problem, t, at, normals) for t in terms for at in (points, inside)]
        misfit = _at_start(problem, equation.residual, points, normals)
        if np.abs(misfit).max() > 1e-9 * np.abs(np.nan_to_num(sizes, posinf=0, neginf=0)).max():
            return True
    return False


def _distances(problem: Problem, part: BoundaryPart) -> Iterator[tuple[Expr, Shell | None]]:
    """From each piece of the part whose distance is a smooth formula."""
    region, axes = problem.region, plane.space_axes(problem)
    assert region is not None
    if part.face:
        axis, end = problem.space[part.face[0]], part.face[1]
        shell = Shell((problem.axes.index(axis),), ((axis.low, axis.high)[end],), 0, 0)
        yield (axis.symbol - axis.ends[end]) * (1 - 2 * end), shell
        return
    for shape in region.holes.get(part.name) or [region.inside]:
        if isinstance(shape, Ball):
            squared = squared_radius(problem, shape)
            shell = Shell(axes, tuple(shape.center.tolist()), 0, 0, shape.radius)
            if shape is region.inside:  # The true distance has a cone's tip at the centre.
                yield shape.radius * (1 - sympy.sqrt(squared + (1 - squared) ** 4 / 8)), shell
            else:
                yield shape.radius * (sympy.sqrt(squared) - 1), shell
        elif isinstance(shape, Polygon) and shape is region.inside:
            x, y = (axis.symbol for axis in problem.space)
            for edge in shape.curves():
                (place,), (outward,) = (each.tolist() for each in edge.trace(np.array([0.5])))
                distance = (place.real - x) * outward.real + (place.imag - y) * outward.imag
                heights = evaluate(distance, dict(zip((x, y), shape.vertices.T, strict=True)))
                if heights.min() > -1e-9 * edge.length:
                    yield distance, None
