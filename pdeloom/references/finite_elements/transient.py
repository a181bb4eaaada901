"""March a system through time, with steps as long as a tolerance allows."""

from collections.abc import Generator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import sympy
from numpy.polynomial import legendre

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem, evaluate
from pdeloom.references.approximation import Fields
from pdeloom.references.finite_elements.factors import Factors
from pdeloom.references.finite_elements.radau import STAGES, TO_LEGENDRE, Radau
from pdeloom.references.finite_elements.space import Space
from pdeloom.references.finite_elements.system import System
from pdeloom.references.piecewise import piece_edges, residuals

_MOST_BYTES = 700e6


@dataclass(frozen=True)
class TransientSolution:
    """Between `times[i]` and `times[i + 1]` the nodal values are the Legendre series `series[i]`.

    `errors` gauges each cell's share of the error.
    """

    problem: Problem
    initial: sympy.Expr
    space: Space
    times: np.ndarray
    series: list[np.ndarray]
    errors: np.ndarray

    def evaluate(self, points: np.ndarray) -> Fields:
        problem = self.problem
        column = problem.axes.index(problem.time)
        time = points[:, column]
        # Points on a grid repeat each place many times.
        places, place = np.unique(np.delete(points, column, axis=1) @ (1, 1j), return_inverse=True)
        at_places = self.space.values(*self.space.mesh.locate(places[:, None].view(float)))
        steps = np.searchsorted(self.times[1:-1], time)
        values = np.empty(len(points), dtype=self.series[0].dtype)
        for step in np.unique(steps):
            rows = np.flatnonzero(steps == step)
            start, stop = self.times[step : step + 2]
            coefficients = at_places[place[rows]] @ self.series[step]
            share = (time[rows] - start) / (stop - start)
            values[rows] = legendre.legval(2 * share - 1, coefficients.T, tensor=False)
        at_start = time <= self.times[0]
        values[at_start] = evaluate(self.initial, problem.bind(points[at_start]))
        return {problem.fields[0]: values}


def march(system: System, tolerance: float) -> Generator[None, None, TransientSolution | None]:
    """Yields before each step, so that it can be stopped. Returns the solution, or None if there
    is no room for it. A step adds less than `tolerance` to the relative l2 error."""
    form, (field,) = system.form, system.form.primary
    axis, space = form.problem.time, system.spaces[field]
    assert axis is not None and form.initial is not None
    span = axis.high - axis.low
    instant = 16 * np.spacing(max(abs(axis.low), abs(axis.high)))
    mass = system.mass(field)

    def norm(state: np.ndarray) -> float:
        return np.sqrt(abs(np.vdot(state, mass @ state)))

    load = system.load(field, system.volume.formulas(form.initial, axis.low))
    state = Factors(mass.astype(system.dtype)).solve(load)
    radau, largest = Radau(system, instant), norm(state)
    times, series, squares = [axis.low], [], np.zeros(len(system.mesh.cells))
    for start, stop in pairwise(piece_edges(axis, residuals(form.problem))):
        state = _meet_constraints(system, state, start + instant)
        # Data that disagree make a start rough, so steps begin short.
        steps = _Steps(start, stop, span * tolerance**0.6, (64 * instant, span * tolerance**0.2))
        while steps.left:
            yield
            stages = radau.step(state, times[-1], steps.length, max(tolerance / 100, 1e-13))
            if stages is None:
                steps.judge(np.inf)
                continue
            coefficients = TO_LEGENDRE @ np.vstack([state, stages])
            length, scale = steps.length, max(largest, norm(stages[-1]))
            error = norm(coefficients[-1]) * np.sqrt(length / span)
            if steps.judge(error / (tolerance * scale) if scale else 0):
                state, largest = stages[-1], scale
                times.append(steps.time)
                series.append(np.ascontiguousarray(coefficients.T))
                squares += length * space.detail(state)
                if len(series) * coefficients.nbytes > _MOST_BYTES:
                    return None
    return TransientSolution(
        form.problem, form.initial, space, np.array(times), series, np.sqrt(squares)
    )


def _meet_constraints(system: System, state: np.ndarray, time: float) -> np.ndarray:
    """The state an instant after the boundary values have jumped to those that are held."""
    constraints = system.constraints
    jump = constraints.held(time) - constraints.held_part(state)
    if not jump.any():
        return state
    free, mass = constraints.free, system.jacobian(state, system.zeros(), time, by_rate=True)
    return state + jump - free @ Factors(free.T @ mass @ free).solve(free.T @ (mass @ jump))


class _Steps:
    """Equal steps to `stop`. A new length costs a factorisation, so it must be worth one."""

    length: float
    left: int
    _taken: int

    def __init__(
        self, start: float, stop: float, first: float, limits: tuple[float, float]
    ) -> None:
        self.time, self._stop = start, stop
        self._shortest, self._longest = limits
        self._divide(max(first, self._shortest))

    def judge(self, error: float) -> bool:
        """Say whether a step stands, given its error over the allowed one, and plan the next."""
        factor = 0.8 * np.clip(error, 1e-6, 1e4) ** (-1 / (STAGES + 0.5))
        if not error <= 1:
            if self.length <= self._shortest:
                raise UnsupportedError(f"the solution seems to blow up near time {self.time:.6g}")
            self._divide(self.length * np.fmin(factor, 0.5))
            return False
        self.left, self._taken = self.left - 1, self._taken + 1
        self.time = self._stop - self.left * self.length
        longer = min(self.length * factor, self._longest)
        if self.left > 4 and longer >= self.length * (3 if self._taken < 12 else 1.5):
            self._divide(longer)
        return True

    def _divide(self, length: float) -> None:
        self.left, self._taken = int(np.ceil((self._stop - self.time) / length)), 0
        self.length = (self._stop - self.time) / self.left
