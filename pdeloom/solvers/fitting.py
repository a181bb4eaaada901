"""From a problem to a solution."""

from collections.abc import Callable
from dataclasses import asdict

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.solvers.devices import find_device
from pdeloom.solvers.journal import Journal
from pdeloom.solvers.methods import load_method
from pdeloom.solvers.methods.choice import choose_method, refusal
from pdeloom.solvers.model import Model
from pdeloom.solvers.report import Progress, Report
from pdeloom.solvers.settings import Settings
from pdeloom.solvers.solution import Solution
from pdeloom.solvers.training import Training

_SNAPSHOT_SPACING = 1.05


def fit(
    problem: Problem,
    settings: Settings,
    on_progress: Callable[[Progress], None] | None = None,
    on_snapshot: Callable[[Solution], None] | None = None,
) -> Solution:
    """Train on the problem without its closed form. The solution is not scored.

    `on_snapshot` sees the model in training whenever the time has grown by 5%. The clock stops
    for it, and the solution that it gets is good only until it returns.
    """
    snapshot_due = 0.0

    def solution(model: Model, status: str) -> Solution:
        report = Report(
            status,
            name,
            journal.estimate,
            seconds=journal.seconds,
            steps=len(journal.history),
            trainable_parameters=model.network.parameter_count,
            architecture=asdict(model.network.architecture),
            device=str(journal.device),
            notes=method.notes,
        )
        return Solution(problem, model, settings, report, list(journal.history))

    def on_step(progress: Progress, model: Model) -> None:
        nonlocal snapshot_due
        if on_progress:
            on_progress(progress)
        if on_snapshot and progress.seconds >= snapshot_due:
            snapshot_due = _SNAPSHOT_SPACING * progress.seconds
            with journal.paused():
                on_snapshot(solution(model, "running"))

    if reason := refusal(problem):
        raise UnsupportedError(reason)
    journal = Journal(settings, find_device(settings.device), on_step)
    name = settings.method
    if name == "auto":
        name = "3d" if settings.rank or settings.experts else choose_method(problem)
    method = load_method(name)(problem.without_exact())
    training = Training(method, journal)
    status = training.run()
    return solution(training.best_model(), status)
