"""Evaluates an expression on arrays. It becomes a list of steps once; no code is generated."""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import sympy

from pdeloom.problems.calculus import Choice
from pdeloom.problems.tables import Tabulated

Functions = Mapping[str, Callable[..., Any]]
Operation = str | Callable[..., Any]  # a name in the table of functions, or a Python operator


def _erf(values: Any) -> Any:
    from scipy.special import erf

    return erf(values)


NUMPY: Functions = {
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "erf": _erf,
    "abs": np.abs,
    "sign": np.sign,
    "re": np.real,
    "im": np.imag,
    "conj": np.conj,
    "atan2": np.arctan2,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "where": np.where,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_not": np.logical_not,
    # Calls a function of NumPy arrays: a table's interpolant, whose arguments are coordinates.
    "apply_numpy": lambda function, *arrays: function(*arrays),
}

_DIRECT: dict[type, Operation] = {
    sympy.sin: "sin",
    sympy.cos: "cos",
    sympy.tan: "tan",
    sympy.sinh: "sinh",
    sympy.cosh: "cosh",
    sympy.tanh: "tanh",
    sympy.exp: "exp",
    sympy.log: "log",
    sympy.erf: "erf",
    sympy.Abs: "abs",
    sympy.sign: "sign",
    sympy.re: "re",
    sympy.im: "im",
    sympy.conjugate: "conj",
    sympy.atan2: "atan2",
    sympy.ITE: "where",
    Choice: "where",
    sympy.Not: "logical_not",
    sympy.Lt: operator.lt,
    sympy.Le: operator.le,
    sympy.Gt: operator.gt,
    sympy.Ge: operator.ge,
    sympy.Eq: operator.eq,
    sympy.Ne: operator.ne,
}
_FOLDED: dict[type, Operation] = {
    sympy.Add: operator.add,
    sympy.Min: "minimum",
    sympy.Max: "maximum",
    sympy.And: "logical_and",
    sympy.Or: "logical_or",
}
# Most of these are not in the format, but SymPy turns tan(x + pi/2) into -cot(x), and so on.
_RECIPROCALS = {
    sympy.sech: "cosh",
    sympy.csch: "sinh",
    sympy.coth: "tanh",
    sympy.sec: "cos",
    sympy.csc: "sin",
    sympy.cot: "tan",
}
_SCALARS = (bool, int, float, complex)


def evaluate(
    expr: sympy.Basic, values: Mapping[sympy.Symbol, Any], functions: Functions = NUMPY
) -> Any:
    """The expression's value, with each shared part computed once; a Python scalar for a constant.

    A `Tuple` of expressions gives a tuple of values, and they too share their parts.

    `functions` has the keys of `NUMPY`, and arithmetic uses Python's operators, so any array
    library will do. Where a value is undefined the result is NaN or infinite, without a warning:
    both branches of a `where` are computed everywhere.
    """
    with np.errstate(all="ignore"):
        return _program(expr).run(values, functions)


def _apply(operation: Operation, operands: list[Any], functions: Functions) -> Any:
    is_constant = all(type(operand) in _SCALARS or callable(operand) for operand in operands)
    if is_constant and operation is not _gathered:
        # Python's own floats would raise on overflow, and another library may not take scalars.
        function = NUMPY[operation] if isinstance(operation, str) else operation
        operands = [each if callable(each) else np.asarray(each) for each in operands]
        return np.asarray(function(*operands)).item()
    return (functions[operation] if isinstance(operation, str) else operation)(*operands)


def _gathered(*values: Any) -> tuple[Any, ...]:
    return values


