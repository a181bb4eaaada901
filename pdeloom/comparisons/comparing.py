"""`compare`: plan the runs, make those that are missing, and report."""

from collections.abc import Sequence
from typing import Any

from pdeloom.api.sources import PathName
from pdeloom.comparisons.plan import plan
from pdeloom.comparisons.results import Comparison
from pdeloom.comparisons.rows import ACCURACIES, checked_accuracies
from pdeloom.comparisons.running import Say, run_entrants
from pdeloom.problems import Problem
from pdeloom.solvers.settings import Settings

DEFAULT_METHODS = ("3d", "spinn", "pinn")


def compare(
    problems: Problem | PathName | Sequence[Problem | PathName],
    methods: Any = DEFAULT_METHODS,
    seeds: int | Sequence[int] = Settings.seed,
    *,
    out: PathName | None = None,
    scheduler: str | None = None,
    accuracies: float | Sequence[float] = ACCURACIES,
    overwrite: bool = False,
    on_progress: Say | None = None,
    **settings: Any,
) -> Comparison:
    """Train each method on each problem with each seed, and score all on the same points.

    `settings` are those of `solve`. A list, such as `rank=[1, 4]`, gives a row for each value.
    With `out`, the reports are written into that folder, and the runs that it holds already are
    not made again, unless `overwrite`. `scheduler` is the address of a Dask scheduler.
    `on_progress` is given a line of text now and then.
    """
    entrants, levels = plan(problems, methods, seeds, settings), checked_accuracies(accuracies)
    comparison = run_entrants(entrants, levels, out, scheduler, overwrite, on_progress)
    if out is not None:
        comparison.save(out, overwrite=overwrite)
    return comparison
