"""What the second paper's tables read from trained models: its own norms, and their histories.

It happens after the runs, so that one set of them serves every table and every truth.
"""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pdeloom.api.assessment import true_values
from pdeloom.api.comparison import compare
from pdeloom.api.sources import PathName, open_run
from pdeloom.api.yardstick import scoring_points, time_limit_for, tolerance_for
from pdeloom.comparisons.papers.steadiness import Trace, variance_ratio, variation
from pdeloom.comparisons.rows import Row
from pdeloom.datasets import read_data
from pdeloom.datasets.dataset import Arrays
from pdeloom.errors import InputError, UnsupportedError
from pdeloom.problems import Problem
from pdeloom.solvers.results.report import SOLUTION_FILE
from pdeloom.solvers.settings import Settings

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution

NORMS = ("mae", "mape", "wmape")
_TIMES, _POINTS_PER_TIME = 11, 4000
_MOST_OUTSIDE = 0.01


class _Truth(NamedTuple):
    """The true fields at equally many points in each section, which is a time or else all."""

    sections: list[str]
    points: np.ndarray
    weights: np.ndarray
    fields: Arrays


class Reading:
    """`against` is a data file that stands in for the reference of each steady problem.

    A norm's measures are named as "mae" (the worst field's), "mae u" and "mae t=0.5".
    """

    def __init__(
        self, problems: Sequence[Problem], budget: Settings, against: PathName | None
    ) -> None:
        self._budget = budget
        self._truths: dict[Problem, _Truth | None] = {}
        self.notes: list[str] = []
        self.given = ""
        """A hash of the file."""
        self.traces: dict[str, list[Trace]] = {}
        """By problem, those of each row's first seed."""
        if against is not None:
            if not (steady := [each for each in problems if not each.time]):
                raise InputError("--against is for the airfoil, and no chosen row has it.")
            self._truths = {each: self._from_file(each, Path(against)) for each in steady}

    def measure(self, rows: Sequence[Row], *, needs_norms: bool) -> None:
        """Fill in the `measures` of each finished run."""
        plain: dict[tuple[object, ...], np.ndarray] = {}
        for row in rows:
            for settings, outcome in zip(row.entrant.runs, row.outcomes, strict=True):
                if not (outcome.is_finished and outcome.model):
                    continue
                solution = _opened(outcome.model)
                if needs_norms and (truth := self._truth(row.entrant.problem)):
                    outcome.measures |= _norms(solution, truth)
                if not solution.history:
                    continue
                losses = np.square([step.residual for step in solution.history])
                gradients = np.array([step.gradient for step in solution.history])
                twins = (row.problem, settings.width, settings.depth, settings.seed)
                ratios = np.empty(0)
                if not settings.extra_fields:
                    plain[twins] = gradients
                elif twins in plain:
                    ratios = variance_ratio(plain[twins], gradients)
                outcome.measures |= {
                    "loss": float(losses[-1]),
                    "gradient_cv": variation(gradients),
                    "variance_ratio": float(np.median(ratios)) if len(ratios) else None,
                }
                if outcome is row.outcomes[0]:
                    trace = Trace(row.entrant.label, losses, gradients, ratios)
                    self.traces.setdefault(row.problem, []).append(trace)

    def _truth(self, problem: Problem) -> _Truth | None:
        if problem not in self._truths:
            try:
                self._truths[problem] = self._from_reference(problem)
            except UnsupportedError as reason:
                self._truths[problem] = None
                self.notes.append(f"{problem.name}: MAE and the like are unknown. {reason}")
        return self._truths[problem]

    def _from_reference(self, problem: Problem) -> _Truth:
        sections, (points, weights) = [""], scoring_points(problem)
        if time := problem.time:
            times = np.linspace(time.low, time.high, _TIMES)
            sections = [f"t={each:g}" for each in times]
            points = np.tile(points[:_POINTS_PER_TIME], (_TIMES, 1))
            weights = np.tile(weights[:_POINTS_PER_TIME], _TIMES)
            points[:, problem.axes.index(time)] = times.repeat(_POINTS_PER_TIME)
        tol, seconds = tolerance_for(self._budget.tol), time_limit_for(self._budget.time_limit)
        return _Truth(sections, points, weights, true_values(problem, points, tol, seconds).fields)

    def _from_file(self, problem: Problem, path: Path) -> _Truth:
        coordinates, fields = read_data(path, problem.axis_names, problem.fields).points()
        points = np.column_stack([coordinates[name] for name in problem.axis_names])
        if not (inside := problem.contains(points)).any():
            raise InputError(f"No point of {path} lies in the domain of {problem.name}.")
        self.given = hashlib.sha256(path.read_bytes()).hexdigest()
        note = (
            f"{problem.name}: MAE and WMAPE are against {path.name}, at those {inside.sum():,} of"
            f" its {len(points):,} points that lie in the domain."
        )
        if inside.mean() < 1 - _MOST_OUTSIDE:
            note += " If it was made with another profile, give that with --set profile=FILE."
        self.notes.append(note)
        kept = {name: values[inside] for name, values in fields.items()}
        return _Truth([""], points[inside], np.ones(inside.sum()), kept)


def _opened(encoded: str) -> "Solution":
    with TemporaryDirectory() as scratch:
        Path(scratch, SOLUTION_FILE).write_bytes(base64.b64decode(encoded))
        return open_run(scratch, "cpu")


def _norms(solution: "Solution", truth: _Truth) -> dict[str, float | None]:
    predicted, scores = solution.evaluate(truth.points), {}
    rows = np.split(np.arange(len(truth.points)), len(truth.sections))
    for section, at in zip(truth.sections, rows, strict=True):
        ours, true = ({f: side[f][at] for f in truth.fields} for side in (predicted, truth.fields))
        everywhere = np.ones(len(at), bool)
        scores[section] = compare(ours, true, inside=everywhere, weights=truth.weights[at]).fields
    found: dict[str, float | None] = {}
    for norm in NORMS:
        table = {s: {f: each[f][norm] for f in each} for s, each in scores.items()}
        if any(None in row.values() for row in table.values()):
            continue
        means = {f: fmean(row[f] for row in table.values()) for f in truth.fields}
        found |= {f"{norm} {name}": mean for name, mean in means.items()}
        found |= {f"{norm} {s}": max(row.values()) for s, row in table.items() if s}
        found[norm] = max(means.values())
    return found
