"""PINN-LA (Wang et al. 2021): each condition's weight follows the sizes of the gradients."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.methods.pinn import Pinn
from pdeloom.solvers.model import Model
from pdeloom.solvers.paper.loss import Loss, Losses
from pdeloom.solvers.paper.plan import Plan

_PACE = 0.1


class AnnealedLoss(Loss):
    """After each step, λ ← 0.9 λ + 0.1 S / mean|∇(λ L)| for each condition's term L.

    S is the `size` of the absolute gradient of the equations' term.
    """

    def __init__(
        self,
        method: Method,
        model: Model,
        plan: Plan,
        rng: np.random.Generator,
        size: Callable[[Tensor], Tensor],
    ) -> None:
        super().__init__(method, model, plan, rng)
        self._size, self._is_settled = size, False
        self.multipliers = model.scales.new_ones(len(self._blocks))
        self.learned = [self.multipliers]

    def settle(self) -> None:
        super().settle()
        self._is_settled = True

    def backward(self, ramp: float = 1.0) -> Losses:
        """The multipliers take the ramp's place."""
        terms, gradients = map(
            torch.stack, zip(*map(self._alone, range(len(self._blocks))), strict=True)
        )
        trained = [each for each in self._model.parameters() if each.requires_grad]
        parts = (self.multipliers @ gradients).split([each.numel() for each in trained])
        for parameter, part in zip(trained, parts, strict=True):
            parameter.grad = part.view_as(parameter)
        minimised, full = float(self.multipliers.double() @ terms), float(terms.sum())
        sizes = gradients.abs()
        if not self._is_settled:
            self._anneal(sizes)
        # While the multipliers move, one step's weighted sum cannot be compared with another's.
        merit = minimised if self._is_settled else full
        return Losses(minimised, merit, full, float(sizes[0].mean()))

    def _alone(self, number: int) -> tuple[Tensor, Tensor]:
        """A block's term, and its gradient."""
        self._model.zero_grad()
        total = self.multipliers.new_zeros((), dtype=torch.float64)
        for term in self._terms(number):
            term.backward()
            total += term.detach()
        return total, self._gradient()

    def _anneal(self, sizes: Tensor) -> None:
        now = self.multipliers[1:]
        wanted = self._size(sizes[0]) / (now * sizes[1:].mean(1))
        now.lerp_(wanted.where(wanted.isfinite(), now), _PACE)


class PinnLA(Pinn):
    """Matches each condition's mean gradient to the equations' largest."""

    optimizers = ("Adam", "L-BFGS")

    def paper_loss(self, model: Model, plan: Plan, rng: np.random.Generator) -> Loss:
        return AnnealedLoss(self, model, plan, rng, torch.max)


class PinnLA2(PinnLA):
    """Matches it to the equations' mean, which is steadier."""

    def paper_loss(self, model: Model, plan: Plan, rng: np.random.Generator) -> Loss:
        return AnnealedLoss(self, model, plan, rng, torch.mean)
