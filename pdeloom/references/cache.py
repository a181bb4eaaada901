"""References for scoring: found if they are cheap, and remembered on disk by content."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from pdeloom.datasets import atomic_path
from pdeloom.errors import InputError, UnsupportedError
from pdeloom.problems import Problem
from pdeloom.references.approximation import Fields
from pdeloom.references.registry import objection
from pdeloom.references.truth import Truth, find_truth
from pdeloom.source import source_hash

CHEAP_TIME_LIMIT = 20.0
USEFUL_ERROR = 1e-3
"""A reference that misses its tolerance is still offered if it is this accurate."""


class ReferenceValues(NamedTuple):
    fields: Fields
    solver: str
    error_estimate: float


def cheap_truth(
    problem: Problem, tol: float = 1e-6, time_limit: float = CHEAP_TIME_LIMIT
) -> Truth | None:
    """The reference, or None if no solver gets a useful one in time. A wrong [exact] raises."""
    try:
        truth = find_truth(problem, tol, time_limit)
    except UnsupportedError:
        return None
    return truth if truth.error_estimate <= max(tol, USEFUL_ERROR) else None


def reference_values(
    problem: Problem, points: np.ndarray, tol: float = 1e-6, time_limit: float = CHEAP_TIME_LIMIT
) -> ReferenceValues | None:
    """`cheap_truth` at these points. The answer is cached, even if it is None."""
    points = np.asarray(points, dtype=float)
    if objection("closed-form", problem) is None:
        return _compute(problem, points, tol, time_limit)
    # With the code in the key, no fix is hidden by an old entry.
    code = source_hash("metrics", "geometry", "datasets", "problems", "references")
    key = repr((code, problem.fingerprint, float(tol), float(time_limit), points.shape))
    digest = hashlib.sha256(key.encode() + points.tobytes()).hexdigest()
    path = cache_folder() / f"{digest}.npz"
    # A zip file has checksums, so a damaged entry fails to load and is computed again.
    with suppress(OSError, EOFError, KeyError, ValueError, RuntimeError, BadZipFile):
        return _load(path, problem)
    found = _compute(problem, points, tol, time_limit)
    with suppress(InputError, OSError), atomic_path(path) as temporary:
        fields, solver, error = found or ({}, "", np.nan)
        np.savez(temporary, fields=list(fields.values()), solver=solver, error=error)
    return found


def cache_folder() -> Path:
    if folder := os.environ.get("PDELOOM_CACHE"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pdeloom"


def _compute(
    problem: Problem, points: np.ndarray, tol: float, time_limit: float
) -> ReferenceValues | None:
    truth = cheap_truth(problem, tol, time_limit)
    if truth is None:
        return None
    return ReferenceValues(truth.evaluate(points), truth.solver, truth.error_estimate)


def _load(path: Path, problem: Problem) -> ReferenceValues | None:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        if not (solver := str(stored["solver"])):
            return None
        fields = dict(zip(problem.fields, stored["fields"], strict=True))
        return ReferenceValues(fields, solver, float(stored["error"]))
