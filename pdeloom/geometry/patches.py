"""Pieces of a boundary in one dimension, or in three or more: flat facets and spheres."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pdeloom.geometry.arrays import lengths
from pdeloom.geometry.envelopes import Block, Sector, direction_inputs, directions
from pdeloom.geometry.pieces import Piece, Sample
from pdeloom.geometry.samplers import draw_accepted, sequence
from pdeloom.geometry.shapes import Ball


class Patch(Piece):
    """A piece that draws its own points."""

    @property
    def measure(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_measure))

    @abstractmethod
    def scatter(self, count: int, rng: np.random.Generator, method: str) -> np.ndarray:
        """`count` points, spread evenly over the patch."""

    @classmethod
    def draw(
        cls,
        pieces: Sequence[Self],
        which: np.ndarray,
        along: np.ndarray,
        rng: np.random.Generator,
        method: str,
    ) -> Sample:
        counts = np.bincount(which, minlength=len(pieces))
        drawn = [(p, p.scatter(n, rng, method)) for p, n in zip(pieces, counts, strict=True) if n]
        return (
            np.concatenate([points for _, points in drawn]),
            np.concatenate([patch.normals(points) for patch, points in drawn]),
        )


@dataclass(eq=False)
class Facet(Patch):
    """The box `bounds` flattened to `position` along `axis`. Its normal is `sign` along it."""

    bounds: np.ndarray
    axis: int
    position: float
    sign: int

    @property
    def dimension(self) -> int:
        return len(self.bounds)

    @property
    def extent(self) -> np.ndarray:
        """The bounds along the other axes."""
        return np.delete(self.bounds, self.axis, axis=0)

    @cached_property
    def measure(self) -> float:
        return math.prod(np.diff(self.extent).ravel().tolist(), start=1.0)

    @cached_property
    def log_measure(self) -> float:
        return Block(self.extent).log_measure

    def moment(self, origin: np.ndarray) -> float:
        return self.measure * self.sign * float(self.position - origin[self.axis])

    def normals(self, points: np.ndarray) -> np.ndarray:
        normals = np.zeros(points.shape)
        normals[:, self.axis] = self.sign
        return normals

    def distance(self, points: np.ndarray) -> np.ndarray:
        gap = points - np.clip(points, *self.bounds.T)
        gap[:, self.axis] = points[:, self.axis] - self.position
        return lengths(gap)

    def scatter(self, count: int, rng: np.random.Generator, method: str) -> np.ndarray:
        return self.lift(Block(self.extent).draw(count, rng, method))

    def lift(self, flat: np.ndarray) -> np.ndarray:
        """Points of the facet's plane, from their coordinates along the other axes."""
        return np.insert(flat, self.axis, self.position, axis=1)

    @classmethod
    def draw(
        cls,
        pieces: Sequence[Self],
        which: np.ndarray,
        along: np.ndarray,
        rng: np.random.Generator,
        method: str,
    ) -> Sample:
        if method == "grid":  # each facet needs a whole grid, not a run of one
            return super().draw(pieces, which, along, rng, method)
        count, d = len(which), pieces[0].dimension
        if all(facet.bounds is pieces[0].bounds for facet in pieces):
            low, high = pieces[0].bounds.T
        else:
            low, high = np.array([facet.bounds for facet in pieces])[which].transpose(2, 0, 1)
        axis, position, sign = np.array([(f.axis, f.position, f.sign) for f in pieces])[which].T
        is_flat = np.arange(d) == axis[:, None]
        unit = np.zeros((count, d))
        unit[~is_flat] = sequence(count, d - 1, rng, method).ravel()
        points, normals = np.minimum(low + (high - low) * unit, high), np.zeros((count, d))
        points[is_flat], normals[is_flat] = position, sign
        return points, normals


@dataclass(eq=False)
class Disc(Patch):
    """A body of one dimension less, laid in a facet's plane around what a ball keeps of it."""

    facet: Facet
    body: Block | Sector

    @property
    def dimension(self) -> int:
        return self.facet.dimension

    @property
    def log_measure(self) -> float:
        return self.body.log_measure

    def moment(self, origin: np.ndarray) -> float:
        return self.measure * self.facet.sign * float(self.facet.position - origin[self.facet.axis])

    def normals(self, points: np.ndarray) -> np.ndarray:
        return self.facet.normals(points)

    def distance(self, points: np.ndarray) -> np.ndarray:
        return self.facet.distance(points)

    def scatter(self, count: int, rng: np.random.Generator, method: str) -> np.ndarray:
        return self.facet.lift(self.body.draw(count, rng, method))


