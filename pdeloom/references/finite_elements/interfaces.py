"""The curves on which a level function is zero, in closed form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Axis, evaluate
from pdeloom.problems.switches import roots


@dataclass(frozen=True)
class Interface:
    """A curve for s in [0, 1] that may leave the domain. `parameter` is the inverse of `at`."""

    at: Callable[[np.ndarray], np.ndarray]
    parameter: Callable[[np.ndarray], np.ndarray]


def trace(level: sympy.Expr, axes: tuple[Axis, ...]) -> list[Interface]:
    """The zeros of a function of two axes: lines, graphs over an axis, circles or ellipses."""
    level = _without_square_root(level)
    used = [index for index, axis in enumerate(axes) if level.has(axis.symbol)]
    if len(used) == 1:
        axis = axes[used[0]]
        places = roots(lambda x: evaluate(level, {axis.symbol: x}), axis.low, axis.high)
        return [_graph(sympy.Float(place), axes, used[0]) for place in places]

    slopes = [level.diff(axis.symbol) for axis in axes]
    # Solving for the axis of steepest change keeps the graph of a line shallow.
    steepness = {
        index: abs(float(slope)) * (axes[index].high - axes[index].low)
        for index, slope in enumerate(slopes)
        if slope.is_number
    }
    if steepness:
        index = max(steepness, key=steepness.__getitem__)
        return [_graph(-level.subs(axes[index].symbol, 0) / slopes[index], axes, index)]

    hessian = sympy.hessian(level, [axis.symbol for axis in axes])
    if not hessian.free_symbols and hessian.det() > 0:
        return _ellipse(level, np.array(hessian, dtype=float), axes)
    raise UnsupportedError(
        f"its mesh cannot follow the curve {sympy.N(level, 4)} = 0, where a formula changes "
        "branch; it follows lines, circles, ellipses and graphs such as y = f(x)"
    )


def _without_square_root(level: sympy.Expr) -> sympy.Expr:
    """Turn a·√q + b, as in a test on a distance, into a²q − b²."""
    constant, rest = level.as_independent(*level.free_symbols, as_Add=True)
    factor, root = rest.as_independent(*level.free_symbols, as_Add=False)
    if root.is_Pow and float(root.exp.is_number and root.exp) == 0.5:
        return factor**2 * root.base - constant**2
    return level


def _graph(height: sympy.Expr, axes: tuple[Axis, ...], index: int) -> Interface:
    """The curve on which the axis of that index equals `height`, a function of the other."""
    along = axes[1 - index]
    length = along.high - along.low

    def at(s: np.ndarray) -> np.ndarray:
        points = np.empty((len(s), 2))
        points[:, 1 - index] = along.low + length * s
        points[:, index] = evaluate(height, {along.symbol: points[:, 1 - index]})
        return points

    return Interface(at, lambda points: (points[:, 1 - index] - along.low) / length)


def _ellipse(level: sympy.Expr, hessian: np.ndarray, axes: tuple[Axis, ...]) -> list[Interface]:
    symbols = [axis.symbol for axis in axes]
    corner = {axis.symbol: axis.low for axis in axes}
    slope = [evaluate(level.diff(symbol), corner) for symbol in symbols]
    center = np.array(list(corner.values())) - np.linalg.solve(hessian, slope)
    curvatures, directions = np.linalg.eigh(hessian)
    squared_radii = -2 * evaluate(level, dict(zip(symbols, center, strict=True))) / curvatures
    if squared_radii[0] <= 0:
        return []
    radii = np.sqrt(squared_radii)

    def at(s: np.ndarray) -> np.ndarray:
        circle = np.column_stack([np.cos(2 * np.pi * s), np.sin(2 * np.pi * s)])
        return center + (circle * radii) @ directions.T

    def parameter(points: np.ndarray) -> np.ndarray:
        cosine, sine = ((points - center) @ directions / radii).T
        return np.arctan2(sine, cosine) / (2 * np.pi) % 1

    return [Interface(at, parameter)]
