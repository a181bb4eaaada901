"""A solution over time, kept as its schedule of steps and as many states as memory allows."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pdeloom.references.approximation import Fields
from pdeloom.references.spectral.equations import PeriodicEquations
from pdeloom.references.spectral.etdrk4 import ModalSystem, Step

MEMORY = 2**27
"""Bytes of states to keep. Beyond that they are thinned, and stepped to again when needed."""
ENTRIES_AT_ONCE = 2**19


@dataclass(frozen=True)
class _Entry:
    t: float
    h: float
    system: ModalSystem


class Trajectory:
    def __init__(self, equations: PeriodicEquations) -> None:
        self.equations = equations
        self._schedule: list[_Entry] = []
        self._states: dict[int, np.ndarray] = {}
        self._stride = 1
        self._bytes = 0

    def record(self, t: float, h: float, system: ModalSystem, start: np.ndarray) -> None:
        if len(self._schedule) % self._stride == 0:
            self._states[len(self._schedule)] = start
            self._bytes += start.nbytes
        self._schedule.append(_Entry(t, h, system))
        if self._bytes > MEMORY:
            self._stride *= 2
            self._states = {i: kept for i, kept in self._states.items() if i % self._stride == 0}
            self._bytes = sum(kept.nbytes for kept in self._states.values())

    def evaluate(self, points: np.ndarray) -> Fields:
        equations, problem = self.equations, self.equations.problem
        t = points[:, problem.axes.index(equations.time)]
        x = points[:, [problem.axes.index(axis) for axis in problem.space]]
        values = np.empty((len(problem.fields), len(points)), complex)
        # At the start the formula itself is the answer; no series converges fast to a kink.
        at_start = t <= equations.time.low
        values[:, at_start] = equations.initial_state(tuple(x[at_start].T))[: len(values)]

        order = np.argsort(t)[at_start.sum() :]
        index_of = np.searchsorted([entry.t for entry in self._schedule], t[order]) - 1
        indices, firsts = np.unique(index_of, return_index=True)
        groups = np.split(order, firsts)[1:]
        for group, (entry, step) in zip(groups, self._replay(indices), strict=True):
            theta = (t[group] - entry.t) / entry.h
            values[:, group] = _within_step(entry.system, step, len(values), theta, x[group])
        return dict(zip(problem.fields, values if problem.is_complex else values.real, strict=True))

    def _replay(self, indices: np.ndarray) -> Iterator[tuple[_Entry, Step]]:
        """These steps again, each from the nearest state that is known."""
        kept = list(self._states)
        reached = -1
        for index in indices:
            if (nearest := kept[bisect_right(kept, index) - 1]) > reached:
                reached, state = nearest, self._states[nearest]
                system = self._schedule[nearest].system
            for entry in self._schedule[reached : index + 1]:
                step = entry.system.step(entry.t, entry.system.adopt(state, system), entry.h)
                state, system = step.end, entry.system
            reached = index + 1
            yield entry, step


def _within_step(
    system: ModalSystem, step: Step, field_count: int, theta: np.ndarray, x: np.ndarray
) -> np.ndarray:
    """The fields (fields, N) at the fractions `theta` of a step, which are sorted."""
    grid, shares = system.grid, system.vectors[:field_count]
    instants, firsts = np.unique(theta, return_index=True)
    if len(instants) <= max(2, len(theta) // 32):
        return np.hstack(
            [
                grid.sum_series((shares * step.at(instant)).sum(axis=1), group)
                for instant, group in zip(instants, np.split(x, firsts[1:]), strict=True)
            ]
        )

    # With a time for each point, sum over space first: once for each power of θ.
    amplitudes, polynomial = step.expansion()
    series = grid.sum_series((shares * polynomial[:, None]).sum(axis=2), x)
    values = np.polynomial.polynomial.polyval(theta, series, tensor=False)

    # Fast modes are added one by one, while they are still above rounding.
    amplitudes = shares * amplitudes * grid.multiplicity
    floor = 1e-16 * np.sqrt(grid.power((shares * step.end).sum(axis=1)))
    alive = np.moveaxis(np.abs(amplitudes), 0, -1) * np.exp(step.z.real * theta[0])[..., None]
    component, *mode = np.nonzero((alive > floor).any(axis=-1))
    numbers = [k.ravel()[i] for k, i in zip(grid.mode_numbers, mode, strict=True)]
    exponents = np.vstack([step.z[component, *mode], 1j * np.array(numbers)])
    places = np.column_stack([theta, grid.angles(x)])
    batches = np.array_split(places, len(places) * len(component) // ENTRIES_AT_ONCE + 1)
    amplitudes = amplitudes[:, component, *mode]
    return values + np.hstack([amplitudes @ np.exp(batch @ exponents).T for batch in batches])
