"""High-order interpolation on a grid with holes."""

import math
from typing import NamedTuple

import numpy as np

_VALUES_AT_ONCE = 2**19


class _Stencil(NamedTuple):
    """Each point's place along one axis, and its centred stencil."""

    x: np.ndarray
    cell: np.ndarray  # index of the node at or below x
    on_node: np.ndarray
    indices: np.ndarray
    weights: np.ndarray


class HoleAwareStencils:
    """Lagrange interpolation, one axis after another, with stencils that slide away from holes.

    The order holds up to a hole's edge. A value is NaN only where a corner of its own cell is,
    or, for a point on a grid line, a corner on that line.
    """

    def __init__(self, axes: list[np.ndarray], values: np.ndarray, degrees: list[int]) -> None:
        self._axes = axes
        self._values = np.where(np.isfinite(values), values, np.nan).ravel()
        self._widths = [degree + 1 for degree in degrees]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        size = max(1, _VALUES_AT_ONCE // math.prod(self._widths))
        results = []
        for start in range(0, len(points), size):
            batch = points[start : start + size]
            stencils = list(map(_centred, self._axes, batch.T, self._widths))
            rows = np.arange(len(batch))
            results.append(self._along(0, stencils, rows, np.zeros_like(rows)))
        return np.concatenate(results)

    def _along(
        self, axis: int, stencils: list[_Stencil], rows: np.ndarray, lines: np.ndarray
    ) -> np.ndarray:
        """Interpolate from `axis` on, at the points `rows`, in the sub-grids numbered `lines`."""
        nodes, width, stencil = self._axes[axis], self._widths[axis], stencils[axis]

        def values_at(chosen: slice | np.ndarray, indices: np.ndarray) -> np.ndarray:
            flat = lines[chosen, None] * len(nodes) + indices
            if axis + 1 == len(self._axes):
                return self._values[flat]
            repeated = np.repeat(rows[chosen], indices.shape[1])
            return self._along(axis + 1, stencils, repeated, flat.ravel()).reshape(flat.shape)

        values = values_at(slice(None), stencil.indices[rows])
        results = np.einsum("ij,ij->i", values, stencil.weights[rows])

        spoilt = np.flatnonzero(np.isnan(results))
        own = stencil.cell[rows[spoilt]] - stencil.indices[rows[spoilt], 0]
        on_node = stencil.on_node[rows[spoilt]]
        results[spoilt[on_node]] = values[spoilt[on_node], own[on_node]]
        spoilt, own = spoilt[~on_node], own[~on_node]
        spoilt = spoilt[~np.isnan(values[spoilt, own] + values[spoilt, own + 1])]
        if len(spoilt):
            window = stencil.cell[rows[spoilt], None] + np.arange(2 - width, width)
            indices = window.clip(0, len(nodes) - 1)
            values = np.where(window == indices, values_at(spoilt, indices), np.nan)
            results[spoilt] = _slid(nodes[indices], values, stencil.x[rows[spoilt]], width)
        return results


def nearest_index(nodes: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.searchsorted((nodes[1:] + nodes[:-1]) / 2, x)


def _centred(nodes: np.ndarray, x: np.ndarray, width: int) -> _Stencil:
    cell = np.searchsorted(nodes, x, side="right") - 1
    indices = (cell + 1 - width // 2).clip(0, len(nodes) - width)[:, None] + np.arange(width)
    return _Stencil(x, cell, nodes[cell] == x, indices, _lagrange(nodes[indices], x))


def _slid(nodes: np.ndarray, values: np.ndarray, x: np.ndarray, width: int) -> np.ndarray:
    """Interpolate in the middle cell of each row, from the unbroken run of values around it."""
    middle = width - 1
    valid = ~np.isnan(values)
    low = middle - valid[:, middle - 1 :: -1].cumprod(axis=1).sum(axis=1)
    high = middle + valid[:, middle:].cumprod(axis=1).sum(axis=1)
    counts = np.minimum(high - low, width)
    starts = np.clip(middle - counts // 2, low, high - counts)
    results = np.empty(len(x), values.dtype)
    for count in np.unique(counts):
        rows = np.flatnonzero(counts == count)
        used = rows[:, None], starts[rows, None] + np.arange(count)
        results[rows] = (values[used] * _lagrange(nodes[used], x[rows])).sum(axis=1)
    return results


def _lagrange(nodes: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The weight of each node in each row's polynomial at x."""
    weights = np.ones_like(nodes)
    for j, k in zip(*np.nonzero(~np.eye(nodes.shape[1], dtype=bool)), strict=True):
        weights[:, j] *= (x - nodes[:, k]) / (nodes[:, j] - nodes[:, k])
    return weights
