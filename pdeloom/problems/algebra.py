"""The format's arithmetic and functions on SymPy expressions, kept finite and within the limits."""

import cmath
import functools
import math
from collections.abc import Callable
from typing import Any

import sympy

from pdeloom.errors import InputError
from pdeloom.problems.calculus import RealAbs, branches, comparison, has_kink
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.limits import MAX_DEPTH, MAX_EXPONENT, MAX_OPERAND, MAX_SIZE
from pdeloom.problems.places import shortened
from pdeloom.problems.symbols import Partial, renamed, symbol, symbols_in

# One expression or test, or a list of them.
Value = Any

# Constants are exact, so that sin(pi*x) is zero at x = 1, until that would make them costly.
_EXACT_BITS = 256
_EXACT_SIZE = 30
_EXACT_ROOT = 12

SMOOTH_FUNCTIONS = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "sech", "exp", "log", "erf")


def number(value: float | complex) -> sympy.Expr:
    """A number as it was typed: 0.1 is exactly one tenth."""
    if isinstance(value, complex):
        return number(value.real) + number(value.imag) * sympy.I
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{value} is not a finite number.")
    return checked(sympy.Integer(value) if isinstance(value, int) else sympy.Rational(repr(value)))


def elements(value: Value) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def elementwise(operation: Callable[..., Any], *values: Value) -> Value:
    """Apply an operation across lists of one length, repeating whatever is not a list."""
    lengths = list(dict.fromkeys(len(value) for value in values if isinstance(value, tuple)))
    if not lengths:
        return operation(*values)
    if len(lengths) > 1:
        raise InputError(
            f"lists of {lengths[0]} and {lengths[1]} elements cannot combine element by element."
        )
    columns = [value if isinstance(value, tuple) else (value,) * lengths[0] for value in values]
    return tuple(map(operation, *columns))


@functools.lru_cache(maxsize=1 << 16)
def _extent(expr: sympy.Basic) -> tuple[int, int]:
    """The size and the depth of an expression when it is written out."""
    below = [_extent(arg) for arg in expr.args]
    return 1 + sum(size for size, _ in below), 1 + max((depth for _, depth in below), default=0)


def check_size(expr: sympy.Basic, copies: int = 1, limit: int = MAX_SIZE) -> None:
    size, depth = _extent(expr)
    if size * copies > limit:
        raise InputError(f"written out, this is larger than the limit of {limit:,} operations.")
    if depth > MAX_DEPTH:
        raise InputError(f"written out, this is nested deeper than the limit of {MAX_DEPTH}.")


def _bits(rational: sympy.Expr) -> int:
    return max(abs(rational.p), rational.q).bit_length() if rational.is_Rational else 0


def _rounded(constant: sympy.Expr) -> sympy.Expr:
    value = complex(evaluate(constant, {}))
    return sympy.Float(value.real) + sympy.Float(value.imag) * sympy.I


def _is_finite(constant: sympy.Expr) -> bool:
    return cmath.isfinite(evaluate(constant, {}))


def checked(expr: sympy.Expr) -> sympy.Expr:
    """The result of one operation, if it is within the limits."""
    check_size(expr)
    constant, rest = expr.as_coeff_Mul() if symbols_in(expr) else (expr, sympy.S.One)
    if not _is_finite(constant):
        raise InputError("a constant in this is beyond the range of double precision.")
    if _extent(constant)[0] > _EXACT_SIZE or any(_bits(a) > _EXACT_BITS for a in constant.atoms()):
        return _rounded(constant) * rest
    return expr


def add(*terms: sympy.Expr) -> sympy.Expr:
    return checked(sympy.Add(*terms))


def multiply(*factors: sympy.Expr) -> sympy.Expr:
    return checked(sympy.Mul(*factors))


@functools.lru_cache(maxsize=1 << 16)
def _is_real(expr: sympy.Basic, has_complex_fields: bool) -> bool:
    if isinstance(expr, Partial):
        return not has_complex_fields
    if isinstance(expr, sympy.Abs | sympy.re | sympy.im):
        return True
    return expr is not sympy.I and all(_is_real(arg, has_complex_fields) for arg in expr.args)


def _may_simplify(function: type, arg: sympy.Expr) -> bool:
    """SymPy is slow to find that sin(pi*x) is already simple, but remembers it for one x."""
    first, *others = symbols_in(arg)
    if others or not first.is_real or has_kink(arg):
        return True
    like = renamed(arg, {first: symbol("any axis")})
    return function(like) != function(like, evaluate=False)


