"""Where a coefficient or a source changes its formula, the network may change too.

Each side gets outputs of its own, and residuals on the interface join them.
"""

import itertools
import math
from collections.abc import Container, Iterator

import numpy as np
import sympy
from sympy import Expr
from sympy.core.relational import Relational

from pdeloom.errors import UnsupportedError
from pdeloom.problems import (
    Axis,
    Equation,
    Problem,
    derivative,
    evaluate,
    partial,
    partials,
    total_derivative,
)
from pdeloom.problems.switches import level_functions, switches
from pdeloom.solvers.ansatz.features import closing_in, nearest
from pdeloom.solvers.ansatz.trees import is_storable
from pdeloom.solvers.enrichment.parts import Enrichment
from pdeloom.solvers.enrichment.plane import space_axes

_MOST_INTERFACES = 32
_PROBES = 4096
_BISECTIONS = 52
_HAIR = 1e-8
"""A share of the domain that is well above rounding, and below any feature."""


def across_interfaces(problem: Problem) -> Enrichment:
    stated = [each.residual for each in problem.equations]
    stated += [flux for each in problem.equations for _, flux in each.fluxes]
    axes = {axis.symbol for axis in problem.axes}
    levels = [each for each in level_functions(switches(stated)) if each.free_symbols <= axes]
    levels = [each for each in levels if is_storable(each)]
    if len(levels) > _MOST_INTERFACES:
        levels = []
    for equation in problem.equations:
        jumps = level_functions(set().union(*(_jumps(flux) for _, flux in equation.fluxes)))
        if not set(jumps) <= set(levels):
            raise UnsupportedError(
                f'In "{equation.text}" a flux jumps at places that depend on the solution, or at'
                f" more than {_MOST_INTERFACES}. A smooth network would give a wrong answer."
            )
        if any(_moves(problem, level) for level in jumps) and not _only_diffuses(equation):
            raise UnsupportedError(
                f'In "{equation.text}" a flux jumps at a place that moves. That can be followed'
                " only in an equation of diffusion, with no jump inside a derivative in time."
            )
    even = _probes(problem)
    probes = problem.bind(np.concatenate([even, *(_close_to(problem, f, even) for f in levels)]))
    distinct = {}
    for level in levels:
        values = evaluate(level, probes)
        if values.min() < 0 < values.max():
            distinct[np.round(values / values[np.abs(values).argmax()], 12).tobytes()] = level
    levels = list(distinct.values())
    if not levels:
        return Enrichment()
    cells = np.unique([np.where(evaluate(level, probes) > 0, 1, -1) for level in levels], axis=1).T
    factors = [sympy.Mul(*map(_step, levels, sides)) for sides in cells.tolist()]
    if len(cells) > _MOST_INTERFACES + 1:
        factors = [sympy.S.One, *(_step(level, 1) for level in levels)]
    return Enrichment(
        base=factors[0],
        factors=tuple(factors[1:]),
        interfaces=tuple(levels),
        frees_faces=any(_jumps(flux) for each in problem.equations for _, flux in each.fluxes),
    )


