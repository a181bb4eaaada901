"""The fast recipe: try small networks, grow the best, stop when the estimate meets `tol`.

No choice depends on the clock until the time limit is near, so a seed repeats a run step for step.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from torch import Tensor

from pdeloom.problems.density import FEW_AXES
from pdeloom.solvers.fast.candidate import Candidate
from pdeloom.solvers.fast.estimate import Estimate
from pdeloom.solvers.fast.lineage import Lineage
from pdeloom.solvers.fast.symptoms import suffers_at_the_edges
from pdeloom.solvers.journal import Answer, EndOfTrainingError, Journal
from pdeloom.solvers.methods.base import Method, Start, sized
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.results.states import State

_MARGIN = 0.5
"""Training aims at this share of `tol`, since the estimate may be low by about as much."""

_STEPS_BETWEEN_CHECKS = 24
_STEPS_TO_CHECK = 4
_STEPS_TO_FINISH = 11
"""What a check, a correction and another check cost."""

_COST_OF_GROWING = 3.5
_MOST_PARAMETERS = {"cpu": 4500, "cuda": 20000}
_MOST_SETBACKS = 3
_LOST = 0.1

GIVEN_UP = "given-up"
WHOLE = "whole"
"""The name of the training whose best network is the run's answer."""


class Aim(NamedTuple):
    tol: float
    hopeless: float = math.inf
    """If no plain network's first size gets below this error, training ends as `GIVEN_UP`."""
    least_variations: Tensor | None = None
    deadline: float = math.inf
    is_part: bool = False
    """Whether the problem is only a part of the user's, so that its error is not theirs."""


class Trained(NamedTuple):
    """The best that training found. Each point belongs to the first of `models` that holds it."""

    status: str
    method: Method
    models: Sequence[Model]
    estimate: Estimate
    start: Start
    candidate: Candidate
    unknowns: Mapping[str, dict[str, float | None]] = {}


