"""The Ritz energy of m u_t − div(A grad u) + c(u) = 0, read from a problem's own statement."""

from typing import NamedTuple

import numpy as np
import sympy
from sympy import Expr

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Condition, Problem, derivative, evaluate, normal, partial, partials
from pdeloom.solvers.ansatz.built_in import BuiltIn

_PROBES = 64
_ROUNDING = 1e-9
_NODES = 8
_FADING = 3


class Energy(NamedTuple):
    """Its densities inside and on each boundary, and the factor m of u_t, which has none."""

    inside: Expr
    on_boundaries: dict[Condition, Expr]
    mass: Expr


def ritz_energy(problem: Problem, built_in: BuiltIn) -> Energy:
    """Conditions that are not built in must be natural. If there is none, the error says why."""
    if len(problem.fields) > 1 or problem.is_complex or not problem.space:
        raise UnsupportedError("it takes one real field in space, and no system such as a flow.")
    field, residual = problem.fields[0], problem.equations[0].residual
    names = [axis.name for axis in problem.space]
    slopes = sympy.Matrix([partial(field, name) for name in names])
    seconds = {partial(field, a, b) for a in names for b in names}
    rates = [partial(field, problem.time.name)] if problem.time else []
    coefficients, reaction = _split(residual, [*seconds, *slopes, *rates], "the equation")
    diffusion = -sympy.Matrix(
        [[coefficients[partial(field, a, b)] / (1 + (a != b)) for a in names] for b in names]
    )
    points = problem.bind(problem.sample(_PROBES, np.random.default_rng(0), "lattice"))
    drift = sympy.Matrix([coefficients[each] for each in slopes])
    symbols = [axis.symbol for axis in problem.space]
    divergence = [sympy.Add(*map(derivative, row, symbols)) for row in diffusion.tolist()]
    if not _agree(-drift, sympy.Matrix(divergence), points):
        raise UnsupportedError("the first derivatives are not those of a div(…), as in advection.")
    mass = sympy.Add(*(coefficients[each] for each in rates))
    eigenvalues = np.linalg.eigvalsh(_values(diffusion, points))
    sign = 1 if eigenvalues.min() > 0 else -1
    if not (sign * eigenvalues).min() > 0 or np.min(sign * evaluate(mass, points)) < 0:
        raise UnsupportedError("the equation is neither elliptic nor a forward diffusion.")
    inside = (slopes.T * diffusion * slopes)[0] / 2 + _potential(reaction, field)
    weight = sign * _fading(problem)
    return Energy(
        weight * inside,
        {each: weight * _natural(problem, each, diffusion, slopes) for each in built_in.left_over},
        weight * mass,
    )


def _fading(problem: Problem) -> Expr:
    """Each time has an energy of its own, so a weight in time changes no solution.

    Without one that falls, descent would not damp an error that is the same everywhere in space.
    """
    if (time := problem.time) is None:
        return sympy.S.One
    return sympy.exp(-_FADING * (time.symbol - time.low) / (time.high - time.low))


def _natural(
    problem: Problem, condition: Condition, diffusion: sympy.Matrix, slopes: sympy.Matrix
) -> Expr:
    """The density whose variation gives κ n·A grad u + h(u) = 0."""
    place = f"the condition '{condition.key}'"
    if condition.kind != "boundary" or len(condition.equations) > 1:
        raise UnsupportedError(f"{place} cannot be built in, and it has no penalties.")
    coefficients, rest = _split(condition.equations[0].residual, list(slopes), place)
    stated = sympy.Matrix([coefficients[each] for each in slopes])
    if not any(stated):
        raise UnsupportedError(
            f"{place} fixes a value, which it can build in only on the faces of a box, where the"
            " data are smooth and agree with each other."
        )
    outward = sympy.Matrix([normal(axis.name) for axis in problem.space])
    conormal = diffusion * outward
    multiple = stated.dot(outward) / conormal.dot(outward)
    where = problem.sample_condition(condition, _PROBES, np.random.default_rng(0), "lattice")
    if not _agree(stated, multiple * conormal, problem.bind(*where)):
        raise UnsupportedError(f"{place} is on a derivative other than the equation's flux.")
    return _potential(rest, problem.fields[0]) / multiple


def _split(residual: Expr, wanted: list[Expr], place: str) -> tuple[dict[Expr, Expr], Expr]:
    """The coefficients of these derivatives, and a rest that holds no derivative at all."""
    coefficients = {each: derivative(residual, each) for each in wanted}
    rest = residual.xreplace(dict.fromkeys(wanted, sympy.S.Zero))
    if any(map(partials, coefficients.values())):
        raise UnsupportedError(f"{place} is not linear in the derivatives.")
    if others := sorted(str(each) for each in partials(rest) if each.axes):
        raise UnsupportedError(f"{place} holds {others[0]}.")
    return coefficients, rest


def _potential(force: Expr, field: str) -> Expr:
    """Its integral over the field from 0, by a Gauss rule that is exact up to degree 15."""
    value = partial(field)
    is_linear = not partials(derivative(force, value))
    nodes, weights = np.polynomial.legendre.leggauss(1 if is_linear else _NODES)
    pairs = zip(((nodes + 1) / 2).tolist(), (weights / 2).tolist(), strict=True)
    return value * sympy.Add(*(w * force.xreplace({value: s * value}) for s, w in pairs))


def _values(matrix: sympy.Matrix, points: dict[sympy.Symbol, np.ndarray]) -> np.ndarray:
    """Shaped (point, row, column)."""
    count = len(next(iter(points.values())))
    entries = [np.broadcast_to(evaluate(entry, points), count) for entry in matrix]
    return np.stack(entries, 1).reshape(count, *matrix.shape).astype(float)


def _agree(a: sympy.Matrix, b: sympy.Matrix, points: dict[sympy.Symbol, np.ndarray]) -> bool:
    left, right = _values(a, points), _values(b, points)
    return bool(np.abs(left - right).max() <= _ROUNDING * np.abs(left).max())
