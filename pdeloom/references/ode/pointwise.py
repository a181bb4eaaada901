"""Expressions as real functions of real arrays, with their Jacobians.

SciPy's stiff solvers need real numbers, and conj or abs have no complex derivative. So the rows
of a complex problem's arrays are all the real parts, then all the imaginary parts.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import sympy
from sympy import Expr, Symbol

from pdeloom.problems import Partial, evaluate
from pdeloom.problems.calculus import derivative

Coordinates = Mapping[Symbol, np.ndarray | float]

NEWTON_STEPS = 30
# Convergence is quadratic, so the step after one this small would be lost in rounding.
NEWTON_TOLERANCE = 1e-9


class Pointwise:
    """Maps the values of `variables`, one to a row, to those of `expressions`."""

    def __init__(
        self, expressions: Sequence[Expr], variables: Sequence[Partial], is_complex: bool
    ) -> None:
        self._expressions, self._variables = expressions, variables
        self._is_complex = is_complex
        directions = (sympy.S.One, sympy.I) if is_complex else (sympy.S.One,)
        self._slopes = [
            [_slope(expr, variable, direction) for expr in expressions]
            for direction in directions
            for variable in variables
        ]

    @property
    def slope_symbols(self) -> set[Symbol]:
        """All that the Jacobian depends on."""
        return {s for column in self._slopes for slope in column for s in slope.free_symbols}

    def __call__(self, coordinates: Coordinates, values: np.ndarray) -> np.ndarray:
        return self._rows(self._expressions, coordinates, values)

    def jacobian(self, coordinates: Coordinates, values: np.ndarray) -> np.ndarray:
        """Indexed [expression, variable, point]. A slope that is undefined, as |z|'s at 0, is 0."""
        slopes = np.stack([self._rows(each, coordinates, values) for each in self._slopes], axis=1)
        return np.where(np.isfinite(slopes), slopes, 0)

    def _rows(
        self, expressions: Sequence[Expr], coordinates: Coordinates, values: np.ndarray
    ) -> np.ndarray:
        fields = join(values, self._is_complex)
        bound = {**coordinates, **dict(zip(self._variables, fields, strict=True))}
        rows = np.empty((len(expressions), *values.shape[1:]), fields.dtype)
        for row, expr in enumerate(expressions):
            rows[row] = evaluate(expr, bound)
        return split(rows, self._is_complex)


def split(rows: np.ndarray, is_complex: bool) -> np.ndarray:
    return np.concatenate([rows.real, rows.imag]) if is_complex else rows


def join(rows: np.ndarray, is_complex: bool) -> np.ndarray:
    half = len(rows) // 2
    return rows[:half] + 1j * rows[half:] if is_complex else rows


def magnitudes(rows: np.ndarray, is_complex: bool) -> np.ndarray:
    """The largest modulus in each row; the two parts of a complex row share theirs."""
    largest = np.abs(join(rows, is_complex)).max(axis=1)
    return np.tile(largest, 2) if is_complex else largest


def newton(
    residual: Callable[[np.ndarray], np.ndarray],
    jacobian: Callable[[np.ndarray], np.ndarray],
    guess: np.ndarray,
) -> np.ndarray:
    """A root of a few equations, or NaN, which makes an integrator try a shorter step."""
    for _ in range(NEWTON_STEPS):
        try:
            step = np.linalg.solve(jacobian(guess), residual(guess))
        except np.linalg.LinAlgError:
            break
        guess = guess - step
        if np.abs(step).max() <= NEWTON_TOLERANCE * np.abs(guess).max():
            return guess
    return np.full_like(guess, np.nan)


def _slope(expr: Expr, variable: Symbol, direction: Expr) -> Expr:
    if direction == 1:
        return derivative(expr, variable)
    step = sympy.Dummy(real=True)
    moved = expr.xreplace({variable: variable + direction * step})
    return derivative(moved, step).xreplace({step: sympy.S.Zero})
