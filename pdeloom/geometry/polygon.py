"""Simple polygons."""

import numpy as np
from numpy.typing import ArrayLike

from pdeloom.errors import InputError
from pdeloom.geometry.arrays import (
    RELATIVE_TOLERANCE,
    as_numbers,
    as_points,
    blocks,
    rounding,
    to_complex,
    to_points,
)
from pdeloom.geometry.curves import Curve, dot, edges
from pdeloom.geometry.pieces import distance_to
from pdeloom.geometry.shapes import Shape

_MOST_POINTS = 20_000  # Checking an outline takes time in proportion to their square.


class Polygon(Shape):
    """The inside of a loop of vertices, in either direction, which must not meet itself."""

    def __init__(self, vertices: ArrayLike) -> None:
        z = read_outline(vertices, "A polygon")
        if z[0] == z[-1]:
            z = z[:-1]
        check_simple(z, "The polygon")
        self._corners = anticlockwise(z)
        self._edges = edges(self._corners)
        self.vertices = to_points(self._corners)
        self.bounds = np.column_stack([self.vertices.min(axis=0), self.vertices.max(axis=0)])

    def __repr__(self) -> str:
        return f"Polygon({len(self.vertices)} vertices)"

    def distance(self, points: ArrayLike) -> np.ndarray:
        points = as_points(points, 2)
        return np.where(self._encloses(points), -1, 1) * distance_to(self._edges, points)

    def curves(self) -> list[Curve]:
        return edges(self._corners)

    def _encloses(self, points: np.ndarray) -> np.ndarray:
        """Whether a ray along x from each point crosses an odd number of edges."""
        start, end = self._corners[:, None], np.roll(self._corners, -1)[:, None]
        odd = np.empty(len(points), dtype=bool)
        for rows in blocks(len(points), len(start)):
            x, y = points[rows].T
            is_left = (end - start).real * (y - start.imag) > (end - start).imag * (x - start.real)
            rises = end.imag > y
            odd[rows] = np.logical_xor.reduce(((start.imag > y) != rises) & (is_left == rises))
        return odd


def read_outline(vertices: ArrayLike, what: str) -> np.ndarray:
    """Vertices as complex numbers, without repeats. A last one that closes the loop is exact."""
    points = as_numbers(vertices, f"{what}'s points")
    if points.ndim != 2 or points.shape[1] != 2 or not points.size:
        raise InputError(f"{what} needs a list of [x, y] points.")
    if len(points) > _MOST_POINTS:
        raise InputError(
            f"{what} has {len(points):,} points, over the limit of {_MOST_POINTS:,}. Thin them out."
        )
    z = to_complex(points)
    tolerance = _tolerance(z)
    z = z[np.concatenate([[True], np.abs(np.diff(z)) > tolerance])]
    if abs(z[-1] - z[0]) <= tolerance:
        z[-1] = z[0]
    if len(set(z.tolist())) < 3:
        raise InputError(f"{what} needs three different points or more.")
    return z


def anticlockwise(z: np.ndarray) -> np.ndarray:
    relative = z - z[0]
    return z if dot(1j * relative, np.roll(relative, -1)).sum() > 0 else z[::-1]


def check_simple(z: np.ndarray, what: str) -> None:
    """Refuse a closed loop in which two edges cross, or a vertex lies on an edge not its own."""
    tolerance = _tolerance(z)
    index, edge = np.arange(len(z)), np.roll(z, -1) - z
    length = np.abs(edge)
    for rows in blocks(len(z), len(z)):
        # Every vertex (columns) in the frame of each edge (rows), which lies along the real axis.
        local = (z - z[rows, None]) * (edge.conj() / length)[rows, None]
        reach = length[rows, None]
        touches = np.abs(local - np.clip(local.real, 0, reach)) <= tolerance
        touches &= (index - index[rows, None]) % len(z) > 1
        after = np.roll(local, -1, axis=1)
        straddles = (np.minimum(local.imag, after.imag) < -tolerance) & (
            np.maximum(local.imag, after.imag) > tolerance
        )
        share = local.imag / np.where(straddles, local.imag - after.imag, np.inf)
        meeting = local.real + share * (after - local).real
        crosses = straddles & (meeting >= 0) & (meeting <= reach)
        for row, column in np.argwhere(touches | crosses):
            place = z[column] + share[row, column] * edge[column]
            raise InputError(
                f"{what} meets itself at ({place.real:g}, {place.imag:g})."
                " List its points in order, once around the outline."
            )


def _tolerance(z: np.ndarray) -> float:
    return RELATIVE_TOLERANCE * min(np.ptp(z.real), np.ptp(z.imag)) + rounding(z)
