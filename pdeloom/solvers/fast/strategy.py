"""The fast recipe from the top: one network, windows, or a fit of constants, then a last check."""

import math
from dataclasses import replace

from pdeloom.problems.density import FEW_AXES
from pdeloom.problems.posedness import findings
from pdeloom.solvers.blocks import place_of
from pdeloom.solvers.fast.audit import find_doubt
from pdeloom.solvers.fast.estimate import Estimate
from pdeloom.solvers.fast.inverse import fit_unknowns
from pdeloom.solvers.fast.marching import TOO_LONG, march
from pdeloom.solvers.fast.training import GIVEN_UP, Aim, Trained, Training
from pdeloom.solvers.fast.windows import find_course
from pdeloom.solvers.journal import Journal
from pdeloom.solvers.methods.base import Method, Start
from pdeloom.solvers.methods.pinn import Pinn
from pdeloom.solvers.methods.three_d import ThreeD
from pdeloom.solvers.settings import Settings


def train_fast(method: Method, journal: Journal, is_free: bool) -> Trained:
    """If the choice of method `is_free`, others may take over from this one."""
    problem, settings = method.problem, journal.settings
    if problem.unknowns or problem.readings:
        trained = fit_unknowns(method, journal)
    elif not is_free or settings.width or settings.depth or settings.points:
        trained = Training(method.entries(settings), journal).run()
    else:
        course = find_course(problem) if len(problem.axes) <= FEW_AXES else None
        aim = Aim(settings.tol, TOO_LONG if course else math.inf)
        trained = Training(_with_fallback(method, settings), journal, aim).run()
        if course and trained.status == "converged" and not any(findings(problem)):
            # What the estimate of one network cannot see, those of short windows can.
            if not _doubt(trained, journal):
                return _noted(trained, journal)
            unknown = Estimate.uniform(trained.models[0], math.inf)
            trained = trained._replace(status=GIVEN_UP, estimate=unknown)
            journal.record_estimate(math.inf)
        if course and trained.status == GIVEN_UP:
            trained = march(trained, course, journal)
    if trained.status == "converged" and (doubt := _doubt(trained, journal)):
        journal.notes.append(doubt)
        journal.record_estimate(math.inf)
        return trained._replace(status="doubtful")
    return _noted(trained, journal)


def _with_fallback(method: Method, settings: Settings) -> list[tuple[Method, Start]]:
    """In few axes, a plain network does more than a few products can. In many, it does less."""
    problem, has_few_axes = method.problem, len(method.problem.axes) <= FEW_AXES
    if isinstance(method, Pinn) == has_few_axes:
        return method.entries(settings)
    if has_few_axes:
        first, other = method.entries(replace(settings, experts=1)), Pinn(problem).entries(settings)
    else:
        first, other = method.entries(settings)[:1], ThreeD(problem).entries(settings)
    later = [(m, start._replace(tried_above=max(start.tried_above, 1e-5))) for m, start in other]
    return [*first, *later]


def _doubt(trained: Trained, journal: Journal) -> str | None:
    margin = journal.settings.tol / trained.estimate.error
    return find_doubt(trained.models[0], trained.method.blocks, margin)


def _noted(trained: Trained, journal: Journal) -> Trained:
    model, problem, notes = trained.models[0], trained.method.problem, journal.notes
    if trained.status == "converged":
        if not (problem.is_linear or model.scales.any() or any(model.built_in.lifts.values())):
            notes.append("Zero solves this problem. A nonlinear one may have others too.")
    elif journal.history and not any(math.isfinite(step.residual) for step in journal.history):
        notes.append(
            "An equation was undefined for every network tried. Restate it in a field for which it"
            " is defined near zero."
        )
    elif trained.estimate.worst_place is not None and trained.status != "unidentifiable":
        if len(trained.models) == 1:
            notes += [f"[conditions]: {message}" for message, _ in findings(problem)]
        notes.append(
            f"The error is largest near {place_of(problem, trained.estimate.worst_place)}."
        )
    return trained
