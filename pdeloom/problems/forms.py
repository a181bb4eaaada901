"""The form of an expression: whether it is linear in the fields, and how it separates by axis."""

import math
from collections import defaultdict
from collections.abc import Iterable, Set

import sympy

from pdeloom.problems.calculus import branches
from pdeloom.problems.symbols import Partial, partials, symbol, symbols_in

LinearForm = tuple[dict[Partial, sympy.Expr], sympy.Expr]
Term = tuple[sympy.Expr, dict[str, sympy.Expr]]

_MOST_TERMS = 256  # that multiplying out a product of sums may make


def linear_form(expr: sympy.Expr) -> LinearForm | None:
    """Field-free (coefficients, rest) with expr = Σ coefficient × partial + rest, or None."""
    return _affine(expr, partials(expr))


def solve_for(residual: sympy.Expr, target: Partial) -> sympy.Expr | None:
    """The value of `target` that makes the residual zero, if the residual is affine in it."""
    form = _affine(residual, {target})
    if form is None or target not in form[0]:
        return None
    coefficients, rest = form
    return -rest / coefficients[target]


def _affine(expr: sympy.Expr, variables: Set[Partial]) -> LinearForm | None:
    def is_free(part: sympy.Basic) -> bool:
        return variables.isdisjoint(symbols_in(part))

    if is_free(expr):
        return {}, expr
    if expr.is_Symbol:
        return {expr: sympy.S.One}, sympy.S.Zero
    if expr.is_Add:
        parts, combine = expr.args, sympy.Add
    elif expr.is_Mul and len(parts := [arg for arg in expr.args if not is_free(arg)]) == 1:

        def combine(*values: sympy.Expr) -> sympy.Expr:
            return sympy.Mul(*filter(is_free, expr.args), *values)
    elif isinstance(expr, sympy.Piecewise) and all(is_free(test) for _, test in expr.args):
        parts, tests = zip(*expr.args, strict=True)

        def combine(*values: sympy.Expr) -> sympy.Expr:
            return branches(*zip(values, tests, strict=True))
    else:
        return None

    forms = [form for part in parts if (form := _affine(part, variables)) is not None]
    if len(forms) < len(parts):
        return None
    columns: dict[Partial, dict[int, sympy.Expr]] = defaultdict(dict)
    for index, (coefficients, _) in enumerate(forms):
        for variable, coefficient in coefficients.items():
            columns[variable][index] = coefficient
    combined = {
        # A sum needs no zeros for the terms that lack the variable, which keeps this linear in d.
        variable: combine(
            *(column.get(i, sympy.S.Zero) for i in (column if expr.is_Add else range(len(parts))))
        )
        for variable, column in columns.items()
    }
    return {v: c for v, c in combined.items() if c != 0}, combine(*(rest for _, rest in forms))


def separate(expr: sympy.Expr, axis_names: Iterable[str]) -> list[Term]:
    """A field-free expression as Σ remainder × Π factor, with each factor of one axis alone.

    A term's remainder is a number exactly when the term separates fully. Zero has no terms.
    """
    return [] if expr == 0 else _terms(expr, set(map(symbol, axis_names)))


def _terms(expr: sympy.Expr, axes: Set[sympy.Symbol]) -> list[Term]:
    held = symbols_in(expr)
    if held.isdisjoint(axes):
        return [(expr, {})]
    if len(held) == 1:
        (axis,) = held
        constant, factor = expr.as_independent(axis, as_Add=False)
        return [(constant, {axis.name: factor})]
    if expr.is_Add:
        groups = _by_axis(expr.args, axes)
        return [term for group in groups for term in _terms(group, axes)]
    if expr.is_Mul:
        return _product(expr.args, axes)
    base, exponent = expr.as_base_exp()
    if not symbols_in(base):
        return _exponential(base, exponent, axes)
    if exponent.is_Integer and 1 < exponent <= 8:
        terms = _terms(base, axes)
        if len(terms) ** int(exponent) <= _MOST_TERMS:
            return _product([base] * int(exponent), axes)
    return [(expr, {})]


def _by_axis(addends: Iterable[sympy.Expr], axes: Set[sympy.Symbol]) -> list[sympy.Expr]:
    """The addends, with those of one axis summed, and the constant added to the first such sum."""
    alone = defaultdict(list)
    others: list[sympy.Expr] = []
    constants: list[sympy.Expr] = []
    for addend in addends:
        held = symbols_in(addend)
        if len(held) == 1 and held <= axes:
            alone[held].append(addend)
        else:
            (others if held else constants).append(addend)
    sums = list(alone.values()) or [[]]
    sums[0] += constants
    return [*(sympy.Add(*group) for group in sums if group), *others]


def _exponential(base: sympy.Expr, exponent: sympy.Expr, axes: Set[sympy.Symbol]) -> list[Term]:
    addends = [
        sympy.Mul(remainder, *factors.values()) for remainder, factors in _terms(exponent, axes)
    ]
    remainders, factors = [], {}
    for group in _by_axis(addends, axes):
        power = sympy.exp(group, evaluate=False) if base is sympy.E else base**group
        held = symbols_in(group)
        if len(held) == 1 and held <= axes:
            factors[next(iter(held)).name] = power
        else:
            remainders.append(power)
    return [(sympy.Mul(*remainders), factors)]


def _product(operands: Iterable[sympy.Expr], axes: Set[sympy.Symbol]) -> list[Term]:
    expansions = [(operand, _terms(operand, axes)) for operand in operands]
    lengths = [len(terms) for _, terms in expansions]
    is_small = math.prod(lengths) <= max(_MOST_TERMS, *lengths)
    singles = [
        terms[0] if len(terms) == 1 else (operand, {})
        for operand, terms in expansions
        if len(terms) == 1 or not is_small
    ]
    product = [_multiplied(singles)]
    for _, terms in expansions:
        if is_small and len(terms) > 1:
            product = [_multiplied([left, right]) for left in product for right in terms]
    return product


def _multiplied(terms: list[Term]) -> Term:
    factors: dict[str, sympy.Expr] = {}
    for _, each in terms:
        for name, factor in each.items():
            factors[name] = factors[name] * factor if name in factors else factor
    return sympy.Mul(*(remainder for remainder, _ in terms)), factors
