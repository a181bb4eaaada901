"""Saves a run while it trains, and finds a run to go on from."""

import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from pdeloom.errors import InputError
from pdeloom.problems import Problem
from pdeloom.problems.places import listed
from pdeloom.solvers.journal import Journal
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.results.report import SOLUTION_FILE
from pdeloom.solvers.results.solution import Solution
from pdeloom.solvers.results.storage import load_solution
from pdeloom.solvers.settings import Settings

_LEAST_GAP = 2.0
_MOST_COST = 0.01
"""The share of the time that saving may take."""

_MAY_CHANGE = {"tol", "time_limit", "max_steps", "lbfgs_steps", "device"}


class Checkpoints:
    """A checkpoint is a whole run, with the status "running". The clock stops for it."""

    def __init__(self, folder: Path, journal: Journal) -> None:
        self._folder, self._journal = folder, journal
        self._due = journal.seconds + _LEAST_GAP

    def save_if_due(self, solution: Callable[[], Solution]) -> None:
        journal = self._journal
        if journal.history[-1].seconds < self._due:
            return
        began = time.perf_counter()
        # In the main thread, h5py's clean-up could swallow a Ctrl-C.
        with journal.paused(), ThreadPoolExecutor(1) as writer:
            try:
                writer.submit(solution().save, self._folder).result()
            except InputError as error:
                if (note := f"A checkpoint was missed. {error}") not in journal.notes:
                    journal.notes.append(note)
        self._due = journal.seconds + max(_LEAST_GAP, (time.perf_counter() - began) / _MOST_COST)


def run_to_resume(folder: Path, problem: Problem, settings: Settings) -> Solution | None:
    """None if the folder holds no run, as after a kill before the first checkpoint."""
    if not (folder / SOLUTION_FILE).exists():
        return None
    own = settings.method if isinstance(settings.method, OwnMethod) else None
    earlier = load_solution(folder, settings.device, own)
    if cause := _obstacle(earlier, problem, settings):
        raise InputError(f"Cannot resume {folder}: {cause}, or start a new run in another folder.")
    return earlier


def _obstacle(earlier: Solution, problem: Problem, settings: Settings) -> str | None:
    if parts := _changed_parts(earlier.problem.without_exact(), problem.without_exact()):
        return f"the problem now differs in {listed(parts)}. State it as it was"
    then, now = earlier.settings.as_json(), settings.as_json()
    if changed := [name for name in now if name not in _MAY_CHANGE and now[name] != then[name]]:
        were, are = (listed([_shown(n, each[n]) for n in changed]) for each in (then, now))
        return f"it was trained with {were}, and now has {are}. Give the settings that it had"
    if not earlier.checkpoint:
        return "it holds no checkpoint. Use it as it is"
    if (made_by := earlier.checkpoint["version"]) != version("pdeloom"):
        return f"its checkpoint is from pdeloom {made_by}. Install that version"
    return None


def _changed_parts(then: Problem, now: Problem) -> list[str]:
    if then == now:
        return []
    old, new = (tomllib.loads(each.text) | each.files for each in (then, now))
    return [key for key in old | new if old.get(key) != new.get(key)] or ["its order"]


def _shown(name: str, value: object) -> str:
    return f"no {name}" if value is None else f"{name} = {value}"
