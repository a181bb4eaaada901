"""`compare`: plan the runs, make those that are missing, and report."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from pdeloom.api.sources import PathName
from pdeloom.comparisons.answer_key import AnswerKey, find_answer_key
from pdeloom.comparisons.cluster import check_scheduler, run_on_cluster
from pdeloom.comparisons.jobs import Job, Store, read_start
from pdeloom.comparisons.outcome import REFUSED, Outcome
from pdeloom.comparisons.plan import Entrant, plan
from pdeloom.comparisons.results import Comparison
from pdeloom.comparisons.rows import ACCURACIES, Row, checked_accuracies
from pdeloom.comparisons.table import one_line
from pdeloom.comparisons.workers import request, run_locally
from pdeloom.problems import Problem
from pdeloom.solvers.methods.choice import refusal
from pdeloom.solvers.settings import Settings

DEFAULT_METHODS = ("3d", "spinn", "pinn")

Say = Callable[[str], None]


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
    say = on_progress or (lambda _: None)
    entrants, levels = plan(problems, methods, seeds, settings), checked_accuracies(accuracies)
    if scheduler is not None:
        check_scheduler(scheduler)
    request("measure", [entrant.runs for entrant in entrants])  # Fail now if it cannot be sent.
    jobs, truths = _prepare(entrants, say)
    store = Store(None if out is None else Path(out, "runs"))

    outcomes: dict[Job, Outcome] = {}
    missing: dict[Job, str] = {}
    reused = 0
    for entrant, row in zip(entrants, jobs, strict=True):
        for job in row:
            if reason := refusal(job.problem):
                outcomes[job] = Outcome(REFUSED, reason)
            elif not overwrite and (stored := store.load(job)):
                outcomes[job], reused = stored, reused + 1
            else:
                missing[job] = f"{entrant.problem_name}, {entrant.label}, seed {job.settings.seed}"

    budget = entrants[0].runs[0]
    say(f"Runs: {len(missing)} to make, at most {budget.time_limit:g} s each; {reused} kept.")
    if missing:
        with closing(
            run_locally(list(missing), budget.device)
            if scheduler is None
            else run_on_cluster(list(missing), scheduler, say)
        ) as finished:
            for number, (job, outcome) in enumerate(finished, 1):
                store.save(job, outcome)
                outcomes[job] = outcome
                say(one_line(f"[{number}/{len(missing)}] {missing[job]}: {_in_brief(outcome)}"))

    rows = [
        Row(entrant, [outcomes[job] for job in row])
        for entrant, row in zip(entrants, jobs, strict=True)
    ]
    comparison = Comparison(rows, truths, levels, made=len(missing), reused=reused)
    if out is not None:
        comparison.save(out)
    return comparison


def _prepare(entrants: list[Entrant], say: Say) -> tuple[list[list[Job]], dict[str, str]]:
    """Each entrant's jobs, and what is said of each problem's truth."""
    starts = [read_start(entrant.runs[0]) for entrant in entrants]
    truths = {}

    @cache
    def answer_key(name: str, problem: Problem) -> AnswerKey | None:
        if refusal(problem):
            return None
        say(f"Finding the truth of {name}…")
        key, truths[name] = find_answer_key(problem, entrants[0].runs[0])
        return key

    jobs = []
    for entrant, start in zip(entrants, starts, strict=True):
        problem, key = entrant.problem, answer_key(entrant.problem_name, entrant.problem)
        jobs.append([Job(problem, run, key, start, run is entrant.runs[0]) for run in entrant.runs])
    return jobs, truths


def _in_brief(outcome: Outcome) -> str:
    if not outcome.is_finished:
        return f"{outcome.status}. {outcome.reason}"
    error = "unknown" if outcome.relative_l2 is None else f"{outcome.relative_l2:.1e}"
    return f"{outcome.status}, error {error}, {outcome.seconds:.1f} s"
