"""One network in training."""

import statistics
import time
from typing import Self

import numpy as np
import torch

from pdeloom.solvers.collocation import Collocation
from pdeloom.solvers.estimate import estimate_error
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.optimizers.levenberg_marquardt import FIRST_DAMPING, LevenbergMarquardt
from pdeloom.solvers.scales import calibrate

_WINDOW = 10
"""Steps over which the residual is averaged, since renewing points makes it noisy."""

_HORIZON = 100
"""A network has stalled if it would need more steps than this to make worthwhile progress."""

_BALANCE_EVERY = 10
_DAMPING_OF_A_NEW_PHASE = 1e-3


class Candidate:
    """A model with its own points and optimizer, started afresh or grown from a `parent`."""

    def __init__(
        self,
        method: Method,
        architecture: Architecture,
        rng: np.random.Generator,
        device: torch.device,
        parent: Self | None = None,
    ) -> None:
        # Weights are drawn on the CPU, so that a seed means the same on every device.
        self.model = method.model(architecture)
        self.model.network.randomise(torch.Generator().manual_seed(int(rng.integers(2**63))))
        self.model.to(device)
        self._points = Collocation(self.model, method.blocks, rng)
        self._optimizer = LevenbergMarquardt()
        self.estimate = 1.0
        self._phases = iter(()) if parent else method.opening(self.model, rng)
        self._steps_left_in_phase = next(self._phases, None)
        if parent is None:
            calibrate(self.model, self._points.batches)
            self._points.balance()
        else:
            self.model.network.inherit(parent.model.network)
            self.model.scales.copy_(parent.model.scales)
            self._points.balance()
            self._points.batches = self._points.fresh_batches()
            self._optimizer.damping = min(FIRST_DAMPING, 100 * parent._optimizer.damping)
            self.estimate = parent.estimate
        self._residuals: list[float] = []
        self._checked_after: int | None = None
        self._opening_steps, self._seconds = 0, 0.0

    def step(self) -> float:
        """Take one step, and return the residual."""
        began = time.perf_counter()
        if self._steps_left_in_phase == 0:
            self._steps_left_in_phase = next(self._phases, None)
            self._optimizer.damping = max(self._optimizer.damping, _DAMPING_OF_A_NEW_PHASE)
        if self._steps_left_in_phase:
            self._steps_left_in_phase -= 1
            self._opening_steps += 1
        if self._residuals:
            self._points.renew()
            if len(self._residuals) % _BALANCE_EVERY == 0:
                self._points.balance()
        self._residuals.append(self._optimizer.step(self._points.system()))
        self._seconds += time.perf_counter() - began
        return self._residuals[-1]

    def check(self) -> float:
        """Estimate the error, at the cost of about three steps."""
        if self._checked_after != len(self._residuals):
            self.estimate = estimate_error(self._points, self._optimizer.damping)
            self._checked_after = len(self._residuals)
        return self.estimate

    @property
    def is_solved_by_lifts(self) -> bool:
        return not self.model.scales.any()

    @property
    def seconds_per_step(self) -> float:
        return self._seconds / max(len(self._residuals), 1)

    @property
    def steps_since_check(self) -> int:
        return len(self._residuals) - (self._checked_after or 0)

    @property
    def expected_error(self) -> float:
        """The last estimate, scaled by how far the residual has fallen since."""
        then = self._residuals[(self._checked_after or 1) - 1]
        return min(self.estimate, 1) * self._residuals[-1] / then if then else 0.0

    def has_stalled(self, goal: float, patience: int) -> bool:
        """Until it is near the solution, a network may idle for `patience` steps."""
        steps = len(self._residuals) - self._opening_steps
        if steps < 2 * _WINDOW or (steps < patience and not self.expected_error < 1e-2):
            return False
        earlier = statistics.median(self._residuals[-2 * _WINDOW : -_WINDOW])
        worthwhile = min(max(goal / max(self.expected_error, goal), 1 / 30), 1 / 3)
        needed = earlier * worthwhile ** (_WINDOW / _HORIZON)
        return not statistics.median(self._residuals[-_WINDOW:]) < needed
