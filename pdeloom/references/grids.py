"""The points on which a reference is stored: a grid, or scattered points in many dimensions."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np

from pdeloom.errors import InputError, suggest
from pdeloom.problems import Problem
from pdeloom.problems.density import mass_sample

MOST_VALUES = 10**8
"""The most values, over all fields, that a grid may hold: 800 MB, or twice that if complex."""
DEFAULT_COUNTS = {1: 1001, 2: 257, 3: 65, 4: 21}
"""Points along each axis, by the number of axes. With more axes, the points are scattered."""
DEFAULT_TIME_COUNTS = {1: 1001, 2: 101, 3: 51, 4: 21}
SCATTERED_COUNT = 10_000


@dataclass(frozen=True)
class Nodes:
    axes: dict[str, np.ndarray]
    is_grid: bool

    @property
    def shape(self) -> tuple[int, ...]:
        lengths = tuple(map(len, self.axes.values()))
        return lengths if self.is_grid else lengths[:1]

    def points(self, indices: np.ndarray) -> np.ndarray:
        """The points (N, axes) with these flat indices."""
        places = np.unravel_index(indices, self.shape) * (1 if self.is_grid else len(self.axes))
        return np.column_stack([x[at] for x, at in zip(self.axes.values(), places, strict=True)])


def choose_nodes(problem: Problem, grid: Mapping[str, int] | None) -> Nodes:
    """`grid` counts the points along any of the axes, with both ends included."""
    names = problem.axis_names
    if not grid and len(names) not in DEFAULT_COUNTS:
        rng = np.random.default_rng(0)
        points, _ = mass_sample(problem, problem.exact.values(), SCATTERED_COUNT, rng)
        return Nodes(dict(zip(names, points.T, strict=True)), is_grid=False)

    counts = {
        axis.name: (DEFAULT_TIME_COUNTS if axis.kind == "time" else DEFAULT_COUNTS).get(
            len(names), 5
        )
        for axis in problem.axes
    }
    for name, count in (grid or {}).items():
        if name not in counts:
            raise InputError(f"The grid names '{name}', which is no axis. {suggest(name, names)}")
        if not isinstance(count, int | np.integer) or count < 2:
            raise InputError(
                f"The grid needs a whole number of points along {name}, at least 2, not {count!r}."
            )
        counts[name] = int(count)
    if prod(counts.values()) * len(problem.fields) > MOST_VALUES:
        sizes = [*map(str, counts.values())]
        raise InputError(
            f"A grid of {' × '.join(sizes if len(sizes) <= 6 else [*sizes[:5], '…'])} points is "
            f"over the limit of {MOST_VALUES:,} values in all fields. Ask for fewer points, or "
            "for no grid."
        )
    axes = {axis.name: np.linspace(axis.low, axis.high, counts[axis.name]) for axis in problem.axes}
    return Nodes(axes, is_grid=True)
