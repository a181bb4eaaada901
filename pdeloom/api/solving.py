"""`solve` and `reference`: a problem's neural solution, and its classical one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from pdeloom.api.assessment import assess
from pdeloom.api.sources import PathName, as_problem
from pdeloom.datasets import Dataset
from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.references import solve_reference
from pdeloom.references.truth import DEFAULT_TIME_LIMIT
from pdeloom.solvers.methods.choice import refusal
from pdeloom.solvers.report import Progress
from pdeloom.solvers.settings import Settings

if TYPE_CHECKING:
    from pdeloom.solvers.solution import Solution


def solve(
    problem: Problem | PathName,
    method: str = Settings.method,
    *,
    tol: float = Settings.tol,
    time_limit: float = Settings.time_limit,
    max_steps: int | None = None,
    seed: int = Settings.seed,
    device: str = Settings.device,
    rank: int | None = None,
    experts: int | None = None,
    score: bool = True,
    on_progress: Callable[[Progress], None] | None = None,
) -> Solution:
    """Train until the estimated relative l2 error is below `tol`, or a limit is reached.

    The best model is returned either way, and `solution.report.status` says which it was.
    Training never sees a true answer. With `score`, the report is then given the true error and
    the variable interpretability, if the problem has a closed form or a cheap reference.
    """
    settings = Settings(method, tol, time_limit, max_steps, seed, device, rank, experts)
    problem = as_problem(problem)
    if reason := refusal(problem):
        raise UnsupportedError(reason)
    from pdeloom.solvers.fitting import fit

    solution = fit(problem, settings, on_progress)
    if score and solution.report.status != "interrupted":
        assess(solution)
    return solution


def reference(
    problem: Problem | PathName,
    solver: str = "auto",
    *,
    tol: float = 1e-6,
    grid: Mapping[str, int] | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Dataset:
    """A classical solution, refined to `tol` and stored on a grid such as {"t": 101, "x": 256}.

    It missed the tolerance if its `error_estimate` is above that. Called with coordinates, it has
    the solver's own accuracy, whatever the grid.
    """
    return solve_reference(as_problem(problem), solver, tol, grid, time_limit)
