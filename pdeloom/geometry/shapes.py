"""What every shape can do, and the two shapes that exist in any dimension."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pdeloom.errors import InputError
from pdeloom.geometry.arrays import RELATIVE_TOLERANCE, as_numbers, as_points, lengths, rounding
from pdeloom.geometry.curves import Arc, Curve, edges


class Shape(ABC):
    """A closed body, to cut out of a region or to cut a region down to."""

    bounds: np.ndarray
    """The smallest box around it, (d, 2)."""

    @property
    def dimension(self) -> int:
        return len(self.bounds)

    @cached_property
    def widths(self) -> np.ndarray:
        return self.bounds[:, 1] - self.bounds[:, 0]

    def contains(self, points: ArrayLike) -> np.ndarray:
        """Whether each point is inside or on the surface."""
        tolerance = RELATIVE_TOLERANCE * self.widths.min() + rounding(self.bounds)
        return self.nearby_distance(as_points(points, self.dimension), tolerance) <= tolerance

    def nearby_distance(self, points: np.ndarray, reach: float) -> np.ndarray:
        """`distance`, except that it may be infinite where it is more than `reach`."""
        near = within(points, self.bounds, reach)
        distance = np.full(len(points), np.inf)
        if near.any():
            distance[near] = self.distance(points.compress(near, axis=0))
        return distance

    @abstractmethod
    def distance(self, points: ArrayLike) -> np.ndarray:
        """From each point to the surface, negative inside."""

    @abstractmethod
    def curves(self) -> list[Curve]:
        """The outline of a shape in the plane, anticlockwise."""


class Box(Shape):
    """The product of one [low, high] for each axis."""

    def __init__(self, bounds: ArrayLike) -> None:
        self.bounds = as_numbers(bounds, "A box's bounds")
        if self.bounds.ndim != 2 or self.bounds.shape[1] != 2 or not self.bounds.size:
            raise InputError("A box needs one [low, high] for each axis, as in [[0, 1], [0, 2]].")
        for low, high in self.bounds[self.widths <= 0]:
            raise InputError(f"A box's range [{low:g}, {high:g}] must run from low to high.")

    def __repr__(self) -> str:
        return f"Box({self.bounds.tolist()})"

    def distance(self, points: ArrayLike) -> np.ndarray:
        points = as_points(points, self.dimension)
        excess = np.maximum(self.bounds[:, 0] - points, points - self.bounds[:, 1])
        return lengths(np.maximum(excess, 0)) + np.minimum(excess.max(axis=1), 0)

    def curves(self) -> list[Curve]:
        x, y = self.bounds
        return edges(x[[0, 1, 1, 0]] + 1j * y[[0, 0, 1, 1]])


class Ball(Shape):
    """An interval, a disc, or a ball in three dimensions or more."""

    def __init__(self, center: ArrayLike, radius: float) -> None:
        self.center = np.atleast_1d(as_numbers(center, "A ball's center"))
        size = as_numbers(radius, "A ball's radius")
        if self.center.ndim != 1 or not self.center.size:
            raise InputError("A ball's center needs one number for each axis.")
        if size.ndim or size <= 0:
            raise InputError(f"A ball's radius must be one positive number, not {radius}.")
        self.radius = float(size)
        self.bounds = np.add.outer(self.center, [-self.radius, self.radius])

    def __repr__(self) -> str:
        return f"Ball({self.center.tolist()}, {self.radius})"

    def distance(self, points: ArrayLike) -> np.ndarray:
        return lengths(as_points(points, self.dimension) - self.center) - self.radius

    def nearby_distance(self, points: np.ndarray, reach: float) -> np.ndarray:
        return self.distance(points)

    def curves(self) -> list[Curve]:
        return [Arc(complex(*self.center), self.radius)]


def within(points: np.ndarray, bounds: np.ndarray, margin: float | np.ndarray) -> np.ndarray:
    """Whether each point is in the box widened by `margin`."""
    return ((points >= bounds[:, 0] - margin) & (points <= bounds[:, 1] + margin)).all(axis=1)


def overlap(bounds: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The bounds that two boxes share. Where they miss each other, low exceeds high."""
    return np.column_stack(
        [np.maximum(bounds[:, 0], other[:, 0]), np.minimum(bounds[:, 1], other[:, 1])]
    )
