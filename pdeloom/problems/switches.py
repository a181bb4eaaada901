"""Where a formula changes branch: the tests inside `where`, `abs`, `min`, `max` and tables."""

from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np
import sympy
from sympy.core.relational import Relational

from pdeloom.problems.tables import Tabulated

_BRANCHING = (sympy.Piecewise, sympy.Abs, sympy.sign, sympy.Min, sympy.Max)
_SCAN_POINTS = 4097
_BISECTIONS = 60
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
        found |= _own_tests(node)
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


def jump_tests(expression: sympy.Expr) -> set[sympy.Expr]:
    """The expressions at whose zeros `expression` may jump, those of tests inside tests too."""
    tests = {step.args[0] for step in expression.atoms(sympy.sign)}
    for test in expression.atoms(Relational):
        # a ≤ min(a, b) is an equality over a whole range, which ends where a = b.
        others = test.rhs.args if isinstance(test.rhs, sympy.Min | sympy.Max) else [test.rhs]
        tests |= {test.lhs - other for other in others if other != test.lhs}
    return tests


def kink_tests(expression: sympy.Expr) -> set[sympy.Expr]:
    """As `jump_tests`, for the places where the expression or its slope may jump."""
    nodes = sympy.preorder_traversal(expression)
    return jump_tests(sympy.Tuple(*(test for node in nodes for test in _own_tests(node))))


def roots(function: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> np.ndarray:
    """Where a function changes sign between `low` and `high`, to rounding error."""
    scan = np.linspace(low, high, _SCAN_POINTS)
    with np.errstate(all="ignore"):
        values = function(scan)
        positive, defined = values > 0, ~np.isnan(values)
        changes = np.flatnonzero((positive[1:] != positive[:-1]) & defined[1:] & defined[:-1])
        return bisect(lambda x: function(x) > 0, scan[changes], scan[changes + 1])[1]


def bisect(
    test: Callable[[np.ndarray], np.ndarray], starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Shorten each segment, to rounding error, around where the test changes its answer."""
    if len(starts):
        at_start = test(starts)
        for _ in range(_BISECTIONS):
            middle = (starts + ends) / 2
            same = test(middle) == at_start
            starts, ends = np.where(same, middle, starts), np.where(same, ends, middle)
    return starts, ends


def _own_tests(node: sympy.Basic) -> set[sympy.Basic]:
    """The tests that a node makes itself, without those of its arguments."""
    if isinstance(node, sympy.Piecewise):
        return {test for _, test in node.args}
    if isinstance(node, sympy.Min | sympy.Max):
        return {exceeds(a, b) for a, b in combinations(node.args, 2)}
    if isinstance(node, sympy.Abs | sympy.sign) and not node.has(sympy.I):
        return {exceeds(node.args[0], 0)}
    if isinstance(node, Tabulated):
        grid, *coordinates = node.args
        return {
            exceeds(coordinate, knot)
            for coordinate, nodes in zip(coordinates, grid.nodes, strict=True)
            if len(nodes) <= _FEW_NODES
            for knot in nodes[1:-1]
        }
    return set()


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