@dataclass(eq=False)
class Sphere(Patch):
    """The round surface of a sector. `sign` is +1 where the region is inside it."""

    sector: Sector
    sign: int

    @property
    def ball(self) -> Ball:
        return self.sector.ball

    @property
    def dimension(self) -> int:
        return self.ball.dimension

    @cached_property
    def log_measure(self) -> float:
        return self.sector.log_measure + math.log(self.dimension / self.ball.radius)

    def moment(self, origin: np.ndarray) -> float:
        d = self.dimension
        mean_size = math.exp(math.lgamma(d / 2) - math.lgamma((d + 1) / 2)) / math.sqrt(math.pi)
        mean_direction = mean_size * self.sector.folds
        lever = self.ball.radius + float((self.ball.center - origin) @ mean_direction)
        return self.measure * self.sign * lever

    def normals(self, points: np.ndarray) -> np.ndarray:
        radial = points - self.ball.center
        radial[~radial.any(axis=1), 0] = 1  # from the centre, every direction is nearest
        return radial * (self.sign / lengths(radial))[:, None]

    def distance(self, points: np.ndarray) -> np.ndarray:
        return np.abs(self.ball.distance(points))

    def scatter(self, count: int, rng: np.random.Generator, method: str) -> np.ndarray:
        unit = sequence(count, direction_inputs(self.dimension), rng, method)
        return self.sector.place(directions(unit, self.dimension))


@dataclass(eq=False)
class Cap(Sphere):
    """The part of a sphere within `angle` of the unit vector `pole`.

    Points drawn over the whole of a large sphere would all miss a small box that it cuts.
    """

    pole: np.ndarray
    angle: float

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Angles from the pole, and ∫ sinᵈ⁻² up to each, in units of its value at the rim."""
        angles, step = np.linspace(0, self.angle, 4097, retstep=True)
        density = (np.sin(angles[1:] - step / 2) / math.sin(self.angle)) ** (self.dimension - 2)
        return angles, np.concatenate([[0], np.cumsum(density * step)])

    @cached_property
    def log_measure(self) -> float:
        d, radius = self.dimension, self.ball.radius
        unit_rim = math.log(2) + (d - 1) / 2 * math.log(math.pi) - math.lgamma((d - 1) / 2)
        rim = unit_rim + (d - 2) * math.log(radius * math.sin(self.angle))
        return rim + math.log(radius * self._table[1][-1])

    def moment(self, origin: np.ndarray) -> float:
        mean_cosine = math.sin(self.angle) / ((self.dimension - 1) * self._table[1][-1])
        lever = self.ball.radius + mean_cosine * float((self.ball.center - origin) @ self.pole)
        return self.measure * self.sign * lever

    def scatter(self, count: int, rng: np.random.Generator, method: str) -> np.ndarray:
        d = self.dimension
        unit = sequence(count, 1 + direction_inputs(d - 1), rng, method)
        angles, areas = self._table
        angle = np.interp(unit[:, :1] * areas[-1], areas, angles)
        across = np.linalg.qr(self.pole[:, None], mode="complete")[0][:, 1:]
        sideways = directions(unit[:, 1:], d - 1) @ across.T
        radial = np.cos(angle) * self.pole + np.sin(angle) * sideways
        return self.ball.center + self.ball.radius * radial


@dataclass(eq=False)
class Trimmed(Patch):
    """What `shows` of a patch that a ball cuts: a `share` of it, found by counting points.

    Its `distance` is the whole patch's, which is a lower bound.
    """

    patch: Patch
    shows: Callable[[np.ndarray], np.ndarray]
    share: float
    mean_normal: np.ndarray
    anchor: np.ndarray
    mean_lever: float  # of (x − anchor)·n

    @property
    def dimension(self) -> int:
        return self.patch.dimension

    @cached_property
    def log_measure(self) -> float:
        return self.patch.log_measure + math.log(self.share)

    def moment(self, origin: np.ndarray) -> float:
        return self.measure * (self.mean_lever + float((self.anchor - origin) @ self.mean_normal))

    def normals(self, points: np.ndarray) -> np.ndarray:
        return self.patch.normals(points)

    def distance(self, points: np.ndarray) -> np.ndarray:
        return self.patch.distance(points)

    def scatter(self, count: int, rng: np.random.Generator, method: str) -> np.ndarray:
        return draw_accepted(
            count,
            lambda size: self.patch.scatter(size, rng, method),
            self.shows,
            self.share,
            one_batch=method == "grid",
        )
