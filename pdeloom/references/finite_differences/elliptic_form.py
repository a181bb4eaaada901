"""Recognises ∇·(A∇u) + b·∇u + c u + f = 0 on a domain made of boxes."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import sympy
from sympy import Expr

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Condition, Problem, evaluate, partial, partials, total_derivative
from pdeloom.problems.structure import linear_form
from pdeloom.problems.switches import jump_tests, kink_tests
from pdeloom.references.finite_differences.blocks import Blocks, cut_into_blocks
from pdeloom.references.gauge import Gauge, read_gauge
from pdeloom.references.piecewise import inset, residuals


@dataclass(frozen=True)
class FirstOrder:
    """slopes·∇u + value u + rest."""

    slopes: list[Expr]
    value: Expr
    rest: Expr


@dataclass(frozen=True)
class EllipticForm:
    """∇·(diffusion ∇u) + lower = 0, where `walls[k]` = 0 under the problem's k-th condition."""

    problem: Problem
    diffusion: sympy.Matrix
    lower: FirstOrder
    walls: dict[int, FirstOrder]
    blocks: Blocks
    gauge: Gauge | None


def as_elliptic(problem: Problem) -> EllipticForm:
    if len(problem.fields) != 1 or len(problem.equations) != 1:
        raise UnsupportedError("it takes a steady problem only with one field and one equation")
    if len(problem.space) > 3:
        raise UnsupportedError("it takes a steady problem in at most 3 dimensions")
    (equation,) = problem.equations
    form = linear_form(equation.residual)
    if form is None:
        raise UnsupportedError("it takes a steady problem only if it is linear")
    if max((len(each.axes) for each in form[0]), default=0) != 2:
        raise UnsupportedError("it takes a steady problem only if it is of second order")
    blocks = cut_into_blocks(problem)
    if any(len(test.free_symbols) > 1 for expr in residuals(problem) for test in kink_tests(expr)):
        raise UnsupportedError("a jump or kink must lie where one axis is constant, as x < 0.5")

    (field,), names = problem.fields, problem.axis_names
    second = sympy.Matrix(
        [[form[0].get(partial(field, i, j), 0) for j in names] for i in names]
    ).multiply_elementwise((sympy.ones(len(names)) + sympy.eye(len(names))) / 2)
    _require_elliptic(problem, second)
    divisor = _flux_divisor(problem, second)
    diffusion = second / divisor
    _require_matching_ends(problem, diffusion)
    given = _first_order(problem, *form)
    slopes = [
        slope / divisor - sum(map(total_derivative, diffusion[:, j], names))
        for j, slope in enumerate(given.slopes)
    ]
    lower = FirstOrder(slopes, given.value / divisor, given.rest / divisor)
    conditions = enumerate(problem.conditions)
    walls = {k: _wall(problem, each) for k, each in conditions if each.kind == "boundary"}
    floats = all(term.value.is_zero for term in (lower, *walls.values()))
    gauge = read_gauge(problem, field if floats else None)
    return EllipticForm(problem, diffusion, lower, walls, blocks, gauge)


def _first_order(problem: Problem, coefficients: dict, rest: Expr) -> FirstOrder:
    (field,), zero = problem.fields, sympy.S.Zero
    slopes = [coefficients.get(partial(field, name), zero) for name in problem.axis_names]
    return FirstOrder(slopes, coefficients.get(partial(field), zero), rest)


def _wall(problem: Problem, condition: Condition) -> FirstOrder:
    form = linear_form(condition.equations[0].residual)
    if len(condition.equations) != 1 or form is None or any(len(p.axes) > 1 for p in form[0]):
        raise UnsupportedError(
            f"'{condition.key}' must be one linear condition on the value and first derivatives"
        )
    return _first_order(problem, *form)


def _require_elliptic(problem: Problem, second: sympy.Matrix) -> None:
    """Some multiple of the second-order coefficients must be positive definite throughout."""
    points = _test_points(problem)
    values = problem.bind(points)
    entries = np.array([evaluate(entry, values) + np.zeros(len(points)) for entry in second])
    matrices = entries.T.reshape(-1, *second.shape)
    units = np.sqrt(np.abs(np.einsum("nii->ni", matrices)))
    if np.isfinite(matrices).all() and units.all():
        matrices = matrices / units[:, :, None] / units[:, None, :]
        for phase in np.exp(2j * np.pi * np.arange(16) / 16):
            if np.linalg.eigvalsh((phase * matrices).real).min() > 1e-9:
                return
    raise UnsupportedError("the equation is not elliptic throughout the domain")


def _require_matching_ends(problem: Problem, diffusion: sympy.Matrix) -> None:
    """The scheme matches A∇u across periodic ends, where the problem asks that ∇u match."""
    layered = {name for name, flux in problem.equations[0].fluxes if jump_tests(flux)}
    for i, axis in enumerate(problem.axes):
        if axis.periodic and axis.name not in layered:
            values = problem.bind(_test_points(problem))
            low, high = (
                np.hstack([evaluate(a, {**values, axis.symbol: end}) for a in diffusion[i, :]])
                for end in (axis.low + inset(axis), axis.high - inset(axis))
            )
            if np.abs(high - low).max() > 1e-9 * np.abs(low).max():
                raise UnsupportedError(
                    f"a second-order coefficient differs between the periodic ends of {axis.name}"
                )


def _test_points(problem: Problem) -> np.ndarray:
    return problem.sample(256, np.random.default_rng(0), method="uniform")


def _flux_divisor(problem: Problem, second: sympy.Matrix) -> Expr:
    """What to divide the equation by, so that A∇u is what stays continuous across each jump."""
    (field,), (equation,) = problem.fields, problem.equations
    jumping = [(name, flux) for name, flux in equation.fluxes if jump_tests(flux)]
    if not jumping and not jump_tests(second):
        return sympy.S.One
    refusal = UnsupportedError(
        "where a second-order coefficient jumps, the equation must have the form "
        "div(k*grad(u)), with one flux along each axis and no mixed derivatives"
    )
    conductivity = dict.fromkeys(problem.axis_names, sympy.S.One)
    for name, flux in jumping:
        form, slope = linear_form(flux), partial(field, name)
        if form is None or partials(flux) != {slope} or jump_tests(form[1]):
            raise refusal
        conductivity[name] = form[0][slope]
    is_mixed = any(second[pair] != 0 for pair in permutations(range(second.rows), 2))
    if is_mixed or len(jumping) != len(dict(jumping)):
        raise refusal
    # SymPy cancels a where against itself only if it is hidden in a symbol.
    hide = {branching: sympy.Dummy() for branching in second.atoms(sympy.Piecewise)}
    show = {dummy: branching for branching, dummy in hide.items()}
    factors = [
        second[i, i].xreplace(hide) / k.xreplace(hide) for i, k in enumerate(conductivity.values())
    ]
    for divisor in factors:
        if not any(
            test.has(axis.symbol)
            for axis, factor in zip(problem.axes, factors, strict=True)
            for test in jump_tests((factor / divisor).xreplace(show))
        ):
            return divisor.xreplace(show)
    raise refusal
