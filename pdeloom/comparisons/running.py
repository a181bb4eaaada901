"""Makes the runs of some entrants, but for those that are stored already."""

import base64
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

from pdeloom.api.sources import PathName
from pdeloom.comparisons.answer_key import AnswerKey, find_answer_key
from pdeloom.comparisons.cluster import check_scheduler, run_on_cluster
from pdeloom.comparisons.jobs import Job, Store, read_start
from pdeloom.comparisons.outcome import FAILED, REFUSED, Outcome
from pdeloom.comparisons.plan import Entrant
from pdeloom.comparisons.results import Comparison
from pdeloom.comparisons.rows import Row
from pdeloom.comparisons.table import one_line, time_allowed
from pdeloom.comparisons.workers import request, run_locally
from pdeloom.problems import Problem
from pdeloom.solvers.methods.choice import refusal

Say = Callable[[str], None]
_Run = tuple[Entrant, int]
"""An entrant, and the place of a seed among its runs."""


def run_entrants(
    entrants: Sequence[Entrant],
    accuracies: list[float],
    out: PathName | None,
    scheduler: str | None,
    overwrite: bool,
    on_progress: Say | None,
) -> Comparison:
    """It goes in rounds, since a run that starts from another's model must wait for it."""
    say = on_progress or (lambda _: None)
    if scheduler is not None:
        check_scheduler(scheduler)
    request("measure", [entrant.runs for entrant in entrants])  # Fail now if it cannot be sent.
    jobs, truths = _prepare(entrants, say)
    ledger = _Ledger(jobs, Store(None if out is None else Path(out, "runs")), overwrite)

    ready, budget = ledger.next_round(), entrants[0].runs[0]
    made, total = 0, len(jobs) - len(ledger.outcomes)
    say(f"Runs: {total} to make, {ledger.kept} kept. Each has {time_allowed(budget.time_limit)}.")
    while ready:
        with closing(
            run_locally(list(ready), budget.device)
            if scheduler is None
            else run_on_cluster(list(ready), scheduler, say)
        ) as finished:
            for job, outcome in finished:
                ledger.store.save(job, outcome)
                ledger.outcomes[ready[job]] = outcome
                made, entrant = made + 1, ready[job][0]
                name = f"{entrant.problem_name}, {entrant.label}, seed {job.settings.seed}"
                say(one_line(f"[{made}/{total}] {name}: {_in_brief(outcome)}"))
        ready = ledger.next_round()

    rows = [
        Row(entrant, [ledger.outcomes[entrant, place] for place in range(len(entrant.runs))])
        for entrant in entrants
    ]
    return Comparison(rows, truths, accuracies, made=made, reused=ledger.kept)


class _Ledger:
    """The outcomes that are known so far, and how many of them came from the store."""

    def __init__(self, jobs: dict[_Run, Job], store: Store, overwrite: bool) -> None:
        self._jobs, self.store, self._overwrite = jobs, store, overwrite
        self.outcomes: dict[_Run, Outcome] = {}
        self.kept = 0

    def next_round(self) -> dict[Job, _Run]:
        """Settle all that needs no training, and give the jobs that can be made now."""
        ready = {}
        for run, job in self._jobs.items():
            entrant, place = run
            if run in self.outcomes:
                continue
            if entrant.origin:
                if (origin := self.outcomes.get((entrant.origin, place))) is None:
                    continue
                if not (origin.is_finished and origin.model):
                    self.outcomes[run] = Outcome(FAILED, "Its starting run did not finish.")
                    continue
                job = replace(job, start=base64.b64decode(origin.model))
            if reason := refusal(job.problem, job.settings.recipe):
                self.outcomes[run] = Outcome(REFUSED, reason)
            elif not self._overwrite and (old := self.store.load(job)) and job.is_served_by(old):
                self.outcomes[run] = old
                self.kept += 1
            else:
                ready[job] = run
        return ready


def _prepare(entrants: Sequence[Entrant], say: Say) -> tuple[dict[_Run, Job], dict[str, str]]:
    """Each run's job, and what is said of each problem's truth."""
    starts = [read_start(entrant.runs[0]) for entrant in entrants]
    kept = {entrant if entrant.keeps_models else None for entrant in entrants}
    kept |= {entrant.origin for entrant in entrants}
    truths = {}

    @cache
    def answer_key(name: str, problem: Problem) -> AnswerKey | None:
        if refusal(problem):
            return None
        say(f"Finding the truth of {name}…")
        key, truths[name] = find_answer_key(problem, entrants[0].runs[0])
        return key

    jobs = {}
    for entrant, start in zip(entrants, starts, strict=True):
        problem, key = entrant.problem, answer_key(entrant.problem_name, entrant.problem)
        for place, settings in enumerate(entrant.runs):
            jobs[entrant, place] = Job(
                problem, settings, key, start, is_drawn=place == 0, keeps_model=entrant in kept
            )
    return jobs, truths


def _in_brief(outcome: Outcome) -> str:
    if not outcome.is_finished:
        return f"{outcome.status}. {outcome.reason}"
    error = "unknown" if outcome.relative_l2 is None else f"{outcome.relative_l2:.1e}"
    return f"{outcome.status}, error {error}, {outcome.seconds:.1f} s"
