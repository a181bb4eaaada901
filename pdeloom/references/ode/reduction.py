"""Symbolic steps that bring equations along one axis to the first-order form y' = f(x, y)."""

from collections.abc import Sequence

import sympy
from sympy import Expr

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Axis, Condition, Partial, Problem, normal, partial, partials
from pdeloom.problems.calculus import derivative
from pdeloom.problems.switches import jump_tests


def first_order_rates(problem: Problem, axis: Axis) -> dict[Partial, Expr]:
    """Each field and its derivatives below the highest, with the rate of each along `axis`."""
    if len(problem.equations) != len(problem.fields):
        raise UnsupportedError("it needs as many equations as fields")
    orders = {field: problem.order(axis.name, field) for field in problem.fields}
    for field, order in orders.items():
        if order == 0:
            raise UnsupportedError(
                f"{field} has no derivative along {axis.name}; "
                "if it is a formula in the other fields, move it to [parameters]"
            )
    highest = [_partial_along(field, axis, order) for field, order in orders.items()]
    solved = solve_affine([equation.residual for equation in problem.equations], highest)
    if solved is None:
        names = ", ".join(map(str, highest))
        raise UnsupportedError(f"the equations must be linear in {names} and solvable for that")
    return {
        _partial_along(field, axis, k): solved.get(following, following)
        for field, order in orders.items()
        for k in range(order)
        for following in [_partial_along(field, axis, k + 1)]
    }


def _partial_along(field: str, axis: Axis, order: int) -> Partial:
    return partial(field, *[axis.name] * order)


def solve_affine(
    residuals: Sequence[Expr], unknowns: Sequence[Partial]
) -> dict[Partial, Expr] | None:
    """The unknowns that make the residuals zero, if those are affine in them and fix them all."""
    if len(residuals) != len(unknowns):
        return None
    system = sympy.Matrix(residuals)
    if any(part.has(*unknowns) for part in system.atoms(sympy.conjugate, sympy.re, sympy.im)):
        return None
    matrix = sympy.Matrix([[derivative(row, each) for each in unknowns] for row in residuals])
    if matrix.has(*unknowns) or any(test.has(*unknowns) for test in jump_tests(system)):
        return None
    try:
        # The default test for a zero pivot simplifies, which is slow on long expressions.
        values = matrix.LUsolve(
            -system.xreplace(dict.fromkeys(unknowns, sympy.S.Zero)),
            iszerofunc=lambda entry: bool(entry.is_zero),
        )
    except sympy.matrices.exceptions.NonInvertibleMatrixError:
        return None
    return dict(zip(unknowns, values, strict=True))


def continuous_quantities(problem: Problem, axis: Axis) -> dict[Partial, Expr]:
    """For each derivative along `axis` below the highest, what stays continuous in its place.

    That is the derivative itself, unless a flux built on it has a coefficient that jumps.
    """
    quantities = {
        _partial_along(field, axis, k): _partial_along(field, axis, k)
        for field in problem.fields
        for k in range(problem.order(axis.name, field))
    }
    for equation in problem.equations:
        for name, flux in equation.fluxes:
            if name != axis.name or not jump_tests(flux):
                continue
            if any(test.free_symbols != {axis.symbol} for test in jump_tests(flux)):
                raise UnsupportedError(f"a flux may jump only at fixed values of {axis.name}")
            order = max(len(each.axes) for each in partials(flux))
            unclaimed = [p for p in partials(flux) if len(p.axes) == order]
            unclaimed = [p for p in unclaimed if quantities.get(p) in (p, flux)]
            # In u_xx + diff(v*u, x), for one, neither u_x nor v*u is continuous where v jumps.
            if not unclaimed or 2 * order + 1 < problem.order(axis.name, unclaimed[0].field):
                raise UnsupportedError(
                    f"a coefficient jumps in '{equation.text}', whose flux is in several "
                    "parts; write the whole flux inside one diff or div"
                )
            quantities[min(unclaimed, key=str)] = flux
    return quantities


def located_residuals(condition: Condition, axis: Axis) -> list[tuple[float, Expr]]:
    """A condition's residuals at each value of `axis` where it holds, with the normal filled in."""
    if condition.kind != "boundary":
        return [(condition.fixed[axis.name], each.residual) for each in condition.equations]
    sides = [part.face[1] for part in condition.parts if part.face is not None]
    return [
        (
            (axis.low, axis.high)[side],
            each.residual.xreplace({normal(axis.name): sympy.Integer(2 * side - 1)}),
        )
        for side in sides
        for each in condition.equations
    ]
