"""From a syntax tree to SymPy. Only the nodes and functions named here have a meaning."""

import ast
import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy

from pdeloom.errors import InputError, suggest
from pdeloom.problems import algebra
from pdeloom.problems.algebra import Value, add, checked, elements, elementwise, multiply
from pdeloom.problems.calculus import has_kink, total_derivative
from pdeloom.problems.limits import MAX_OPERAND, MAX_ORDER
from pdeloom.problems.places import listed, shortened
from pdeloom.problems.symbols import normal, partials, symbols_in
from pdeloom.problems.syntax import parse_equation

if TYPE_CHECKING:
    from pdeloom.problems.scope import Scope

Flux = tuple[str, sympy.Expr]

# Each function, with the numbers of arguments it takes; none listed means any number.
FUNCTIONS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(algebra.SMOOTH_FUNCTIONS, (1,)),
    **dict.fromkeys(["sqrt", "abs", "re", "im", "conj", "sum", "prod"], (1,)),
    **dict.fromkeys(["grad", "div", "lap", "dn"], (1,)),
    "atan2": (2,),
    "where": (3,),
    "diff": (2, 3),
    "min": (),
    "max": (),
}
_OTHER_SPELLINGS = {"ln": "log", "laplacian": "lap", "Δ": "lap", "if": "where", "atan": "atan2"}
_RELATIONS = {ast.Lt: sympy.Lt, ast.LtE: sympy.Le, ast.Gt: sympy.Gt, ast.GtE: sympy.Ge}


@dataclass(frozen=True)
class Equation:
    """`residual` is the left side less the right, with parameters and derivatives written out.

    `fluxes` holds (axis name, F) for each F with a field in it that `diff` or `div` took along
    that axis. Across a jump in a coefficient, F is continuous.
    """

    residual: sympy.Expr
    text: str
    fluxes: tuple[Flux, ...] = ()


def read_equations(text: object, scope: "Scope") -> list[Equation]:
    """The equation in a text, or one for each element if its sides are lists."""
    if not isinstance(text, str):
        raise InputError(f'an equation in quotes is expected, such as "u = 0", not {text!r}.')
    builder = Builder(scope)
    sides = [builder.quantity(side) for side in parse_equation(text)]
    residuals = elements(elementwise(lambda left, right: add(left, -right), *sides))
    if len(residuals) > 1 and any(not isinstance(s, tuple) and partials(s) for s in sides):
        raise InputError(
            f"one side is a list of {len(residuals)} and the other is not. "
            "Reduce the list with sum or prod."
        )
    if not all(map(partials, residuals)):
        raise InputError(f"this says nothing about any field ({listed(scope.fields)}).")
    fluxes = tuple(dict.fromkeys(builder.fluxes))
    return [Equation(residual, text, fluxes) for residual in residuals]


