"""A block's residuals on random tensor grids, for a separable network."""

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from pdeloom.geometry import BoundaryPart
from pdeloom.geometry.samplers import per_axis, tensor_grid
from pdeloom.solvers.blocks import Batch, Block, Sample, real_rows
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.separable import Separable

_POINTS_PER_SCATTERED = 8
"""A grid has this many points for each that a scattered set would have, as they cost so little."""

_FEWEST_NODES = 64
"""With fewer along an axis, a network would fit the nodes and not what lies between them."""


@dataclass(frozen=True)
class Grids:
    """Grids of one shape. `batch` holds the points that are `kept`: those in the domain."""

    batch: Batch
    nodes: Tensor  # (grid, node, axis)
    sizes: list[int]
    kept: Tensor | None

    def __len__(self) -> int:
        return len(self.batch)

    @property
    def points(self) -> Tensor:
        return self.batch.points

    def chunks(self, size: int) -> list[Sample]:
        """The network runs only at the nodes, so there is no need to split."""
        return [self]

    def residuals(self, model: Model) -> Tensor:
        assert isinstance(model.network, Separable)
        formula = self.batch.block.formula
        jets = model.network.on_grids(formula.basis, formula.channels, self.nodes, self.sizes)
        jets = jets if self.kept is None else jets.index_select(2, self.kept)
        return real_rows(model.from_outputs(formula, jets, self.batch.fixed[0]))


def grid_samples(block: Block, model: Model, count: int, rng: np.random.Generator) -> list[Sample]:
    """Grids inside, at the start, or on each face; nothing for a block that lies elsewhere."""
    condition, count = block.condition, _POINTS_PER_SCATTERED * count
    found: list[Grids | None] = []
    if condition is None:
        found = [_grids(block, model, {}, None, count, rng)] if block.across is None else []
    elif condition.kind == "initial":
        found = [_grids(block, model, condition.fixed, None, count, rng)]
    elif all(part.face for part in condition.parts):
        whole = sum(part.measure for part in condition.parts)
        found = [
            _on_face(block, model, part, count * part.measure / whole, rng)
            for part in condition.parts
        ]
    # A grid can miss a thin region altogether.
    return [] if None in found else [each for each in found if each]


def _on_face(
    block: Block, model: Model, part: BoundaryPart, count: float, rng: np.random.Generator
) -> Grids | None:
    assert part.face is not None
    problem = model.problem
    axis, end = problem.space[part.face[0]], part.face[1]
    normal = np.array([2.0 * end - 1 if each is axis else 0.0 for each in problem.axes])
    return _grids(block, model, {axis.name: (axis.low, axis.high)[end]}, normal, count, rng)


def _grids(
    block: Block,
    model: Model,
    fixed: dict[str, float],
    normal: np.ndarray | None,
    count: float,
    rng: np.random.Generator,
) -> Grids | None:
    problem = model.problem
    copies, size = _shape(count, len(problem.axes) - len(fixed))
    sizes = [1 if name in fixed else size for name in problem.axis_names]
    # The grids share out one stratified set of nodes along each axis.
    nodes = rng.permuted(np.stack(per_axis(problem.bounds, copies * size, rng), 1), axis=0)
    for name, value in fixed.items():
        nodes[:, problem.axis_names.index(name)] = value
    nodes = nodes.reshape(copies, size, -1)
    points = np.concatenate(
        [tensor_grid([row[:n] for row, n in zip(each.T, sizes, strict=True)]) for each in nodes]
    )
    kept = None
    if problem.region and not problem.region.is_box:
        kept = np.flatnonzero(problem.contains(points))
        points = points[kept]
    if not len(points):
        return None
    normals = None if normal is None else np.broadcast_to(normal, points.shape)
    batch = block.batch_at(model, points, normals, np.ones(len(points)))
    return Grids(batch, model.tensor(nodes), sizes, None if kept is None else model.tensor(kept))


def _shape(count: float, dimension: int) -> tuple[int, int]:
    """How many grids, and how many nodes each has along an axis, for about `count` points."""
    if not dimension:
        return 1, 1
    # Along a single axis a grid saves nothing, so it has no more points than a scattered set.
    count /= _POINTS_PER_SCATTERED if dimension == 1 else 1
    size = max(2, round(count ** (1 / dimension)))
    if size < _FEWEST_NODES and dimension > 1:
        size = max(2, round((count / _FEWEST_NODES) ** (1 / (dimension - 1))))
        return math.ceil(_FEWEST_NODES / size), size
    return 1, size
