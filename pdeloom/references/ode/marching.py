"""Stepping SciPy's integrators, with a bound on the work."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np


class Breakdown(Exception):
    """An integration that could not go on. The message says where and why."""


def march(solver: Any, axis_name: str, max_steps: int) -> Iterator[Any]:
    """The interpolant of each step of a `scipy.integrate.OdeSolver`, until it reaches its end."""
    for _ in range(max_steps):
        if not _advance(solver):
            raise Breakdown(
                f"the solution blows up or is undefined at {axis_name} = {solver.t:.6g}"
            )
        yield solver.dense_output()
        if solver.status == "finished":
            return
    raise Breakdown(f"the steps became too many at {axis_name} = {solver.t:.6g}")


def _advance(solver: Any) -> bool:
    try:
        # Trial steps overflow, and LSODA warns before it fails; the status says all that matters.
        with warnings.catch_warnings(action="ignore"):
            solver.step()
    except (ValueError, RuntimeError):  # What Radau's linear algebra raises on NaN, or if singular.
        return False
    is_stuck = solver.status == "running" and solver.t == solver.t_old
    return solver.status != "failed" and not is_stuck and bool(np.isfinite(solver.y).all())
