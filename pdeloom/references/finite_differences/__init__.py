"""Finite differences: linear elliptic problems on grid-aligned domains, by extrapolation, and
evolution problems in one space dimension, by the method of lines."""

from collections.abc import Iterator

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.references.approximation import Approximation
from pdeloom.references.finite_differences.elliptic_form import as_elliptic
from pdeloom.references.finite_differences.evolution_form import as_evolution


def recognise(problem: Problem) -> None:
    if any(axis.kind == "parameter" for axis in problem.axes):
        raise UnsupportedError("it takes no parameter axis; sweep over values instead")
    if problem.time is None:
        as_elliptic(problem)
    else:
        as_evolution(problem, problem.time)


def refinements(problem: Problem, tol: float) -> Iterator[Approximation | None]:
    # Imported here because they load SciPy and findiff, which `recognise` must not wait for.
    from pdeloom.references.finite_differences import extrapolation, method_of_lines

    if problem.time is None:
        return extrapolation.refinements(as_elliptic(problem))
    return method_of_lines.refinements(as_evolution(problem, problem.time), tol)
