"""Where a region's boundary meets a slice, part by part, with a few outward normals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdeloom.geometry import BoundaryPart, Region
from pdeloom.plots.slices import lift
from pdeloom.plots.views import View, trace
from pdeloom.problems import Problem

_ARROWS_ALL_ROUND = 12
_HALVINGS = 12


class Edge(NamedTuple):
    """In the slice's coordinates: points, in order if `is_joined`, and `normals` at a few `feet`."""

    part: BoundaryPart
    points: np.ndarray
    is_joined: bool
    feet: np.ndarray
    normals: np.ndarray


def edges(problem: Problem, view: View, inside: np.ndarray) -> Iterator[Edge]:
    """`inside` says which nodes of the view's grid the domain holds."""
    region = problem.region
    if region and region.dimension == 2:
        yield from _outlines(region)
    elif region:
        yield from _faces(region, view, inside)
        if not inside.all():
            yield from _surfaces(problem, region, view, inside)


def _outlines(region: Region) -> Iterator[Edge]:
    spacing = 2 * np.ptp(region.bounds, axis=1).sum() / _ARROWS_ALL_ROUND
    has_arrows = set()
    for curve in region.outlines():
        count = max(round(curve.length / spacing), not curve.is_straight)
        count = count if curve.part in has_arrows else max(count, 1)
        has_arrows.add(curve.part)
        feet = curve.at((np.arange(count) + (0.5 if curve.is_straight else 0.3)) / max(count, 1))
        yield Edge(curve.part, trace(curve), True, feet, curve.part.normals(feet))


def _faces(region: Region, view: View, inside: np.ndarray) -> Iterator[Edge]:
    names = view.slice.names
    grid = np.stack(np.meshgrid(*view.nodes, indexing="ij"), -1)
    for part in region.parts:
        if part.face and region.names[part.face[0]] in names:
            position, side = names.index(region.names[part.face[0]]), part.face[1]
            points = grid.take(-side, position).reshape(-1, len(names))
            exposed = inside.take(-side, position).reshape(-1, 1)
            if exposed.any():
                feet = _some(points[exposed[:, 0]], 3)
                normals = np.tile(np.eye(len(names))[position] * (2 * side - 1), (len(feet), 1))
                yield Edge(part, np.where(exposed, points, np.nan), len(names) > 1, feet, normals)


def _surfaces(problem: Problem, region: Region, view: View, inside: np.ndarray) -> Iterator[Edge]:
    """The shapes' surfaces, by bisection between neighbouring nodes inside and outside."""
    grid = np.stack(np.meshgrid(*view.nodes, indexing="ij"), -1)
    pairs = []
    for position in range(inside.ndim):
        nodes, held = np.moveaxis(grid, position, 0), np.moveaxis(inside, position, 0)
        for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])):
            crosses = held[one] & ~held[other]
            pairs.append(np.stack([nodes[one][crosses], nodes[other][crosses]]))
    inner, outer = np.concatenate(pairs, 1)
    for _ in range(_HALVINGS):
        middle = (inner + outer) / 2
        held = problem.contains(lift(problem, view.slice, list(middle.T)))[:, None]
        inner, outer = np.where(held, middle, inner), np.where(held, outer, middle)

    in_space = [problem.axis_names.index(name) for name in region.names]
    shown = [problem.axis_names.index(name) for name in view.slice.names]
    points = lift(problem, view.slice, list(inner.T))
    parts = [part for part in region.parts if part.face is None]
    nearest = np.argmin([part.distance(points[:, in_space]) for part in parts], axis=0)
    for number in np.unique(nearest):
        own = points[nearest == number]
        feet = _some(own, 4)
        normals = np.zeros_like(feet)
        normals[:, in_space] = parts[number].normals(feet[:, in_space])
        yield Edge(parts[number], own[:, shown], False, feet[:, shown], normals[:, shown])


def _some(points: np.ndarray, count: int) -> np.ndarray:
    """The middle point of each of `count` equal runs."""
    return points[np.unique(((np.arange(count) + 0.5) / count * len(points)).astype(int))]
