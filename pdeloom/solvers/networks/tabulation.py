"""A separable network's factors, read off a table, which is far cheaper at many points.

Each factor is a smooth function of one coordinate, so a few hundred nodes fix it, and each of its
derivatives, to within rounding. The table says from its own differences whether they do.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pdeloom.solvers.networks.frame import Frame

_STENCIL = np.arange(-2, 4)
"""The nodes that a cell's polynomial goes through. The cell runs from 0 to 1."""

_WEIGHTS_BY_POWER = np.linalg.inv(np.vander(_STENCIL, increasing=True)).T
_ERROR_PER_DIFFERENCE = 0.005  # Of such a polynomial, for each unit of the sixth difference.
_ROUNDING_IN_EPSILONS = 4


class FactorTable:
    """Stands in for `factors(points, order)`, shaped (order, axis, ..., point).

    Gradients gather in the table, until `backward` passes them on to the network.
    """

    def __init__(
        self, frame: Frame, factors: Callable[[Tensor, int], Tensor], order: int, cells: int
    ) -> None:
        self._frame, self._cells = frame, cells
        # A node's rounding is shared by many points and does not average out. In single precision
        # it would end L-BFGS's line search early.
        steps = frame.middle.double().new_tensor(np.arange(_STENCIL[0], cells + _STENCIL[-1]))
        nodes = (frame.middle + frame.half_length * (2 * steps / cells - 1)).T
        self._exact = factors(nodes, order).to(frame.middle.dtype)
        self._values = self._exact.detach().contiguous().requires_grad_()

    @torch.no_grad()
    def is_exact_to_rounding(self) -> bool:
        """Differences two nodes apart hold 2⁶ times the error, but no more rounding noise."""
        halves = torch.cat([self._values[..., k::2].diff(len(_STENCIL)) for k in (0, 1)], -1)
        errors = _ERROR_PER_DIFFERENCE / 2 ** len(_STENCIL) * halves.abs().flatten(2).amax(2)
        rounding = _ROUNDING_IN_EPSILONS * torch.finfo(errors.dtype).eps
        return bool((errors <= rounding * self._values.abs().flatten(2).amax(2)).all())

    def __call__(self, points: Tensor, order: int) -> Tensor:
        place = (self._frame.centred(points).double() + 1) * (self._cells / 2)
        cell = place.long().clamp(0, self._cells - 1)
        powers = torch.linalg.vander((place - cell).flatten(), N=len(_STENCIL))
        weights = (place.new_tensor(_WEIGHTS_BY_POWER) @ powers.T).to(points.dtype)
        values = self._values[: order + 1]
        by_axis = (1, len(place), *[1] * (values.ndim - 3), len(points))
        cell = cell.view(by_axis).expand(*values.shape[:-1], -1)
        return _Interpolation.apply(values, cell, weights.view(-1, *by_axis))

    def backward(self) -> None:
        self._exact.backward(self._values.grad)


class _Interpolation(torch.autograd.Function):
    """Written out so that all the stencil's nodes share one buffer, in each direction."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, cell: Tensor, weights: Tensor) -> Tensor:
        result, read = values.new_zeros(cell.shape), values.new_empty(cell.shape)
        for offset, weight in enumerate(weights):
            result.addcmul_(torch.gather(values[..., offset:], -1, cell, out=read), weight)
        ctx.shape = values.shape
        ctx.save_for_backward(cell, weights)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        cell, weights = ctx.saved_tensors
        result, share = gradient.new_zeros(ctx.shape), gradient.new_empty(cell.shape)
        for offset, weight in enumerate(weights):
            result[..., offset:].scatter_add_(-1, cell, torch.mul(gradient, weight, out=share))
        return result, None, None
