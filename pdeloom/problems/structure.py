"""What solvers and `check` ask about a problem's structure, in one place."""

from pdeloom.problems.forms import linear_form, separate, solve_for
from pdeloom.problems.report import concerns, describe, free_constants, initial_values

__all__ = [
    "concerns",
    "describe",
    "free_constants",
    "initial_values",
    "linear_form",
    "separate",
    "solve_for",
]
