"""A problem's unknown constants, as a layer, so that their columns of the Jacobian come free."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from pdeloom.solvers.networks.layers import Dense, Tape

_LEAST_SHARE, _CROSSING = 0.1, -2.0


class Constants(nn.Module):
    """Each is its anchor plus a step, which is the layer's bias in the constant's own unit."""

    anchors: Tensor
    units: Tensor

    def __init__(self, values: Iterable[float]) -> None:
        super().__init__()
        anchors = torch.tensor(list(values), dtype=torch.float64)
        self.register_buffer("anchors", anchors)
        self.register_buffer("units", anchors.abs().where(anchors != 0, 1))
        self.layer = Dense(1, 1, len(anchors))

    def forward(self, count: int, tape: Tape | None = None) -> Tensor:
        """Shaped (constant, point)."""
        steps = self.layer(self.anchors.new_zeros(1, 1, 1, 1, count), tape)[0, 0, 0]
        return moved(self.anchors[:, None], self.units[:, None] * steps)

    @torch.no_grad()
    def values(self) -> Tensor:
        return self(1)[:, 0]

    @torch.no_grad()
    def settle(self, values: Tensor, units: Tensor) -> None:
        self.anchors.copy_(values)
        self.units.copy_(units)
        self.layer.bias.zero_()


def moved(values: Tensor, steps: Tensor) -> Tensor:
    """values + steps, except that a step to near zero goes down one decade only.

    A guess that is decades too large thus comes down by decades, and keeps its sign. One with the
    wrong sign comes down until the step to the other side is clear.
    """
    shares = steps.detach() / values
    is_near_zero = (shares < _LEAST_SHARE - 1) & (shares > _CROSSING)
    return torch.where(is_near_zero, _LEAST_SHARE * values, values + steps)
