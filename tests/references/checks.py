"""What the tests of every reference solver share."""

import numpy as np

from pdeloom.metrics import worst_relative_l2
from pdeloom.problems import Problem, evaluate
from pdeloom.references import find_truth


def make(equations, domain, conditions, exact=None, parameters=None, **tables):
    """The fields are those of `exact`, or else u. A text is u's closed form, and is named `U`."""
    if isinstance(exact, str):
        exact, parameters = {"u": "U"}, {"U": exact, **(parameters or {})}
    return Problem(
        fields=list(exact or "u"),
        equations=equations,
        domain=domain,
        conditions=conditions,
        exact=exact or {},
        parameters=parameters or {},
        **tables,
    )


def beside_exact(problem, solution, points=None):
    """The fields of a function of points, and those of the closed form."""
    if points is None:
        points = problem.sample(5000, np.random.default_rng(7))
    bound, zeros = problem.bind(points), np.zeros(len(points))
    exact = {field: evaluate(form, bound) + zeros for field, form in problem.exact.items()}
    return solution(points), exact


def true_error(problem, solution, points=None):
    return worst_relative_l2(*beside_exact(problem, solution, points))


def converged(problem, tol, solver):
    """The solver's answer, found without the closed form."""
    truth = find_truth(problem.without_exact(), tol, solver=solver)
    assert truth.error_estimate <= tol, truth.error_estimate
    return truth


def assert_honest(problem, tol, solver):
    """The solver meets the tolerance, and its true error is at most three times its estimate."""
    truth = converged(problem, tol, solver)
    error = true_error(problem, truth.evaluate)
    assert error <= 3 * truth.error_estimate, (error, truth.error_estimate)
