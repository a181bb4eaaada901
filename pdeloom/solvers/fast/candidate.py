"""One network in training."""

import math
import statistics
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Self

import numpy as np
import torch
from torch import Tensor

from pdeloom.solvers.fast.collocation import Collocation
from pdeloom.solvers.fast.estimate import Estimate, estimate_error
from pdeloom.solvers.fast.scales import calibrate
from pdeloom.solvers.methods.base import Method, Phase, Start
from pdeloom.solvers.model import Model
from pdeloom.solvers.optimizers.levenberg_marquardt import FIRST_DAMPING, LevenbergMarquardt
from pdeloom.solvers.results.states import State

_WINDOW = 10
"""Steps over which the residual is averaged, since renewing points makes it noisy."""

_HORIZON = 100
"""A network has stalled if it would need more steps than this to make worthwhile progress."""

_NEAR = 3e-2
"""Below this error, the linearised problem is a good guide."""

_FOUND = 2e-3
"""Above this error, slow progress is more often a plateau than a want of parameters."""

_CORRECTING_STEPS = 3
_GAIN_OF_CORRECTING = 4.0
"""The most that a correction is expected to divide the error by."""

_BALANCE_EVERY = 10
_FINER = 3


class Candidate:
    """A model with its own points and optimizer, started afresh or grown from a `parent`."""

    def __init__(
        self,
        method: Method,
        start: Start,
        rng: np.random.Generator,
        device: torch.device,
        parent: Self | None = None,
    ) -> None:
        # Weights are drawn on the CPU, so that a seed means the same on every device.
        self.model = method.model(start.architecture)
        # What a trained network leaves undone is finer than what it has learned.
        self._fineness: float = parent._fineness * _FINER if parent else 1
        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        self.model.network.randomise(generator, max(self._fineness, start.detail))
        self.model.to(device)
        self.points = Collocation(self.model, method.blocks, rng, start.points)
        self._optimizer = LevenbergMarquardt()
        self._opening: Iterator[Phase] = iter(()) if parent else method.opening(self.model, rng)
        self._opening_steps = 0
        self._phase = self._next_phase()
        self._correcting = Phase(0)
        self._gain = _GAIN_OF_CORRECTING
        self.checked = Estimate.uniform(self.model, 1)
        if parent is None:
            calibrate(self.model, self.points.batches)
            self.points.balance()
        else:
            self._inherit(parent)
        self._residuals: list[float] = []
        self._checked_after: int | None = None
        self._seconds = 0.0

    def step(self) -> float:
        """Take one step, and return the residual."""
        began = time.perf_counter()
        if not self._phase.steps:
            self._phase = self._next_phase()
        if self._residuals:
            self.points.renew()
            if len(self._residuals) % _BALANCE_EVERY == 0 or self.model.fits_constants:
                self.points.balance()
        phases = (self._phase, self._correcting)
        tethers = [tether for phase in phases if phase.steps for tether in phase.tethers]
        residual = self._optimizer.step(self.points.system(tethers))
        self._residuals.append(self.points.residual() if tethers else residual)
        self._phase, self._correcting = (p._replace(steps=max(p.steps - 1, 0)) for p in phases)
        self._seconds += time.perf_counter() - began
        return self._residuals[-1]

    def check(self, least_variations: Tensor | None = None) -> float:
        """Estimate the error, at the cost of about four steps. The next steps then correct it."""
        if self._checked_after != len(self._residuals):
            before = self.estimate
            self.checked = estimate_error(self.points, self.damping, least_variations)
            if self._checked_after and self.steps_since_check == _CORRECTING_STEPS:
                self._gain = min(max(before / self.estimate, 1), _GAIN_OF_CORRECTING)
            self._checked_after = len(self._residuals)
            steps = _CORRECTING_STEPS if self.estimate < _NEAR else 0
            self._correcting = Phase(steps, self.checked.corrections)
        return self.estimate

    @property
    def damping(self) -> float:
        return self._optimizer.damping

    @property
    def estimate(self) -> float:
        return self.checked.strict

    @property
    def is_correcting(self) -> bool:
        return self._correcting.steps > 0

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

    def may_have_reached(self, goal: float) -> bool:
        """Whether a check is likely to pay off now."""
        is_due = self.steps_since_check >= _WINDOW
        return self.expected_error < goal * (self._gain if is_due else 1) and not self.is_correcting

    def is_within_a_correction_of(self, goal: float) -> bool:
        return self.estimate < goal * self._gain

    def has_stalled(self, goal: float, patience: int) -> bool:
        """Until it has found the solution's shape, a network may idle for `patience` steps."""
        steps = len(self._residuals) - self._opening_steps
        if steps < 2 * _WINDOW or (steps < patience and not self.expected_error < _FOUND):
            return False
        earlier = statistics.median(self._residuals[-2 * _WINDOW : -_WINDOW])
        worthwhile = min(max(goal / max(self.expected_error, goal), 1 / 30), 1 / 3)
        needed = earlier * worthwhile ** (_WINDOW / _HORIZON)
        return not statistics.median(self._residuals[-_WINDOW:]) < needed

    def state(self) -> State:
        """All but the points, which training renews anyway."""
        return {
            "architecture": asdict(self.model.network.architecture),
            "weights": self.model.copy_of_weights(),
            "factors": list(self.points.factors),
            "damping": self.damping,
            "fineness": self._fineness,
            "opening_steps": self._opening_steps,
            "residuals": list(self._residuals),
            "seconds": self._seconds,
            "estimate": list(self.checked[:3]),
        }

    def restore(self, model: Model, state: State) -> None:
        """Make a new candidate go on from this `state`, whose weights the `model` holds."""
        device = self.model.scales.device
        # The opening's phases read the weights, and then change them. A grown network has none.
        self.model.inherit(model)
        steps = len(state["residuals"]) if state["opening_steps"] else math.inf
        while self._phase.steps and self._opening_steps < steps:
            self._phase = self._next_phase()
        self._phase = self._phase._replace(steps=int(max(self._opening_steps - steps, 0)))
        self.model.inherit(model)
        self.points.factors = [each.to(device) for each in state["factors"]]
        self.points.batches = self.points.fresh_batches()
        self.checked = Estimate(*(each.to(device) for each in state["estimate"]))
        self._optimizer.damping, self._fineness = state["damping"], state["fineness"]
        self._opening_steps, self._residuals = state["opening_steps"], list(state["residuals"])
        self._seconds = state["seconds"]

    def _next_phase(self) -> Phase:
        if (phase := next(self._opening, None)) is None:
            return Phase(0)
        self._opening_steps += phase.steps
        self._optimizer.damping = max(self._optimizer.damping, FIRST_DAMPING / 10)
        return phase

    def _inherit(self, parent: Self) -> None:
        self.model.inherit(parent.model)
        self.points.balance()
        self.points.batches = self.points.fresh_batches()
        self._optimizer.damping = min(FIRST_DAMPING, 100 * parent.damping)
        self.checked = parent.checked
