"""SPINN (Cho et al. 2023): an MLP for each axis, and a sum of their products."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdeloom.solvers.blocks import Block, Sample
from pdeloom.solvers.methods.base import Start
from pdeloom.solvers.methods.three_d import Unshared
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.separable import Separable
from pdeloom.solvers.paper.grids import grid_samples
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.settings import Settings

_MOST_GRID_AXES = 6
_STEPS_PER_GRID = 100


class Spinn(Unshared):
    """Adam and L-BFGS take it on tensor grids, at its authors' sizes.

    Gauss-Newton takes it on scattered points: a row of the Jacobian costs the same on a grid,
    and says less.
    """

    network = Separable

    def refusal(self, settings: Settings) -> str | None:
        if settings.recipe == "paper" and len(self.problem.axes) > _MOST_GRID_AXES:
            return (
                f"Under the paper recipe, spinn trains on tensor grids, which are too large beyond"
                f" {_MOST_GRID_AXES} axes; this problem has {len(self.problem.axes)}."
            )
        return super().refusal(settings)

    def starts(self, settings: Settings) -> list[Start]:
        return super().starts(replace(settings, experts=1))

    def paper_architecture(self, plan: Plan, settings: Settings) -> Architecture:
        return Architecture(settings.width or 64, settings.depth or 4, settings.rank or 32)

    def paper_samples(
        self, block: Block, model: Model, count: int, rng: np.random.Generator
    ) -> Sequence[Sample]:
        on_grids = grid_samples(block, model, count, rng)
        return on_grids or super().paper_samples(block, model, count, rng)

    def renewal(self, plan: Plan) -> int:
        return _STEPS_PER_GRID
