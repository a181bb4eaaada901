"""What every recipe keeps while it trains: the clock, the history, the limits and its state."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch

from pdeloom.solvers.model import Model
from pdeloom.solvers.results.report import Progress
from pdeloom.solvers.results.solution import Solution
from pdeloom.solvers.results.states import State
from pdeloom.solvers.settings import Settings


class EndOfTrainingError(Exception):
    """Its argument is the status."""


class Answer(NamedTuple):
    """What a run holds if it ends now: models, as in `Trained`, and their estimated error."""

    models: Sequence[Model]
    error: float = math.inf

    @property
    def rank(self) -> tuple[float, int]:
        """Until windows cover the whole span, each one helps without lowering the estimate."""
        return self.error, -len(self.models)


class Journal:
    """The clock starts when this is made. `on_step` is told of each step, and of its model."""

    def __init__(
        self, settings: Settings, device: torch.device, on_step: Callable[[Progress, Model], None]
    ) -> None:
        self.settings, self.device, self._on_step = settings, device, on_step
        self.history: list[Progress] = []
        self.estimate = math.inf
        self.notes: list[str] = []
        self.best: Answer | None = None
        self.earlier: dict[str, State] = {}
        """The states of a resumed run's parts, until each part takes its own."""
        self.parts: dict[str, Callable[[], State]] = {}
        """For each part of training, what gives its state."""
        self._started = time.perf_counter()

    def go_on_from(self, run: Solution) -> None:
        self.history, self.earlier = list(run.history), dict(run.checkpoint["parts"])
        self.estimate = run.report.estimated_error
        self.best = Answer([run.model, *run.later], self.estimate)
        self.notes.append(f"Training was resumed after step {len(run.history):,}.")
        self._started -= run.report.seconds

    def state(self) -> State:
        return self.earlier | {name: state() for name, state in self.parts.items()}

    def offer(self, answer: Answer) -> None:
        if self.best is None or answer.rank < self.best.rank:
            self.best = answer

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
