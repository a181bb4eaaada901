"""From a problem to a solution."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.problems.places import listed
from pdeloom.solvers.devices import find_device
from pdeloom.solvers.journal import Journal
from pdeloom.solvers.methods import METHODS
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.methods.choice import choose_method, refusal
from pdeloom.solvers.methods.making import make_method
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.methods.three_d import ThreeD
from pdeloom.solvers.methods.transfer import Transfer
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.plain import Plain
from pdeloom.solvers.paper.conditions import paper_built_in
from pdeloom.solvers.paper.plan import Plan, plan_for
from pdeloom.solvers.paper.training import PaperTraining
from pdeloom.solvers.report import Progress, Report
from pdeloom.solvers.settings import Settings
from pdeloom.solvers.solution import Solution
from pdeloom.solvers.storage import load_solution
from pdeloom.solvers.strategy import train_fast

_SNAPSHOT_SPACING = 1.05
_FITTING_UNKNOWNS = ("pinn", "3d", "3d-unshared", "spinn")


def fit(
    problem: Problem,
    settings: Settings,
    on_progress: Callable[[Progress], None] | None = None,
    on_snapshot: Callable[[Solution], None] | None = None,
) -> Solution:
    """Train on the problem without its closed form. The solution is not scored.

    `on_snapshot` sees the model in training whenever the time has grown by 5%. The clock stops
    for it, and the solution that it gets is good only until it returns.
    """
    snapshot_due = 0.0

    def solution(models: Sequence[Model], status: str, unknowns: Mapping = {}) -> Solution:
        model, *later = models
        has_taken_over = settings.method == "auto" and isinstance(model.network, Plain)
        report = Report(
            status,
            "pinn" if has_taken_over else str(chosen),
            journal.estimate,
            seconds=journal.seconds,
            steps=len(journal.history),
            trainable_parameters=sum(each.parameter_count for each in models),
            architecture=asdict(model.network.architecture),
            device=str(journal.device),
            notes=[*method.notes, *journal.notes],
            unknowns=dict(unknowns),
        )
        return Solution(problem, model, settings, report, list(journal.history), later)

    def on_step(progress: Progress, model: Model) -> None:
        nonlocal snapshot_due
        if on_progress:
            on_progress(progress)
        is_whole = np.array_equal(model.problem.bounds, problem.bounds)
        if on_snapshot and is_whole and progress.seconds >= snapshot_due:
            snapshot_due = _SNAPSHOT_SPACING * progress.seconds
            with journal.paused():
                on_snapshot(solution([model], "running"))

    if reason := refusal(problem, settings.recipe):
        raise UnsupportedError(reason)
    journal = Journal(settings, find_device(settings.device), on_step)
    plan = plan_for(problem, settings) if settings.recipe == "paper" else None
    chosen = settings.method
    needs_3d = plan or settings.rank or settings.experts or settings.init_from
    if chosen == "auto":
        chosen = "3d" if needs_3d else choose_method(problem)
    method = _method(chosen, problem.without_exact(), settings, plan)
    if plan:
        training = PaperTraining(method, plan, journal)
        status = training.run()
        return solution([training.best_model()], status)
    trained = train_fast(method, journal, is_free=settings.method == "auto" and not needs_3d)
    method = trained.method
    return solution(trained.models, trained.status, trained.unknowns)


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
