"""What every recipe keeps while it trains: the clock, the history and the limits."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from pdeloom.solvers.model import Model
from pdeloom.solvers.report import Progress
from pdeloom.solvers.settings import Settings


class EndOfTrainingError(Exception):
    """Its argument is the status."""


class Checkpoint:
    """A model's weights as they are now."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._weights = {name: each.clone() for name, each in model.state_dict().items()}

    def restore(self) -> Model:
        self._model.load_state_dict(self._weights)
        return self._model


class Journal:
    """The clock starts when this is made. `on_step` is told of each step, and of its model."""

    def __init__(
        self, settings: Settings, device: torch.device, on_step: Callable[[Progress, Model], None]
    ) -> None:
        self.settings, self.device, self._on_step = settings, device, on_step
        self.history: list[Progress] = []
        self.estimate = math.inf
        self.notes: list[str] = []
        self._started = time.perf_counter()

    @property
    def seconds(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter() - self._started

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = self.seconds
        try:
            yield
        finally:
            self._started += self.seconds - before

    def record_step(self, model: Model, residual: float, attempt: int, gradient: float = 0) -> None:
        count, step = model.parameter_count, len(self.history) + 1
        progress = Progress(step, self.seconds, attempt, residual, self.estimate, count, gradient)
        self.history.append(progress)
        self._on_step(progress, model)

    def record_estimate(self, estimate: float) -> None:
        self.estimate = estimate
        if self.history:
            self.history[-1] = self.history[-1]._replace(estimated_error=estimate)

    def limit_reached(self, seconds_needed: float) -> str | None:
        """The status, unless there is room for one more step, and time for what must follow."""
        if self.settings.max_steps is not None and len(self.history) >= self.settings.max_steps:
            return "step-limit"
        return "time-limit" if self.seconds + seconds_needed > self.settings.time_limit else None
