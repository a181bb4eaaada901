"""Where a smooth formula is so steep that a solver could step over a pulse and never know."""

from collections.abc import Iterable

import numpy as np
import sympy
from sympy import Expr
from sympy.core.relational import Relational

from pdeloom.problems import Axis, evaluate, partials
from pdeloom.problems.tables import Tabulated

SCAN_POINTS = 2**15
STEEP = 100
"""A slope that would cross a function's whole range this many times along the axis."""
RARE = 0.1
"""What is steep on more than this share of the axis, as a fast wave is, cannot hide."""

_BRANCHING = (Relational, Tabulated, sympy.sign, sympy.Abs, sympy.Min, sympy.Max)


def steep_stretches(axis: Axis, expressions: Iterable[Expr]) -> np.ndarray:
    """The start and end (n, 2) of each short, steep stretch: a front, or the flank of a pulse."""
    scan = np.linspace(axis.low, axis.high, SCAN_POINTS + 1)
    is_steep = np.zeros(SCAN_POINTS, bool)
    for profile in _profiles(axis.symbol, expressions):
        values = evaluate(profile, {axis.symbol: scan})
        if np.isfinite(values).all():
            size = np.abs(values - values[0]).max()
            here = np.abs(np.diff(values)) > STEEP * size / SCAN_POINTS
            if here.mean() < RARE:
                is_steep |= here
    bounds = np.flatnonzero(np.diff(is_steep, prepend=False, append=False)).reshape(-1, 2)
    # Every solver has a node at each end.
    return scan[bounds[(bounds[:, 0] > 0) & (bounds[:, 1] < SCAN_POINTS)]]


def _profiles(symbol: sympy.Symbol, expressions: Iterable[Expr]) -> set[Expr]:
    """The functions of this axis alone in the expressions. That of exp(f(x) + g(y)) is exp(f)."""
    found = set()
    for node in sympy.Tuple(*expressions).atoms(sympy.Function, sympy.Pow):
        if isinstance(node, sympy.exp) and not partials(node):
            terms = sympy.Add.make_args(sympy.expand_mul(node.args[0], deep=False))
            node = sympy.exp(sympy.Add(*(term for term in terms if term.free_symbols == {symbol})))
        if node.free_symbols == {symbol} and not node.is_polynomial(symbol):
            found.add(node)
    # Where a formula changes branch is found exactly, elsewhere.
    return {node for node in found if isinstance(node, Expr) and not node.has(*_BRANCHING)}
