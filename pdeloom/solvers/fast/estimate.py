"""The error of a trained model, estimated with no true answer.

On fresh points, the linearised problem J δ = r is solved with almost no damping. The change that δ
makes to the fields is the error, as far as the network can represent it. What δ leaves of the
residual shows how far that is.

The step δ is far too long to take. But the fields that it predicts are better than the model's
own, and a short step can fit them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pdeloom.solvers.blocks import Batch
from pdeloom.solvers.fast.collocation import Collocation
from pdeloom.solvers.fast.scales import root_mean_square
from pdeloom.solvers.fast.system import System
from pdeloom.solvers.fast.tether import Tether
from pdeloom.solvers.model import Model
from pdeloom.solvers.optimizers.linear import Linearisation

_POINTS_PER_TRAINING_POINT = 2
_LESS_DAMPING = 1e-6
_ROUNDING = 4e-16
_PULL = 5.0
_RESOLVED = 0.1
_LEAST_VARIATION = 1e-9


class Estimate(NamedTuple):
    """Each tensor has a root mean square for each field."""

    errors: Tensor
    sizes: Tensor
    variations: Tensor
    """About the field's mean."""
    worst_place: np.ndarray | None = None
    step: Tensor | None = None
    """The change of the weights that would remove the error, if the fields were linear in them."""
    corrections: Sequence[Tether] = ()
    """They pull the fields toward where the estimate says that they should be."""

    @classmethod
    def uniform(cls, model: Model, error: float) -> "Estimate":
        ones = torch.ones_like(model.scales)
        return cls(error * ones, ones, ones)

    @classmethod
    def joined(cls, parts: Sequence["Estimate"], measures: Sequence[float]) -> "Estimate":
        """Of a domain made of these parts."""
        shares = parts[0].errors.new_tensor(measures) / sum(measures)
        stacked = torch.stack([torch.stack([p.errors, p.sizes, p.variations]) for p in parts], -1)
        errors, sizes, variations = (stacked.square() @ shares).sqrt()
        worst = max(parts, key=lambda part: float((part.errors / sizes).max()))
        return cls(errors, sizes, variations, worst.worst_place)

    @property
    def strict(self) -> float:
        """The worst field's error against its variation, which no offset changes."""
        return self._against(self.variations)

    @property
    def error(self) -> float:
        """Relative l2, for the worst field. An offset must not flatter a very rough estimate."""
        error = self._against(self.sizes)
        return error if self.strict < _RESOLVED else max(error, min(self.strict, 1))

    def _against(self, sizes: Tensor) -> float:
        return max(float((self.errors / sizes).nan_to_num(math.inf, math.inf).max()), _ROUNDING)


def estimate_error(
    collocation: Collocation, damping: float, least_variations: Tensor | None = None
) -> Estimate:
    """`damping` is what training has come down to."""
    model, batches = collocation.model, collocation.fresh_batches(_POINTS_PER_TRAINING_POINT)
    system = System(model, batches, collocation.factors)
    linear = Linearisation(system, damping := damping * _LESS_DAMPING)
    residual = float(linear.residuals.norm())
    if residual == 0:
        return Estimate.uniform(model, 0)
    if not math.isfinite(residual) or (solver := linear.damped(damping)) is None:
        return Estimate.uniform(model, math.inf)
    step = solver.inverse(linear.gradient)
    explained = min(max(solver.promised_decrease(step) / residual**2, 1e-12), 1)

    fields = batches[0].of_fields(model)
    values = fields.evaluate(model)
    changes = System.of(model, fields).response(step)
    with model.silenced():
        lifts, residual_of_lifts = fields.evaluate(model), float(system.residuals().norm())
    # The rest of the residual costs at least as much error as the part that was explained. Where
    # it is most of the residual, the network lacks a whole part of the solution, and it costs as
    # much as the data do. So does a residual that has hardly fallen, whatever δ promises.
    seen = _per_field(model, changes) / math.sqrt(explained)
    left = residual / max(residual_of_lifts, residual)
    learned = torch.maximum(_per_field(model, values - lifts), left**0.25 * model.scales.abs() / 10)
    errors = torch.maximum(seen, learned * left * max(1 - explained, left) ** 2)
    sizes, variations = _yardsticks(model, errors, values, fields.weights)
    if least_variations is not None:
        variations = variations.maximum(least_variations)
    misfits = (changes / _rows_of(seen, changes)[:, None]).nan_to_num().norm(dim=0) / fields.weights
    place = fields.points[0, misfits.argmax()].cpu().numpy()
    tethers = _tethers(model, fields, values - changes, seen)
    return Estimate(errors, sizes, variations, place, step, tethers)


def _yardsticks(
    model: Model, errors: Tensor, values: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Each field's size and variation. Where one is zero but for the error, a larger stands in."""
    shares = weights / weights.max()
    means = (values @ shares / (shares @ shares))[:, None] * shares
    sizes, variations = _per_field(model, values), _per_field(model, values - means)
    is_flat, is_zero = (
        (each < 3 * errors) & (each < 1e-3 * model.scales.abs()) for each in (variations, sizes)
    )
    sizes = torch.where(is_zero | (sizes == 0), sizes.max(), sizes)
    return sizes, torch.where(is_flat, sizes, variations.maximum(_LEAST_VARIATION * sizes))


def _rows_of(by_field: Tensor, rows: Tensor) -> Tensor:
    return by_field.repeat(len(rows) // len(by_field))


def _tethers(model: Model, fields: Batch, targets: Tensor, errors: Tensor) -> list[Tether]:
    count = min(len(fields), 2 * model.parameter_count // len(targets) + 1)
    strengths = _rows_of((_PULL / math.sqrt(count) / errors).nan_to_num(0, 0), targets)
    chunks = fields[:count].chunks(model.chunk_size(fields.block.formula))
    parts = targets[:, :count].split([len(chunk) for chunk in chunks], 1)
    return [Tether(c.residuals, part, strengths) for c, part in zip(chunks, parts, strict=True)]


def _per_field(model: Model, rows: Tensor) -> Tensor:
    """The size of each field, from its row or from its real and imaginary rows."""
    parts = rows.unflatten(0, (-1, len(model.scales)))
    return root_mean_square(parts.transpose(0, 1).flatten(1)) * math.sqrt(len(parts))
