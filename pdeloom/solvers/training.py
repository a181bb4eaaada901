"""The one training loop: try small networks, grow the best, stop when the estimate meets `tol`.

No choice depends on the clock until the time limit is near, so a seed repeats a run step for step.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from pdeloom.solvers.candidate import Candidate
from pdeloom.solvers.methods.base import Method, Start
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.report import Progress
from pdeloom.solvers.settings import Settings

_MARGIN = 0.5
"""Training aims at this share of `tol`, since the estimate may be low by about as much."""

_STEPS_BETWEEN_CHECKS = 24
_STEPS_TO_CHECK = 4
_STEPS_TO_FINISH = 11
"""What a check, a correction and another check cost."""

_COST_OF_GROWING = 3.5
_MOST_PARAMETERS = {"cpu": 4500, "cuda": 20000}
_MOST_SETBACKS = 3


@dataclass
class _Lineage:
    """A start and what has grown from it. The one that promises the least error goes next."""

    start: Start
    promise: float
    candidate: Candidate | None = None
    least_error: float = math.inf
    setbacks: int = 0

    def record(self, error: float) -> None:
        self.setbacks = 0 if error < self.least_error / 1.5 else self.setbacks + 1
        self.least_error = min(self.least_error, error)
        # Above 10%, estimates no longer tell one network from another.
        self.promise = min(error, 0.1) * 30**self.setbacks


class _EndOfTrainingError(Exception):
    """Its argument is the status."""


class Training:
    def __init__(
        self,
        method: Method,
        settings: Settings,
        device: torch.device,
        started: float,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self._method, self._settings, self._device = method, settings, device
        self._started, self._on_progress = started, on_progress
        self._rng = np.random.default_rng(settings.seed)
        self._attempts, self._seconds_per_step = 0, 0.0
        self._best: tuple[Model, dict[str, torch.Tensor]] | None = None
        self._latest: Candidate | None = None
        self.best_estimate = math.inf
        self.history: list[Progress] = []

    def run(self) -> str:
        """Train, and return the status."""
        lineages = [
            _Lineage(each, each.tried_above) for each in self._method.starts(self._settings)
        ]
        try:
            while lineages := [each for each in lineages if each.setbacks < _MOST_SETBACKS]:
                lineage = min(lineages, key=lambda each: each.promise)
                lineage.candidate = self._next_candidate(lineage)
                self._train(lineage.candidate, lineage.start.patience)
                lineage.record(lineage.candidate.estimate)
            status = "stalled"
        except _EndOfTrainingError as end:
            (status,) = end.args
        except KeyboardInterrupt:
            if self._best is None:
                raise
            status = "interrupted"
        return "converged" if self.best_estimate < self._settings.tol else status

    def best_model(self) -> Model:
        assert self._best is not None
        model, weights = self._best
        model.load_state_dict(weights)
        return model

    def _next_candidate(self, lineage: _Lineage) -> Candidate:
        architecture, parent = lineage.start.architecture, lineage.candidate
        if parent is not None:
            architecture = self._grown(parent.model.network.architecture)
            self._seconds_per_step = _COST_OF_GROWING * parent.seconds_per_step
        if self._latest is not None and self._limit_reached(2 * _STEPS_TO_FINISH):
            # A new network would not get far, so the rest of the time goes to the last one.
            self._seconds_per_step = self._latest.seconds_per_step
            self._train(self._latest, patience=None)
        self._attempts += 1
        self._latest = Candidate(self._method, architecture, self._rng, self._device, parent)
        return self._latest

    def _grown(self, architecture: Architecture) -> Architecture:
        """The next size, or the same one again where steps would get too slow to be of use."""
        larger = self._method.grown(architecture, self._settings)
        count = self._method.model(larger).network.parameter_count
        return larger if count <= _MOST_PARAMETERS[self._device.type] else architecture

    def _train(self, candidate: Candidate, patience: int | None) -> None:
        """Until the candidate stalls, or with no `patience` given, until training ends."""
        goal = _MARGIN * self._settings.tol
        if candidate.is_solved_by_lifts:
            self._check(candidate)
        while patience is None or not candidate.has_stalled(goal, patience):
            if status := self._limit_reached(_STEPS_TO_FINISH):
                self._check_and_correct(candidate)
                raise _EndOfTrainingError(status)
            self._step(candidate)
            is_due = candidate.steps_since_check >= _STEPS_BETWEEN_CHECKS
            if is_due or candidate.may_have_reached(goal):
                self._check(candidate)
                if candidate.is_within_a_correction_of(goal):
                    self._check_and_correct(candidate)
        self._check_and_correct(candidate)

    def _check_and_correct(self, candidate: Candidate) -> None:
        self._check(candidate)
        while candidate.is_correcting and not self._limit_reached(_STEPS_TO_CHECK):
            self._step(candidate)
        self._check(candidate)

    def _step(self, candidate: Candidate) -> None:
        try:
            residual = candidate.step()
        except KeyboardInterrupt:
            self._check(candidate)
            raise
        self._seconds_per_step = candidate.seconds_per_step
        progress = Progress(
            step=len(self.history) + 1,
            seconds=time.perf_counter() - self._started,
            attempt=self._attempts,
            residual=residual,
            estimated_error=self.best_estimate,
            parameters=candidate.model.network.parameter_count,
        )
        self.history.append(progress)
        self._on_progress(progress)

    def _check(self, candidate: Candidate) -> None:
        estimate = candidate.check()
        if self._best is None or estimate < self.best_estimate:
            weights = {name: each.clone() for name, each in candidate.model.state_dict().items()}
            self._best, self.best_estimate = (candidate.model, weights), estimate
            if self.history:
                self.history[-1] = self.history[-1]._replace(estimated_error=estimate)
        if estimate < _MARGIN * self._settings.tol:
            raise _EndOfTrainingError("converged")

    def _limit_reached(self, steps_in_reserve: int) -> str | None:
        if self._settings.max_steps is not None and len(self.history) >= self._settings.max_steps:
            return "step-limit"
        needed = (1 + steps_in_reserve) * self._seconds_per_step
        is_late = time.perf_counter() + needed > self._started + self._settings.time_limit
        return "time-limit" if is_late else None
