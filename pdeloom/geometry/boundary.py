"""The named parts of a region's boundary, and points on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pdeloom.errors import InputError
from pdeloom.geometry.arrays import as_points
from pdeloom.geometry.pieces import Piece, Sample, by_kind, distance_to, normals_of
from pdeloom.geometry.samplers import check_count, sequence


@dataclass(frozen=True, eq=False)
class BoundaryPart:
    """What is exposed of a face of the box, of the holes under one name, or of `inside`."""

    name: str
    face: tuple[int, int] | None
    """For a face of the box, its axis and side (0 low, 1 high)."""
    pieces: tuple[Piece, ...] = field(repr=False)

    @property
    def measure(self) -> float:
        """Length, area, and so on; an end of an interval counts 1."""
        return sum(piece.measure for piece in self.pieces)

    def sample(self, count: int, rng: np.random.Generator, method: str = "lattice") -> Sample:
        """Evenly spread points, and the unit normals there that point out of the region."""
        return sample_boundary([self], count, rng, method)

    def normals(self, points: ArrayLike) -> np.ndarray:
        """The outward unit normal where the part is nearest to each point."""
        return normals_of(self.pieces, as_points(points, self.pieces[0].dimension))

    def distance(self, points: ArrayLike) -> np.ndarray:
        return distance_to(self.pieces, as_points(points, self.pieces[0].dimension))


def sample_boundary(
    parts: Sequence[BoundaryPart], count: int, rng: np.random.Generator, method: str = "lattice"
) -> Sample:
    """Points on the parts in proportion to measure, and their outward normals, in random order."""
    if not parts:
        raise InputError("There is no boundary part to sample.")
    check_count(count)
    kinds = by_kind([piece for part in parts for piece in part.pieces])
    log_measures = np.array([piece.log_measure for group in kinds.values() for piece in group])
    weights = np.exp(log_measures - log_measures.max())
    ends = np.cumsum(weights)

    # Lay the pieces end to end and spread the points along them all.
    if method == "lattice":
        places = (np.arange(count) + rng.random()) / max(count, 1) * ends[-1]
    else:
        places = np.sort(sequence(count, 1, rng, method)[:, 0]) * ends[-1]
    which = np.searchsorted(ends[:-1], places, side="right")
    along = np.clip(1 - (ends[which] - places) / weights[which], 0, 1)

    points, normals = np.empty((2, count, parts[0].pieces[0].dimension))
    first = 0
    for kind, group in kinds.items():
        rows = slice(*np.searchsorted(which, [first, first + len(group)]))
        if rows.stop > rows.start:
            drawn = kind.draw(group, which[rows] - first, along[rows], rng, method)
            points[rows], normals[rows] = drawn
        first += len(group)
    order = rng.permutation(count)
    return points.take(order, axis=0), normals.take(order, axis=0)
