"""From a problem to a solution."""

import time
from collections.abc import Callable
from dataclasses import asdict

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.solvers.devices import find_device
from pdeloom.solvers.methods import load_method
from pdeloom.solvers.methods.choice import choose_method, refusal
from pdeloom.solvers.report import Progress, Report
from pdeloom.solvers.settings import Settings
from pdeloom.solvers.solution import Solution
from pdeloom.solvers.training import Training


def fit(
    problem: Problem, settings: Settings, on_progress: Callable[[Progress], None] | None = None
) -> Solution:
    """Train on the problem without its closed form. The solution is not scored."""
    started = time.perf_counter()
    if reason := refusal(problem):
        raise UnsupportedError(reason)
    device = find_device(settings.device)
    name = settings.method
    if name == "auto":
        name = "3d" if settings.rank or settings.experts else choose_method(problem)
    method = load_method(name)(problem.without_exact())
    training = Training(method, settings, device, started, on_progress or (lambda _: None))
    status = training.run()
    model = training.best_model()
    report = Report(
        status,
        name,
        training.best_estimate,
        seconds=time.perf_counter() - started,
        steps=len(training.history),
        trainable_parameters=model.network.parameter_count,
        architecture=asdict(model.network.architecture),
        device=str(device),
        notes=method.notes,
    )
    return Solution(problem, model, settings, report, training.history)
