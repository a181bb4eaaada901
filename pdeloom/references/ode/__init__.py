"""Ordinary differential equations by SciPy's solvers: any order, systems, real or complex.

Conditions at one point make an initial value problem; any others a boundary value problem.
Where a coefficient jumps, the field and the flux are continuous.
"""

from collections.abc import Iterator

from pdeloom.problems import Problem
from pdeloom.references.approximation import Approximation
from pdeloom.references.ode import boundary_value, initial_value
from pdeloom.references.ode.system import as_system


def recognise(problem: Problem) -> None:
    system = as_system(problem)
    if initial_value.initial_state(system) is None:
        boundary_value.require_solvable(system)


def refinements(problem: Problem, tol: float) -> Iterator[Approximation | None]:
    system = as_system(problem)
    state = initial_value.initial_state(system)
    if state is None:
        return boundary_value.refinements(system)
    return initial_value.refinements(system, state, tol)
