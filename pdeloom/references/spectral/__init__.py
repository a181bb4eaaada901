"""Periodic evolution equations in one and two dimensions: Fourier modes, stepped by ETDRK4.

Fourth order in time and spectral in space. Takes real and complex fields, systems, any order in
time, variable coefficients and sources. Each level adapts its steps and its grid as it goes.
"""

from collections.abc import Iterator
from functools import cache
from itertools import count

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.references.approximation import Approximation
from pdeloom.references.spectral.equations import PeriodicEquations, Remainder, recognise
from pdeloom.references.spectral.etdrk4 import ModalSystem
from pdeloom.references.spectral.fourier import FourierGrid, Shape
from pdeloom.references.spectral.marching import LEAST_TAIL, Accuracy, March

__all__ = ["recognise", "refinements"]

LEAST_SIZE = 16
FIRST_POINTS, MOST_POINTS = 2**12, 2**18


def refinements(problem: Problem, tol: float) -> Iterator[Approximation | None]:
    equations = recognise(problem)
    time, dimension = equations.time, len(problem.space)

    @cache
    def initial_on(point_count: int) -> tuple[FourierGrid, np.ndarray]:
        grid = equations.grid((round(point_count ** (1 / dimension)),) * dimension)
        with np.errstate(all="ignore"):
            modes = grid.project(equations.initial_state)
        if not np.isfinite(modes).all():
            raise UnsupportedError("the initial value is not finite everywhere")
        return grid, modes

    grid, modes = initial_on(FIRST_POINTS)
    with np.errstate(all="ignore"):
        shift = Remainder(equations, grid).linearised(time.low, modes)
    system_on = cache(lambda shape: ModalSystem(equations, shape, shift))

    march = None
    for level in count():
        step_error = 1e-4 / 16**level
        # Modes are dear behind a kink, so once within the tolerance the grids refine more slowly.
        tail = max(step_error, np.sqrt(step_error * tol), LEAST_TAIL)
        point_count = min(FIRST_POINTS * 4**level, MOST_POINTS)
        grid, modes = initial_on(point_count)
        # Rough data alias into the low modes, which only a finer grid at each level can show.
        needed = _shape_for_data(equations, grid, tail)
        doubled = np.multiply(2, march.last_shape) if march else 4 * LEAST_SIZE
        least_shape = tuple(np.minimum(needed, doubled).tolist())
        longest_step = (time.high - time.low) / 16 / 1.5**level
        accuracy = Accuracy(step_error, tail, longest_step, least_shape, point_count)
        march = March(equations, system_on, accuracy, march)
        yield from march.run(grid, modes)
        yield Approximation(march.trajectory.evaluate, unseen=march.tail)
        is_full = point_count == MOST_POINTS and (
            march.tail > 100 * tail or np.equal(least_shape, grid.shape).any()
        )
        if is_full or step_error < 1e-14:
            return


def _shape_for_data(equations: PeriodicEquations, grid: FourierGrid, tail: float) -> Shape:
    """The coarsest shape, up to this grid's, that carries the coefficients and sources."""
    data = equations.spatial_data()
    if not data:
        return (LEAST_SIZE,) * len(grid.shape)
    # Times in no simple ratio, so that a source such as sin(πt) is not zero at them all.
    times = np.interp([0.13, 0.41, 0.67, 0.97], [0, 1], [equations.time.low, equations.time.high])
    if len(stops := equations.stops) > 2:
        times = np.append(times, ((stops[1:] + stops[:-1]) / 2)[:: len(stops) // 16 + 1])
    with np.errstate(all="ignore"):
        values = np.concatenate(
            [equations.tabulate(data, t, grid.coordinates(), {}) for t in times]
        )
    modes = grid.to_modes(np.nan_to_num(values, posinf=0, neginf=0))
    allowed = tail**2 * grid.power(modes)
    while True:
        spare = (grid.tails(modes)[1] <= allowed).all(axis=-1) & np.greater(grid.shape, LEAST_SIZE)
        if not spare.any():
            return grid.shape
        coarser = grid.resized(np.where(spare, np.floor_divide(grid.shape, 2), grid.shape).tolist())
        grid, modes = coarser, coarser.adopt(modes, grid)
