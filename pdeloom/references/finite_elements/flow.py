"""Recognise steady incompressible flow, and put it in weak form."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import sympy

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Axis, Problem, derivative, partial, partials, total_derivative
from pdeloom.problems.structure import linear_form
from pdeloom.references.finite_elements.layout import Layout
from pdeloom.references.finite_elements.weak_form import (
    SAME_DIRECTION,
    Constraint,
    Probe,
    Wall,
    WeakForm,
    dot,
    gradient,
    normal_slope,
    normals,
    read_walls,
    without_second_derivatives,
)
from pdeloom.references.gauge import read_gauge
from pdeloom.references.piecewise import jumps_in_space

_NO_TRACTION = (
    "the conditions do not decide the force on the fluid; at an outlet give the pressure or the "
    "normal stress, and on a slip wall the shear stress"
)


@dataclass(frozen=True)
class _Roles:
    """Which field is which."""

    space: tuple[Axis, ...]
    velocity: tuple[str, str]
    pressure: str

    @property
    def divergence(self) -> sympy.Expr:
        (u, v), (x, y) = self.velocity, self.space
        return partial(u, x.name) + partial(v, y.name)


def flow_form(problem: Problem, layout: Layout) -> WeakForm:
    if problem.time or problem.is_complex:
        raise UnsupportedError("the only system that it takes is steady, real, incompressible flow")
    roles, space = _find_roles(problem), problem.space
    probe = Probe.inside(problem)
    momenta = [_momentum(problem, roles, index, probe) for index in range(2)]
    viscosity = momenta[0][0]
    if not probe.agree(viscosity, momenta[1][0]):
        raise UnsupportedError("the two momentum equations must have the same viscosity")
    # Stated with −∇p, the equations have a negative viscosity. This sign restores it.
    sign = 1 if probe(viscosity)[0] > 0 else -1
    if not np.all(sign * probe(viscosity) > 0):
        raise UnsupportedError("it needs a viscosity that is nowhere zero")

    pressure = partial(roles.pressure)
    volume, tractions = {pressure: -sign * roles.divergence}, []
    for index, (field, (_, rest)) in enumerate(zip(roles.velocity, momenta, strict=True)):
        slopes = gradient(field, space)
        stress = [sign * viscosity * each for each in slopes]
        stress[index] -= sign * pressure
        rest += dot([total_derivative(viscosity, axis.name) for axis in space], slopes)
        volume |= dict(zip(slopes, stress, strict=True)) | {partial(field): sign * rest}
        tractions.append(dot(stress, normals(space)))

    walls = read_walls(problem, layout, tractions, lambda *read: _wall(roles, *read))
    _check_slip_corners(layout, walls)
    gauge = read_gauge(problem, None if any(wall.is_open for wall in walls) else roles.pressure)
    return WeakForm(problem, layout, roles.velocity, volume, walls, gauge, roles.pressure)


def _find_roles(problem: Problem) -> _Roles:
    for u, v, p in permutations(problem.fields):
        roles = _Roles(problem.space, (u, v), p)
        for equation in problem.equations:
            coefficients, rest = linear_form(equation.residual) or ({}, 0)
            if rest == 0 and coefficients.keys() == partials(roles.divergence):
                first, second = coefficients.values()
                if (first - second).is_zero:
                    return roles
    raise UnsupportedError(
        "the only system that it takes is incompressible flow, with an equation like u_x + v_y = 0"
    )


def _momentum(
    problem: Problem, roles: _Roles, index: int, probe: Probe
) -> tuple[sympy.Expr, sympy.Expr]:
    """μ and g such that the momentum equation along an axis is p_x − μ·lap(u) + g = 0."""
    u, v = roles.velocity[index], roles.velocity[1 - index]
    x, y = roles.space[index].name, roles.space[1 - index].name
    p_x = partial(roles.pressure, x)
    unlike = UnsupportedError(
        f"it needs one momentum equation of the form {p_x} = viscosity*lap({u}) + terms in the "
        "velocity and its first derivatives, with a viscosity that is a smooth function of position"
    )
    stated = [each.residual for each in problem.equations if each.residual.has(p_x)]
    if len(stated) != 1 or not derivative(stated[0], p_x).is_number:
        raise unlike
    # Continuity turns the divergence of the symmetric stress into a Laplacian.
    residual = (stated[0] / derivative(stated[0], p_x)).xreplace(
        {p_x: sympy.S.Zero, partial(v, x, y): -partial(u, x, x)}
    )
    viscosity = -derivative(residual, partial(u, y, y))
    allowed = {partial(u, x, x), partial(u, y, y)}
    allowed |= {partial(field, *axes) for field in (u, v) for axes in ((), (x,), (y,))}
    fluxes = [flux for each in problem.equations for _, flux in each.fluxes]
    if (
        not partials(residual) <= allowed
        or partials(viscosity)
        or any(jumps_in_space(each, problem) for each in (viscosity, *fluxes))
        or not probe.agree(viscosity, -derivative(residual, partial(u, x, x)))
    ):
        raise unlike
    return viscosity, without_second_derivatives(residual)


def _wall(
    roles: _Roles, conditions: list[sympy.Expr], traction: list[sympy.Expr], probe: Probe
) -> Wall:
    if len(conditions) != 2:
        raise UnsupportedError(
            f"it needs two conditions, not {len(conditions)}: the velocity; or its normal part and "
            "the shear stress; or the pressure and either the shear stress or the tangential "
            "velocity"
        )
    velocity = [partial(field) for field in roles.velocity]
    constraints, natural = [], []
    for condition in conditions:
        if partials(condition) <= set(velocity) and (form := linear_form(condition)):
            direction = tuple(form[0].get(each, sympy.S.Zero) for each in velocity)
            constraints.append(Constraint(direction, -form[1]))
        else:
            natural.append(condition)
    if not natural:
        if np.any(_parallel(constraints[0].direction, constraints[1].direction, probe)):
            raise UnsupportedError("the two conditions hold the same part of the velocity")
        return Wall({}, tuple(constraints))

    # The traction along a held direction does no work, so it may stand in as a condition.
    natural += [dot(each.direction, traction) for each in constraints]
    weights = _weights(roles, [roles.divergence, *natural], traction, probe)
    if constraints:
        held = constraints[0].direction
        if not np.all(_parallel(held, tuple(weights[:, 2]), probe)):
            raise UnsupportedError(_NO_TRACTION)
    known = weights * sympy.Matrix([roles.divergence, *natural]) - sympy.Matrix(traction)
    is_open = not constraints or not np.all(_parallel(held, tuple(normals(roles.space)), probe))
    return Wall(dict(zip(velocity, known, strict=True)), tuple(constraints), is_open)


def _weights(
    roles: _Roles, residuals: list[sympy.Expr], traction: list[sympy.Expr], probe: Probe
) -> sympy.Matrix:
    """The multiples (2, 3) of three equations that have the same pressure and normal derivatives
    as the traction. Taking them from it leaves only data and derivatives along the wall."""

    def slopes(expressions: list[sympy.Expr]) -> sympy.Matrix:
        return sympy.ImmutableMatrix(
            [
                [derivative(each, partial(roles.pressure))]
                + [normal_slope(each, field, roles.space) for field in roles.velocity]
                for each in expressions
            ]
        )

    matrix = slopes(residuals)
    if any(map(partials, matrix)) or any(
        each.has(*gradient(roles.pressure, roles.space)) for each in residuals
    ):
        raise UnsupportedError(
            "a condition must be linear in the pressure and the velocity's derivatives, and hold "
            "no derivative of the pressure"
        )
    values = np.stack([probe(entry) for entry in matrix], axis=1).reshape(-1, 3, 3).astype(float)
    # The viscosity brings the pressure's column to the units of the others.
    viscosity = probe(normal_slope(traction[0], roles.velocity[0], roles.space))
    values[:, :, 0] *= viscosity[:, None]
    values /= np.linalg.norm(values, axis=2, keepdims=True) + np.finfo(float).tiny
    if np.any(np.abs(np.linalg.det(values)) < 1e-9):
        raise UnsupportedError(_NO_TRACTION)
    return slopes(traction) * matrix.adjugate("laplace") / matrix.det("laplace")


def _check_slip_corners(layout: Layout, walls: dict[Wall, list[int]]) -> None:
    """In a corner of angle ω between slip walls the speed goes like r^λ, where λ is |π/ω − 1| or
    2π/ω − 1. The error falls only like the smallest cell to the power 2λ."""
    slipping = {
        piece
        for wall, pieces in walls.items()
        if len(wall.constraints) == 1 and not wall.is_open
        for piece in pieces
    }
    for joint in layout.joints():
        angle = joint.angle
        is_corner = slipping.issuperset(joint.pieces) and abs(angle - np.pi) > SAME_DIRECTION
        if is_corner and min(abs(np.pi - angle), 2 * np.pi - angle) < 0.1 * angle:
            x, y = layout.corners[joint.corner]
            raise UnsupportedError(
                f"the slip wall has a corner of {np.degrees(angle):.0f}° at ({x:g}, {y:g}), where "
                "the flow is too singular for any mesh; give a sharp trailing edge a blunt end, "
                "and state a smooth wall as a circle or an airfoil, not as a polygon"
            )


def _parallel(
    first: tuple[sympy.Expr, ...], second: tuple[sympy.Expr, ...], probe: Probe
) -> np.ndarray:
    a, b = (probe(x) + 1j * probe(y) for x, y in (first, second))
    return np.abs((a * b.conj()).imag) <= SAME_DIRECTION * np.abs(a * b)
