"""Values between a dataset's points."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.interpolate import LinearNDInterpolator, NdBSpline, make_interp_spline
from scipy.spatial import Delaunay, KDTree, QhullError

from pdeloom.datasets.dataset import Arrays
from pdeloom.datasets.stencils import HoleAwareStencils, nearest_index
from pdeloom.errors import InputError

# Relative to an axis's extent: how near counts as on a node, and how far beyond an end as on it.
_ON_NODE = 1e-12
_ON_END = 1e-9
_MOST_SCATTERED_AXES = 4


def interpolant(axes: Arrays, fields: Arrays, is_grid: bool) -> Callable[[Arrays], Arrays]:
    """A function from flat coordinates to flat fields that is NaN beyond the data."""
    ranges = {name: (values.min(), values.max()) for name, values in axes.items()}
    # An axis with a single value only decides whether a point is inside.
    varying = {name: axes[name] for name, (low, high) in ranges.items() if low < high}
    if is_grid:
        fields = {name: values.squeeze() for name, values in fields.items()}
    kind = _Grid if is_grid or not varying else _Scattered
    inner = kind(list(varying.values()), fields)

    def evaluate(coordinates: Arrays) -> Arrays:
        inside = np.ones(len(next(iter(coordinates.values()))), dtype=bool)
        for name, (low, high) in ranges.items():
            slack = _ON_END * (high - low or abs(high))
            inside &= (coordinates[name] >= low - slack) & (coordinates[name] <= high + slack)
        results = {name: np.full(len(inside), np.nan, v.dtype) for name, v in fields.items()}
        if inside.any():
            points = [coordinates[name][inside].clip(*ranges[name]) for name in varying]
            for name, values in inner(points).items():
                results[name][inside] = values
        return results

    return evaluate


class _Grid:
    """A tensor spline for each whole field; local polynomials for each field with holes."""

    def __init__(self, axes: list[np.ndarray], fields: Arrays) -> None:
        orders = [np.argsort(nodes) for nodes in axes]
        self._axes = [nodes[order] for nodes, order in zip(axes, orders, strict=True)]
        self._fields = {name: values[np.ix_(*orders)] for name, values in fields.items()}

    def __call__(self, points: list[np.ndarray]) -> Arrays:
        if not points:
            return {name: values.flat[0] for name, values in self._fields.items()}
        indices, snapped, on_node = [], [], np.ones(len(points[0]), dtype=bool)
        for nodes, x in zip(self._axes, points, strict=True):
            index = nearest_index(nodes, x)
            is_near = abs(nodes[index] - x) <= _ON_NODE * np.ptp(nodes)
            indices.append(index)
            snapped.append(np.where(is_near, nodes[index], x))
            on_node &= is_near
        results = {name: values[tuple(indices)] for name, values in self._fields.items()}
        if len(between := np.column_stack(snapped)[~on_node]):
            for name, values in results.items():
                values[~on_node] = self._between[name](between)
        return results

    @cached_property
    def _between(self) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
        degrees = [_degree(nodes, len(self._axes)) for nodes in self._axes]
        return {
            name: (_spline if np.isfinite(values).all() else HoleAwareStencils)(
                self._axes, values, degrees
            )
            for name, values in self._fields.items()
        }


def _degree(nodes: np.ndarray, dimension: int) -> int:
    steps = np.diff(nodes)
    # Polynomials swing wildly across uneven steps, such as those of a sweep over decades.
    if (np.maximum(steps[1:], steps[:-1]) > 4 * np.minimum(steps[1:], steps[:-1])).any():
        return 1
    # A point costs (degree + 1)^dimension values.
    return min(len(nodes) - 1, 5 if dimension <= 4 else 3 if dimension <= 6 else 1)


def _spline(axes: list[np.ndarray], values: np.ndarray, degrees: list[int]) -> NdBSpline:
    knots = []
    for axis, (nodes, degree) in enumerate(zip(axes, degrees, strict=True)):
        spline = make_interp_spline(nodes, values, k=degree, axis=axis)
        values = np.moveaxis(spline.c, 0, axis)
        knots.append(spline.t)
    return NdBSpline(tuple(knots), values, tuple(degrees))


class _Scattered:
    """Exact at the nodes, and linear on their Delaunay triangulation."""

    def __init__(self, axes: list[np.ndarray], fields: Arrays) -> None:
        nodes = np.column_stack(axes)
        self._low, self._extent = nodes.min(axis=0), np.ptp(nodes, axis=0)
        self._nodes = (nodes - self._low) / self._extent
        self._tree = KDTree(self._nodes)
        self._fields = fields

    def __call__(self, points: list[np.ndarray]) -> Arrays:
        scaled = (np.column_stack(points) - self._low) / self._extent
        distance, nearest = self._tree.query(scaled, distance_upper_bound=_ON_NODE)
        between = np.isinf(distance)
        nearest[between] = 0
        results = {name: values[nearest] for name, values in self._fields.items()}
        if between.any():
            for name, values in results.items():
                values[between] = self._linear(self._fields[name], scaled[between])
        return results

    def _linear(self, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        if self._nodes.shape[1] == 1:
            order = np.argsort(self._nodes[:, 0])
            return np.interp(points[:, 0], self._nodes[order, 0], values[order])
        # The search for a point's triangle walks from the last one found, so keep walks short.
        order = KDTree(points).indices
        results = np.empty(len(points), values.dtype)
        results[order] = LinearNDInterpolator(self._triangulation, values)(points[order])
        return results

    @cached_property
    def _triangulation(self) -> Delaunay:
        advice = "Evaluate the data at their own points."
        if self._nodes.shape[1] > _MOST_SCATTERED_AXES:
            raise InputError(
                f"Scattered data in over {_MOST_SCATTERED_AXES} axes cannot be interpolated. "
                + advice
            )
        try:
            return Delaunay(self._nodes)
        except QhullError as error:
            raise InputError(
                f"These scattered data lie on one line or plane, and say nothing off it. {advice}"
            ) from error
