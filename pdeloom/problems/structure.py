"""What solvers and `check` ask about a problem's structure, in one place."""

from pdeloom.problems.forms import linear_form, separate, solve_for
from pdeloom.problems.report import concerns, describe, free_constants

__all__ = ["concerns", "describe", "free_constants", "linear_form", "separate", "solve_for"]
