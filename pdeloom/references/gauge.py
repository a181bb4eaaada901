"""The value at one point that fixes a field which is otherwise known only up to a constant."""

from dataclasses import dataclass

import numpy as np
import sympy

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Partial, Problem, evaluate, partial, partials
from pdeloom.problems.structure import solve_for


@dataclass(frozen=True)
class Gauge:
    field: str
    point: np.ndarray
    value: complex


def read_gauge(problem: Problem, floating: str | None) -> Gauge | None:
    """The point condition that fixes the `floating` field, if there is such a field."""
    points = [condition for condition in problem.conditions if condition.kind == "point"]
    if floating is None:
        if points:
            raise UnsupportedError(
                f"the condition at '{points[0].key}' is one too many, since the boundary "
                "conditions already decide the solution"
            )
        return None
    space = problem.space
    if len(points) == 1 and len(points[0].equations) == 1 and len(points[0].fixed) == len(space):
        point = {axis.symbol: points[0].fixed[axis.name] for axis in space}
        value = solved_for(points[0].equations[0].residual, partial(floating))
        if value is not None:
            return Gauge(floating, np.array([list(point.values())]), evaluate(value, point))
    key = ", ".join(f"{axis.name} = …" for axis in space)
    raise UnsupportedError(
        f"the boundary conditions leave a constant free in {floating}, so there is no solution or "
        f'there are many; give the value of {floating} at exactly one point, with the key "{key}"'
    )


def solved_for(residual: sympy.Expr, unknown: Partial) -> sympy.Expr | None:
    """The value that an equation gives to `unknown`, if it holds no other and is linear."""
    return solve_for(residual, unknown) if partials(residual) == {unknown} else None


def check_balance(coarse: float, fine: float) -> None:
    """An imbalance that a finer mesh leaves as it was belongs to the problem, not to the mesh."""
    if fine > 1e-9 and abs(fine - coarse) < 0.02 * fine:
        raise UnsupportedError(
            "there is no steady solution: what enters and what leaves differ by "
            f"{fine:.1e} of their size, and no condition lets the rest out"
        )
