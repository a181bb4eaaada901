"""Levenberg-Marquardt, with steps that bend to follow a curved valley."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from pdeloom.solvers.optimizers.linear import Damped, Linearisation, Residuals

FIRST_DAMPING = 1e-2
_LEAST_DAMPING = 1e-26
_MOST_DAMPING = 1e6
_MOST_TRIALS = 8
_MOST_CORRECTIONS = 6


class _Trial(NamedTuple):
    loss: float
    weights: Tensor


class LevenbergMarquardt:
    """Each step factors the damped Gauss-Newton matrix once, and uses it several times.

    The plain step misses by what the linearisation left out. Solving again for that defect is
    geodesic acceleration; repeating this, with Anderson mixing, costs only residuals and lets the
    damping fall by further orders of magnitude.
    """

    def __init__(self, damping: float = FIRST_DAMPING) -> None:
        self.damping = damping

    def step(self, system: Residuals) -> float:
        """Lower the norm of the residuals, and return it. A failed step changes no weight."""
        linear = Linearisation(system, self.damping)
        best = _Trial(float(linear.residuals.square().sum()), linear.weights)
        try:
            best = self._search(linear, best)
        finally:
            system.weights = best.weights  # An interruption must not leave a trial's weights.
        return math.sqrt(best.loss)

    def _search(self, linear: Linearisation, start: _Trial) -> _Trial:
        for failures in range(_MOST_TRIALS):
            if (damped := linear.damped(self.damping)) is not None:
                plain = -damped.inverse(linear.gradient)
                promised = damped.promised_decrease(plain)
                trial = _corrected(linear, damped, plain, start.loss, promised)
                if start.loss - trial.loss > promised / 4:
                    self.damping = max(self.damping / 3, _LEAST_DAMPING)
                if trial.loss < start.loss:
                    return trial
            self.damping = min(self.damping * 3 * (1 + failures), _MOST_DAMPING)
        return start


def _corrected(
    linear: Linearisation, damped: Damped, step: Tensor, loss: float, promised: float
) -> _Trial:
    """The best of a step and its corrections, which go on while they help."""
    best = _Trial(math.inf, linear.weights)
    good_enough = min(loss - 0.9 * promised, 2 * (loss - promised))
    steps: list[Tensor] = []
    corrections: list[Tensor] = []
    while True:
        linear.system.weights = weights = linear.weights + step
        residuals = linear.system.residuals()
        trial = _Trial(float(residuals.square().sum()), weights)
        if not trial.loss < best.loss:
            return best
        best = trial
        if best.loss < good_enough or len(steps) == _MOST_CORRECTIONS:
            return best
        correction = -damped.inverse(linear.transposed_product(residuals) + damped.penalty * step)
        if not steps and not correction.norm() < step.norm():
            return best
        steps.append(step + correction)
        corrections.append(correction)
        step = _anderson(torch.stack(steps), torch.stack(corrections))


def _anderson(steps: Tensor, corrections: Tensor) -> Tensor:
    """The mean of the steps, weighted so that the same mean of their corrections is least."""
    differences = corrections.diff(dim=0)
    mixing = torch.linalg.solve_ex(differences @ differences.T, differences @ corrections[-1])
    return steps[-1] - mixing.result @ steps.diff(dim=0)
