"""A solution over time, kept as its schedule of steps and as many states as memory allows."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pdeloom.references.approximation import Fields
from pdeloom.references.spectral.equations import PeriodicEquations
from pdeloom.references.spectral.etdrk4 import ModalSystem, Step
from pdeloom.references.spectral.within_step import WithinStep

MEMORY = 2**27
"""Bytes of states to keep. Beyond that they are thinned, and stepped to again when needed."""


@dataclass(frozen=True)
class _Entry:
    t: float
    h: float
    system: ModalSystem


class Trajectory:
    """`tolerance` is the relative error that summing the series may add."""

    def __init__(self, equations: PeriodicEquations, tolerance: float) -> None:
        self.equations, self.tolerance = equations, tolerance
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
            shares = entry.system.vectors[: len(values)]
            within = WithinStep(entry.system.grid, shares, step, self.tolerance)
            values[:, group] = within.evaluate(theta, x[group])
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