def _as_floats(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iu":
        return value.astype(float)
    return float(value) if isinstance(value, int) else value


class _Program:
    """Steps that fill numbered slots. Constants are folded, and a slot is freed after last use."""

    def __init__(self, expr: sympy.Basic) -> None:
        self.slots: list[Any] = []  # a constant, or None where a run puts an array
        self.inputs: dict[sympy.Symbol, int] = {}
        self.steps: list[tuple[Operation, tuple[int, ...], int]] = []
        self.slot_of: dict[sympy.Basic, int] = {}
        self.result = self.visit(expr)
        self.last_use = {slot: target for _, operands, target in self.steps for slot in operands}

    def run(self, values: Mapping[sympy.Symbol, Any], functions: Functions) -> Any:
        slots = self.slots.copy()
        for variable, slot in self.inputs.items():
            slots[slot] = _as_floats(values[variable])
        for operation, operands, target in self.steps:
            slots[target] = _apply(operation, [slots[slot] for slot in operands], functions)
            for slot in operands:
                if self.last_use[slot] == target:
                    slots[slot] = None
        return slots[self.result]

    def store(self, constant: Any = None) -> int:
        self.slots.append(constant)
        return len(self.slots) - 1

    def step(self, operation: Operation, *operands: int) -> int:
        known = [self.slots[slot] for slot in operands]
        if all(value is not None for value in known):
            return self.store(_apply(operation, known, NUMPY))
        self.steps.append((operation, operands, self.store()))
        return len(self.slots) - 1

    def fold(self, operation: Operation, parts: Iterable[sympy.Basic]) -> int:
        return functools.reduce(functools.partial(self.step, operation), map(self.visit, parts))

    def visit(self, expr: sympy.Basic) -> int:
        if expr not in self.slot_of:
            self.slot_of[expr] = self.leaf(expr) if expr.is_Atom else self.node(expr)
        return self.slot_of[expr]

    def leaf(self, atom: sympy.Basic) -> int:
        if atom.is_Symbol:
            self.inputs[atom] = self.store()
            return self.inputs[atom]
        if atom.is_Boolean:
            return self.store(bool(atom))
        if atom is sympy.zoo:
            return self.store(np.nan)
        return self.store(1j if atom is sympy.I else float(atom))

    def node(self, expr: sympy.Basic) -> int:
        args = expr.args
        for kind in type(expr).__mro__:
            if kind in _DIRECT:
                return self.step(_DIRECT[kind], *map(self.visit, args))
            if kind in _FOLDED:
                return self.fold(_FOLDED[kind], args)
            if kind in _RECIPROCALS:
                return self.reciprocal(self.step(_RECIPROCALS[kind], self.visit(args[0])))
        match expr:
            case sympy.Mul():
                return self.product(args)
            case sympy.Pow():
                return self.power(self.visit(args[0]), args[1])
            case sympy.Tuple():
                return self.step(_gathered, *map(self.visit, args))
            case sympy.Piecewise():
                return self.piecewise(args)
            case Tabulated():
                interpolate = self.store(args[0].interpolate)
                return self.step("apply_numpy", interpolate, *map(self.visit, args[1:]))
            case sympy.atan():
                return self.step("atan2", self.visit(args[0]), self.store(1.0))
            case sympy.arg():
                inner = self.visit(args[0])
                return self.step("atan2", self.step("im", inner), self.step("re", inner))
            case sympy.Heaviside():
                return self.visit((sympy.sign(args[0], evaluate=False) + 1) / 2)
        raise TypeError(f"cannot evaluate {type(expr).__name__} in {expr}")

    def reciprocal(self, slot: int) -> int:
        return self.step(operator.truediv, self.store(1.0), slot)

    def product(self, factors: tuple[sympy.Expr, ...]) -> int:
        # Constants first, so that they fold into one.
        return self.fold(operator.mul, sorted(factors, key=lambda factor: not factor.is_number))

    def power(self, base: int, exponent: sympy.Expr) -> int:
        """Whole and half powers by multiplication, which is many times faster than `pow`."""
        if exponent.is_Rational and exponent.q <= 2 and 0 < abs(exponent.p) <= 16:
            if exponent.q == 2:
                base = self.step("sqrt", base)
            result = base
            for bit in f"{abs(exponent.p):b}"[1:]:
                result = self.step(operator.mul, result, result)
                if bit == "1":
                    result = self.step(operator.mul, result, base)
            return result if exponent.p > 0 else self.reciprocal(result)
        return self.step(operator.pow, base, self.visit(exponent))

    def piecewise(self, pairs: tuple[sympy.Tuple, ...]) -> int:
        result = self.store(np.nan)
        for value, test in reversed(pairs):
            if test is sympy.true:
                result = self.visit(value)
            else:
                result = self.step("where", self.visit(test), self.visit(value), result)
        return result


_program = functools.lru_cache(maxsize=4096)(_Program)
