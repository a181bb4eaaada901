"""What can be said of a problem without solving it."""

from typing import Any

from pdeloom.api.sources import PathName, as_problem
from pdeloom.errors import InputError
from pdeloom.problems import Problem
from pdeloom.problems.structure import concerns, describe
from pdeloom.references import fitting_solvers
from pdeloom.references.closed_form import verify_exact
from pdeloom.solvers.methods.choice import choose_method, refusal


def check(problem: Problem | PathName) -> dict[str, Any]:
    """How the problem was understood, what can solve it, and what looks wrong, as plain data."""
    problem = as_problem(problem)
    solvers, refused = fitting_solvers(problem), refusal(problem)
    exact = None if solvers["closed-form"] else _check_exact(problem)
    if exact and not exact["satisfies"]:
        solvers["closed-form"] = "[exact] does not satisfy the problem"
    return describe(problem) | {
        "method": None if refused else choose_method(problem),
        "method_refusal": refused,
        "solvers": {name: {"fits": not why, "reason": why} for name, why in solvers.items()},
        "exact_check": exact,
        "concerns": concerns(problem),
    }


def _check_exact(problem: Problem) -> dict[str, Any]:
    try:
        return {"satisfies": True, "residual": verify_exact(problem), "reason": None}
    except InputError as error:
        return {"satisfies": False, "residual": None, "reason": str(error)}
