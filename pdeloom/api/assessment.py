"""How good a trained solution is. One reference serves the score, VI and the pictures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pdeloom.api.comparison import Score, compare
from pdeloom.api.interpretability import Targets, grid_for_targets, interpretability, targets_for
from pdeloom.api.yardstick import scoring_points, time_limit_for, tolerance_for
from pdeloom.datasets.dataset import Arrays
from pdeloom.errors import InputError, UnsupportedError
from pdeloom.problems import Problem
from pdeloom.problems.structure import free_constants
from pdeloom.references import ReferenceValues, fitting_solvers, reference_values

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution

SCORING_INTERRUPTED = "Scoring was interrupted."


@dataclass
class Evidence:
    """What a reference says of a solution. `extra` is the truth at the points also asked for."""

    score: Score
    targets: Targets | None
    extra: Arrays


def assess(solution: Solution, extra_points: np.ndarray | None = None) -> Evidence | None:
    """Put the true error and VI into the solution's report, or else a note that says why not."""
    report = solution.report
    try:
        evidence = gather_evidence(solution, report.notes, extra_points)
        if evidence is None:
            return None
        score = evidence.score
        report.relative_l2 = score.relative_l2
        report.reference = {
            "solver": score.solver,
            "error_estimate": score.reference_error,
            "near_reference_error": score.near_reference_error,
            "points": score.points,
            "fields": score.fields,
        }
        report.notes += score.remarks
        if evidence.targets:
            report.interpretability = interpretability(solution, evidence.targets)
        return evidence
    except KeyboardInterrupt:
        report.notes.append(SCORING_INTERRUPTED)
    except Exception as error:  # Nothing that goes wrong here is worth the training.
        report.notes.append(f"Scoring failed: {str(error) or type(error).__name__}")
    return None


def gather_evidence(
    solution: Solution, notes: list[str], extra_points: np.ndarray | None = None
) -> Evidence | None:
    """Compare with the closed form or a cheap reference. Why there is none is added to `notes`."""
    problem = solution.problem
    extra_points = np.empty((0, len(problem.axes))) if extra_points is None else extra_points
    try:
        if problem.unknowns or problem.readings:
            found = solution.report.unknowns
            problem = problem.with_constants({name: found[name]["value"] or 0.0 for name in found})
        try:
            return _against(problem, solution, extra_points)
        except _WrongExactError as error:
            notes.append(f"{error} It was not used for scoring, and training never reads it.")
            return _against(problem.without_exact(), solution, extra_points)
    except InputError as error:
        notes.append(f"The true error is unknown. {error}")
        return None


def true_values(
    problem: Problem, points: np.ndarray, tol: float, time_limit: float
) -> ReferenceValues:
    """The cached reference at these points. If there is none, the error says why."""
    if found := reference_values(problem, points, tol, time_limit):
        return found
    if all(fitting_solvers(problem).values()):
        raise UnsupportedError(
            f"No reference solver takes {problem.name}; `pdeloom check` gives their reasons."
        )
    raise UnsupportedError(
        f"No reference solver reached a useful accuracy on {problem.name} in {time_limit:g} s; "
        "`pdeloom reference` can try for longer."
    )


class _WrongExactError(InputError):
    pass


def _against(problem: Problem, solution: Solution, extra_points: np.ndarray) -> Evidence:
    report = solution.report
    points, weights = scoring_points(problem)
    grid = grid_for_targets(problem) if solution.is_separable else points[:0]
    tol, time_limit = tolerance_for(report.estimated_error), time_limit_for(report.seconds)
    try:
        found = true_values(problem, np.vstack([points, grid, extra_points]), tol, time_limit)
    except InputError as error:
        if problem.exact and not isinstance(error, UnsupportedError):
            raise _WrongExactError(error) from None
        raise
    cuts = np.cumsum([len(points), len(grid)])
    true, on_grid, extra = (
        {name: np.split(values, cuts)[part] for name, values in found.fields.items()}
        for part in range(3)
    )

    predicted, free = solution.evaluate(points), free_constants(problem)
    score = compare(predicted, true, inside=np.ones(len(points), bool), weights=weights, free=free)
    score.solver, score.reference_error = found.solver, found.error_estimate
    for name in free:
        extra[name] = extra[name] + np.nanmean(predicted[name] - true[name])
    targets = targets_for(problem, on_grid) if solution.is_separable else None
    return Evidence(score, targets, extra)
