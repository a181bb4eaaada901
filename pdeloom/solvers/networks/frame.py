"""What a network is told about each axis: how to read it, and at which ends to vanish."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.polynomial import Polynomial
from torch import Tensor, nn


class Frame(nn.Module):
    """Per-axis inputs and multipliers, as jets along that axis alone.

    `vanishing[output, axis, end]` is the order of the zero that an output must have at that end.
    An axis in `periodic` is read through a cosine and a sine, which makes the network periodic.
    A network that `takes_inputs` reads so many `extra_inputs` as well.
    """

    middle: Tensor
    half_length: Tensor
    is_periodic: Tensor
    polynomials: Tensor

    def __init__(
        self,
        bounds: np.ndarray,
        periodic: Sequence[bool],
        vanishing: np.ndarray,
        extra_inputs: int = 0,
    ) -> None:
        super().__init__()
        self.extra_inputs = extra_inputs
        self.outputs, self.dimension, _ = vanishing.shape
        self.features = 2 if any(periodic) else 1
        self.vanishes = bool(vanishing.any())
        polynomials = np.zeros((vanishing.sum(-1).max() + 1, self.dimension, self.outputs, 1))
        for orders in np.unique(vanishing.reshape(-1, 2), axis=0):
            output, axis = np.nonzero((vanishing == orders).all(-1))
            coefficients = _multiplier(*orders).coef
            polynomials[: len(coefficients), axis, output, 0] = coefficients[:, None]
        for name, values in {
            "middle": bounds.mean(1, keepdims=True),
            "half_length": np.diff(bounds) / 2,
            "is_periodic": np.array(periodic)[:, None],
            "polynomials": polynomials,
        }.items():
            self.register_buffer(name, torch.as_tensor(values), persistent=False)

    def inputs(self, points: Tensor, order: int) -> Tensor:
        """Shaped (order, axis, feature, point), with values in [−1, 1]."""
        z = self.centred(points)
        jet = z.new_zeros(order + 1, self.dimension, self.features, points.shape[0])
        jet[0, :, 0] = z
        jet[1:2, :, 0] = 1 / self.half_length
        if self.features == 2:
            orders = torch.arange(order + 1, dtype=z.dtype, device=z.device)[:, None, None]
            angle = math.pi * (z + orders / 2)
            wave = torch.stack([angle.sin(), angle.cos()], 2)
            wave *= ((math.pi / self.half_length) ** orders)[..., None]
            jet = torch.where(self.is_periodic[..., None], wave, jet)
        return jet

    def multipliers(self, points: Tensor, order: int) -> Tensor:
        """Shaped (order, axis, output, point)."""
        z = self.centred(points)[:, None]
        jet = z.new_zeros(order + 1, self.dimension, self.outputs, points.shape[0])
        for count in range(order + 1):
            for power in reversed(range(count, len(self.polynomials))):
                jet[count].mul_(z).add_(self.polynomials[power], alpha=math.perm(power, count))
            jet[count] /= self.half_length[..., None] ** count
        return jet

    def centred(self, points: Tensor) -> Tensor:
        """Shaped (axis, point), with values in [−1, 1]."""
        return (points.T.contiguous() - self.middle) / self.half_length


def _multiplier(low_order: int, high_order: int) -> Polynomial:
    """(1 + z)^low (1 − z)^high with a mean square of 1, so that products of many stay near 1."""
    polynomial = Polynomial([1, 1]) ** low_order * Polynomial([1, -1]) ** high_order
    return polynomial / math.sqrt((polynomial**2).integ(lbnd=-1)(1) / 2)
