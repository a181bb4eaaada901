"""The ripples that a dispersive equation makes of a kink across periodic ends.

They never smooth out, and the shorter ones are the faster, so no network can follow them. But they
are the free equation's own Fourier modes, which the rest of the equation only modulates slowly.
"""

import math

import numpy as np
import sympy
from sympy import Expr

from pdeloom.problems import Axis, Problem, derivative, evaluate, partial
from pdeloom.problems.structure import initial_values
from pdeloom.solvers.ansatz.evolution import rates
from pdeloom.solvers.enrichment import plane
from pdeloom.solvers.enrichment.parts import Enrichment

_BANDS = (4, 8, 16, 32)
"""The modes at which bands peak. The last band holds all that are shorter."""

_MODES = 320


def seam_ripples(problem: Problem) -> Enrichment:
    if not (problem.time and problem.space and len(problem.axes) == 2 and problem.is_complex):
        return Enrichment()
    starts, (axis,) = initial_values(problem), problem.space
    for field, rate in rates(problem):
        spreading = derivative(rate, partial(field, axis.name, axis.name))
        is_dispersive = spreading.is_number and spreading.is_imaginary
        if axis.periodic and is_dispersive and field in starts and _is_kinked(starts[field], axis):
            return _ripples(problem, axis, complex(spreading).imag)
    return Enrichment()


def _is_kinked(start: Expr, axis: Axis) -> bool:
    places = np.linspace(axis.low, axis.high, 65)
    slopes = np.broadcast_to(evaluate(derivative(start, axis.symbol), {axis.symbol: places}), 65)
    return bool(abs(slopes[-1] - slopes[0]) > 1e-6 * np.abs(slopes).max())


def _ripples(problem: Problem, axis: Axis, spreading: float) -> Enrichment:
    """For each band, the kink's own modes and their integral along the axis."""
    assert problem.time is not None
    unit, modes = 2 * math.pi / (axis.high - axis.low), np.arange(1, _MODES + 1)
    place, elapsed = axis.symbol - axis.low, problem.time.symbol - problem.time.low
    factors = []
    for number, peak in enumerate(_BANDS):
        distance = np.log2(modes / peak)
        distance = np.minimum(distance, 0) if number == len(_BANDS) - 1 else distance
        shares = np.cos(np.pi / 2 * np.clip(distance, -1, 1)) ** 2
        for wave, power in ((sympy.cos, 2), (sympy.sin, 3)):
            terms = [
                plane.times(
                    share * (peak / mode) ** power / peak,
                    wave(plane.times(mode * unit, place), evaluate=False),
                    sympy.exp(
                        plane.times(-spreading * (mode * unit) ** 2, sympy.I, elapsed),
                        evaluate=False,
                    ),
                )
                for mode, share in zip(modes.tolist(), shares.tolist(), strict=True)
                if share > 1e-9
            ]
            factors.append(plane.times(1e-2, plane.plus(*terms)))
    return Enrichment(factors=plane.parts(*factors), frees_start=True, is_periodic=True)
