"""The one truth that all runs on a problem are scored against. Training never sees it."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from pdeloom.api.assessment import true_values
from pdeloom.api.comparison import Score, compare, has_values
from pdeloom.api.interpretability import Targets, grid_for_targets, targets_for
from pdeloom.api.yardstick import scoring_points, time_limit_for, tolerance_for
from pdeloom.datasets.dataset import Arrays
from pdeloom.errors import InputError, UnsupportedError
from pdeloom.problems import Problem
from pdeloom.problems.structure import free_constants
from pdeloom.solvers.settings import Settings


@dataclass
class AnswerKey:
    points: np.ndarray
    weights: np.ndarray
    fields: Arrays
    free: list[str]
    targets: Targets | None
    solver: str
    error_estimate: float
    pictured: Arrays
    """The true fields at the points of a picture."""
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        arrays = (self.points, self.weights, *self.fields.values())
        self.digest = hashlib.sha256(b"".join(each.tobytes() for each in arrays)).hexdigest()

    def score(self, predicted: Arrays, rows: slice = slice(None)) -> Score | None:
        """None for a model that is not finite somewhere: to skip those points would flatter it."""
        if not all(np.isfinite(values).all() for values in predicted.values()):
            return None
        true, weights = {name: v[rows] for name, v in self.fields.items()}, self.weights[rows]
        everywhere = np.ones(len(weights), bool)
        score = compare(predicted, true, inside=everywhere, weights=weights, free=self.free)
        score.solver, score.reference_error = self.solver, self.error_estimate
        return score


def find_answer_key(problem: Problem, budget: Settings) -> tuple[AnswerKey | None, str]:
    """The key, if there is one, and a sentence on where it came from or why there is none."""
    from pdeloom.plots import picture_points

    points, weights = scoring_points(problem)
    grid = grid_for_targets(problem)
    everywhere = np.vstack([points, grid, picture_points(problem)])
    tol, time_limit = tolerance_for(budget.tol), time_limit_for(budget.time_limit)
    try:
        found = true_values(problem, everywhere, tol, time_limit)
    except InputError as error:
        if isinstance(error, UnsupportedError) or not problem.exact:
            return None, f"The true error is unknown. {error}"
        key, origin = find_answer_key(problem.without_exact(), budget)
        return key, f"{error} It was not used. {origin}"

    ends = [len(points), len(points) + len(grid)]
    true, on_grid, pictured = (
        {name: np.split(values, ends)[part] for name, values in found.fields.items()}
        for part in range(3)
    )
    if not any(values.any() for values in true.values()):
        return None, "The true solution is zero, so there is no relative error."
    kept = has_values(true)
    key = AnswerKey(
        points[kept],
        weights[kept],
        {name: values[kept] for name, values in true.items()},
        list(free_constants(problem)),
        targets_for(problem, on_grid),
        found.solver,
        found.error_estimate,
        pictured,
    )
    source = f"the {found.solver} reference, itself good to {found.error_estimate:.1e}"
    source = "the closed form" if found.solver == "closed-form" else source
    return key, f"Scored at {len(key.points):,} points against {source}."
