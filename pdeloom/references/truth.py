"""Find a problem's reference solution, as a function of points."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pdeloom.errors import InputError, UnsupportedError
from pdeloom.problems import Problem
from pdeloom.references.approximation import Fields
from pdeloom.references.refine import refine
from pdeloom.references.registry import BY_NAME_ONLY, SOLVERS, objection, solver_module

DEFAULT_TIME_LIMIT = 300.0
PROBE_COUNT = 4096


@dataclass(frozen=True)
class Truth:
    """A reference solution. It missed the tolerance if `error_estimate` is above that."""

    problem: Problem
    solver: str
    error_estimate: float
    interpolant: Callable[[np.ndarray], Fields]

    def evaluate(self, points: np.ndarray) -> Fields:
        """Each field at points (N, len(problem.axes)); NaN outside the domain."""
        points = np.asarray(points, dtype=float)
        inside = self.problem.contains(points)
        blank = complex(np.nan, np.nan) if self.problem.is_complex else np.nan
        fields = {name: np.full(len(points), blank) for name in self.problem.fields}
        if inside.any():
            for name, values in self.interpolant(points[inside]).items():
                fields[name][inside] = values
        return fields


def find_truth(
    problem: Problem,
    tol: float = 1e-6,
    time_limit: float = DEFAULT_TIME_LIMIT,
    *,
    solver: str = "auto",
    points: np.ndarray | None = None,
) -> Truth:
    """Refine a reference until it meets `tol` or its time is spent.

    The error estimate holds over the whole domain, and on `points` too if they are given.
    """
    for option, value in (("tolerance", tol), ("time limit", time_limit)):
        if not value > 0:
            raise InputError(f"The {option} must be a positive number, not {value}.")
    deadline = time.monotonic() + time_limit
    names = [name for name in SOLVERS if name not in BY_NAME_ONLY] if solver == "auto" else [solver]
    reasons = {}
    for name in names:
        if reason := objection(name, problem):
            reasons[name] = reason
            continue
        try:
            levels = solver_module(name).refinements(problem, tol)
            best = refine(levels, _probes(problem, points), tol, deadline - time.monotonic())
        except UnsupportedError as failure:
            reasons[name] = str(failure)
        else:
            assert best.error is not None
            return Truth(problem, name, best.error, best.evaluate)
    if solver != "auto":
        raise UnsupportedError(f"The {solver} solver cannot take this problem: {reasons[solver]}")
    listed = "".join(f"\n  {name}: {reason}" for name, reason in reasons.items())
    raise UnsupportedError(f"No reference solver takes this problem.{listed}")


def _probes(problem: Problem, points: np.ndarray | None) -> list[np.ndarray]:
    """The fixed sets of points on which successive levels are compared."""
    rng = np.random.default_rng(0)
    # Sobol points would cost an import that takes longer than most solves.
    probes = [problem.sample(PROBE_COUNT, rng, "lattice")]
    if points is not None:
        inside = points[problem.contains(points)]
        if len(inside):
            probes.append(rng.choice(inside, min(len(inside), 2 * PROBE_COUNT), replace=False))
    return probes
