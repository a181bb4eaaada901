"""Where a region's boundary meets a slice, part by part, with a few outward normals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdeloom.geometry import BoundaryPart, Region
from pdeloom.plots.slices import lift
from pdeloom.plots.views import View, clearance, space_columns, trace
from pdeloom.problems import Problem

_ARROWS_ALL_ROUND = 12
# Enough draws to meet every end of the holes that share a name on a line.
_END_DRAWS = 256


class Edge(NamedTuple):
    """In the slice's coordinates: a line, broken at NaN, and `arrows` out of it at a few `feet`."""

    part: BoundaryPart
    points: np.ndarray
    feet: np.ndarray
    arrows: np.ndarray


def edges(problem: Problem, view: View) -> Iterator[Edge]:
    region = problem.region
    if region is None:
        return
    if len(view.nodes) == 1:
        yield from _ends(region)
    elif region.dimension == 2:
        yield from _curves(region)
    else:
        yield from _faces(region, view)
        if not region.is_box:
            yield from _surfaces(problem, region, view)


def _ends(region: Region) -> Iterator[Edge]:
    for part in region.parts:
        points = np.unique(part.sample(_END_DRAWS, np.random.default_rng(0))[0], axis=0)
        yield Edge(part, points, points, part.normals(points))


def _curves(region: Region) -> Iterator[Edge]:
    spacing = 2 * np.ptp(region.bounds, axis=1).sum() / _ARROWS_ALL_ROUND
    has_arrows = set()
    for curve in region.outlines():
        needs_one = not curve.is_straight or curve.part not in has_arrows
        count = max(round(curve.length / spacing), needs_one)
        has_arrows.add(curve.part)
        # Off the middle of a curve, the arrows of an airfoil's two sides do not meet.
        feet = curve.at((np.arange(count) + (0.5 if curve.is_straight else 0.3)) / max(count, 1))
        # A full arrow would cross a small hole and seem to point into the domain.
        length = 1 if curve.part.face else np.clip(curve.length / spacing, 0.4, 1)
        yield Edge(curve.part, trace(curve), feet, length * curve.part.normals(feet))


def _faces(region: Region, view: View) -> Iterator[Edge]:
    assert view.inside is not None
    names = view.slice.names
    grid = np.stack(np.meshgrid(*view.nodes, indexing="ij"), -1)
    for part in region.parts:
        if part.face and region.names[part.face[0]] in names:
            position, side = names.index(region.names[part.face[0]]), part.face[1]
            points, exposed = grid.take(-side, position), view.inside.take(-side, position)
            if exposed.any():
                feet = _some(points[exposed])
                arrows = np.tile(np.eye(2)[position] * (2 * side - 1), (len(feet), 1))
                yield Edge(part, np.where(exposed[:, None], points, np.nan), feet, arrows)


def _surfaces(problem: Problem, region: Region, view: View) -> Iterator[Edge]:
    in_space = space_columns(problem)
    shown = [problem.axis_names.index(name) for name in view.slice.names]
    parts = [part for part in region.parts if part.face is None]
    for line in map(np.asarray, clearance(problem, view.slice).lines(0)):
        points = lift(problem, view.slice, list(line.T))
        nearest = np.argmin([part.distance(points[:, in_space]) for part in parts], axis=0)
        for number in np.unique(nearest):
            is_own = nearest == number
            feet = _some(points[is_own])
            normals = np.zeros_like(feet)
            normals[:, in_space] = parts[number].normals(feet[:, in_space])
            own = np.where(is_own[:, None], line, np.nan)
            yield Edge(parts[number], own, feet[:, shown], normals[:, shown])


def _some(points: np.ndarray) -> np.ndarray:
    """The middle point of each third."""
    return points[np.unique(np.array([1, 3, 5]) * len(points) // 6)]
