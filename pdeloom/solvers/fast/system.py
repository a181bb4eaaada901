"""A model's residuals at fixed points, as a least-squares problem in its weights."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from pdeloom.solvers.blocks import Batch
from pdeloom.solvers.fast.tether import Tether
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.layers import Tape

SLAB_SIZE = 2**25
"""The most entries of the Jacobian that are held at once."""


class System:
    """Stacks the batches' residuals, each equation of each batch times its entry in `factors`."""

    def __init__(
        self,
        model: Model,
        batches: Sequence[Batch],
        factors: Sequence[Tensor],
        tethers: Sequence[tuple[Tether, Tensor]] = (),
    ) -> None:
        self.model = model
        self._parameters = [each for each in model.parameters() if each.requires_grad]
        self._columns: dict[Tensor, slice] = {}
        self.width = 0
        for parameter in self._parameters:
            self._columns[parameter] = slice(self.width, self.width + parameter.numel())
            self.width += parameter.numel()
        # At least a square slab, or merging slabs would cost more than making them.
        self._slab_rows = max(SLAB_SIZE // self.width, self.width)
        self._chunks: list[tuple[Batch | Tether, Tensor]] = [
            (chunk, factor[:, None])
            for batch, factor in zip(batches, factors, strict=True)
            for chunk in batch.chunks(
                min(model.chunk_size(batch.block.formula), self._slab_rows // len(factor))
            )
        ]
        self._chunks += [(tether, factor[:, None]) for tether, factor in tethers]

    @classmethod
    def of(cls, model: Model, batch: Batch) -> "System":
        """One batch, unweighted."""
        return cls(model, [batch], [model.scales.new_ones(batch.block.rows_per_point)])

    @property
    def weights(self) -> Tensor:
        return parameters_to_vector(self._parameters).detach()

    @weights.setter
    def weights(self, values: Tensor) -> None:
        vector_to_parameters(values, self._parameters)

    @torch.no_grad()
    def residuals(self) -> Tensor:
        return torch.cat([values.flatten() for values in self._residuals()])

    def transposed_product(self, vector: Tensor) -> Tensor:
        total, start = vector.new_zeros(self.width), 0
        for values in self._residuals():
            part = vector[start : (start := start + values.numel())].view_as(values)
            total += parameters_to_vector(
                torch.autograd.grad(values, self._parameters, part, materialize_grads=True)
            )
        return total

    def jacobian_slabs(self) -> Iterator[tuple[Tensor, Tensor]]:
        groups: list[list[tuple[Batch | Tether, Tensor]]] = []
        room = 0
        for chunk, factor in self._chunks:
            if (rows := len(chunk) * len(factor)) > room:
                groups.append([])
                room = self._slab_rows
            groups[-1].append((chunk, factor))
            room -= rows
        for group in groups:
            heights = [len(chunk) * len(factor) for chunk, factor in group]
            slab = self.model.scales.new_zeros(self.width, sum(heights))
            parts = slab.split(heights, 1)
            values = [self._fill(part, *each) for part, each in zip(parts, group, strict=True)]
            yield slab.T, torch.cat(values)

    def per_equation(self, reduce_rows: Callable[[Tensor], Tensor]) -> Tensor:
        """For a single batch: a number for each row of the Jacobian, shaped (equation, point)."""
        numbers = torch.cat([reduce_rows(slab) for slab, _ in self.jacobian_slabs()])
        parts = numbers.split([len(chunk) * len(factor) for chunk, factor in self._chunks])
        return torch.cat([part.view(len(self._chunks[0][1]), -1) for part in parts], 1)

    def response(self, step: Tensor) -> Tensor:
        """For a single batch: J step, shaped (equation, point)."""
        return self.per_equation(lambda slab: slab @ step)

    def _residuals(self) -> Iterator[Tensor]:
        return (chunk.residuals(self.model) * factor for chunk, factor in self._chunks)

    def _fill(self, columns: Tensor, chunk: Batch | Tether, factor: Tensor) -> Tensor:
        """Add the chunk's transposed Jacobian to `columns`, and return its residuals.

        Each residual depends on one point, so one backward pass of an equation's sum gives every
        point's own sensitivity to each layer's output.
        """
        tape: Tape = []
        values = chunk.residuals(self.model, tape) * factor
        tape = [visit for visit in tape if visit.layer.weight.requires_grad]
        outputs = [visit.output for visit in tape]
        for equation, jacobian in zip(values, columns.split(len(chunk), 1), strict=True):
            sensitivities = torch.autograd.grad(
                equation.sum(), outputs, retain_graph=True, materialize_grads=True
            )
            for visit, sensitivity in zip(tape, sensitivities, strict=True):
                by_weight, by_bias = (
                    jacobian[self._columns[parameter]].unflatten(0, parameter.shape)
                    for parameter in (visit.layer.weight, visit.layer.bias)
                )
                visit.add_jacobian(sensitivity, by_weight, by_bias)
        return values.detach().flatten()
