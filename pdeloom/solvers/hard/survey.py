"""What a look at some points says of each row: whether it can be built in, and how."""

import math

import numpy as np
import torch

from pdeloom.problems import partial
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.enrichment.local import coefficients
from pdeloom.solvers.hard.extra_fields import FirstOrder
from pdeloom.solvers.hard.rows import Places, Row, linear_rows
from pdeloom.solvers.hard.walls import Wall
from pdeloom.solvers.jets import Basis

_PROBES = 64
_INDEPENDENT = 1e-2
_AGREEING = 1e-11


class Survey:
    """Of the linear `rows`, those that are `built` in. `spreads` is explained by `ExactModel`."""

    def __init__(self, system: FirstOrder, built_in: BuiltIn) -> None:
        self._system, self._built_in, problem = system, built_in, system.stated
        self._points = problem.sample(_PROBES, np.random.default_rng(0), "lattice")
        self._basis = Basis.holding((number,) for number in range(len(problem.axes)))
        self._inside = Places(problem, self._basis, self._points)
        self.rows = linear_rows(system, built_in.lifts)
        self.built: list[Row] = []
        for row in self.rows:
            if all(self._is_usable(row, wall) for wall in row.walls):
                self.built.append(row)
        self.spreads = {
            (row, wall): self._spread(row, wall)
            for row in self.built
            for wall in row.walls
            if not self._keeps_the_start(row, wall)
        }

    def wraps(self, axis: int) -> bool:
        """Whether the ansatz is periodic along this axis if the network is."""
        problem = self._system.stated
        if problem.region and not problem.region.is_box:
            return False
        inside, ends = self._inside, [self._moved(axis, end) for end in problem.bounds[axis]]
        for row, wall in ((each, wall) for each in self.built for wall in each.walls):
            for usual, *pair in zip(*(p.read(row, wall) for p in (inside, *ends)), strict=True):
                if (pair[0] - pair[1]).value.abs().max() > _AGREEING * usual.value.abs().max():
                    return False
        return True

    def _is_usable(self, row: Row, wall: Wall) -> bool:
        """Whether it is finite, and says something new about its highest derivatives everywhere."""
        if not all(each.channels.isfinite().all() for each in self._inside.read(row, wall)):
            return False
        alike = [each for each in self.built if each.walls is row.walls and each.order == row.order]
        matrix = np.zeros((_PROBES, len(alike) + 1, len(self._system.meanings)), complex)
        for number, each in enumerate([*alike, row]):
            values = self._inside.read(each, wall)[0].value[each.leading].numpy()
            largest = np.abs(values).max() or 1
            matrix[:, number, np.take(each.columns, each.leading)] = values.T / largest
        return bool(np.linalg.eigvalsh(matrix @ matrix.conj().mT).min() > _INDEPENDENT**2)

    def _keeps_the_start(self, row: Row, wall: Wall) -> bool:
        """Whether the lifts meet the row, to the order to which the start is built in."""
        system, problem, time = self._system, self._system.stated, self._system.stated.time
        if time is None:
            return True
        axis = problem.axes.index(time)
        roots = [problem.fields.index(system.meanings[k].field) for k in row.columns]
        orders = set(self._built_in.vanishing[roots, axis, 0].tolist())
        if len(orders) > 1 or not (order := orders.pop()):
            return not orders
        start = self._moved(axis, time.low, Basis.holding([(axis,) * (order - 1)]))
        powers = torch.tensor([(time.high - time.low) ** k for k in range(order)], device="cpu")
        misfit = start.read(row, wall)[1].channels.abs().amax(1) * powers
        lifts = list(system.lifts(self._built_in.lifts).values())
        sizes = self._inside.values([lifts[k] for k in row.columns]).value.abs().amax(1)
        factors, data = (each.value.abs() for each in self._inside.read(row, wall))
        return bool(misfit.max() <= _AGREEING * (factors.amax(1) @ sizes + data.max()))

    def _spread(self, row: Row, wall: Wall) -> float:
        """2√(κT) if the row's first field diffuses, and else the wall's own reach."""
        problem, field = self._system.stated, self._system.meanings[row.columns[0]].field
        assert problem.time is not None
        for equation in problem.equations:
            found = coefficients(problem, equation.residual, self._points, {})
            across = [found.get(partial(field, a.name, a.name), 0) for a in problem.space]
            rate = np.median(np.abs(found.get(partial(field, "t"), 0)))
            diffusion = max(np.median(np.abs(each)) for each in across)
            if rate > 0 and 0 < diffusion < math.inf:
                return 2 * math.sqrt(diffusion / rate * (problem.time.high - problem.time.low))
        return wall.reach

    def _moved(self, axis: int, position: float, basis: Basis | None = None) -> Places:
        points = self._points.copy()
        points[:, axis] = position
        return Places(self._system.stated, basis or self._basis, points)
