"""The nearest fields that meet some linear conditions, each to the extent of its weight."""

from collections.abc import Sequence

import torch

from pdeloom.solvers.expression_jets import Jet
from pdeloom.solvers.hard.rows import Places

_LEAST_SLACK = 1e-14
"""Where two walls meet and say the same, this keeps the second from dividing zero by zero."""


class Projection:
    """The affine map from N to the U that minimises |U − N|² + Σ (weight / slack) |a·U − g|².

    A row with no slack holds exactly. The rows come one at a time, as in a Kalman filter, so
    nothing is ever inverted. `matrix` is shaped (field, field + 1), with the constant last.
    """

    def __init__(self, places: Places, fields: int) -> None:
        zero = next(iter(places.coordinates.values())) * 0
        identity = torch.eye(fields, fields + 1, dtype=zero.value.dtype, device="cpu")
        self.matrix = zero[None, None] * identity[..., None] + identity[..., None]
        self._identity = self._freedom = self.matrix[:, :-1]

    def move_only(self, fields: Sequence[int]) -> None:
        """The next rows change only these fields, and take the others as they are by now."""
        is_moved = self._identity.value.new_zeros(len(self._identity.value), 1, 1)
        is_moved[list(fields)] = 1
        self._freedom = self._identity * is_moved

    def impose(self, columns: list[int], row: Jet, data: Jet, weight: Jet, slack: Jet) -> None:
        pull = (self._freedom[:, columns] * row.conj()[None]).sum(1)
        stiffness = (row * pull[columns]).sum().real.at_least(0)
        gain = pull * (weight / (weight * stiffness + slack.at_least(_LEAST_SLACK)))[None]
        met = (row[:, None] * self.matrix[columns]).sum()
        wanted = torch.nn.functional.pad(data.channels[:, None], (0, 0, len(met.value) - 1, 0))
        self.matrix += gain[:, None] * (Jet(data.basis, wanted) - met)[None]
        self._freedom -= gain[:, None] * pull.conj()[None]

    def after(self, shape: Jet) -> Jet:
        """The map from outputs to U, given that from outputs to N, with the constant last."""
        product = self.matrix[:, :1] * shape[:1]
        for field in range(1, len(shape.value)):
            product += self.matrix[:, field, None] * shape[None, field]
        return side_by_side(product, self.matrix[:, -1:])


def normalised(row: Jet, data: Jet, counted: Sequence[int]) -> tuple[Jet, Jet]:
    """The same condition, with the `counted` coefficients of length 1."""
    part = row[list(counted)]
    inverse = (part * part.conj()).real.sum() ** -0.5
    return row * inverse[None], data * inverse


def side_by_side(*matrices: Jet) -> Jet:
    return Jet(matrices[0].basis, torch.cat([each.channels for each in matrices], 2))
