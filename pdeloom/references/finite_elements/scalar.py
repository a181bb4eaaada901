"""Recognise one elliptic or parabolic equation, and put it in weak form."""

import numpy as np
import sympy

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem, derivative, partial, partials, total_derivative
from pdeloom.references.finite_elements.layout import Layout
from pdeloom.references.finite_elements.weak_form import (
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
from pdeloom.references.gauge import read_gauge, solved_for
from pdeloom.references.piecewise import jumps_in_space

_UNCLEAR_FLUX = (
    "it cannot tell which flux is continuous where a coefficient jumps; write the equation with "
    "the whole flux in one div(…), or in one diff(…) per axis"
)


def scalar_form(problem: Problem, layout: Layout) -> WeakForm:
    (field,), space = problem.fields, problem.space
    probe = Probe.inside(problem)
    _check_derivatives(problem)
    flux, rest = _divergence_form(problem, probe)
    _check_type(problem, flux, rest, probe)
    volume = dict(zip(gradient(field, space), flux, strict=True)) | {partial(field): rest}

    def read(conditions: list[sympy.Expr], outward: list[sympy.Expr], probe: Probe) -> Wall:
        return _wall(problem, conditions, outward[0], probe)

    walls = read_walls(problem, layout, [dot(flux, normals(space))], read)
    terms = [*volume.values(), *(term for wall in walls for term in wall.terms.values())]
    is_anchored = (
        problem.time is not None
        or any(wall.constraints for wall in walls)
        or any(term.has(partial(field)) for term in terms)
    )
    gauge = read_gauge(problem, None if is_anchored else field)
    initial = _initial_value(problem) if problem.time else None
    return WeakForm(problem, layout, (field,), volume, walls, gauge, initial=initial)


def _check_derivatives(problem: Problem) -> None:
    time = problem.time.name if problem.time else None
    for each in sorted(partials(problem.equations[0].residual), key=str):
        if len(each.axes) > (1 if time in each.axes else 2):
            raise UnsupportedError(
                f"it takes equations of first order in time and second in space, not {each}"
            )
    equations = problem.all_equations
    not_analytic = (sympy.Abs, sympy.re, sympy.im, sympy.conjugate)
    if problem.is_complex and any(
        partials(node) for each in equations for node in each.residual.atoms(*not_analytic)
    ):
        raise UnsupportedError("it takes no abs, re, im or conj of a complex field")


def _divergence_form(problem: Problem, probe: Probe) -> tuple[list[sympy.Expr], sympy.Expr]:
    """F and g such that the equation is −div F + g = 0, with F·n continuous across any jump."""
    (field,), (equation,) = problem.fields, problem.equations
    x, y = (axis.name for axis in problem.space)
    u_x, u_y = gradient(field, problem.space)
    u_xx, u_xy, u_yy = partial(field, x, x), partial(field, x, y), partial(field, y, y)
    if not (equation.residual.has(u_xx) and equation.residual.has(u_yy)):
        raise UnsupportedError(f"it needs diffusion along both axes: {u_xx} and {u_yy}")

    # The equation is c_x·∂F_x/∂x + c_y·∂F_y/∂y + …, and is divided by c_x.
    flux_x, flux_y = _stated_flux(problem, x), _stated_flux(problem, y)
    c_x = _quotient(derivative(equation.residual, u_xx), derivative(flux_x, u_x))
    c_y = _quotient(derivative(equation.residual, u_yy), derivative(flux_y, u_y))
    residual, ratio = -equation.residual / c_x, _quotient(c_y, c_x)
    flux = [flux_x, ratio * flux_y]

    def divergence() -> sympy.Expr:
        return total_derivative(flux[0], x) + total_derivative(flux[1], y)

    cross = sympy.S.Zero
    if not probe.agree(derivative(residual, u_xy), -derivative(divergence(), u_xy)):
        cross = derivative(residual + divergence(), u_xy) / 2
        flux = [flux[0] - cross * u_y, flux[1] - cross * u_x]
    if jumps_in_space(ratio, problem) or jumps_in_space(cross, problem):
        raise UnsupportedError(_UNCLEAR_FLUX)
    is_quasilinear = all(len(each.axes) < 2 for term in flux for each in partials(term)) and all(
        probe.agree(derivative(residual, each), -derivative(divergence(), each))
        for each in (u_xx, u_xy, u_yy)
    )
    if not is_quasilinear:
        raise UnsupportedError("it cannot write the second derivatives as the divergence of a flux")
    return flux, without_second_derivatives(residual + divergence())


def _stated_flux(problem: Problem, axis: str) -> sympy.Expr:
    """What stays continuous along an axis: the user's flux, or else the field's slope."""
    own_slope = partial(problem.fields[0], axis)
    stated = {flux for name, flux in problem.equations[0].fluxes if name == axis}
    if jumping := [flux for flux in stated if jumps_in_space(flux, problem)]:
        if len(jumping) > 1 or not jumping[0].has(own_slope):
            raise UnsupportedError(_UNCLEAR_FLUX)
        return jumping[0]
    diffusive = [flux for flux in stated if flux.has(own_slope)]
    return diffusive[0] if len(diffusive) == 1 else own_slope


def _quotient(numerator: sympy.Expr, denominator: sympy.Expr) -> sympy.Expr:
    """The quotient with common factors cancelled, so that a jump in both leaves no trace."""
    # SymPy would divide inside each branch, so the branches hide behind plain symbols.
    pair = sympy.Tuple(numerator, denominator)
    hidden = {node: sympy.Dummy() for node in pair.atoms(sympy.Piecewise)}
    top, bottom = (sympy.factor_terms(each.xreplace(hidden)) for each in pair)
    return (top / bottom).xreplace({dummy: node for node, dummy in hidden.items()})


def _check_type(problem: Problem, flux: list[sympy.Expr], rest: sympy.Expr, probe: Probe) -> None:
    field = problem.fields[0]
    (a_xx, a_xy), (a_yx, a_yy) = (
        [derivative(component, each) for each in gradient(field, problem.space)]
        for component in flux
    )
    # Elliptic: the roots of a_xx·z² + (a_xy + a_yx)·z + a_yy lie on both sides of the real line.
    middle, product = probe(-(a_xy + a_yx) / (2 * a_xx)), probe(a_yy / a_xx)
    spread = np.sqrt(middle**2 - product + 0j)
    if np.any(np.abs(spread.imag) <= np.abs(middle.imag)):
        raise UnsupportedError("the equation is not elliptic in space")
    if problem.time is None:
        return
    rate = partial(field, problem.time.name)
    capacity = derivative(rest, rate)
    if capacity == 0 or capacity.has(rate):
        raise UnsupportedError(f"with a time axis, the equation must be linear in {rate}")
    slowness = probe(capacity / a_xx)
    if not partials(capacity / a_xx) and np.any(slowness.real < -1e-12 * np.abs(slowness)):
        raise UnsupportedError("the diffusion runs backward in time, which is not well posed")


def _wall(problem: Problem, conditions: list[sympy.Expr], flux: sympy.Expr, probe: Probe) -> Wall:
    (field,), space = problem.fields, problem.space
    if len(conditions) != 1:
        raise UnsupportedError(f"it needs one condition, not {len(conditions)}")
    (condition,) = conditions
    if (value := solved_for(condition, partial(field))) is not None:
        return Wall({}, (Constraint((sympy.S.One,), value),))
    weight = normal_slope(condition, field, space)
    size = sum(np.abs(probe(derivative(condition, each))) for each in gradient(field, space))
    if any(each.axes for each in partials(weight)) or np.any(np.abs(probe(weight)) <= 1e-9 * size):
        raise UnsupportedError(
            f"the condition must give the value of {field}, or be linear in dn({field})"
        )
    # The condition replaces the normal derivative in the flux that leaves.
    return Wall({partial(field): normal_slope(flux, field, space) / weight * condition - flux})


def _initial_value(problem: Problem) -> sympy.Expr:
    field = problem.fields[0]
    stated = [e for each in problem.conditions if each.kind == "initial" for e in each.equations]
    value = solved_for(stated[0].residual, partial(field)) if len(stated) == 1 else None
    if value is None:
        raise UnsupportedError(f'it needs one initial condition, of the form "{field} = …"')
    return value
