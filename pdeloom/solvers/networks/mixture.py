"""The 3D model: separable experts under a dense softmax router.

u(x) = Σₖ Gₖ(x) Eₖ(x),   Eₖ(x) = (1/r) Σᵢ Πⱼ fₖ⁽ⁱ⁾(xⱼ, j)
"""

from typing import Self

import torch
from torch import Tensor

from pdeloom.problems.density import FEW_AXES
from pdeloom.solvers import jets
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.networks.base import Architecture, Network
from pdeloom.solvers.networks.frame import Frame
from pdeloom.solvers.networks.layers import MLP, STEEPNESS, Tape
from pdeloom.solvers.networks.products import product_over_axes, side_by_side
from pdeloom.solvers.networks.tabulation import FactorTable


class Mixture(Network):
    """Each expert has one MLP for all axes, which reads a coordinate and the index of its axis."""

    shares_axes = True
    averages = True
    """Whether an expert is the mean of its products, and not their sum."""

    def __init__(self, frame: Frame, architecture: Architecture) -> None:
        super().__init__(frame, architecture)
        groups = architecture.experts * (1 if self.shares_axes else frame.dimension)
        hidden = [architecture.width] * architecture.depth
        self.experts = MLP(
            groups,
            [frame.features + self.shares_axes, *hidden, architecture.rank * frame.outputs],
            architecture.activation,
        )
        self.table: FactorTable | None = None
        """While this is set, the factors are read off it."""
        self.router = None
        if architecture.experts > 1:
            hidden = [architecture.router_width] * architecture.router_depth
            self.router = MLP(
                1, [frame.dimension * frame.features, *hidden, architecture.experts], "tanh"
            )

    def forward(self, basis: Basis, points: Tensor, tape: Tape | None = None) -> Tensor:
        factors = self.factors(points, basis.axis_order, tape)
        products = product_over_axes(basis, factors)
        experts = products.mean(2) if self.averages else products.sum(2)
        if self.router is None:
            return experts.squeeze(1)
        gates = self.gates(basis, points, tape)[:, :, None]
        return jets.multiply(basis, gates, experts).sum(1)

    def factors(self, points: Tensor, order: int = 0, tape: Tape | None = None) -> Tensor:
        """Shaped (order, axis, expert, rank, output, point), built-in multipliers included."""
        if self.table:
            return self.table(points, order)
        basis, dimension = Basis.along_one_axis(order), self.frame.dimension
        inputs = self.frame.inputs(points, order)
        if self.shares_axes:
            index = torch.zeros_like(inputs[:, :, :1])
            low, high = (0, dimension - 1) if self.architecture.counts_axes else (-1, 1)
            numbers = torch.linspace(low, high, dimension, dtype=points.dtype, device=points.device)
            index[0] = numbers[:, None, None]
            outputs = self.experts(basis, torch.cat([inputs, index], 2)[:, None], tape)
        else:
            outputs = self.experts(
                basis, inputs.repeat(1, self.architecture.experts, 1, 1)[:, :, None], tape
            )
        shape = (
            order + 1,
            -1,
            dimension,
            self.architecture.rank,
            self.frame.outputs,
            points.shape[0],
        )
        factors = outputs.view(shape).transpose(1, 2)
        if not self.frame.vanishes:
            return factors
        multipliers = self.frame.multipliers(points, order)
        return jets.multiply(basis, multipliers[:, :, None, None], factors)

    def gates(self, basis: Basis, points: Tensor, tape: Tape | None = None) -> Tensor:
        """Each expert's share, shaped (channel, expert, point)."""
        assert self.router is not None
        inputs = side_by_side(basis, self.frame.inputs(points, basis.axis_order))
        return jets.softmax(basis, self.router(basis, inputs[:, None, None], tape).flatten(1, 3))

    def gate_loss(self, points: Tensor) -> Tensor:
        """The squared coefficient of variation of the experts' mean shares: 0 when balanced."""
        if self.router is None:
            return points.new_zeros(())
        shares = self.gates(Basis(), points)[0].mean(1)
        return shares.var(correction=0) / shares.mean() ** 2

    @torch.no_grad()
    def randomise(self, generator: torch.Generator, detail: float = 1) -> None:
        dimension = self.frame.dimension
        self.experts.randomise(
            generator, detail * STEEPNESS[self.architecture.activation], output_size=1 / dimension
        )
        # A product of many factors neither vanishes nor explodes only if each starts near 1.
        self.experts.layers[-1].bias.add_(1 if dimension > FEW_AXES else 0.5)
        if self.shares_axes and dimension > FEW_AXES:
            # Many axes start alike, and part if need be.
            self.experts.layers[0].weight[..., -1] = 0
        if self.router is not None:
            self.router.randomise(generator, steepness=detail, output_size=1)

    @torch.no_grad()
    def randomise_as_published(self, generator: torch.Generator) -> None:
        """The router starts as torch's own layers do."""
        super().randomise_as_published(generator)
        for layer in self.router.layers if self.router else ():
            bound = layer.weight.shape[-1] ** -0.5
            for values in layer.parameters():
                values.uniform_(-bound, bound, generator=generator)

    @torch.no_grad()
    def inherit(self, smaller: Self) -> None:
        dimension, last = self.frame.dimension, self.experts.layers[-1]
        kept = smaller.architecture.rank * self.frame.outputs
        # New products start small but not at zero, where they would have no gradient.
        for values in (last.weight, last.bias):
            values.mul_(1e-4 ** (1 / dimension))
        self.experts.inherit(smaller.experts)
        growth = self.architecture.rank / smaller.architecture.rank if self.averages else 1
        for values in (last.weight, last.bias):
            values[:, :kept] *= growth ** (1 / dimension)
        if self.router is not None and smaller.router is not None:
            self.router.inherit(smaller.router)

    def footprint(self, basis: Basis) -> int:
        architecture = self.architecture
        width = max(0 if self.table else architecture.width, architecture.rank * self.frame.outputs)
        experts = (basis.axis_order + 1) * architecture.experts * self.frame.dimension * width
        router = (
            len(basis) * max(architecture.router_width, self.frame.dimension) if self.router else 0
        )
        return max(experts, router)


class UnsharedMixture(Mixture):
    """Each expert has a separate MLP for every axis."""

    shares_axes = False
