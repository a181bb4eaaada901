"""The table of reference solvers.

Each is a module with two functions. `recognise(problem)` is quick, and raises `UnsupportedError`
with the reason if the problem has not the form that the solver takes. `refinements(problem, tol)`
yields ever finer `Approximation`s.
"""

from importlib import import_module
from types import ModuleType

from pdeloom.errors import InputError, UnsupportedError, suggest
from pdeloom.problems import Problem
from pdeloom.problems.switches import jump_tests
from pdeloom.references.piecewise import residuals

# Best first: `auto` takes the first that fits.
SOLVERS = {
    "closed-form": "closed_form",
    "cole-hopf": "cole_hopf",
    "ode": "ode",
    "spectral": "spectral",
    "finite-differences": "finite_differences",
    "finite-elements": "finite_elements",
    "imex": "imex",
}
BY_NAME_ONLY = {"imex"}


def automatic_order(problem: Problem) -> list[str]:
    """The solvers that `auto` tries, best first."""
    names = [name for name in SOLVERS if name not in BY_NAME_ONLY]
    if len(problem.space) == 1 and problem.order(problem.space[0].name) == 2:
        tests = (test for residual in residuals(problem) for test in jump_tests(residual))
        if any(test.free_symbols == {problem.space[0].symbol} for test in tests):
            # Finite differences cut space at a jump, where a Fourier series converges slowly.
            names.sort(key=lambda name: name == "spectral")
    return names


def solver_module(name: str) -> ModuleType:
    if name not in SOLVERS:
        raise InputError(f"No reference solver is named '{name}'. {suggest(name, SOLVERS)}")
    return import_module(f"pdeloom.references.{SOLVERS[name]}")


def objection(name: str, problem: Problem) -> str | None:
    """Why this solver cannot take the problem, or None if it can."""
    module = solver_module(name)
    if problem.unknowns:
        return f"the unknown constants ({', '.join(problem.unknowns)}) need values first"
    try:
        module.recognise(problem)
    except UnsupportedError as reason:
        return str(reason)
    return None


def fitting_solvers(problem: Problem) -> dict[str, str | None]:
    """For each solver, best first: None if it takes the problem, or else the reason."""
    return {name: objection(name, problem) for name in SOLVERS}