def continuous_across(problem: Problem, level: Expr) -> list[Expr]:
    """What must have the same value on both sides of the level's zero."""
    axes = [axis for axis in problem.space if axis.symbol in level.free_symbols]
    axes = axes or [a for a in problem.axes if a.kind == "time" and a.symbol in level.free_symbols]
    slopes = {axis.name: derivative(level, axis.symbol) for axis in axes}
    size = sympy.sqrt(sympy.Add(*(slope**2 for slope in slopes.values())))
    normal = {name: slope / size if len(axes) > 1 else 1 for name, slope in slopes.items()}
    balanced, smooth = sympy.sift(
        problem.equations, lambda each: _has_jumping_flux(each, normal), binary=True
    )
    in_smooth = set().union(*(partials(each.residual) for each in smooth))
    found = [balance for each in balanced for balance in _balances(problem, each, normal)]
    in_fluxes = {held.field for each in found for held in partials(each)}
    for field in problem.fields:
        order = max((problem.order(name, field) for name in normal), default=0)
        if not order and _moves(problem, level):
            found += [partial(field, *"t" * count) for count in range(problem.order("t", field))]
        if field in in_fluxes:
            # A field that only takes part in a flux keeps the smoothness of its own equation.
            own = (held.axes.count(n) for held in in_smooth if held.field == field for n in normal)
            order = max([order // 2, *own])
        for count in range(order):
            terms = (
                math.prod(normal[name] for name in names) * partial(field, *names)
                for names in itertools.product(normal, repeat=count)
            )
            found.append(sympy.Add(*terms))
    return found


def has_jumps_along(problem: Problem, axis: Axis) -> bool:
    """Whether a flux along this axis jumps, so that slopes along it need not be continuous."""
    return any(_has_jumping_flux(each, [axis.name]) for each in problem.equations)


def continuous_at_seam(problem: Problem, axis: Axis) -> list[Expr]:
    """The same between periodic ends, each of which takes the coefficients just inside it."""
    middle, found = (
        (axis.low + axis.high) / 2,
        sympy.Tuple(*continuous_across(problem, axis.symbol)),
    )
    inward = {axis.symbol: middle + (1 - _HAIR) * (axis.symbol - middle)}
    return list(found.xreplace({each: each.xreplace(inward) for each in found.atoms(Relational)}))


def draw_across(
    problem: Problem, levels: list[Expr], count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points on the levels' zeros, and steps so short that they just cross them."""
    places, steps = [], []
    count = _PROBES if len(problem.axes) == 1 else count  # On a line, all zeros must be found.
    for level in levels:
        probes = _probes(problem, rng)
        values = evaluate(level, problem.bind(probes))
        if not values.min() < 0 < values.max():
            probes = np.concatenate([probes, _close_to(problem, level, _probes(problem))])
            values = evaluate(level, problem.bind(probes))
        below, above = (
            probes[side][rng.choice(side.sum(), count)] for side in (values < 0, values > 0)
        )
        short = (above - below) * [axis.symbol in level.free_symbols for axis in problem.axes]
        above = below + short
        for _ in range(_BISECTIONS):
            middle = (below + above) / 2
            is_below = (evaluate(level, problem.bind(middle)) < 0)[:, None]
            below, above = np.where(is_below, middle, below), np.where(is_below, above, middle)
        least = np.sign(short) * 16 * np.spacing(np.abs(problem.bounds).max(1))
        places.append(below)
        steps.append(np.where(np.abs(least) > 1e-12 * np.abs(short), least, 1e-12 * short))
    points, step = np.concatenate(places), np.concatenate(steps)
    kept = np.flatnonzero(problem.contains(points))
    if len(problem.axes) == 1:
        kept = kept[np.unique(np.round(points[kept] / np.ptp(problem.bounds), 11), True)[1]]
    elif len(kept):
        kept = rng.choice(kept, count, replace=len(kept) < count)
    return points[kept], step[kept], np.ones(len(kept))


def _probes(problem: Problem, rng: np.random.Generator | None = None) -> np.ndarray:
    """The same points always come first, so that a small inclusion is found every time."""
    draws = [np.random.default_rng(0), *([rng] if rng else [])]
    return np.concatenate([problem.sample(_PROBES, each, "lattice") for each in draws])


def _close_to(problem: Problem, level: Expr, probes: np.ndarray) -> np.ndarray:
    """Points ever nearer to the level's zero, which find a layer that lies between the probes."""
    start, is_fixed = probes[nearest(problem, level, probes)], np.zeros(len(problem.axes), bool)
    boxes = (box for box, _ in closing_in(problem, level, start, is_fixed))
    points = np.concatenate([probes[:0], *boxes])
    if (region := problem.region) is None or not len(points):
        return points
    # A zero that is the boundary itself has no other side.
    depths = region.distance(points[:, space_axes(problem)])
    return points[depths > _HAIR * np.ptp(region.bounds, axis=1).min()]


def _jumps(flux: Expr) -> set[sympy.Basic]:
    """The tests of each `where`, and of each sign of the axes, such as abs(x)/x."""
    signs = flux.atoms(sympy.sign)
    below = [each.base for each in flux.atoms(sympy.Pow) if each.exp.is_negative]
    for size in flux.atoms(sympy.Abs):
        (inside,) = size.args
        if any(sympy.cancel(each.xreplace({size: inside}) / inside).is_number for each in below):
            signs.add(size)
    tests = {test for choice in flux.atoms(sympy.Piecewise) for _, test in choice.args}
    return tests.union(switches(each for each in signs if not partials(each)))


def _moves(problem: Problem, level: Expr) -> bool:
    kinds = {axis.kind for axis in problem.axes if axis.symbol in level.free_symbols}
    return kinds >= {"time", "space"}


def _only_diffuses(equation: Equation) -> bool:
    """Otherwise the jump of its flux at an interface depends on how fast that moves."""
    in_time = max(each.axes.count("t") for each in partials(equation.residual))
    return 2 * in_time <= _order(equation.residual) and not _has_jumping_flux(equation, ["t"])


def _has_jumping_flux(equation: Equation, names: Container[str]) -> bool:
    return any(name in names and _jumps(flux) for name, flux in equation.fluxes)


def _step(level: Expr, side: int) -> Expr:
    return (1 + side * sympy.sign(level, evaluate=False)) / 2


def _balances(problem: Problem, equation: Equation, normal: dict[str, Expr]) -> Iterator[Expr]:
    """Each flux inside another, as a beam's moment is, and then the normal flux of the rest."""
    slopes = {(name, flux): total_derivative(flux, name) for name, flux in equation.fluxes}
    inner = [key for key, slope in slopes.items() if any(slope == flux for _, flux in slopes)]
    yield from (flux for name, flux in inner if name in normal)
    in_time = "t" in normal
    outer = {k: slope for k, slope in slopes.items() if k not in inner and (k[0] == "t") == in_time}
    rng = np.random.default_rng(0)
    values = problem.bind(_probes(problem))
    held = set().union(partials(equation.residual), *map(partials, outer.values()))
    values |= {each: rng.uniform(0.5, 1, _PROBES) for each in sorted(held, key=str)}

    # The equation holds some multiple of each flux's slope, which a derivative of its own shows.
    rest, shares = equation.residual, []
    for key in sorted(outer, key=lambda key: -_order(outer[key])):
        slope = outer.pop(key)
        own = partials(slope).difference(*map(partials, outer.values())) or partials(slope)
        telling = max(sorted(own, key=str), key=lambda each: len(each.axes))
        multiple = derivative(rest, telling) / derivative(slope, telling)
        rest -= multiple * slope
        if multiple != 0:  # The equations of one list have each other's fluxes too.
            shares.append((*key, np.broadcast_to(evaluate(multiple, values), _PROBES)))
    top = [each for each in partials(equation.residual) if ("t" in each.axes) == in_time]
    left = [derivative(rest, each) for each in top if len(each.axes) == _order(sympy.Add(*top))]
    size = max(np.nanmax(np.abs(evaluate(derivative(equation.residual, e), values))) for e in top)
    ratios = [multiple / shares[0][2] for *_, multiple in shares]
    if any(np.nanmax(np.abs(evaluate(each, values))) > 1e-9 * size for each in left) or any(
        np.nanstd(each) > 1e-9 * np.nanmax(np.abs(each)) for each in ratios
    ):
        raise UnsupportedError(
            f'In "{equation.text}" it is not clear which flux is continuous where a coefficient'
            " jumps. Write the whole flux in one div(…), or in one diff(…) for each axis."
        )
    yield sympy.Add(
        *(
            np.nanmean(ratio).item() * normal.get(name, 0) * flux
            for (name, flux, _), ratio in zip(shares, ratios, strict=True)
        )
    )


def _order(expression: Expr) -> int:
    return max(len(each.axes) for each in partials(expression))
