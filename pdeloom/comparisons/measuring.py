"""One run: trained, measured, scored and drawn. It must have a process to itself."""

import base64
import math
import platform
import resource
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from pdeloom.api.interpretability import interpretability
from pdeloom.comparisons.answer_key import AnswerKey
from pdeloom.comparisons.jobs import Job
from pdeloom.comparisons.outcome import FAILED, Outcome
from pdeloom.comparisons.provenance import code_version, processor, versions
from pdeloom.errors import InputError
from pdeloom.plots import plot_run
from pdeloom.problems import Problem
from pdeloom.solvers.devices import find_device
from pdeloom.solvers.fitting import fit
from pdeloom.solvers.results.report import SOLUTION_FILE, Progress
from pdeloom.solvers.results.solution import Solution
from pdeloom.solvers.settings import Settings

_CURVE_ROWS = slice(None, None, 8)
"""A curve has about a hundred snapshots, so it makes do with some of the scoring points."""

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def devices(name: str) -> list[str]:
    """The devices that runs may take side by side: every GPU, unless one is named."""
    device = find_device(name)
    if device.type == "cuda" and device.index is None:
        return [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [str(device)]


def measure(job: Job, device_name: str) -> Outcome:
    if job.code != code_version():
        raise InputError(
            f"The worker on {platform.node()} has other pdeloom code ({code_version()}) than the"
            f" comparison ({job.code}). Install the same on both, and start them again."
        )
    device = find_device(device_name)
    if device.index is not None:
        torch.cuda.set_device(device)
    with TemporaryDirectory() as scratch:
        settings = replace(job.settings, device=str(device))
        if job.start:
            (start := Path(scratch, SOLUTION_FILE)).write_bytes(job.start)
            settings = replace(settings, init_from=str(start))
        _rehearse(job.problem, settings)
        watch = _Watch(job.key, device)
        solution = fit(job.problem, settings, watch.read_memory, watch.look if job.key else None)
        report = solution.report
        outcome = Outcome(
            report.status,
            estimated_error=report.as_json()["estimated_error"],
            seconds=report.seconds,
            steps=report.steps,
            parameters=report.trainable_parameters,
            peak_memory_bytes=watch.peak_memory,
            curve=watch.curve,
            machine=_machine(device),
            pictures={} if job.is_drawn else None,
        )
        if job.key:
            _score(solution, job.key, outcome)
        if solution.is_separable and outcome.is_finished:
            try:
                _interpret(solution, job, outcome, Path(scratch))
            except Exception as error:  # Nothing that goes wrong here is worth the training.
                outcome.notes.append(f"VI or drawing failed: {str(error) or type(error).__name__}")
        if job.keeps_model:
            solution.save(scratch)
            outcome.model = _encoded(Path(scratch, SOLUTION_FILE))
    outcome.report = report.as_json()
    return outcome


class _RehearsedError(Exception):
    pass


def _rehearse(problem: Problem, settings: Settings) -> None:
    """One step, which pays off the clock for what a process does once, such as starting CUDA."""

    def stop(_: Progress) -> None:
        raise _RehearsedError

    with suppress(_RehearsedError):
        fit(problem, settings, stop)


class _Watch:
    """The true error in the course of training, and the most memory taken up to the last step."""

    def __init__(self, key: AnswerKey | None, device: torch.device) -> None:
        self._key, self._device = key, device
        self.curve: list[tuple[int, float, float]] = []
        self.peak_memory = 0
        self.read_memory()

    def look(self, snapshot: Solution) -> None:
        assert self._key
        score = self._key.score(snapshot.evaluate(self._key.points[_CURVE_ROWS]), _CURVE_ROWS)
        if score and math.isfinite(score.relative_l2):
            self.curve.append((snapshot.report.steps, snapshot.report.seconds, score.relative_l2))
        if self._device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(self._device)

    def read_memory(self, _: Progress | None = None) -> None:
        if self._device.type == "cuda":
            peak = torch.cuda.max_memory_allocated(self._device)
        else:
            peak = _RSS_UNIT * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        self.peak_memory = max(self.peak_memory, peak)


def _score(solution: Solution, key: AnswerKey, outcome: Outcome) -> None:
    report, score = solution.report, key.score(solution.evaluate(key.points))
    if score is None or not math.isfinite(score.relative_l2):
        outcome.status, outcome.reason = FAILED, "The trained model is not finite everywhere."
        return
    outcome.relative_l2 = report.relative_l2 = score.relative_l2
    outcome.curve.append((report.steps, report.seconds, score.relative_l2))
    outcome.notes += score.remarks


def _interpret(solution: Solution, job: Job, outcome: Outcome, scratch: Path) -> None:
    key = job.key
    targets = key.targets if key else None
    if targets:
        solution.report.interpretability = found = interpretability(solution, targets)
        outcome.vi = found["mean"]
        outcome.notes += found["notes"]
    if job.is_drawn:
        wanted = (targets.nodes, targets.factors) if targets else None
        truth = (lambda _: key.pictured) if key else None
        paths = plot_run(replace(solution, history=[]), scratch, truth, wanted)
        outcome.pictures = {path.stem: _encoded(path) for path in paths}


def _encoded(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


def _machine(device: torch.device) -> dict[str, Any]:
    hardware = f"{processor()} (threads: {torch.get_num_threads()})"
    if device.type == "cuda":
        hardware = f"{torch.cuda.get_device_name(device)}, CUDA {torch.version.cuda}"
    return {
        "host": platform.node(),
        "system": platform.platform(),
        "device": str(device),
        "hardware": hardware,
        "versions": versions(),
    }
