"""Thin layers at the faces of the box, from the roots of the frozen equations."""

import math

import numpy as np
import sympy

from pdeloom.problems import Problem
from pdeloom.solvers.enrichment.local import characteristic_roots
from pdeloom.solvers.enrichment.parts import Enrichment, Shell

_PROBES = 32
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
        for roots in characteristic_roots(problem, axis, points, levels, feels_the_box=True):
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