class Training:
    """Each entry is a method and one of its starts. The last method may be enriched further.

    The first method goes on from the network of an `earlier` training, if that fits it.
    In a resumed run, a training goes on from the state that one of its `name` left.
    """

    def __init__(
        self,
        entries: Sequence[tuple[Method, Start]],
        journal: Journal,
        aim: Aim | None = None,
        earlier: Trained | None = None,
        name: str = WHOLE,
    ) -> None:
        self._lineages = [Lineage(method, start, start.tried_above) for method, start in entries]
        self._journal, self._to_enrich = journal, [entries[-1][0]]
        self._settings, self._device = journal.settings, journal.device
        self._aim = aim or Aim(self._settings.tol)
        self._rng = np.random.default_rng(self._settings.seed + len(journal.history))
        self._attempts = journal.history[-1].attempt if journal.history else 0
        self._seconds_per_step = 0.0
        self._best: tuple[Trained, State] | None = None
        self._latest: Lineage | None = None
        if earlier and _has_the_same_weights(entries[0][0], earlier.models[0]):
            self._lineages = [Lineage(entries[0][0], earlier.start, 0, earlier.candidate)]
        self._name, self._methods = name, [method for method, _ in entries]
        self._to_resume = journal.earlier.pop(name, None)
        journal.parts[name] = self._state

    def run(self) -> Trained:
        try:
            if self._to_resume:
                self._resume(self._to_resume)
            while alive := [each for each in self._lineages if each.setbacks < _MOST_SETBACKS]:
                lineage = min(alive, key=lambda each: each.promise)
                lineage.candidate = self._next_candidate(lineage)
                self._attempt(lineage, lineage.candidate)
            status = "stalled"
        except EndOfTrainingError as end:
            (status,) = end.args
        assert self._best is not None
        self._journal.parts[self._name] = (self._state() | {"status": status}).copy
        best, kept = self._best
        best.models[0].load_state_dict(kept["candidate"]["weights"])
        error = best.estimate.strict if self._aim.is_part else best.estimate.error
        return best._replace(status="converged" if error < self._aim.tol else status)

    def _attempt(self, lineage: Lineage, candidate: Candidate) -> None:
        if self._name == WHOLE:
            self._journal.offer(Answer([candidate.model]))
        self._train(candidate, lineage.start.patience)
        lineage.record(candidate.estimate)
        if not self._enrich_further(candidate) and self._is_hopeless(candidate):
            raise EndOfTrainingError(GIVEN_UP)

    def _state(self) -> State:
        problem = self._methods[0].problem
        return self._to_resume or {
            "status": "running",
            "bounds": problem.bounds.tolist(),
            "unknowns": dict(problem.unknowns),
            "may_enrich": bool(self._to_enrich),
            "best": self._best and self._best[1],
            "lineages": [each.state(self._methods) for each in self._lineages],
            "latest": self._latest and self._lineages.index(self._latest),
        }

    def _resume(self, state: State) -> None:
        """Errors are estimated afresh, since the aim or a window's start may have changed."""
        context = self._methods, self._rng, self._device
        if state["best"] and (best := Lineage.from_state(state["best"], *context)).candidate:
            self._latest = best
            if state["status"] == GIVEN_UP:
                self._keep_as_best(best.candidate)
                raise EndOfTrainingError(GIVEN_UP)
            self._check(best.candidate)
        self._lineages = [Lineage.from_state(each, *context) for each in state["lineages"]]
        self._to_enrich = self._to_enrich if state["may_enrich"] else []
        self._latest = None if state["latest"] is None else self._lineages[state["latest"]]
        self._to_resume = None
        if self._latest and (candidate := self._latest.candidate):
            self._check(candidate)
            self._attempt(self._latest, candidate)
        else:
            self._latest = None

    def _is_hopeless(self, latest: Candidate) -> bool:
        has_tried_depth = latest.model.network.architecture.depth > 2
        least = min(each.least_error for each in self._lineages)
        return has_tried_depth and least > self._aim.hopeless

    def _next_candidate(self, lineage: Lineage) -> Candidate:
        start, parent = lineage.start, lineage.candidate
        if parent is not None:
            size = parent.model.network.architecture
            size = self._grown(lineage.method, size) if self._latest else size
            start = start._replace(architecture=size)
            self._seconds_per_step = _COST_OF_GROWING * parent.seconds_per_step
        if self._latest is not None and self._limit_reached(2 * _STEPS_TO_FINISH):
            # A new network would not get far, so the rest of the time goes to the best so far.
            trained = (each for each in self._lineages if each.candidate)
            self._latest = min(trained, key=lambda each: each.least_error)
            assert self._latest.candidate is not None
            self._seconds_per_step = self._latest.candidate.seconds_per_step
            self._train(self._latest.candidate, patience=None)
        self._attempts += 1
        self._latest = lineage
        return Candidate(lineage.method, start, self._rng, self._device, parent)

    def _enrich_further(self, stalled: Candidate) -> bool:
        """Once, if the network seems to lack singular terms, start afresh with all of them."""
        if len(stalled.model.problem.axes) > FEW_AXES or not self._to_enrich:
            return False
        if self._aim.hopeless < math.inf and stalled.estimate > _LOST:
            return False  # The span is too long, and a window will show what else is amiss.
        method = suffers_at_the_edges(stalled.points) and self._to_enrich.pop().thorough()
        if method:
            entries = method.entries(self._settings)
            self._lineages[:0] = [Lineage(*entry, entry[1].tried_above) for entry in entries]
        return bool(method)

    def _grown(self, method: Method, architecture: Architecture) -> Architecture:
        """The next size, or the same one again where steps would get too slow to be of use."""
        larger = sized(method.grown(architecture, self._settings), self._settings)
        count = method.model(larger).parameter_count
        return larger if count <= _MOST_PARAMETERS[self._device.type] else architecture

    def _train(self, candidate: Candidate, patience: int | None) -> None:
        """Until the candidate stalls, or with no `patience` given, until training ends."""
        goal = _MARGIN * self._aim.tol
        if candidate.is_solved_by_lifts:
            self._check(candidate)
        while patience is None or not candidate.has_stalled(goal, patience):
            if status := self._limit_reached(_STEPS_TO_FINISH):
                self._check_and_correct(candidate)
                raise EndOfTrainingError(status)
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
            self._seconds_per_step = candidate.seconds_per_step
            self._journal.record_step(candidate.model, residual, self._attempts)
        except KeyboardInterrupt:
            with suppress(EndOfTrainingError):
                self._check(candidate)
            raise

    def _check(self, candidate: Candidate) -> None:
        estimate = candidate.check(self._aim.least_variations)
        if self._best is None or estimate < self._best[0].estimate.strict:
            self._keep_as_best(candidate)
        if estimate < _MARGIN * self._aim.tol:
            raise EndOfTrainingError("converged")

    def _keep_as_best(self, candidate: Candidate) -> None:
        lineage, model, checked = self._latest, candidate.model, candidate.checked
        assert lineage is not None
        trained = Trained("running", lineage.method, [model], checked, lineage.start, candidate)
        self._best = trained, lineage.state(self._methods)
        if self._name == WHOLE:
            copy = lineage.method.model_with(model.network.architecture, model.state_dict())
            self._journal.offer(Answer([copy.to(self._device)], checked.error))
        if not self._aim.is_part:
            self._journal.record_estimate(checked.error)

    def _limit_reached(self, steps_in_reserve: int) -> str | None:
        needed = (1 + steps_in_reserve) * self._seconds_per_step
        is_late = self._journal.seconds > self._aim.deadline
        return self._journal.limit_reached(needed) or ("time-limit" if is_late else None)


def _has_the_same_weights(method: Method, model: Model) -> bool:
    twin = method.model(model.network.architecture)
    shapes = [[each.shape for each in m.parameters()] for m in (twin, model)]
    return shapes[0] == shapes[1] and np.array_equal(
        twin.built_in.vanishing, model.built_in.vanishing
    )
