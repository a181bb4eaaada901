"""The error of a trained model, estimated with no true answer.

On fresh points, the linearised problem J δ = r is solved with almost no damping. The change that δ
makes to the fields is the error, as far as the network can represent it. What δ leaves of the
residual shows how far that is.
"""

import math

import torch
from torch import Tensor

from pdeloom.solvers.blocks import Batch
from pdeloom.solvers.collocation import Collocation
from pdeloom.solvers.model import Model
from pdeloom.solvers.optimizers.linear import Linearisation
from pdeloom.solvers.scales import root_mean_square
from pdeloom.solvers.system import System

_LESS_DAMPING = 1e-5
_ROUNDING = 4e-16


def estimate_error(collocation: Collocation, damping: float) -> float:
    """Relative l2, for the worst field. `damping` is what training has come down to."""
    model, batches = collocation.model, collocation.fresh_batches()
    system = System(model, batches, collocation.factors)
    linear = Linearisation(system, damping := damping * _LESS_DAMPING)
    residual = float(linear.residuals.norm())
    if residual == 0:
        return _ROUNDING
    if not math.isfinite(residual) or (solver := linear.damped(damping)) is None:
        return math.inf
    step = solver.inverse(linear.gradient)
    explained = min(max(solver.promised_decrease(step) / residual**2, 1e-12), 1)

    fields = batches[0].of_fields(model)
    values, changes = fields.evaluate(model), _changes(model, fields, step)
    with model.silenced():
        lifts, residual_of_lifts = fields.evaluate(model), float(system.residuals().norm())
    # The rest of the residual costs at least as much error as the part that was explained. Where
    # it is most of the residual, the network lacks a whole part of the solution, and it costs as
    # much as the data do.
    seen = _per_field(model, changes) / math.sqrt(explained)
    learned = torch.maximum(_per_field(model, values - lifts), model.scales.abs() / 10)
    unseen = learned * (1 - explained) ** 2 * residual / max(residual_of_lifts, residual)
    errors, sizes = torch.maximum(seen, unseen), _per_field(model, values)
    is_zero = (sizes < 3 * errors) & (sizes < 1e-3 * model.scales.abs())
    worst = float((errors / torch.where(is_zero, sizes.max(), sizes)).max())
    return max(worst, _ROUNDING) if math.isfinite(worst) else math.inf


def _changes(model: Model, fields: Batch, step: Tensor) -> Tensor:
    """To first order, what this step in the weights does to the fields. In no order of points."""
    ones = step.new_ones(fields.block.rows_per_point)
    return System(model, [fields], [ones]).per_equation(lambda slab: slab @ step)


def _per_field(model: Model, rows: Tensor) -> Tensor:
    """The size of each field, from its row or from its real and imaginary rows."""
    parts = rows.unflatten(0, (-1, len(model.scales)))
    return root_mean_square(parts.transpose(0, 1).flatten(1)) * math.sqrt(len(parts))
