"""How large each field is, read off the problem's own data so that units do not matter."""

import math
from collections.abc import Sequence

import numpy as np
import sympy
import torch
from torch import Tensor

from pdeloom.problems import partials
from pdeloom.solvers.ansatz.signs import signed_fields
from pdeloom.solvers.blocks import Batch
from pdeloom.solvers.model import Model, lifted

_MOST_ATTEMPTS = 16


def root_mean_square(values: Tensor) -> Tensor:
    """Over the last dimension. Squares of values from high dimensions would underflow."""
    largest = values.abs().amax(-1, keepdim=True).clamp_min(torch.finfo(values.dtype).tiny)
    return (values / largest).square().mean(-1).sqrt() * largest[..., 0]


def calibrate(model: Model, batches: Sequence[Batch]) -> None:
    """Scale each field until its untrained network moves the residuals as much as the data do.

    A field that no data drive, such as a pressure, then takes its scale from the others. All
    scales stay zero if the lifts alone solve the problem.
    """
    model.scales.zero_()
    while waiting := (model.scales == 0).nonzero().flatten().tolist():
        at_rest = _rows(model, batches)
        if not any(row.any() for row in at_rest):
            break
        found = [_scale(model, batches, at_rest, field) for field in waiting]
        if not any(found):
            found = [float(model.scales.abs().max()) or 1.0] * len(waiting)
        model.scales[waiting] = model.scales.new_tensor(found)
    _keep_signs(model, batches[0])
    _keep_off_poles(model, batches[0])


def _keep_signs(model: Model, inside: Batch) -> None:
    """Where a field must not cross zero, its network starts well below its lift."""
    for field in map(model.problem.fields.index, signed_fields(model.problem)):
        fields = inside.of_fields(model)
        with model.silenced():
            lift = fields.evaluate(model)[field]
        share = ((fields.evaluate(model)[field] - lift) / lift).nan_to_num(0, 0, 0).abs().max()
        model.scales[field] /= max(1, 2 * float(share))


def _keep_off_poles(model: Model, inside: Batch) -> None:
    """No denominator, root or logarithm may start near zero, since training cannot cross there."""
    problem, points = model.problem, inside.points[0].cpu().numpy()
    nodes = set().union(*(each.residual.atoms(sympy.Pow, sympy.log) for each in problem.equations))
    arguments = {n.args[0] for n in nodes if not (n.is_Pow and n.exp.is_Integer and n.exp > 0)}
    for argument in sorted(filter(partials, arguments), key=str):
        formula = lifted(problem, model.built_in.lifts, [argument])
        fields = sorted({problem.fields.index(each.field) for each in partials(argument)})
        with model.silenced():
            at_rest = model.evaluate(formula, points)
        if not (np.abs(at_rest) > 1e-3 * np.abs(at_rest).max()).all():
            continue
        for _ in range(_MOST_ATTEMPTS):
            if (model.evaluate(formula, points) / at_rest).real.min() > 0.5:
                break
            model.scales[fields] /= 4


def _scale(model: Model, batches: Sequence[Batch], at_rest: list[Tensor], field: int) -> float:
    """The signed scale that meets the most demanding equation; zero if none makes a demand."""
    demands = torch.stack([root_mean_square(row) for row in at_rest])
    scale, sign = float(demands.max()), 1.0
    if not math.isfinite(scale):
        return 0.0  # An equation such as log(u) = … is undefined while the field is zero.
    for attempt in range(_MOST_ATTEMPTS):
        model.scales[field] = scale
        moves = [row - rest for row, rest in zip(_rows(model, batches), at_rest, strict=True)]
        responses = torch.stack([root_mean_square(move) for move in moves])
        if not responses.isfinite().all():
            scale /= 1e3
            continue
        # A move that is lost in rounding may only be too small to see, so try a larger one.
        if not (responses > 1e-13 * demands).any():
            scale *= 1e8
            continue
        ratio = float((demands / responses).where(responses > 0, 0).max())
        # A long product cannot change its sign by training, so every equation votes on it.
        votes = [
            (move / response * rest / demand).mean().nan_to_num()
            for move, response, rest, demand in zip(moves, responses, at_rest, demands, strict=True)
        ]
        sign = -1.0 if sum(votes) > 0 else 1.0
        if ratio == 0 or 0.8 < ratio < 1.25:
            scale *= ratio
            break
        # Full corrections would overshoot for ever on a nonlinear equation.
        scale *= ratio ** (0.5 if attempt else 1)
    model.scales[field] = 0
    return sign * scale


def _rows(model: Model, batches: Sequence[Batch]) -> list[Tensor]:
    return [row for batch in batches for row in batch.evaluate(model)]
