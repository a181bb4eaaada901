"""A model whose fields, the extra ones included, are affine in its network's outputs."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor

from pdeloom.solvers import jets
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.expression_jets import Jet
from pdeloom.solvers.formula import Formula
from pdeloom.solvers.hard.extra_fields import FirstOrder
from pdeloom.solvers.hard.projection import side_by_side
from pdeloom.solvers.hard.rows import Places
from pdeloom.solvers.hard.shape import Shape
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Network
from pdeloom.solvers.networks.layers import Tape

_MOST_AT_ONCE = 2**21
"""Entries in the jets of the matrices that are multiplied together."""


class FirstOrderModel(Model):
    """Its `problem` is the stated one, so nothing outside its blocks sees an extra field.

    A formula of the twin problem gets them all. The matrix is fixed at each point.
    """

    def __init__(
        self, system: FirstOrder, built_in: BuiltIn, network: Network, shape: Shape
    ) -> None:
        super().__init__(system.stated, built_in, network)
        self._shape, self._owners, self._groups = shape, list(shape.owners), shape.groups

    def matrix(self, places: Places, shape: Jet) -> Jet:
        """From the outputs, and a last one that is 1, to the fields that `shape` has rows for."""
        return side_by_side(shape, shape[:, :1] * 0)

    def free_outputs(
        self, basis: Basis, points: Tensor, inputs: Tensor, tape: Tape | None
    ) -> Tensor:
        return self.network(basis, points, tape, *[inputs] * bool(self.network.frame.extra_inputs))

    def fixed_values(
        self, formula: Formula, points: np.ndarray, normals: np.ndarray | None = None
    ) -> Tensor:
        """Geometry is worked out on the CPU and in double precision, whatever the model's."""
        known = self.known_values(formula, torch.tensor(points, device="cpu"))
        return self.tensor(np.concatenate([formula.fixed_values(points, normals), known.numpy()]))

    def known_values(self, formula: Formula, points: Tensor) -> Tensor:
        places = Places(self.problem, formula.basis, points)
        inputs, shape = self._shape.at(places, len(formula.problem.fields))
        matrix = self.matrix(places, shape).channels
        if self.problem.is_complex:
            *groups, constant = (matrix + 0j).split([*self._groups, 1], 2)
            matrix = torch.cat([*(unit * each for each in groups for unit in (1, 1j)), constant], 2)
            matrix = torch.cat([matrix.real, matrix.imag], 1)
        return torch.cat([inputs.channels, matrix.flatten(1, 2)], 1).flatten(0, 1)

    def forward(
        self, formula: Formula, points: Tensor, fixed: Tensor, tape: Tape | None = None
    ) -> Tensor:
        basis, count = formula.basis, len(self.built_in.enrichment.inputs)
        known = fixed[formula.fixed_count :].real.unflatten(0, (len(basis), -1))
        outputs = self.free_outputs(basis, points, known[:, :count], tape)
        outputs = outputs * self.scales[list(self._real_owners())][:, None]
        matrix = known[:, count:].unflatten(1, (-1, outputs.shape[1] + 1))
        fields = matrix[:, :, -1] + jets.multiply(basis, matrix[:, :, :-1], outputs[:, None]).sum(2)
        if self.problem.is_complex:
            fields = torch.complex(*fields.chunk(2, 1))
        return formula(fields, fixed[: formula.fixed_count])

    def around(self, network: Network) -> Self:
        twin = copy.copy(self)
        twin._modules = self._modules | {"network": network}
        twin._buffers = dict(self._buffers)
        return twin

    def chunk_size(self, formula: Formula) -> int:
        entries = len(formula.problem.fields) * len(self._owners) * self._parts**2
        size = max(16, _MOST_AT_ONCE // (len(formula.basis) * entries))
        return min(super().chunk_size(formula), size)

    def _real_owners(self) -> Iterator[int]:
        for group in np.split(self._owners, np.cumsum(self._groups[:-1])):
            yield from group.tolist() * self._parts