class Builder:
    """Gives the nodes of one expression their values, and notes the fluxes on the way."""

    def __init__(self, scope: "Scope") -> None:
        self.scope = scope
        self.algebra = scope.algebra
        self.fluxes: list[Flux] = []

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=int() | float() | complex() as literal):
                return algebra.number(literal)
            case ast.Name(id=name):
                value, fluxes = self.scope.lookup(name)
                self.fluxes += fluxes
                return value
            case ast.List(elts=items):
                return self.as_list([self.quantity(item) for item in items])
            case ast.UnaryOp(op=ast.UAdd()):
                return self.quantity(node.operand)
            case ast.UnaryOp(op=ast.USub()):
                return elementwise(lambda operand: -operand, self.quantity(node.operand))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self._chain(node, ast.Add, ast.Sub)
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                return self._chain(node, ast.Mult, ast.Div)
            case ast.BinOp(op=ast.Pow()):
                base, exponent = self.quantity(node.left), self.quantity(node.right)
                return elementwise(self.algebra.power, base, exponent)
            case ast.Compare():
                return self._comparison(node)
            case ast.BoolOp(op=op, values=tests):
                join = sympy.And if isinstance(op, ast.And) else sympy.Or
                return elementwise(functools.partial(algebra.joined, join), *map(self._test, tests))
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
                return self._call(name, args)
            case ast.Tuple():
                raise InputError("write a list in square brackets, and decimals with a point.")
        raise InputError(f"'{_shown(node)}' has no meaning here.")

    def quantity(self, node: ast.expr) -> Value:
        value = self.value(node)
        if not isinstance(elements(value)[0], sympy.Expr):
            raise InputError(
                f"'{_shown(node)}' is a test, not a number. Write where(test, then, else)."
            )
        return value

    def as_list(self, items: list[Value]) -> Value:
        if not items:
            raise InputError("a list cannot be empty.")
        if not all(isinstance(item, sympy.Expr) for item in items):
            raise InputError("a list holds numbers or expressions, not other lists or tests.")
        return tuple(items)

    def _test(self, node: ast.expr) -> Value:
        value = self.value(node)
        if isinstance(elements(value)[0], sympy.Expr):
            raise InputError(f"'{_shown(node)}' is not a test. Compare with < <= > >=.")
        return value

    def _chain(self, node: ast.expr, direct: type, inverse: type) -> Value:
        """A run such as a + b - c, in one go: Python nests it as deep as it is long."""
        is_sum = direct is ast.Add
        invert = (lambda term: -term) if is_sum else lambda f: self.algebra.power(f, -sympy.S.One)
        links = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, (direct, inverse)):
            links.append(node)
            node = node.left
        operands = [self.quantity(node)]
        for link in reversed(links):
            operand = self.quantity(link.right)
            is_inverse = isinstance(link.op, inverse)
            operands.append(elementwise(invert, operand) if is_inverse else operand)
        return elementwise(add if is_sum else multiply, *operands)

    def _comparison(self, node: ast.Compare) -> Value:
        sides = [self.quantity(side) for side in (node.left, *node.comparators)]
        tests = [
            elementwise(functools.partial(self.algebra.compare, _RELATIONS[type(op)]), left, right)
            for op, left, right in zip(node.ops, sides, sides[1:], strict=False)
        ]
        return tests[0] if len(tests) == 1 else elementwise(sympy.And, *tests)

    def _call(self, name: str, nodes: list[ast.expr]) -> Value:
        self._check_call(name, len(nodes))
        if name == "where":
            return self._where(*nodes)
        args = [self.quantity(node) for node in nodes]
        match name:
            case "sum" | "prod":
                return (add if name == "sum" else multiply)(*elements(args[0]))
            case "min" | "max":
                operands = elements(args[0]) if len(args) == 1 else args
                return elementwise(functools.partial(self.algebra.extreme, name), *operands)
            case "sqrt":
                return elementwise(self.algebra.power, args[0], sympy.S.Half)
            case "atan2":
                return elementwise(self.algebra.atan2, *args)
            case "abs" | "re" | "im" | "conj":
                return elementwise(functools.partial(self.algebra.part, name), *args)
            case "diff":
                return elementwise(self._diff, *args)
            case "grad":
                return self._grad(*args)
            case "div":
                return self._div(*args)
            case "lap":
                return elementwise(self._lap, *args)
            case "dn":
                return elementwise(self._dn, *args)
        return elementwise(functools.partial(self.algebra.smooth, name), *args)

    def _check_call(self, name: str, count: int) -> None:
        if name not in FUNCTIONS:
            if self.scope.is_declared(name):
                raise InputError(
                    f"'{name}' is not a function. Write it without arguments, or {name}*(...) "
                    "for a product."
                )
            hint = suggest(_OTHER_SPELLINGS.get(name, name), FUNCTIONS)
            raise InputError(f"unknown function '{name}'. {hint}")
        counts = FUNCTIONS[name]
        if count == 0 or (counts and count not in counts):
            wanted = " or ".join(map(str, counts)) or "1 or more"
            raise InputError(f"{name} takes {wanted} argument{'s' * (wanted != '1')}, not {count}.")

    def _where(self, test_node: ast.expr, then: ast.expr, otherwise: ast.expr) -> Value:
        test = self._test(test_node)
        if test is sympy.true or test is sympy.false:
            # The other branch may be undefined, as in where(a > 0, 1/a, 0) with a = 0.
            return self.quantity(then if test else otherwise)
        return elementwise(algebra.where, test, self.quantity(then), self.quantity(otherwise))

    def _slope(self, expr: sympy.Expr, axis_name: str) -> sympy.Expr:
        algebra.check_size(expr, limit=MAX_OPERAND)
        slope = checked(total_derivative(expr, axis_name))
        if any(len(found.axes) > MAX_ORDER for found in partials(slope)):
            raise InputError(f"a derivative is beyond the limit of {MAX_ORDER} on the order.")
        return slope

    def _flux_slope(self, flux: sympy.Expr, axis_name: str) -> sympy.Expr:
        self._refuse_normals(flux)
        if partials(flux):
            self.fluxes.append((axis_name, flux))
        return self._slope(flux, axis_name)

    def _refuse_normals(self, expr: sympy.Expr) -> None:
        if any(self.scope.is_normal(found) for found in symbols_in(expr)):
            raise InputError("the normal cannot be differentiated: move it outside the derivative.")

    def _space_for(self, name: str, expr: sympy.Expr) -> list[str]:
        if not self.scope.space:
            raise InputError(f"{name} works over space, and [domain] has no axis of space.")
        algebra.check_size(expr, copies=len(self.scope.space))
        return self.scope.space

    def _diff(self, expr: sympy.Expr, axis: sympy.Expr, order: sympy.Expr = sympy.S.One) -> Value:
        if str(axis) not in self.scope.axis_names or partials(axis):
            hint = suggest(str(axis), self.scope.axis_names)
            raise InputError(f"diff needs an axis, and '{shortened(str(axis))}' is none. {hint}")
        if not (order.is_Integer and 1 <= order <= MAX_ORDER):
            raise InputError(
                f"the order of diff is a whole number from 1 to the limit of {MAX_ORDER}. "
                "For a mixed derivative, write diff(diff(..., x), y)."
            )
        for _ in range(order):
            expr = self._flux_slope(expr, axis.name)
        return expr

    def _grad(self, expr: Value) -> Value:
        if isinstance(expr, tuple):
            raise InputError("grad takes one expression, not a list.")
        self._refuse_normals(expr)
        return tuple(self._slope(expr, axis_name) for axis_name in self._space_for("grad", expr))

    def _div(self, vector: Value) -> Value:
        fluxes = elements(vector)
        space = self._space_for("div", fluxes[0])
        if len(fluxes) != len(space):
            raise InputError(
                f"div needs a list with an element for each axis of space ({listed(space)}); "
                f"this has {len(fluxes)}."
            )
        return add(*map(self._flux_slope, fluxes, space))

    def _lap(self, expr: sympy.Expr) -> sympy.Expr:
        self._refuse_normals(expr)
        slope = self._flux_slope if has_kink(expr) else self._slope
        return add(*(slope(slope(expr, name), name) for name in self._space_for("lap", expr)))

    def _dn(self, expr: sympy.Expr) -> sympy.Expr:
        space = self._space_for("dn", expr)
        return add(*(normal(name) * self._slope(expr, name) for name in space))


def _shown(node: ast.expr) -> str:
    return shortened(ast.unparse(node), 60)
