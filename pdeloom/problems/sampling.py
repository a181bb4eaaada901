"""The whole domain, in space, time and parameters: which points it holds, and samples of them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import sympy

from pdeloom.errors import InputError
from pdeloom.geometry import BoundaryPart, Region, sample_boundary, unit_cube
from pdeloom.problems.domain import Axis
from pdeloom.problems.places import listed
from pdeloom.problems.symbols import normal

# A section that holds less than one point in this many counts as empty.
_RAREST = 100_000


class Domain:
    """Points are arrays (N, len(axes)), with a column for each axis."""

    def __init__(self, axes: Sequence[Axis], region: Region | None) -> None:
        self.axes = tuple(axes)
        self.region = region
        self.axis_names = tuple(axis.name for axis in axes)
        self.time = next((axis for axis in axes if axis.kind == "time"), None)
        self.space = tuple(axis for axis in axes if axis.kind == "space")
        self.bounds = np.array([(axis.low, axis.high) for axis in axes])
        self.bounds.flags.writeable = False
        self._by_name = dict(zip(self.axis_names, axes, strict=True))
        self._in_space = np.array([axis.kind == "space" for axis in axes])

    def axis(self, name: str) -> Axis:
        return self._by_name[name]

    @cached_property
    def open_parts(self) -> tuple[BoundaryPart, ...]:
        """The parts of the spatial boundary that can take a condition: all but periodic faces."""
        parts = self.region.parts if self.region else ()
        return tuple(p for p in parts if p.face is None or not self.space[p.face[0]].periodic)

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Which points lie in the domain or on its boundary."""
        points = self._as_points(points)
        others = ~self._in_space
        (low, high), slack = self.bounds[others].T, np.array([a.slack for a in self.axes])[others]
        within = ((points[:, others] >= low - slack) & (points[:, others] <= high + slack)).all(1)
        return within & self.region.contains(points[:, self._in_space]) if self.region else within

    def bind(
        self, points: np.ndarray, normals: np.ndarray | None = None
    ) -> dict[sympy.Symbol, np.ndarray]:
        """The values of the axes, and of the normal's components, for `evaluate`."""
        columns = self._as_points(points).T
        values = {axis.symbol: column for axis, column in zip(self.axes, columns, strict=True)}
        if normals is not None:
            components = zip(self.space, self._as_points(normals).T[self._in_space], strict=True)
            values |= {normal(axis.name): component for axis, component in components}
        return values

    def sample(self, count: int, rng: np.random.Generator, method: str = "sobol") -> np.ndarray:
        """Points spread evenly over the domain."""
        points = self._in_box(np.ones(len(self.axes), bool), count, rng, method)
        if self.region and not self.region.is_box:
            # Redrawing only those that miss keeps the others even across space and time together.
            missed = np.flatnonzero(~self.region.contains(points[:, self._in_space]))
            if len(missed):
                redrawn = self.region.sample(len(missed), rng, method)
                points[np.ix_(missed, self._in_space)] = redrawn
        return points

    def sample_parts(
        self, parts: Sequence[BoundaryPart], count: int, rng: np.random.Generator, method: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Points on parts of the spatial boundary, at any time, with their outward normals."""
        if len(self.axes) == 1 and all(part.face for part in parts):
            ends, outward = zip(*(part.sample(1, rng) for part in parts), strict=True)
            return np.concatenate(ends), np.concatenate(outward)
        on_boundary, outward_normals = sample_boundary(parts, count, rng, method)
        points, normals = np.zeros((2, count, len(self.axes)))
        # Each end of an interval gets a sequence of its own, since a random half of one is uneven.
        groups = on_boundary[:, 0] if len(self.space) == 1 else np.zeros(count)
        for group in np.unique(groups):
            rows = groups == group
            points[rows] = self._in_box(~self._in_space, int(rows.sum()), rng, method)
        points[:, self._in_space], normals[:, self._in_space] = on_boundary, outward_normals
        return points, normals

    def sample_section(
        self, fixed: Mapping[str, float], count: int, rng: np.random.Generator, method: str
    ) -> np.ndarray:
        """Points with some axes fixed: one if all are, and none if the domain has none."""
        free = np.array([name not in fixed for name in self.axis_names])
        values = [fixed[name] for name in self.axis_names if name in fixed]
        if not free.any():
            point = np.array([values])
            return point[self.contains(point)]
        if self.region and not self.region.is_box and free[self._in_space].all():
            points = self.sample(count, rng, method)
            points[:, ~free] = values
            return points
        kept, drawn = np.empty((0, len(self.axes))), 0
        while not drawn or (len(kept) < count and (len(kept) or drawn < _RAREST)):
            points = self._in_box(free, max(count, min(drawn, _RAREST), 1), rng, method)
            points[:, ~free] = values
            kept, drawn = np.concatenate([kept, points[self.contains(points)]]), drawn + len(points)
        return kept[:count]

    def _in_box(
        self, columns: np.ndarray, count: int, rng: np.random.Generator, method: str
    ) -> np.ndarray:
        """Points with these columns spread over their ranges, and the others zero."""
        points = np.zeros((count, len(self.axes)))
        if columns.any():
            low, high = self.bounds[columns].T
            points[:, columns] = low + (high - low) * unit_cube(count, len(low), rng, method)
        return points

    def _as_points(self, points: np.ndarray) -> np.ndarray:
        points = np.asarray(points, dtype=float)
        if points.ndim != 2 or points.shape[1] != len(self.axes):
            raise InputError(
                f"Points must have shape (N, {len(self.axes)}), with a column for each of "
                f"{listed(self.axis_names)}; these have shape {points.shape}."
            )
        return points
