"""`solve` and `reference`: a problem's neural solution, and its classical one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pdeloom.api.assessment import assess
from pdeloom.api.sources import PathName, as_problem
from pdeloom.datasets import Dataset
from pdeloom.datasets.files import check_writable
from pdeloom.errors import InputError, UnsupportedError, suggest
from pdeloom.problems import Problem
from pdeloom.references import fitting_solvers, solve_reference
from pdeloom.references.truth import DEFAULT_TIME_LIMIT
from pdeloom.solvers.methods.choice import refusal
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.results.report import SOLUTION_FILE, Progress
from pdeloom.solvers.settings import PAPER_OPTIONS, Settings, checked

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution


def solve(
    problem: Problem | PathName,
    method: str | OwnMethod = Settings.method,
    *,
    tol: float = Settings.tol,
    time_limit: float = Settings.time_limit,
    max_steps: int | None = None,
    seed: int = Settings.seed,
    device: str = Settings.device,
    rank: int | None = None,
    experts: int | None = None,
    recipe: str = Settings.recipe,
    init_from: PathName | None = None,
    extra_fields: bool = False,
    out: PathName | None = None,
    resume: bool = False,
    overwrite: bool = False,
    score: bool = True,
    on_progress: Callable[[Progress], None] | None = None,
    **paper: Any,
) -> Solution:
    """Train until the estimated relative l2 error is below `tol`, or a limit is reached.

    The best model is returned either way, and `solution.report.status` says which it was.
    Training never sees a true answer. With `score`, the report is then given the true error and
    the variable interpretability, if the problem has a closed form or a cheap reference.

    The run is saved in the folder `out`, while it trains and at its end. With `resume`, training
    goes on from the run there, and the limits count all of it.

    `init_from` is a saved run of 3d, in any number of axes, whose weights training starts from.
    With `extra_fields`, pinn trains on the first-order system that hc uses.
    The `recipe` is "fast" unless the method has no Gauss-Newton form.
    `width`, `depth` and `points` fix those sizes. With `recipe="paper"`, these keywords too
    override the problem's [paper] table: boundary_points, initial_points, adam_steps, lbfgs_steps,
    learning_rate, gate_weight and dtype.
    """
    if unknown := sorted(paper.keys() - PAPER_OPTIONS):
        hint = suggest(unknown[0], vars(Settings()))
        raise InputError(f"There is no setting '{unknown[0]}'. {hint}")
    start = None if init_from is None else checked("init_from", init_from)
    usual = (method, tol, time_limit, max_steps, seed, device, rank, experts, recipe, start)
    settings = Settings(*usual, extra_fields=extra_fields, **paper)
    problem = as_problem(problem)
    if reason := refusal(problem, settings.recipe):
        raise UnsupportedError(reason)
    folder = _run_folder(out, resume, overwrite)
    from pdeloom.solvers.fitting import fit
    from pdeloom.solvers.results.checkpoints import run_to_resume

    earlier = run_to_resume(folder, problem, settings) if folder and resume else None
    solution = fit(problem, settings, on_progress, folder=folder, earlier=earlier)
    if not solution.report.converged:
        reasons = fitting_solvers(problem.without_exact())
        if classical := next((name for name, reason in reasons.items() if not reason), None):
            advice = f"The classical solver {classical} fits this problem: try `pdeloom reference`."
            solution.report.notes.append(advice)
    if score and solution.report.status != "interrupted":
        assess(solution)
        if folder:
            solution.save(folder)
    return solution


def _run_folder(out: PathName | None, resume: bool, overwrite: bool) -> Path | None:
    if resume and overwrite:
        raise InputError("resume goes on with a run, and overwrite starts it afresh. Choose one.")
    if out is None:
        if resume:
            raise InputError("Give the folder of the run to resume as `out`.")
        return None
    check_writable(folder := Path(out), folder)
    if (folder / SOLUTION_FILE).exists() and not (resume or overwrite):
        raise InputError(f"{folder} holds a run. Choose another `out`, or resume or overwrite it.")
    return folder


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
