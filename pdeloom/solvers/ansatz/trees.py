"""Expressions as nested lists that JSON can hold. Reading one back runs no code from it."""

from typing import Any

import sympy

from pdeloom.problems import symbol

_OPERATIONS = {
    name: getattr(sympy, name)
    for names in (
        ("Add", "Mul", "Pow", "Max", "Min", "Abs", "sign"),
        ("exp", "log", "erf", "re", "im", "conjugate", "arg"),
        ("sin", "cos", "tan", "cot", "sec", "csc", "atan", "atan2"),
        ("sinh", "cosh", "tanh", "coth", "sech", "csch"),
    )
    for name in names
}


def is_storable(expression: sympy.Expr) -> bool:
    nodes = sympy.preorder_traversal(expression)
    return all(node.is_Atom or _name(node) in _OPERATIONS for node in nodes)


def _name(node: sympy.Basic) -> str:
    return type(node).__name__.removeprefix("Real")


def to_tree(expression: sympy.Expr) -> Any:
    if expression.is_Symbol:
        return expression.name
    if expression is sympy.I:
        return ["I"]
    if expression.is_Rational:
        return ["Rational", expression.p, expression.q]
    if expression.is_Atom:
        return float(expression)
    return [_name(expression), *map(to_tree, expression.args)]


def from_tree(tree: Any) -> sympy.Expr:
    match tree:
        case str(name):
            return symbol(name)
        case float(value):
            return sympy.Float(value)
        case ["I"]:
            return sympy.I
        case ["Rational", int(numerator), int(denominator)]:
            return sympy.Rational(numerator, denominator)
        case [name, *operands]:
            return _OPERATIONS[name](*map(from_tree, operands), evaluate=False)
    raise ValueError(f"{tree!r} is not an expression")
