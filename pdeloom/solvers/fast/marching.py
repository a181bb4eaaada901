"""Solves a long initial value problem window by window, and follows its error through them."""

import math
from collections.abc import Iterator

import torch

from pdeloom.solvers.fast.audit import find_missed_feature
from pdeloom.solvers.fast.estimate import Estimate, estimate_error
from pdeloom.solvers.fast.training import GIVEN_UP, WHOLE, Aim, Trained, Training
from pdeloom.solvers.fast.windows import Course, Handover, window
from pdeloom.solvers.journal import Answer, Journal
from pdeloom.solvers.methods.base import Start
from pdeloom.solvers.methods.pinn import Pinn
from pdeloom.solvers.model import Model

_FIRST_SHARE, _LEAST_SHARE = 1 / 4, 1 / 4096
TOO_LONG = 3e-3
"""A span or a window whose first networks stay above this error is too long."""

_ROUGH = 0.03
"""A window that ends above this error is no start for the next."""

_EASY_STEPS, _HARD_STEPS = 45, 110
_MOST_PASSES = 3
_MOST_HURRIED = 60
"""No window gets less than one part in so many of the time that is left."""

_LEAST_TOL = 1e-12
_FADED = 0.1
"""No window is measured against less than this share of the greatest variation before it."""


def march(whole: Trained, course: Course, journal: Journal) -> Trained:
    """The better of `whole` and a model for each window.

    Errors add up and can grow, so a pass that misses the tolerance is made again with a finer one.
    """
    best, tol = whole, journal.settings.tol
    marcher = _Marcher(whole, course, journal)
    local = tol * journal.earlier.get("march", {}).get("share_of_tol", 1 / 2)
    for number in range(_MOST_PASSES):
        if number:
            journal.earlier, journal.parts = {}, {WHOLE: journal.parts[WHOLE]}
        journal.parts["march"] = {"share_of_tol": local / tol}.copy
        trained = marcher.run(local)
        if trained.estimate.strict <= best.estimate.strict or best.estimate.strict > _ROUGH:
            best = trained
            journal.record_estimate(best.estimate.error)
            journal.offer(Answer(best.models, best.estimate.error))
        excess = trained.estimate.strict / (0.7 * tol)
        local /= 3 * excess
        if trained.status != "converged" or marcher.was_hurried or excess < 1 or local < _LEAST_TOL:
            break
    status = "time-limit" if marcher.was_hurried else "stalled"
    if trained.status not in ("converged", GIVEN_UP):
        status = trained.status
    if best.estimate.error < tol and marcher.doubt:
        status = "doubtful"
        journal.notes.append(marcher.doubt)
        journal.record_estimate(math.inf)
    elif best.estimate.error < tol:
        status = "converged"
    elif trained.status == "converged" and excess > 1e3 and not marcher.was_hurried:
        journal.notes.append(
            f"Each window was solved, but errors grew by {excess:.0e} or more on the way. The"
            " problem is chaotic or unstable over this span."
        )
    return best._replace(status=status)


