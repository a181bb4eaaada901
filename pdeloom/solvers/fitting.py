"""From a problem to a solution."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.problems.places import listed
from pdeloom.solvers.devices import find_device
from pdeloom.solvers.fast.inverse import constants_of
from pdeloom.solvers.fast.strategy import train_fast
from pdeloom.solvers.journal import Answer, Journal
from pdeloom.solvers.methods import METHODS
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.methods.choice import choose_method, refusal
from pdeloom.solvers.methods.making import make_method
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.methods.three_d import ThreeD
from pdeloom.solvers.methods.transfer import Transfer
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.mixture import Mixture
from pdeloom.solvers.networks.plain import Plain
from pdeloom.solvers.paper.conditions import paper_built_in
from pdeloom.solvers.paper.plan import Plan, plan_for
from pdeloom.solvers.paper.training import PaperTraining
from pdeloom.solvers.results.checkpoints import Checkpoints
from pdeloom.solvers.results.report import Progress, Report
from pdeloom.solvers.results.solution import Solution
from pdeloom.solvers.results.storage import load_solution
from pdeloom.solvers.settings import Settings

_VERSION = version("pdeloom")
_SNAPSHOT_SPACING = 1.05
_FITTING_UNKNOWNS = ("pinn", "3d", "3d-unshared", "spinn")


def fit(
    problem: Problem,
    settings: Settings,
    on_progress: Callable[[Progress], None] | None = None,
    on_snapshot: Callable[[Solution], None] | None = None,
    folder: Path | None = None,
    earlier: Solution | None = None,
) -> Solution:
    """Train on the problem without its closed form. The solution is not scored.

    `on_snapshot` sees the model in training whenever the time has grown by 5%. The clock stops
    for it, and the solution that it gets is good only until it returns.
    The run is saved in the `folder` as it goes and at its end. It goes on from an `earlier` one.
    """
    if reason := refusal(problem, settings.recipe):
        raise UnsupportedError(reason)
    if earlier and earlier.report.converged and earlier.report.estimated_error < settings.tol:
        del earlier.report.notes[earlier.checkpoint["notes"] :]  # Scoring will make its own again.
        return replace(earlier, problem=problem)
    return _Run(problem, settings, on_progress, on_snapshot, folder, earlier).to_the_end()


class _Run:
    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        on_progress: Callable[[Progress], None] | None,
        on_snapshot: Callable[[Solution], None] | None,
        folder: Path | None,
        earlier: Solution | None,
    ) -> None:
        self._problem, self._settings, self._folder = problem, settings, folder
        self._on_progress, self._on_snapshot, self._snapshot_due = on_progress, on_snapshot, 0.0
        self._journal = Journal(settings, find_device(settings.device), self._on_step)
        if earlier:
            self._journal.go_on_from(earlier)
        self._checkpoints = folder and Checkpoints(folder, self._journal)
        plan = plan_for(problem, settings) if settings.recipe == "paper" else None
        needs_3d = plan or settings.rank or settings.experts or settings.init_from
        self._chosen, self._is_free = settings.method, settings.method == "auto" and not needs_3d
        if self._chosen == "auto":
            self._chosen = "3d" if needs_3d else choose_method(problem)
        self._method = _method(self._chosen, problem.without_exact(), settings, plan)
        self._paper = plan and PaperTraining(self._method, plan, self._journal)

    def to_the_end(self) -> Solution:
        steps = len(self._journal.history)
        try:
            return self._saved(self._train())
        except KeyboardInterrupt:
            if len(self._journal.history) == steps:
                raise
            return self._saved(self._best("interrupted"))

    def _train(self) -> Solution:
        if self._paper:
            return self._best(self._paper.run())
        journal, earlier = self._journal, self._journal.best
        trained = train_fast(self._method, journal, self._is_free)
        self._method = trained.method
        if journal.best is earlier and trained.status != "doubtful":
            return self._best(trained.status)
        answer = Answer(trained.models, journal.estimate)
        return self._solution(answer, trained.status, trained.unknowns)

    def _on_step(self, progress: Progress, model: Model) -> None:
        if self._checkpoints:
            self._checkpoints.save_if_due(lambda: self._best("running"))
        if self._on_progress:
            self._on_progress(progress)
        is_whole = np.array_equal(model.problem.bounds, self._problem.bounds)
        if self._on_snapshot and is_whole and progress.seconds >= self._snapshot_due:
            self._snapshot_due = _SNAPSHOT_SPACING * progress.seconds
            with self._journal.paused():
                self._on_snapshot(self._solution(Answer([model], progress.estimated_error)))

    def _best(self, status: str) -> Solution:
        journal = self._journal
        best = Answer([self._paper.best_model()], journal.estimate) if self._paper else journal.best
        assert best is not None
        return self._solution(best, status)

    def _solution(self, answer: Answer, status: str = "running", found: Mapping = {}) -> Solution:
        problem, settings, journal = self._problem, self._settings, self._journal
        model, *later = answer.models
        # One network may take over from another, and a plain one makes the first fit of constants.
        name = str(self._chosen)
        if self._is_free or problem.unknowns:
            name = {Plain: "pinn", Mixture: "3d"}.get(type(model.network), name)
        report = Report(
            status,
            name,
            answer.error,
            seconds=journal.seconds,
            steps=len(journal.history),
            trainable_parameters=sum(each.parameter_count for each in answer.models),
            architecture=asdict(model.network.architecture),
            device=str(journal.device),
            notes=[*self._method.notes, *journal.notes],
            unknowns=dict(found or constants_of(model)),
        )
        if status != "running" and (errors := self._method.slope_errors(model)):
            report.slope_errors = errors
            report.notes.append(
                "Conditions on slopes are built into the extra fields. In the true slopes they are"
                f" off by up to {max(errors.values()):.1e} of the gradient."
            )
        checkpoint = {"parts": journal.state(), "notes": len(report.notes), "version": _VERSION}
        return Solution(problem, model, settings, report, list(journal.history), later, checkpoint)

    def _saved(self, solution: Solution) -> Solution:
        if self._folder:
            solution.save(self._folder)
        return solution


def _method(
    chosen: str | OwnMethod, problem: Problem, settings: Settings, plan: Plan | None
) -> Method:
    own = chosen if isinstance(chosen, OwnMethod) else None
    if own and own.optimizer and not plan:
        raise UnsupportedError(f"{own}'s optimizer takes Adam's place: choose the paper recipe.")
    sizes = own.sizes if own else METHODS[str(chosen)].sizes
    lacking = [size for size in ("rank", "experts") if size not in sizes]
    if any(getattr(settings, size) for size in lacking):
        raise UnsupportedError(f"{chosen} has no {' and no '.join(lacking)}, unlike the 3D model.")
    if (problem.unknowns or problem.readings) and str(chosen) not in _FITTING_UNKNOWNS:
        raise UnsupportedError(f"Only {listed(_FITTING_UNKNOWNS)} fit [unknowns] and [data].")
    built_in = paper_built_in(problem, plan) if plan else None
    method = make_method(chosen, problem, built_in, settings)
    if settings.init_from is not None:
        if type(method) is not ThreeD:
            raise UnsupportedError(f"Only 3d can start from an earlier run, and {chosen} cannot.")
        method = Transfer(problem, method.built_in, load_solution(settings.init_from, "cpu"))
    if reason := method.refusal(settings):
        raise UnsupportedError(reason)
    return method
