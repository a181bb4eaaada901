"""Where a formula changes branch: the tests inside `where`, `abs`, `min`, `max` and tables."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations

import numpy as np
import sympy
from sympy.core.relational import Relational

from pdeloom.problems import Problem, evaluate
from pdeloom.problems.tables import Tabulated

_BRANCHING = (sympy.Piecewise, sympy.Abs, sympy.sign, sympy.Min, sympy.Max)
_SCAN_POINTS = 4097
_FEW_NODES = 24  # A finer table has gentle kinks, and too many to follow.


def exceeds(first: sympy.Expr, second: sympy.Expr | float) -> sympy.Basic:
    return sympy.Gt(first, second, evaluate=False)


def switches(expressions: Iterable[sympy.Expr]) -> list[sympy.Basic]:
    """The tests that choose between the branches of the expressions."""
    found = set()
    walk = sympy.preorder_traversal(sympy.Tuple(*expressions))
    for node in walk:
        if isinstance(node, Relational):
            walk.skip()  # Inside a test, only its answer matters.
        elif isinstance(node, sympy.Piecewise):
            found |= {test for _, test in node.args}
        elif isinstance(node, sympy.Min | sympy.Max):
            found |= {exceeds(a, b) for a, b in combinations(node.args, 2)}
        elif isinstance(node, sympy.Abs | sympy.sign) and not node.has(sympy.I):
            found.add(exceeds(node.args[0], 0))
        elif isinstance(node, Tabulated):
            grid, *coordinates = node.args
            for coordinate, nodes in zip(coordinates, grid.nodes, strict=True):
                if len(nodes) <= _FEW_NODES:
                    found |= {exceeds(coordinate, knot) for knot in nodes[1:-1]}
    return sorted((test for test in found if test.free_symbols), key=sympy.default_sort_key)


def level_functions(tests: Iterable[sympy.Basic]) -> list[sympy.Expr]:
    """Smooth functions, one of which is zero wherever a test changes its answer."""
    found = {
        factor.base if factor.is_Pow and factor.exp.is_positive else factor
        for test in tests
        for relation in test.atoms(Relational)
        for branch in _branches(relation.lhs - relation.rhs)
        for factor in sympy.Mul.make_args(branch)
        if factor.free_symbols
    }
    return sorted(found, key=sympy.default_sort_key)


def jumps_in_space(expression: sympy.Expr, problem: Problem) -> bool:
    """Whether the expression may be discontinuous from one place to the next."""
    time = {problem.time.symbol} if problem.time else set()
    return any(test.free_symbols - time for test in expression.atoms(Relational, sympy.sign))


def settle(expression: sympy.Expr, point: Mapping[sympy.Symbol, float]) -> sympy.Expr:
    """The expression with each `where` that the point decides replaced by its branch there."""
    answers = {
        relation: sympy.true if evaluate(relation, point) else sympy.false
        for relation in expression.atoms(Relational)
        if relation.free_symbols <= point.keys()
    }
    return expression.xreplace(answers)


def roots(function: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> np.ndarray:
    """Where a function changes sign between `low` and `high`, to rounding error."""
    scan = np.linspace(low, high, _SCAN_POINTS)
    with np.errstate(all="ignore"):
        values = function(scan)
        positive, defined = values > 0, ~np.isnan(values)
        changes = np.flatnonzero((positive[1:] != positive[:-1]) & defined[1:] & defined[:-1])
        left, right = scan[changes], scan[changes + 1]
        for _ in range(48 if len(changes) else 0):
            middle = (left + right) / 2
            is_left = (function(middle) > 0) == positive[changes]
            left, right = np.where(is_left, middle, left), np.where(is_left, right, middle)
    return right


def _branches(expression: sympy.Expr) -> set[sympy.Expr]:
    node = next(iter(sympy.ordered(expression.atoms(*_BRANCHING))), None)
    if node is None:
        return {expression}
    if isinstance(node, sympy.Piecewise):
        options = [value for value, _ in node.args]
    elif isinstance(node, sympy.Abs):
        options = [node.args[0], -node.args[0]]
    elif isinstance(node, sympy.sign):
        options = [sympy.S.One, sympy.S.NegativeOne]
    else:
        options = list(node.args)
    return set().union(*(_branches(expression.xreplace({node: option})) for option in options))
