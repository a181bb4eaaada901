"""Finite elements of degree 4 on curved triangles, refined where the error is.

Takes, in two space dimensions, one elliptic or parabolic equation, or steady incompressible flow.
A smooth solution converges in l2 at order 5 in the cells' size (a pressure at order 4), and at
order 5 in the time step. Meshes follow jumps in the coefficients and grade toward corners.
"""

from collections.abc import Iterator

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.references.approximation import Approximation
from pdeloom.references.finite_elements.flow import flow_form
from pdeloom.references.finite_elements.layout import lay_out
from pdeloom.references.finite_elements.scalar import scalar_form
from pdeloom.references.finite_elements.weak_form import WeakForm

__all__ = ["recognise", "refinements"]


def recognise(problem: Problem) -> WeakForm:
    """The problem's weak form, or `UnsupportedError` with the reason why it has none."""
    if problem.region is None or len(problem.space) != 2:
        raise UnsupportedError(f"it takes two space dimensions, not {len(problem.space)}")
    for axis in problem.axes:
        if axis.periodic or axis.kind == "parameter":
            kind = "periodic" if axis.periodic else "parameter"
            raise UnsupportedError(f"it takes no {kind} axis, and {axis.name} is one")
    count = len(problem.fields)
    if count not in (1, 3) or len(problem.equations) != count:
        raise UnsupportedError(
            "it takes one equation for one field, or the three of incompressible flow"
        )
    form = scalar_form if count == 1 else flow_form
    return form(problem, lay_out(problem, problem.region))


def refinements(problem: Problem, tol: float) -> Iterator[Approximation | None]:
    from pdeloom.references.finite_elements.levels import levels

    return levels(recognise(problem), tol)
