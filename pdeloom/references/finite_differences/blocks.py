"""A grid-aligned domain cut into boxes, along every wall and every jump of the problem's data."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.geometry import Box, Polygon, Region
from pdeloom.problems import Problem
from pdeloom.references.piecewise import piece_edges, residuals

NO_WALL = -1
MAX_BLOCKS = {1: 1000, 2: 400, 3: 27}


@dataclass(frozen=True)
class Blocks:
    """`inside` marks the blocks of the domain. `walls[axis, side]` holds, for each block, the
    index of the condition on that face of it, or NO_WALL."""

    edges: list[np.ndarray]
    inside: np.ndarray
    walls: dict[tuple[int, int], np.ndarray]


def cut_into_blocks(problem: Problem) -> Blocks:
    region = problem.region
    assert region is not None
    corners = _corners(region)
    edges = [
        piece_edges(axis, residuals(problem), corners[:, i]) for i, axis in enumerate(problem.axes)
    ]
    shape = tuple(len(each) - 1 for each in edges)
    if np.prod(shape) > MAX_BLOCKS[len(shape)]:
        raise UnsupportedError(f"walls and jumps cut the domain into too many boxes, {shape}")
    centres = np.stack(np.meshgrid(*[(e[1:] + e[:-1]) / 2 for e in edges], indexing="ij"), -1)
    inside = region.contains(centres.reshape(-1, len(shape))).reshape(shape)
    _refuse_pinches(inside)
    walls = {}
    for i, axis in enumerate(problem.axes):
        if axis.periodic and (inside.take(0, i) != inside.take(-1, i)).any():
            raise UnsupportedError(f"the two ends of the periodic axis {axis.name} differ in shape")
        for side in (0, 1):
            beyond = np.roll(inside, 1 - 2 * side, i)
            if not axis.periodic:
                np.moveaxis(beyond, i, 0)[-side] = False
            exposed = np.nonzero(inside & ~beyond)
            points = centres[exposed]
            points[:, i] = edges[i][exposed[i] + side]
            walls[i, side] = np.full(shape, NO_WALL)
            walls[i, side][exposed] = _conditions_at(problem, region, points)
    return Blocks(edges, inside, walls)


def _corners(region: Region) -> np.ndarray:
    shapes = [shape for group in region.holes.values() for shape in group]
    corners = [region.bounds.T]
    for shape in shapes if region.inside is None else [region.inside, *shapes]:
        if isinstance(shape, Box):
            corners.append(shape.bounds.T)
        elif isinstance(shape, Polygon) and _is_rectilinear(shape.vertices):
            corners.append(shape.vertices)
        else:
            raise UnsupportedError("it takes only domains whose walls are parallel to the axes")
    return np.concatenate(corners)


def _is_rectilinear(vertices: np.ndarray) -> bool:
    sides = np.abs(vertices - np.roll(vertices, 1, axis=0))
    return bool((sides <= 1e-14 * np.abs(vertices).max(axis=0)).any(axis=1).all())


def _refuse_pinches(inside: np.ndarray) -> None:
    """Blocks that touch at a corner only would share a node, and leak through it."""
    for pair in combinations(range(inside.ndim), 2):
        plane = np.moveaxis(inside, pair, (0, 1))
        a, b, c, d = plane[:-1, :-1], plane[1:, 1:], plane[1:, :-1], plane[:-1, 1:]
        if ((a == b) & (c == d) & (a != c)).any():
            raise UnsupportedError("two parts of the domain touch at a corner only")


def _conditions_at(problem: Problem, region: Region, points: np.ndarray) -> list[int]:
    """The index of the condition that holds at each of some points of the boundary."""
    if not len(points):
        return []
    owners = {part.name: k for k, each in enumerate(problem.conditions) for part in each.parts}
    nearest = np.argmin([part.distance(points) for part in region.parts], axis=0)
    names = [region.parts[k].name for k in nearest]
    if missing := set(names) - set(owners):
        raise UnsupportedError(f"'{min(missing)}' has no condition")
    return [owners[name] for name in names]
