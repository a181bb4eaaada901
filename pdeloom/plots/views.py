"""The points of one slice at which there are values to draw."""

from dataclasses import dataclass, field

import numpy as np

from pdeloom.geometry.curves import Curve
from pdeloom.plots.slices import Slice
from pdeloom.problems import Problem


@dataclass(frozen=True, eq=False)
class View:
    """`nodes` holds, for each axis shown, a grid's rising nodes or every point's coordinate.

    Values on a grid have a dimension for each axis. `outlines` bound the domain, where it is known.
    """

    slice: Slice
    nodes: tuple[np.ndarray, ...]
    is_grid: bool = True
    outlines: list[np.ndarray] = field(default_factory=list)

    @property
    def limits(self) -> list[tuple[float, float]]:
        return [
            (min(part.min() for part in parts), max(part.max() for part in parts))
            for position, nodes in enumerate(self.nodes)
            for parts in [[nodes, *(line[:, position] for line in self.outlines)]]
        ]

    @property
    def shape(self) -> float | None:
        return self.slice.shape([high - low for low, high in self.limits])


def outlines(problem: Problem, where: Slice) -> list[np.ndarray]:
    """The boundary as lines (n, 2), where the slice is the whole of a 2-D region with shapes."""
    region = problem.region
    if region is None or region.is_box or region.dimension != 2:
        return []
    return [trace(curve) for curve in region.outlines()] if where.names == region.names else []


def trace(curve: Curve) -> np.ndarray:
    return curve.at(np.linspace(0, 1, 2 if curve.is_straight else 400))
