"""Pieces of a boundary in the plane. Inside this package their points are complex numbers."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pdeloom.geometry.arrays import to_complex, to_points
from pdeloom.geometry.pieces import Piece, Sample

if TYPE_CHECKING:
    from pdeloom.geometry.boundary import BoundaryPart


class Projection(NamedTuple):
    """Where a curve is nearest to some points."""

    s: np.ndarray
    gap: np.ndarray  # from the curve to the point
    normal: np.ndarray

    @property
    def offset(self) -> np.ndarray:
        """The gap's part along the normal: negative on the region's side."""
        return dot(self.gap, self.normal)


class Curve(Piece):
    """A smooth curve with the region on its left. `s` runs from 0 to 1 in step with length."""

    part: "BoundaryPart"
    is_straight = False
    is_closed = False

    @property
    def dimension(self) -> int:
        return 2

    @property
    def length(self) -> float:
        return self.measure

    def at(self, s: ArrayLike) -> np.ndarray:
        """The points, (n, 2), at these shares of the way along."""
        return to_points(self.trace(np.atleast_1d(np.asarray(s, dtype=float)))[0])

    def normals(self, points: np.ndarray) -> np.ndarray:
        return to_points(self.project(to_complex(points)).normal)

    def distance(self, points: np.ndarray) -> np.ndarray:
        return np.abs(self.project(to_complex(points)).gap)

    def split(self, cuts: np.ndarray, tolerance: float) -> list[Self]:
        """The pieces between the cuts, given as values of s; none is shorter than `tolerance`."""
        least = tolerance / self.length
        cuts = np.sort(cuts)
        first = cuts[0] if self.is_closed and len(cuts) else 0.0
        cuts = cuts[(np.diff(cuts, prepend=first) > least) & (cuts < first + 1 - least)]
        return [self.between(a, b) for a, b in pairwise([first, *cuts, first + 1])]

    @property
    @abstractmethod
    def probes(self) -> np.ndarray:
        """Values of s so close that the curve turns only a little from one to the next."""

    @property
    @abstractmethod
    def bounds(self) -> np.ndarray:
        """A box around the curve, (2, 2)."""

    @abstractmethod
    def trace(self, s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points and the unit normals, which point to the right."""

    @abstractmethod
    def project(self, z: np.ndarray) -> Projection: ...

    @abstractmethod
    def between(self, first: float, last: float) -> Self:
        """The curve from one s to another; `between(1, 0)` is the reverse."""


@dataclass(eq=False)
class Segment(Curve):
    start: complex
    end: complex
    is_straight = True

    @property
    def measure(self) -> float:
        return abs(self.end - self.start)

    @property
    def probes(self) -> np.ndarray:
        return np.array([0.0, 1.0])

    @property
    def bounds(self) -> np.ndarray:
        return np.sort([[self.start.real, self.end.real], [self.start.imag, self.end.imag]])

    def moment(self, origin: np.ndarray) -> float:
        return dot(self.start - complex(*origin), -1j * (self.end - self.start))

    def trace(self, s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _on_segments(np.full(len(s), self.start), np.full(len(s), self.end), s)

    def project(self, z: np.ndarray) -> Projection:
        s, gap = _onto_segments(self.start, self.end, z)
        return Projection(s, gap, np.full(len(z), _right_of(self.end - self.start)))

    def between(self, first: float, last: float) -> Self:
        return type(self)(*self.trace(np.array([first, last]))[0].tolist())

    @classmethod
    def distances(cls, pieces: Sequence[Self], points: np.ndarray) -> np.ndarray:
        starts, ends = np.array([(piece.start, piece.end) for piece in pieces]).T[:, :, None]
        return np.abs(_onto_segments(starts, ends, to_complex(points))[1])

    @classmethod
    def draw(
        cls,
        pieces: Sequence[Self],
        which: np.ndarray,
        along: np.ndarray,
        rng: np.random.Generator,
        method: str,
    ) -> Sample:
        starts, ends = np.array([(piece.start, piece.end) for piece in pieces]).T
        z, normal = _on_segments(starts[which], ends[which], along)
        return to_points(z), to_points(normal)


@dataclass(eq=False)
class Arc(Curve):
    center: complex
    radius: float
    angle: float = 0.0
    sweep: float = math.tau  # negative where it runs clockwise

    def __post_init__(self) -> None:
        self.is_closed = math.isclose(abs(self.sweep), math.tau, rel_tol=1e-15)

    @property
    def measure(self) -> float:
        return self.radius * abs(self.sweep)

    @property
    def probes(self) -> np.ndarray:
        # A circle's probes overlap, so that nothing hides at its seam.
        overlap = 0.0371 if self.is_closed else 0.0
        return np.linspace(-overlap, 1 + overlap, 12)

    @property
    def bounds(self) -> np.ndarray:
        return np.add.outer([self.center.real, self.center.imag], [-self.radius, self.radius])

    def moment(self, origin: np.ndarray) -> float:
        chord = self.radius * np.diff(np.exp(1j * (self.angle + np.array([0, self.sweep]))))[0]
        return float(self.radius**2 * self.sweep + dot(self.center - complex(*origin), -1j * chord))

    def trace(self, s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        radial = np.exp(1j * (self.angle + self.sweep * s))
        return self.center + self.radius * radial, np.sign(self.sweep) * radial

    def project(self, z: np.ndarray) -> Projection:
        from_middle = np.angle((z - self.center) * np.exp(-1j * (self.angle + self.sweep / 2)))
        s = np.clip(0.5 + from_middle / self.sweep, 0, 1)
        foot, normal = self.trace(s)
        return Projection(s, z - foot, normal)

    def distance(self, points: np.ndarray) -> np.ndarray:
        if self.is_closed:
            return np.abs(np.abs(to_complex(points) - self.center) - self.radius)
        return super().distance(points)

    def between(self, first: float, last: float) -> Self:
        angle, sweep = self.angle + first * self.sweep, (last - first) * self.sweep
        return type(self)(self.center, self.radius, float(angle), float(sweep))

    @classmethod
    def draw(
        cls,
        pieces: Sequence[Self],
        which: np.ndarray,
        along: np.ndarray,
        rng: np.random.Generator,
        method: str,
    ) -> Sample:
        center = np.array([arc.center for arc in pieces])[which]
        radius, angle, sweep = np.array([(a.radius, a.angle, a.sweep) for a in pieces])[which].T
        radial = np.exp(1j * (angle + sweep * along))
        return to_points(center + radius * radial), to_points(np.sign(sweep) * radial)


def dot(a: Any, b: Any) -> Any:
    """The scalar product of vectors of the plane, given as complex numbers or arrays of them."""
    return a.real * b.real + a.imag * b.imag


def edges(corners: np.ndarray) -> list[Curve]:
    """The segments of the closed loop through these complex points."""
    loop = corners.tolist()
    return [Segment(start, end) for start, end in pairwise([*loop, loop[0]])]


def _right_of(direction: Any) -> Any:
    # Dividing the parts apart keeps the normal of an upright edge exactly ±1.
    length = np.abs(direction)
    return direction.imag / length - 1j * (direction.real / length)


def _on_segments(start: np.ndarray, end: np.ndarray, s: np.ndarray) -> Sample:
    # Both ends, and a coordinate that they share, come out exactly.
    return np.where(s == 1, end, start + s * (end - start)), _right_of(end - start)


def _onto_segments(start: Any, end: Any, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    relative, edge = z - start, end - start
    s = np.clip(dot(relative, edge) / dot(edge, edge), 0, 1)
    return s, relative - s * edge
