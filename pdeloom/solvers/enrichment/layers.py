"""Thin layers at the faces of the box, and short waves, from the roots of the frozen equations."""

import math
from collections.abc import Iterator

import numpy as np
import sympy

from pdeloom.problems import Axis, Problem, evaluate, partial
from pdeloom.problems.density import FEW_AXES, drivers
from pdeloom.solvers.enrichment.local import coefficients
from pdeloom.solvers.enrichment.parts import Enrichment, Shell

_PROBES = 32
_LINE_POINTS = 1024
_THIN = 40
"""A layer is thin if this many of them fit along its axis."""


def thin_layers(problem: Problem, levels: dict[str, float]) -> Enrichment:
    """The equations are linearised about these `levels` of the fields."""
    found, rng = Enrichment(), np.random.default_rng(0)
    for part in (each for each in problem.open_parts if each.face):
        assert part.face is not None
        axis, end = problem.space[part.face[0]], part.face[1]
        points, _ = problem.sample_parts([part], _PROBES, rng, "lattice")
        length, distance = axis.high - axis.low, (axis.symbol - axis.ends[end]) * (1 - 2 * end)
        rates: dict[int, tuple[complex, bool]] = {}
        for roots in _roots(problem, axis, points, levels):
            inward = roots * (2 * end - 1)
            rate = inward[np.arange(len(inward)), inward.real.argmax(1)]
            rate = complex(np.median(rate.real), np.median(np.abs(rate.imag)))
            if rate.real * length > _THIN:
                is_swept = bool(np.median(inward.real.sum(1)) > rate.real / 2)
                rates.setdefault(round(2 * math.log(rate.real * length)), (rate, is_swept))
        for rate, is_swept in rates.values():
            thickness, decay = 1 / rate.real, sympy.exp(-rate.real * distance)
            waves = [f(rate.imag * distance) for f in (sympy.cos, sympy.sin)] if rate.imag else [1]
            place = ((problem.axes.index(axis),), ((axis.low, axis.high)[end],))
            found += Enrichment(
                inputs=(2 * thickness / (thickness + distance / 3) - 1,),
                factors=tuple(decay * wave for wave in waves),
                foci=((Shell(*place, thickness, min(30 * thickness, length)),),),
                # Where the flow leaves, a residual has no time to do harm.
                weight=(distance + thickness) / (distance + length / 10)
                if is_swept
                else sympy.S.One,
                frees_faces=True,
            )
    return found


def short_waves(problem: Problem) -> float:
    """The most radians through which a solution is likely to turn in half an axis of space.

    They are the steady equations' own undamped waves, or those of the data.
    """
    if len(problem.axes) > FEW_AXES:
        return 0.0
    points, found = problem.sample(_PROBES, np.random.default_rng(0), "lattice"), [0.0]
    data = [each for each in drivers(problem) if each.free_symbols <= problem.bind(points).keys()]
    for axis in problem.space:
        for roots in () if problem.time else _roots(problem, axis, points, {}):
            free = np.abs(roots.imag) * (np.abs(roots.imag) >= 3 * np.abs(roots.real))
            found.append(free.max() * (axis.high - axis.low) / 2)
        line = np.tile(points[0], (_LINE_POINTS, 1))
        line[:, problem.axes.index(axis)] = np.linspace(axis.low, axis.high, _LINE_POINTS)
        for each in (each for each in data if axis.symbol in each.free_symbols):
            values = np.real(evaluate(each, problem.bind(line)))
            signs = np.sign(values[np.abs(values) > np.abs(values).max() / 10])
            found.append(np.count_nonzero(np.diff(signs)) * math.pi / 2)
    return float(max(found))


def _roots(
    problem: Problem, axis: Axis, points: np.ndarray, levels: dict[str, float]
) -> Iterator[np.ndarray]:
    """The μ for which exp(μ × axis) solves an equation, shaped (point, root).

    Derivatives along other axes count as the mildest decay that the box allows.
    """
    lengths = dict(zip(problem.axis_names, np.ptp(problem.bounds, axis=1).tolist(), strict=True))
    for equation in problem.equations:
        found = coefficients(problem, equation.residual, points, levels)
        for field in problem.fields:
            order = problem.order(axis.name, field)
            along = [found.get(partial(field, *[axis.name] * k)) for k in range(order, -1, -1)]
            if order < 2 or along[0] is None:
                continue
            rows = np.column_stack([np.zeros(len(points)) if c is None else c for c in along])
            with np.errstate(all="ignore"):
                rows = rows / rows[:, :1]
                for each, values in found.items():
                    if each.field == field and each.axes and axis.name not in each.axes:
                        scale = math.prod(math.pi / lengths[name] for name in each.axes)
                        is_wave = each.axes.count("t") > 1
                        rows[:, -1] -= (order == 2 and not is_wave) * abs(values / along[0]) * scale
            if len(rows := rows[np.isfinite(rows).all(1)]):
                yield np.array([np.roots(row) for row in rows], complex)
