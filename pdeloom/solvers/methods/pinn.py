"""The vanilla PINN, trained with the same care as the 3D model."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pdeloom.solvers.enrichment.waves import wavevectors
from pdeloom.solvers.methods.base import Method, Phase, Start, widened
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.plain import Plain
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.settings import Settings


class Pinn(Method):
    """Tries a deep tanh network, which suits fronts, then a sine network, which suits waves."""

    network = Plain

    def starts(self, settings: Settings) -> list[Start]:
        deep, sines = Start(Architecture(12, 4)), Start(Architecture(20, 2, activation="sin"), 1e-2)
        if waves := self.for_short_waves(sines, 0.5 if len(self.problem.axes) == 1 else 3):
            return [*waves, deep._replace(tried_above=1e-2)]
        return [deep, sines]

    def opening(self, model: Model, rng: np.random.Generator) -> Iterator[Phase]:
        """A single layer of sines starts with the problem's own waves."""
        network = model.network
        if isinstance(network, Plain) and network.architecture.depth == 1:
            first, frame = network.mlp.layers[0].weight.detach(), network.frame
            vectors = model.tensor(wavevectors(self.problem, first.shape[1], rng))
            # A periodic axis is read through a sine and a cosine, which turn through π each.
            vectors = vectors.where(~frame.is_periodic.T, vectors / math.pi)
            first[0] = 0
            first[0, :, : frame.dimension * frame.features : frame.features] = vectors
        return iter(())

    def window_starts(self) -> list[Start]:
        """Over a short time, a solution is smoother, and a shorter window is the cure for much."""
        sines = Architecture(10 if len(self.problem.axes) == 1 else 18, 2, activation="sin")
        return [Start(sines, patience=30), Start(Architecture(12, 4), patience=40)]

    def grown(self, architecture: Architecture, settings: Settings) -> Architecture:
        return replace(architecture, width=widened(architecture.width))

    def paper_architecture(self, plan: Plan, settings: Settings) -> Architecture:
        return Architecture(plan.mlp_width, plan.mlp_depth)
