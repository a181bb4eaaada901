"""What every smooth piece of a boundary can do, and the same for many pieces at once."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from pdeloom.geometry.arrays import blocks

Sample = tuple[np.ndarray, np.ndarray]
"""Points and the outward unit normals there, both (N, d)."""


class Piece(ABC):
    """A smooth piece of a boundary: a curve in the plane, a patch in other dimensions.

    The class methods take many pieces of one kind, so that a polygon's edges or a box's faces
    cost one pass through NumPy and not one each.
    """

    @property
    @abstractmethod
    def dimension(self) -> int:
        """That of the space around it."""

    @property
    @abstractmethod
    def measure(self) -> float: ...

    @property
    def log_measure(self) -> float:
        """Finite in hundreds of dimensions, where `measure` overflows or underflows."""
        return math.log(self.measure)

    @abstractmethod
    def moment(self, origin: np.ndarray) -> float:
        """∫ (x − origin)·n over the piece. Over a closed boundary it is d times the volume."""

    @abstractmethod
    def normals(self, points: np.ndarray) -> np.ndarray:
        """The outward unit normal where the piece is nearest to each point."""

    @abstractmethod
    def distance(self, points: np.ndarray) -> np.ndarray: ...

    @classmethod
    def distances(cls, pieces: Sequence[Self], points: np.ndarray) -> np.ndarray:
        """From each piece (rows) to each point (columns)."""
        return np.array([piece.distance(points) for piece in pieces])

    @classmethod
    @abstractmethod
    def draw(
        cls,
        pieces: Sequence[Self],
        which: np.ndarray,
        along: np.ndarray,
        rng: np.random.Generator,
        method: str,
    ) -> Sample:
        """A point on `pieces[i]` for each i of the sorted `which`.

        `along`, in [0, 1], places the point on a curve. Patches draw their own places.
        """


def by_kind(pieces: Sequence[Piece]) -> dict[type[Piece], list[Piece]]:
    kinds: dict[type[Piece], list[Piece]] = {}
    for piece in pieces:
        kinds.setdefault(type(piece), []).append(piece)
    return kinds


def distance_to(pieces: Sequence[Piece], points: np.ndarray) -> np.ndarray:
    """From each point to the nearest piece."""
    kinds = by_kind(pieces)
    distance = np.empty(len(points))
    for rows in blocks(len(points), min(len(pieces), 64)):
        distance[rows] = _distances(kinds, points[rows]).min(axis=0)
    return distance


def normals_of(pieces: Sequence[Piece], points: np.ndarray) -> np.ndarray:
    """The outward unit normal of the piece nearest to each point."""
    if len(pieces) == 1:
        return pieces[0].normals(points)
    kinds = by_kind(pieces)
    in_order = [piece for group in kinds.values() for piece in group]
    nearest = np.empty(len(points), dtype=int)
    for rows in blocks(len(points), min(len(pieces), 64)):
        nearest[rows] = _distances(kinds, points[rows]).argmin(axis=0)
    normals = np.empty(points.shape)
    for index in np.flatnonzero(np.bincount(nearest)):
        chosen = nearest == index
        normals[chosen] = in_order[index].normals(points[chosen])
    return normals


def _distances(kinds: dict[type[Piece], list[Piece]], points: np.ndarray) -> np.ndarray:
    return np.concatenate([kind.distances(group, points) for kind, group in kinds.items()])
