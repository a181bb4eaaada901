"""Simple bodies that can be sampled directly, and that wrap a region as closely as they can."""

import math
from dataclasses import dataclass

import numpy as np

from pdeloom.geometry.arrays import lengths
from pdeloom.geometry.samplers import sequence
from pdeloom.geometry.shapes import Ball, Shape, overlap

# Up to here a ball fills half of its box or more, and rejection keeps a grid a grid.
_LARGEST_REJECTION_DIMENSION = 3


@dataclass(eq=False)
class Block:
    bounds: np.ndarray

    @property
    def log_measure(self) -> float:
        return float(np.log(self.bounds[:, 1] - self.bounds[:, 0]).sum())

    def draw(self, count: int, rng: np.random.Generator, method: str) -> np.ndarray:
        low, high = self.bounds.T
        return np.minimum(low + (high - low) * sequence(count, len(low), rng, method), high)


@dataclass(eq=False)
class Sector:
    """A ball, or its half along each axis where `folds` is +1 (the upper half) or −1."""

    ball: Ball
    folds: np.ndarray

    @classmethod
    def covering(cls, ball: Ball, bounds: np.ndarray) -> "Sector":
        """The least sector that holds all of the ball that lies within `bounds`."""
        return cls(ball, (bounds[:, 0] >= ball.center) * 1 - (bounds[:, 1] <= ball.center))

    @property
    def log_measure(self) -> float:
        d = self.ball.dimension
        whole = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1) + d * math.log(self.ball.radius)
        return whole - np.count_nonzero(self.folds) * math.log(2)

    def draw(self, count: int, rng: np.random.Generator, method: str) -> np.ndarray:
        d = self.ball.dimension
        unit = sequence(count, 1 + direction_inputs(d), rng, method)
        return self.place(directions(unit[:, 1:], d) * unit[:, :1] ** (1 / d))

    def place(self, unit_ball: np.ndarray) -> np.ndarray:
        """Points of the unit ball, moved into the sector."""
        if self.folds.any():
            unit_ball = np.where(self.folds, self.folds * np.abs(unit_ball), unit_ball)
        return self.ball.center + self.ball.radius * unit_ball


def envelope(bounds: np.ndarray, inside: Shape | None) -> Block | Sector:
    """The smaller of a box and a sector around what `inside` keeps of `bounds`."""
    block = Block(overlap(bounds, inside.bounds) if inside else bounds)
    if isinstance(inside, Ball) and inside.dimension > _LARGEST_REJECTION_DIMENSION:
        sector = Sector.covering(inside, bounds)
        if sector.log_measure < block.log_measure:
            return sector
    return block


def direction_inputs(dimension: int) -> int:
    """How many uniform numbers `directions` needs for each direction."""
    return dimension - 1 if dimension <= 3 else dimension + dimension % 2


def directions(unit: np.ndarray, dimension: int) -> np.ndarray:
    """Unit vectors, spread over the sphere as evenly as `unit` is over its cube."""
    if dimension <= 3:
        angle = math.tau * unit[:, 0]
        circle = np.column_stack([np.cos(angle), np.sin(angle)])
        if dimension == 2:
            return circle
        height = 2 * unit[:, 1:] - 1  # Archimedes: equal heights hold equal areas
        return np.hstack([circle * np.sqrt(1 - height**2), height])
    # Box-Muller gives normal variates, whose joint density depends on the radius alone.
    size, angle = np.sqrt(-np.log1p(-unit[:, ::2])), math.tau * unit[:, 1::2]
    normal = np.hstack([size * np.cos(angle), size * np.sin(angle)])[:, :dimension]
    return normal / lengths(normal)[:, None]
