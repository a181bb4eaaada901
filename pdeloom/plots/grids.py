"""The grids on which a run is drawn. They depend on the problem alone."""

import numpy as np

from pdeloom.plots.slices import grid_nodes, grid_points, problem_slices
from pdeloom.plots.views import grid_view
from pdeloom.problems import Problem

_MOST_POINTS, _FEWEST_POINTS, _CURVE_POINTS = 28_000, 3_000, 4_001
# A model's cost grows with points × axes.
_MOST_COORDINATES = 150_000


class Grids:
    """`points` are the nodes of all `views` that lie inside the domain."""

    def __init__(self, problem: Problem) -> None:
        slices = problem_slices(problem)
        count = int(np.clip(_MOST_COORDINATES / len(problem.axes), _FEWEST_POINTS, _MOST_POINTS))
        count = _CURVE_POINTS if len(problem.axes) == 1 else count // len(slices)
        self.views = [grid_view(problem, s, grid_nodes(problem, s, count)) for s in slices]
        points = np.concatenate([grid_points(problem, v.slice, v.nodes) for v in self.views])
        self._is_inside = np.concatenate([view.inside for view in self.views], axis=None)
        self.points = points[self._is_inside]

    def arrange(self, values: np.ndarray) -> list[np.ndarray]:
        """Values at `points` as an array for each view, with NaN outside the domain."""
        padded = np.full(len(self._is_inside), np.nan)
        padded[self._is_inside] = values
        shapes = [[len(nodes) for nodes in view.nodes] for view in self.views]
        parts = np.split(padded, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def picture_points(problem: Problem) -> np.ndarray:
    """The points (N, axes) at which `plot_run` asks for the truth: the same on every call."""
    return Grids(problem).points