class Algebra:
    """The operations whose meaning depends on whether the problem's fields are complex."""

    def __init__(self, is_complex: bool) -> None:
        self.is_complex = is_complex

    def is_real(self, expr: sympy.Basic) -> bool:
        return _is_real(expr, self.is_complex)

    def _require_real(self, what: str, *args: sympy.Expr) -> None:
        if not all(map(self.is_real, args)):
            raise InputError(f"{what} needs real values. Use abs, re or im of a complex one.")

    def _from_negative(self, shown: str, result: sympy.Expr) -> sympy.Expr:
        if not self.is_complex:
            raise InputError(
                f"{shortened(shown)} is not real. A literal such as 1j makes a problem complex."
            )
        return checked(result)

    def power(self, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        if symbols_in(exponent):
            if base == 0:
                raise InputError("zero cannot be raised to a power that varies.")
            # A float base keeps SymPy from making a vast integer of 2^x * 2^(1e9 - x).
            base = base if symbols_in(base) else _rounded(base)
            return checked(sympy.Pow(base, exponent, evaluate=False))
        order = evaluate(exponent, {})
        if abs(order) > MAX_EXPONENT:
            raise InputError(f"the exponent {order:g} is beyond the limit of {MAX_EXPONENT:,}.")
        value = None if symbols_in(base) else evaluate(base, {})
        if value == 0 and (order.real < 0 or order.imag):
            raise InputError("this divides by zero.")
        if isinstance(value, float) and value < 0 and not exponent.is_Integer:
            turned = self.power(-base, exponent) * sympy.exp(sympy.I * sympy.pi * exponent)
            return self._from_negative(f"({base})^({exponent})", turned)
        bits = max(map(_bits, sympy.Mul.make_args(base)))
        is_costly = bits * abs(order) > _EXACT_BITS and bits > 1
        if is_costly and exponent.is_Integer:
            coefficient, rest = base.as_coeff_Mul()
            return checked(_rounded(coefficient) ** exponent * rest**exponent)
        if is_costly or (exponent.is_Rational and exponent.q > _EXACT_ROOT):
            exponent = _rounded(exponent)
        result = base**exponent
        if self.is_real(base) and self.is_real(exponent) and not self.is_real(result):
            return self._from_negative(f"({base})^({exponent})", result)
        return checked(result)

    def smooth(self, name: str, arg: sympy.Expr) -> sympy.Expr:
        function = getattr(sympy, name)
        if symbols_in(arg):
            # SymPy would turn exp(x - 800.0) into 0*exp(x), exp(1e9*log(2) + x) into a vast
            # integer, and erf(1j*x) into a function that the format lacks.
            is_small = _extent(arg)[0] <= _EXACT_SIZE
            is_safe = is_small and self.is_real(arg) and not arg.has(sympy.Float, sympy.log)
            return checked(function(arg, evaluate=is_safe and _may_simplify(function, arg)))
        if name == "log" and self.is_real(arg) and evaluate(arg, {}) < 0:
            return self._from_negative(f"log({arg})", sympy.log(-arg) + sympy.I * sympy.pi)
        result = function(arg, evaluate=False)
        if _is_finite(result) and abs(evaluate(arg, {})) < MAX_EXPONENT:
            result = _rounded(result) if name == "erf" else function(arg)
        if not _is_finite(result):
            raise InputError(f"{name}({shortened(str(arg))}) is not a finite number.")
        return checked(result)

    def part(self, name: str, arg: sympy.Expr) -> sympy.Expr:
        """abs, re, im or conj."""
        if self.is_real(arg):
            return checked({"abs": RealAbs(arg), "im": sympy.S.Zero}.get(name, arg))
        function = {"abs": sympy.Abs, "re": sympy.re, "im": sympy.im, "conj": sympy.conjugate}[name]
        result = function(arg, evaluate=False)
        return checked(result if symbols_in(arg) else _rounded(result))

    def atan2(self, y: sympy.Expr, x: sympy.Expr) -> sympy.Expr:
        self._require_real("atan2", y, x)
        if x == 0 and y == 0:
            raise InputError("atan2(0, 0) is undefined.")
        return checked(sympy.atan2(y, x, evaluate=False))

    def extreme(self, name: str, *args: sympy.Expr) -> sympy.Expr:
        """min or max."""
        self._require_real(name, *args)
        if not any(map(symbols_in, args)):
            return (min if name == "min" else max)(args, key=lambda arg: evaluate(arg, {}))
        return checked((sympy.Min if name == "min" else sympy.Max)(*args, evaluate=False))

    def compare(self, relation: type, left: sympy.Expr, right: sympy.Expr) -> sympy.Basic:
        self._require_real("a comparison", left, right)
        test = comparison(relation, left, right)
        return test if symbols_in(test) else sympy.true if evaluate(test, {}) else sympy.false


def joined(join: type, *tests: sympy.Basic) -> sympy.Basic:
    """Tests under `and` or `or`."""
    for test in tests:
        check_size(test, limit=MAX_OPERAND)
    return join(*tests)


def where(test: sympy.Basic, then: sympy.Expr, otherwise: sympy.Expr) -> sympy.Expr:
    if not symbols_in(test):
        return then if test else otherwise
    return checked(branches((then, test), (otherwise, sympy.true)))
