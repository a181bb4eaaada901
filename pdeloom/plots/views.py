"""The points of one slice at which there are values to draw, and the domain's shape there."""

from dataclasses import dataclass, field

import numpy as np
from contourpy import ContourGenerator, contour_generator

from pdeloom.geometry.curves import Curve
from pdeloom.plots.slices import Slice, grid_nodes, grid_points
from pdeloom.problems import Problem

_CONTOUR_POINTS = 20_000


@dataclass(frozen=True, eq=False)
class View:
    """`nodes` holds, for each axis shown, a grid's rising nodes or every point's coordinate.

    On a grid, `inside` marks the nodes that the domain holds, and values are shaped like it.
    `outlines` bound the domain, where it is known, and have it on their left.
    """

    slice: Slice
    nodes: tuple[np.ndarray, ...]
    inside: np.ndarray | None = None
    outlines: list[np.ndarray] = field(default_factory=list)

    @property
    def is_grid(self) -> bool:
        return self.inside is not None

    @property
    def limits(self) -> np.ndarray:
        """The lowest and the highest coordinate along each axis."""
        spans = [
            np.concatenate([nodes, *(line[:, position] for line in self.outlines)])
            for position, nodes in enumerate(self.nodes)
        ]
        return np.array([(span.min(), span.max()) for span in spans])

    @property
    def shape(self) -> float | None:
        return self.slice.shape(np.ptp(self.limits, axis=1))


def grid_view(problem: Problem | None, where: Slice, nodes: tuple[np.ndarray, ...]) -> View:
    inside = np.ones([len(each) for each in nodes], bool)
    if problem and problem.region and not problem.region.is_box:
        inside = problem.contains(grid_points(problem, where, nodes)).reshape(inside.shape)
    return View(where, nodes, inside, outlines(problem, where))


def outlines(problem: Problem | None, where: Slice) -> list[np.ndarray]:
    """The boundary in a plane as lines (n, 2). There are none for a mere slice of a box."""
    if not problem or not problem.region or len(where.names) != 2:
        return []
    if where.names == problem.region.names:
        return [trace(curve) for curve in problem.region.outlines()]
    if problem.region.is_box:
        return []
    filled = clearance(problem, where).filled(0, np.inf)
    return [
        line
        for points, offsets in zip(filled[0], filled[1], strict=True)
        for line in np.split(np.asarray(points), np.asarray(offsets)[1:-1])
    ]


def clearance(problem: Problem, where: Slice) -> ContourGenerator:
    """Contours of the distance to the region's shapes in a plane, positive in the domain."""
    region, nodes = problem.region, grid_nodes(problem, where, _CONTOUR_POINTS)
    assert region is not None
    points = grid_points(problem, where, nodes)[:, space_columns(problem)]
    distances = [shape.distance(points) for shapes in region.holes.values() for shape in shapes]
    if region.inside:
        distances.append(-region.inside.distance(points))
    heights = np.min(distances, axis=0).reshape(len(nodes[0]), -1)
    return contour_generator(nodes[0], nodes[1], heights.T, fill_type="OuterOffset")


def space_columns(problem: Problem) -> np.ndarray:
    return np.array([axis.kind == "space" for axis in problem.axes])


def trace(curve: Curve) -> np.ndarray:
    return curve.at(np.linspace(0, 1, 2 if curve.is_straight else 400))