class _Marcher:
    def __init__(self, whole: Trained, course: Course, journal: Journal) -> None:
        self._whole, self._course, self._journal = whole, course, journal
        self._problem = whole.method.problem
        self._span = course.axis.high - course.axis.low
        self._length = _FIRST_SHARE * self._span
        self._first: Start | None = None
        self._left = self._span
        self.doubt: str | None = None
        self.was_hurried = False

    def run(self, tol: float) -> Trained:
        axis, origin = self._course
        self._left = self._span
        windows: list[Trained] = []
        for end in (axis.high, axis.low):
            for trained in self._toward(origin, end, tol):
                if trained.status != "converged":
                    return self._joined(windows, trained.status)
                windows.append(trained)
                self._journal.offer(Answer(self._patched(windows), self._whole.estimate.error))
        return self._joined(windows, "converged")

    def _toward(self, start: float, end: float, tol: float) -> Iterator[Trained]:
        """Each window, with the error that it inherits as well as its own."""
        before: Trained | None = None
        handover, floor = None, None
        while start != end:
            name = f"window from {start} toward {end}"
            if kept := self._journal.earlier.get(name):
                self._length = self._length_of(kept["bounds"])
            pieces = max(1, round(abs(end - start) / self._length))
            stop = end if pieces == 1 else start + (end - start) / pieces
            problem = window(self._problem, self._course, start, stop, handover)
            share, steps = abs(stop - start) / self._span, len(self._journal.history)
            trained = self._train(name, Pinn(problem), tol * math.sqrt(share), share, floor)
            steps = len(self._journal.history) - steps
            if trained.status == GIVEN_UP and share > _LEAST_SHARE:
                self._length = abs(stop - start) / 3
                continue
            if trained.status != "converged":
                yield trained
                return
            self._length *= 1.4 if steps < _EASY_STEPS else 0.7 if steps > _HARD_STEPS else 1
            if handover and before:
                handover.correction = before.estimate.step
                total = estimate_error(trained.candidate.points, trained.candidate.damping, floor)
                handover.correction = None
                errors = total.errors.maximum(trained.estimate.errors)
                trained = trained._replace(estimate=total._replace(errors=errors))
            yield (before := trained)
            faded = _FADED * trained.estimate.variations
            floor = faded if floor is None else floor.maximum(faded)
            handover, start = Handover(trained.models[0], self._course.axis), stop
            self._left -= share * self._span

    def _train(
        self, name: str, pinn: Pinn, tol: float, share: float, floor: torch.Tensor | None
    ) -> Trained:
        journal = self._journal
        # A rough answer everywhere is worth more than a fine one part of the way.
        allowed = (journal.settings.time_limit - journal.seconds) * share * self._span / self._left
        allowed = max(allowed, (journal.settings.time_limit - journal.seconds) / _MOST_HURRIED)
        aim = Aim(tol, TOO_LONG, floor, journal.seconds + 0.9 * allowed, is_part=True)
        starts = pinn.window_starts()
        if first := self._first:
            starts.sort(key=lambda each: each.architecture != first.architecture)
        entries = [(pinn, s._replace(tried_above=TOO_LONG * n)) for n, s in enumerate(starts)]
        trained = Training(entries, journal, aim, name=name).run()
        self._first = trained.start if trained.status != GIVEN_UP else self._first
        if trained.status == "converged":
            margin = tol / trained.estimate.strict
            self.doubt = self.doubt or find_missed_feature(
                trained.models[0], trained.method.blocks, margin
            )
        elif trained.status == "time-limit" and trained.estimate.strict < _ROUGH:
            self.was_hurried = True
        elif trained.status == "time-limit" and journal.seconds < 0.8 * journal.settings.time_limit:
            return trained._replace(status=GIVEN_UP)
        is_usable = trained.status in ("stalled", "time-limit") and trained.estimate.strict < _ROUGH
        return trained._replace(status="converged") if is_usable else trained

    def _joined(self, windows: list[Trained], status: str) -> Trained:
        if status != "converged" or not windows:
            if windows:
                reached = windows[-1].models[0].problem.axis(self._course.axis.name)
                end = reached.high if reached.high > self._course.origin else reached.low
                self._journal.notes.append(f"Windows got only as far as {reached.name} = {end:g}.")
            estimate = self._whole.estimate
            estimate = estimate._replace(worst_place=None) if windows else estimate
            models = self._patched(windows)
            return self._whole._replace(status=status, models=models, estimate=estimate)
        lengths = [self._length_of(each.models[0].problem.bounds.tolist()) for each in windows]
        estimate = Estimate.joined([each.estimate for each in windows], lengths)
        models = [each.models[0] for each in windows]
        return windows[0]._replace(models=models, estimate=estimate)

    def _patched(self, windows: list[Trained]) -> list[Model]:
        """Beyond the last window, the first attempt at the whole span stands in."""
        return [*(each.models[0] for each in windows), *self._whole.models]

    def _length_of(self, bounds: list[list[float]]) -> float:
        low, high = bounds[self._problem.axis_names.index(self._course.axis.name)]
        return high - low
