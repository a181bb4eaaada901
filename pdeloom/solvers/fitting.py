"""From a problem to a solution."""

import math
from collections.abc import Callable
from dataclasses import asdict, replace

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.problems.density import FEW_AXES
from pdeloom.solvers.audit import find_doubt
from pdeloom.solvers.blocks import place_of
from pdeloom.solvers.devices import find_device
from pdeloom.solvers.journal import Journal
from pdeloom.solvers.methods import METHODS
from pdeloom.solvers.methods.base import Method, Start
from pdeloom.solvers.methods.choice import choose_method, refusal
from pdeloom.solvers.methods.making import make_method
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.methods.pinn import Pinn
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
from pdeloom.solvers.training import Training

_SNAPSHOT_SPACING = 1.05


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

    def solution(model: Model, status: str) -> Solution:
        report = Report(
            status,
            names.get(type(model.network), str(chosen)),
            journal.estimate,
            seconds=journal.seconds,
            steps=len(journal.history),
            trainable_parameters=model.parameter_count,
            architecture=asdict(model.network.architecture),
            device=str(journal.device),
            notes=[*method.notes, *journal.notes],
        )
        return Solution(problem, model, settings, report, list(journal.history))

    def on_step(progress: Progress, model: Model) -> None:
        nonlocal snapshot_due
        if on_progress:
            on_progress(progress)
        if on_snapshot and progress.seconds >= snapshot_due:
            snapshot_due = _SNAPSHOT_SPACING * progress.seconds
            with journal.paused():
                on_snapshot(solution(model, "running"))

    if reason := refusal(problem, settings.recipe):
        raise UnsupportedError(reason)
    journal = Journal(settings, find_device(settings.device), on_step)
    plan = plan_for(problem, settings) if settings.recipe == "paper" else None
    chosen = settings.method
    needs_3d = plan or settings.rank or settings.experts or settings.init_from
    if chosen == "auto":
        chosen = "3d" if needs_3d else choose_method(problem)
    is_free = settings.method == "auto" and not needs_3d
    method = _method(chosen, problem.without_exact(), settings, plan)
    names: dict[type, str] = {}
    training: PaperTraining | Training
    if plan:
        training = PaperTraining(method, plan, journal)
    elif is_free and chosen == "3d" and len(problem.axes) <= FEW_AXES:
        training, names = Training(_products_then_pinn(method, settings), journal), {Plain: "pinn"}
    else:
        training = Training([(method, start) for start in method.starts(settings)], journal)
    status = training.run()
    model = training.best_model()
    if isinstance(training, Training):
        method = training.method
        if status != "converged" and (place := training.estimate.worst_place) is not None:
            journal.notes.append(f"The error seems largest near {place_of(problem, place)}.")
    if status == "converged" and not plan:
        if doubt := find_doubt(model, method.blocks, settings.tol / journal.estimate):
            status = "doubtful"
            journal.notes.append(doubt)
            journal.record_estimate(math.inf)
        elif not (problem.is_linear or model.scales.any() or any(model.built_in.lifts.values())):
            journal.notes.append("Zero solves this problem. A nonlinear one may have others too.")
    elif journal.history and not any(math.isfinite(step.residual) for step in journal.history):
        journal.notes.append(
            "An equation was undefined for every network tried. Restate it in a field for which it"
            " is defined near zero."
        )
    return solution(model, status)


def _products_then_pinn(three_d: Method, settings: Settings) -> list[tuple[Method, Start]]:
    """Where a few products do not do, a plain network does better than a mixture."""
    pinn = Pinn(three_d.problem)
    later = [s._replace(tried_above=max(s.tried_above, 1e-5)) for s in pinn.starts(settings)]
    products = three_d.starts(replace(settings, experts=1))
    return [*((three_d, start) for start in products), *((pinn, start) for start in later)]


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
    built_in = paper_built_in(problem, plan) if plan else None
    method = make_method(chosen, problem, built_in, settings)
    if settings.init_from is not None:
        if type(method) is not ThreeD:
            raise UnsupportedError(f"Only 3d can start from an earlier run, and {chosen} cannot.")
        method = Transfer(problem, method.built_in, load_solution(settings.init_from, "cpu"))
    if reason := method.refusal(settings):
        raise UnsupportedError(reason)
    return method
