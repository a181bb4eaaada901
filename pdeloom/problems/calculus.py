"""Derivatives by the chain rule, branch by branch: a kink or a jump never gives a Dirac delta."""

import functools
from collections.abc import Callable

import sympy

from pdeloom.problems.symbols import Partial, partial, symbol, symbols_in


class RealAbs(sympy.Abs):
    """The absolute value of something that is real, though SymPy cannot know it: a real field."""

    @classmethod
    def eval(cls, arg: sympy.Expr) -> sympy.Expr | None:
        return None if symbols_in(arg) else sympy.Abs(arg)

    def _eval_derivative(self, variable: sympy.Symbol) -> sympy.Expr:
        return RealSign(self.args[0]) * self.args[0].diff(variable)


class RealSign(sympy.sign):
    """The slope of `RealAbs`. Its own slope is zero on either side."""

    @classmethod
    def eval(cls, arg: sympy.Expr) -> sympy.Expr | None:
        return None if symbols_in(arg) else sympy.sign(arg)

    def _eval_derivative(self, variable: sympy.Symbol) -> sympy.Expr:
        return sympy.S.Zero


class Choice(sympy.Function):
    """`Choice(test, then, otherwise)` is a where inside a test.

    Given a Piecewise there, SymPy would try to solve the test, which is slow and can fail.
    """

    is_commutative = True

    @classmethod
    def eval(cls, test: sympy.Basic, then: sympy.Expr, otherwise: sympy.Expr) -> sympy.Expr | None:
        return {sympy.true: then, sympy.false: otherwise}.get(test)

    def _eval_evalf(self, precision: int) -> None:
        return None


def comparison(relation: type, left: sympy.Expr, right: sympy.Expr) -> sympy.Basic:
    return relation(_with_choices(left), _with_choices(right), evaluate=False)


@functools.lru_cache(maxsize=1 << 16)
def _with_choices(expr: sympy.Expr) -> sympy.Expr:
    if isinstance(expr, sympy.Piecewise):
        *earlier, (last, _) = expr.args
        result = _with_choices(last)
        for value, test in reversed(earlier):
            result = Choice(test, _with_choices(value), result)
        return result
    args = tuple(map(_with_choices, expr.args))
    return expr if args == expr.args else expr.func(*args, evaluate=False)


def branches(*pairs: tuple[sympy.Expr, sympy.Basic]) -> sympy.Expr:
    """A Piecewise of (value, test) pairs, without SymPy's slow rewriting of the tests."""
    if all(value == pairs[0][0] for value, _ in pairs):
        return pairs[0][0]
    return sympy.Piecewise(*pairs, evaluate=False)


@functools.lru_cache(maxsize=1 << 16)
def has_kink(expr: sympy.Basic) -> bool:
    """Whether a where, abs, min or max may make the expression or its slope jump."""
    if expr.is_Pow and isinstance(expr.base, sympy.Abs) and expr.exp.is_even:
        return has_kink(expr.base.args[0])
    kinks = (sympy.Piecewise, sympy.Abs, sympy.sign, sympy.Min, sympy.Max)
    return isinstance(expr, kinks) or any(map(has_kink, expr.args))


def total_derivative(expr: sympy.Expr, axis_name: str) -> sympy.Expr:
    """The derivative along an axis, on which every field depends."""
    axis = symbol(axis_name)

    def slope(variable: sympy.Symbol) -> sympy.Expr:
        if isinstance(variable, Partial):
            return partial(variable.field, *variable.axes, axis_name)
        return sympy.Integer(variable == axis)

    return _chain_rule(expr, slope)


def derivative(expr: sympy.Expr, variable: sympy.Symbol) -> sympy.Expr:
    """The derivative with respect to one symbol (a Partial, say), as it varies along the reals."""
    return _chain_rule(expr, lambda other: sympy.Integer(other == variable))


def substitute_fields(expr: sympy.Expr, fields: dict[str, sympy.Expr]) -> sympy.Expr:
    """Put closed forms in place of these fields and of their derivatives."""
    replacements = {}
    for found in symbols_in(expr):
        if isinstance(found, Partial) and found.field in fields:
            replacements[found] = fields[found.field]
            for axis_name in found.axes:
                replacements[found] = total_derivative(replacements[found], axis_name)
    return expr.xreplace(replacements)


def _chain_rule(expr: sympy.Expr, slope: Callable[[sympy.Symbol], sympy.Expr]) -> sympy.Expr:
    known = {variable: slope(variable) for variable in symbols_in(expr)}
    varying = {variable for variable, value in known.items() if value != 0}

    def differentiate(part: sympy.Expr) -> sympy.Expr:
        if varying.isdisjoint(symbols_in(part)):
            return sympy.S.Zero
        if part not in known:
            known[part] = _rule(part, differentiate)
        return known[part]

    return differentiate(expr)


def _rule(expr: sympy.Expr, d: Callable[[sympy.Expr], sympy.Expr]) -> sympy.Expr:
    args = expr.args
    if expr.is_Add:
        return sympy.Add(*map(d, args))
    if isinstance(expr, sympy.Piecewise):
        return branches(*((d(value), test) for value, test in args))
    if isinstance(expr, sympy.Min | sympy.Max):
        attains = sympy.Le if isinstance(expr, sympy.Min) else sympy.Ge
        pairs = [(d(arg), comparison(attains, arg, expr)) for arg in args[:-1]]
        return branches(*pairs, (d(args[-1]), sympy.true))
    if isinstance(expr, sympy.sign | sympy.Heaviside):
        return sympy.S.Zero
    if isinstance(expr, sympy.re | sympy.im | sympy.conjugate):
        return expr.func(d(args[0]), evaluate=not symbols_in(d(args[0])))
    if isinstance(expr, sympy.Abs):
        return _slope_of_modulus(expr, d(args[0]))
    if expr.is_Pow and isinstance(args[0], sympy.Abs) and args[1] == 2:
        # |z|² is smooth at zero, where the slope of |z| is 0/0.
        return _slope_of_squared_modulus(args[0], d(args[0].args[0]))
    inner = [(index, slope) for index, slope in enumerate(map(d, args)) if slope != 0]
    return sympy.Add(*(_outer_slope(expr, index) * slope for index, slope in inner))


def _outer_slope(expr: sympy.Expr, index: int) -> sympy.Expr:
    """The derivative of a product, a power or a function with respect to one of its arguments."""
    if expr.is_Mul:
        return sympy.Mul(*expr.args[:index], *expr.args[index + 1 :])
    if expr.is_Pow:
        base, exponent = expr.args
        return expr * sympy.log(base) if index else exponent * base ** (exponent - 1)
    return expr.fdiff(index + 1)


def _slope_of_modulus(modulus: sympy.Abs, inner_slope: sympy.Expr) -> sympy.Expr:
    if isinstance(modulus, RealAbs) or modulus.args[0].is_real:
        return RealSign(modulus.args[0]) * inner_slope
    return _slope_of_squared_modulus(modulus, inner_slope) / (2 * modulus)


def _slope_of_squared_modulus(modulus: sympy.Abs, inner_slope: sympy.Expr) -> sympy.Expr:
    inner = modulus.args[0]
    if isinstance(modulus, RealAbs) or inner.is_real:
        return 2 * inner * inner_slope
    return 2 * sympy.re(sympy.conjugate(inner, evaluate=False) * inner_slope, evaluate=False)
