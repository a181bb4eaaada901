"""A user's own torch module, differentiated by plain autograd."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from pdeloom.errors import InputError
from pdeloom.solvers.jets import Basis, Derivative
from pdeloom.solvers.networks.base import Architecture, Network
from pdeloom.solvers.networks.frame import Frame
from pdeloom.solvers.networks.layers import Tape
from pdeloom.solvers.networks.products import with_multipliers

_TYPICAL_WIDTH = 64


class Foreign(Network):
    """The module is kept in evaluation mode, so that each output depends on one point alone."""

    def __init__(self, frame: Frame, make: Callable[[int, int], nn.Module]) -> None:
        super().__init__(frame, Architecture(width=0, depth=0))
        self._make = make
        self.module = self._made(seed=0)

    def forward(self, basis: Basis, points: Tensor, tape: Tape | None = None) -> Tensor:
        with torch.set_grad_enabled(torch.is_grad_enabled() or len(basis) > 1):
            points = points.detach().requires_grad_(len(basis) > 1)
            outputs = self.module(self.frame.centred(points).T)
            if (shape := getattr(outputs, "shape", None)) != (points.shape[0], self.frame.outputs):
                raise InputError(
                    f"The module must return a tensor of shape (N, {self.frame.outputs}), but for"
                    f" N = {len(points)} it returned {tuple(shape) if shape else type(outputs)}."
                )
            jets = torch.stack([_jet(basis, output, points) for output in outputs.T], 1)
        jets = jets if torch.is_grad_enabled() else jets.detach()
        return with_multipliers(basis, self.frame, points.detach(), jets)

    def randomise(self, generator: torch.Generator, detail: float = 1) -> None:
        self.module = self._made(generator.initial_seed())

    def randomise_as_published(self, generator: torch.Generator) -> None:
        self.randomise(generator)

    def inherit(self, smaller: Self) -> None:
        self.load_state_dict(smaller.state_dict())

    def footprint(self, basis: Basis) -> int:
        return len(basis) * _TYPICAL_WIDTH

    def _made(self, seed: int) -> nn.Module:
        # Torch's layers draw their weights from the global generator, which is put back after.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            module = self._make(self.frame.dimension, self.frame.outputs)
        if not isinstance(module, nn.Module) or not any(
            each.requires_grad for each in module.parameters()
        ):
            raise InputError(f"A torch module with weights to train is needed, not {module!r}.")
        return module.double().eval()


def _jet(basis: Basis, values: Tensor, points: Tensor) -> Tensor:
    gradients: dict[Derivative, Tensor] = {}

    def differentiated(derivative: Derivative) -> Tensor:
        if not derivative:
            return values
        if (lower := derivative[:-1]) not in gradients:
            gradients[lower] = _gradient(differentiated(lower), points)
        return gradients[lower][:, derivative[-1]]

    sums = [
        torch.stack([weight * differentiated((axis, axis)) for axis, weight in each]).sum(0)
        for each in basis.laplacians
    ]
    return torch.stack([*map(differentiated, basis.derivatives), *sums])


def _gradient(values: Tensor, points: Tensor) -> Tensor:
    if not values.requires_grad:
        return torch.zeros_like(points)
    return torch.autograd.grad(values.sum(), points, create_graph=True, materialize_grads=True)[0]
