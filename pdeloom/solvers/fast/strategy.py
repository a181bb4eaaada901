"""The fast recipe from the top: one network, windows, or a fit of constants, then a last check."""

import math
from dataclasses import replace

from pdeloom.problems.density import FEW_AXES
from pdeloom.problems.posedness import findings
from pdeloom.solvers.blocks import place_of
from pdeloom.solvers.fast.audit import find_doubt
from pdeloom.solvers.fast.estimate import Estimate
from pdeloom.solvers.fast.inverse import fit_unknowns
from pdeloom.solvers.fast.marching import march
from pdeloom.solvers.fast.training import GIVEN_UP, Aim, Trained, Training
from pdeloom.solvers.fast.windows import find_course
from pdeloom.solvers.journal import Journal
from pdeloom.solvers.methods.base import Method, Start
from pdeloom.solvers.methods.pinn import Pinn

_TOO_LONG = 3e-3
"""If the first networks stay above this error, an initial value problem is cut into windows."""


def train_fast(method: Method, journal: Journal, is_free: bool) -> Trained:
    """If the choice of method `is_free`, others may take over from this one."""
    problem, settings = method.problem, journal.settings
    if problem.unknowns or problem.readings:
        trained = fit_unknowns(method, journal)
    elif (
        not is_free
        or settings.width
        or settings.depth
        or settings.points
        or len(problem.axes) > FEW_AXES
    ):
        trained = Training(method.entries(settings), journal).run()
    else:
        course = find_course(problem)
        aim = Aim(settings.tol, _TOO_LONG if course else math.inf)
        trained = Training(_ending_in_pinn(method, journal), journal, aim).run()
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


def _ending_in_pinn(method: Method, journal: Journal) -> list[tuple[Method, Start]]:
    """Where a few products do not do, a plain network does better than a mixture."""
    if isinstance(method, Pinn):
        return method.entries(journal.settings)
    later = [
        (pinn, start._replace(tried_above=max(start.tried_above, 1e-5)))
        for pinn, start in Pinn(method.problem).entries(journal.settings)
    ]
    return [*method.entries(replace(journal.settings, experts=1)), *later]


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
