"""The vanilla PINN: one perceptron over all axes."""

from typing import Self

import torch
from torch import Tensor

from pdeloom.solvers.jets import Basis
from pdeloom.solvers.networks.base import Architecture, Network
from pdeloom.solvers.networks.frame import Frame
from pdeloom.solvers.networks.layers import MLP, STEEPNESS, Tape
from pdeloom.solvers.networks.products import side_by_side, with_multipliers


class Plain(Network):
    takes_inputs = True

    def __init__(self, frame: Frame, architecture: Architecture) -> None:
        super().__init__(frame, architecture)
        inputs = frame.dimension * frame.features + frame.extra_inputs
        self.mlp = MLP(
            1,
            [inputs, *[architecture.width] * architecture.depth, frame.outputs],
            architecture.activation,
        )

    def forward(
        self, basis: Basis, points: Tensor, tape: Tape | None = None, extra: Tensor | None = None
    ) -> Tensor:
        inputs = side_by_side(basis, self.frame.inputs(points, basis.axis_order))
        inputs = inputs if extra is None else torch.cat([inputs, extra], 1)
        outputs = self.mlp(basis, inputs[:, None, None], tape).flatten(1, 3)
        return with_multipliers(basis, self.frame, points, outputs)

    def randomise(self, generator: torch.Generator, detail: float = 1) -> None:
        inputs = self.frame.dimension + self.frame.extra_inputs
        steepness = detail * STEEPNESS[self.architecture.activation] / inputs**0.5
        self.mlp.randomise(generator, steepness, output_size=0.1)

    def inherit(self, smaller: Self) -> None:
        self.mlp.inherit(smaller.mlp)

    def footprint(self, basis: Basis) -> int:
        return len(basis) * max(self.architecture.width, self.frame.dimension, self.frame.outputs)
