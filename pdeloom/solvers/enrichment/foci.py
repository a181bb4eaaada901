"""Points that crowd toward corners, holes and layers, with weights that keep the loss unbiased."""

import math
from collections.abc import Sequence

import numpy as np

from pdeloom.geometry import BoundaryPart
from pdeloom.problems import Problem
from pdeloom.solvers.enrichment.parts import Focus, Shell
from pdeloom.solvers.enrichment.plane import space_axes

_EVEN_SHARE = 0.5
_PILOT_POINTS = 4096


class FocusedDensity:
    """Half of the points are spread evenly, and the foci share the rest."""

    def __init__(self, problem: Problem, foci: Sequence[Focus]) -> None:
        self._problem, self._foci = problem, foci
        self._lengths = np.ptp(problem.bounds, axis=1)
        pilot = self._candidates(_PILOT_POINTS, np.random.default_rng(0))
        self._kept = max(problem.contains(pilot).mean(), 1 / _PILOT_POINTS)
        region = problem.region
        self._filled = region.measure / np.ptp(region.bounds, axis=1).prod() if region else 1.0

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points, and weights w such that the mean of (w·f)² estimates the domain's mean of f²."""
        problem, wanted = self._problem, round((1 - _EVEN_SHARE) * count)
        near = self._candidates(round(wanted / self._kept), rng)
        near = near[problem.contains(near)][: count - 1]
        even = problem.sample(count - len(near), rng, "lattice")
        points = rng.permutation(np.concatenate([near, even]))
        focused = sum(
            math.prod(self._density(shell, points) for shell in focus) for focus in self._foci
        )
        each = (1 - _EVEN_SHARE) * self._filled / (len(self._foci) * self._kept)
        return points, np.power(_EVEN_SHARE + each * focused, -0.5)

    def sample_parts(
        self, parts: Sequence[BoundaryPart], count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Points on the boundary, their normals, and weights of 1.

        Up to a quarter are moved there from the foci, so that no singular term goes unseen.
        """
        problem, axes = self._problem, list(space_axes(self._problem))
        assert problem.region is not None
        points, normals = problem.sample_parts(parts, count, rng, "lattice")
        near = self._candidates(len(points) // 4 * (len(points) > len(parts)), rng)
        near = near[problem.contains(near)]
        if not len(near):
            return points, normals, np.ones(len(points))
        free = rng.permutation(len(points))[: len(near)]
        depths = problem.region.distance(near[:, axes])
        for part in parts:
            outward, feet = part.normals(near[:, axes]), near.copy()
            feet[:, axes] += depths[:, None] * outward
            has_landed = part.distance(feet[:, axes]) < 1e-12 * self._lengths[axes].max()
            points[free[has_landed]] = feet[has_landed]
            normals[np.ix_(free[has_landed], axes)] = outward[has_landed]
        return points, normals, np.ones(len(points))

    def _candidates(self, count: int, rng: np.random.Generator) -> np.ndarray:
        low, high = self._problem.bounds.T
        points = rng.uniform(low, high, (count, len(low)))
        for number, focus in enumerate(self._foci):
            for shell in focus:
                share = points[number :: len(self._foci)]
                share[:, shell.axes] = _draw(shell, len(share), rng)
        return rng.permutation(points)

    def _density(self, shell: Shell, points: np.ndarray) -> np.ndarray:
        """As a multiple of the density that is even over the box."""
        dimension = len(shell.axes)
        radii = np.linalg.norm(points[:, shell.axes] - shell.centre, axis=1)
        gaps = np.abs(radii - shell.radius)
        sphere = 2 * math.pi ** (dimension / 2) / math.gamma(dimension / 2)
        along = (gaps <= shell.outer) / (gaps + shell.inner) / math.log1p(shell.outer / shell.inner)
        area = sphere * np.maximum(radii, 1e-9 * shell.inner) ** (dimension - 1)
        return along / (2 if shell.radius else 1) / area * self._lengths[list(shell.axes)].prod()


def _draw(shell: Shell, count: int, rng: np.random.Generator) -> np.ndarray:
    gaps = shell.inner * np.expm1(rng.random(count) * math.log1p(shell.outer / shell.inner))
    radii = shell.radius + gaps * (rng.choice([-1, 1], count) if shell.radius else 1)
    directions = rng.normal(size=(count, len(shell.axes)))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    # Past the centre there is nothing to draw.
    return shell.centre + np.where(radii >= 0, radii, np.inf)[:, None] * directions
