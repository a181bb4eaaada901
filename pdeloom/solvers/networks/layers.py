"""Multilayer perceptrons on jets, and the record of a forward pass that gives their Jacobian."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pdeloom.solvers import jets
from pdeloom.solvers.jets import Basis

STEEPNESS = {"tanh": 1.5, "sin": 3.0}
"""The size of first-layer weights that suits each activation, for one input in [−1, 1]."""

_LONGEST_LOOP = 48
"""Beyond this many outer products per point, one batched matrix product is faster."""


class Dense(nn.Module):
    """Independent affine maps, one per group, on jets shaped (channel, group, use, width, point).

    A map is used several times per point when axes share it. Points come last because layers
    are narrow: products and broadcasts along the long dimension are several times faster.
    """

    def __init__(self, groups: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(groups, outputs, inputs, dtype=torch.float64))
        self.bias = nn.Parameter(torch.zeros(groups, outputs, dtype=torch.float64))

    def forward(self, jet: Tensor, tape: "Tape | None") -> Tensor:
        weight, bias = self.weight.to(jet.dtype), self.bias.to(jet.dtype)
        output = _Affine.apply(jet, weight, bias, tape is None)
        if tape is not None:
            tape.append(Visit(self, jet.detach(), output))
        return output


class _Affine(torch.autograd.Function):
    """Written out because autograd copies the whole jet to add a bias to one channel of it."""

    @staticmethod
    def forward(ctx: Any, jet: Tensor, weight: Tensor, bias: Tensor, trains: bool) -> Tensor:
        output = weight.detach()[:, None] @ jet.detach()
        output[0] += bias[:, None, :, None]
        ctx.trains = trains
        ctx.save_for_backward(jet, weight)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        jet, weight = ctx.saved_tensors
        by_input = weight.detach().mT[:, None] @ gradient if ctx.needs_input_grad[0] else None
        if not ctx.trains:
            return by_input, None, None, None
        return by_input, (gradient @ jet.mT).sum((0, 2)), gradient[0].sum((1, 3)), None


class Visit(NamedTuple):
    """One pass through a layer."""

    layer: Dense
    input: Tensor
    output: Tensor

    def add_jacobian(self, sensitivity: Tensor, by_weight: Tensor, by_bias: Tensor) -> None:
        """Add each point's derivatives by the parameters, given those by the layer's output.

        Each target has its parameter's shape, and then a dimension for the points.
        """
        by_bias += sensitivity[0].sum(1)
        channels, groups, uses, _, _ = sensitivity.shape
        if channels * uses > _LONGEST_LOOP:
            inputs = self.input.expand(-1, groups, -1, -1, -1)
            by_weight += torch.einsum("cguop,cguip->goip", sensitivity, inputs)
            return
        for channel, use in itertools.product(range(channels), range(uses)):
            by_weight.addcmul_(
                sensitivity[channel, :, use, :, None], self.input[channel, :, use, None]
            )

    @torch.no_grad()
    def fit(self, targets: Tensor, multipliers: Tensor, ridge: float = 1e-4) -> None:
        """Set the layer so that multipliers × its values are near `targets`, by ridge regression.

        Both are shaped like one channel of the output, or broadcast to that.
        """
        inputs = torch.cat([self.input[0], torch.ones_like(self.input[0, :, :, :1])], 2)
        inputs = inputs.expand(len(self.layer.weight), -1, -1, -1)
        targets, multipliers = torch.broadcast_tensors(targets, multipliers)
        count = inputs.shape[1] * inputs.shape[3]
        gram = torch.einsum("guop,guip,gujp->goij", multipliers**2, inputs, inputs) / count
        gram.diagonal(dim1=2, dim2=3).add_(ridge)
        moments = torch.einsum("guop,guip->goi", multipliers * targets, inputs) / count
        solution = torch.linalg.solve(gram, moments[..., None])[..., 0]
        self.layer.weight.copy_(solution[..., :-1])
        self.layer.bias.copy_(solution[..., -1])


Tape = list[Visit]


class MLP(nn.Module):
    """Groups of networks with the same `widths`, inputs first and outputs last."""

    def __init__(self, groups: int, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.layers = [Dense(groups, *pair) for pair in itertools.pairwise(widths)]
        self.activation = jets.ACTIVATIONS[activation]
        for number, layer in enumerate(self.layers):
            self.add_module(f"layer{number}", layer)

    def forward(self, basis: Basis, jet: Tensor, tape: Tape | None) -> Tensor:
        for layer in self.layers[:-1]:
            jet = self.activation(basis, layer(jet, tape))
        return self.layers[-1](jet, tape)

    @torch.no_grad()
    def randomise(self, generator: torch.Generator, steepness: float, output_size: float) -> None:
        """Start with first-layer weights and biases of order `steepness`."""
        for layer in self.layers:
            layer.weight.normal_(std=layer.weight.shape[-1] ** -0.5, generator=generator)
            layer.bias.normal_(std=0.1, generator=generator)
        first, last = self.layers[0], self.layers[-1]
        first.weight.normal_(std=steepness, generator=generator)
        first.bias.uniform_(-steepness, steepness, generator=generator)
        last.weight.mul_(output_size)
        last.bias.mul_(output_size)

    @torch.no_grad()
    def inherit(self, smaller: "MLP") -> None:
        """Compute what a narrower network did; new neurons listen but do not yet speak."""
        for layer, old in zip(self.layers, smaller.layers, strict=True):
            groups, outputs, inputs = old.weight.shape
            layer.weight[:groups, :outputs] = 0
            layer.weight[:groups, :outputs, :inputs] = old.weight
            layer.bias[:groups, :outputs] = old.bias
