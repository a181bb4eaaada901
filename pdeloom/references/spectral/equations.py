"""A periodic evolution problem, split into constant linear terms and a remainder."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import sympy

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Axis, Partial, Problem, evaluate, partials
from pdeloom.references.evolution import in_time_only, read_evolution
from pdeloom.references.piecewise import inset, piece_edges
from pdeloom.references.spectral.fourier import FourierGrid, Shape

LinearTerms = dict[tuple[int, Partial], complex]
"""The coefficient of each partial derivative in the rate of each row of the state."""


@dataclass(frozen=True)
class PeriodicEquations:
    """The rate of each row of the state is its linear terms plus its remainder."""

    problem: Problem
    time: Axis
    states: list[Partial]
    linear: LinearTerms
    remainders: list[sympy.Expr]
    initial: list[sympy.Expr]
    stops: np.ndarray
    """The ends of time, and between them where the data jump or are steep. No step crosses one."""

    @property
    def margin(self) -> float:
        """How far inside a step its ends are evaluated, to be on the right side of a jump."""
        return inset(self.time) if len(self.stops) > 2 else 0.0

    def grid(self, shape: Shape) -> FourierGrid:
        return FourierGrid(self.problem.space, shape, self.problem.is_complex)

    def row_of(self, derivative: Partial) -> int:
        """The row of the state of which this is a derivative in space."""
        return self.states.index(in_time_only(derivative, self.time))

    def matrices(self, terms: LinearTerms, grid: FourierGrid) -> np.ndarray:
        """The terms as one matrix for each mode: (rows, rows, *modes)."""
        matrices = np.zeros((len(self.states),) * 2 + grid.below_nyquist.shape, complex)
        for (row, derivative), coefficient in terms.items():
            matrices[row, self.row_of(derivative)] += coefficient * grid.derivative(derivative.axes)
        return matrices

    def tabulate(
        self,
        expressions: list[sympy.Expr],
        t: float,
        coordinates: tuple[np.ndarray, ...],
        derivatives: dict[Partial, np.ndarray],
    ) -> np.ndarray:
        """The expressions' values, one row each."""
        values = {axis.symbol: x for axis, x in zip(self.problem.space, coordinates, strict=True)}
        values |= derivatives | {self.time.symbol: np.float64(t)}
        shape = (len(expressions), *np.broadcast(*coordinates).shape)
        table = np.empty(shape, complex if self.problem.is_complex else float)
        for row, expression in enumerate(expressions):
            table[row] = evaluate(expression, values)
        return table

    def initial_state(self, coordinates: tuple[np.ndarray, ...]) -> np.ndarray:
        return self.tabulate(self.initial, self.time.low, coordinates, {})

    def spatial_data(self) -> list[sympy.Basic]:
        """The coefficients and sources that vary in space."""
        space = [axis.symbol for axis in self.problem.space]
        data = (part for remainder in self.remainders for part in _field_free_parts(remainder))
        return [part for part in data if part.has(*space)]


def recognise(problem: Problem) -> PeriodicEquations:
    evolution = read_evolution(problem)
    if problem.region is None or len(problem.space) > 2:
        raise UnsupportedError("it takes one or two space dimensions")
    if not problem.region.is_box or not all(axis.periodic for axis in problem.space):
        raise UnsupportedError("it needs a box that is periodic along every space axis")
    if any(condition.kind == "boundary" for condition in problem.conditions):
        raise UnsupportedError("it takes no boundary condition but periodicity")
    if problem.has_jumps:
        raise UnsupportedError("it takes no jump in the coefficient of a derivative")
    linear: LinearTerms = {}
    remainders = [sympy.S.Zero] * len(evolution.rates)
    for row, rate in enumerate(evolution.rates.values()):
        for coefficient, term in _terms(rate, sympy.S.One):
            if isinstance(term, Partial):
                linear[row, term] = linear.get((row, term), 0) + complex(coefficient)
            else:
                remainders[row] += coefficient * term
    states, initial = list(evolution.rates), list(evolution.initial.values())
    stops = piece_edges(evolution.time, remainders)
    return PeriodicEquations(problem, evolution.time, states, linear, remainders, initial, stops)


class Remainder:
    """The equations' remainders on one grid, as a function of the time and the state's modes."""

    def __init__(self, equations: PeriodicEquations, grid: FourierGrid) -> None:
        self.equations, self.grid = equations, grid
        self._coordinates = grid.coordinates()
        needed = sorted(set().union(*map(partials, equations.remainders)), key=str)
        self._recipes = {p: (equations.row_of(p), grid.derivative(p.axes)) for p in needed}

    def __call__(self, t: float, modes: np.ndarray) -> np.ndarray:
        return self.grid.to_modes(self._values(t, self._derivatives(modes)))

    def linearised(self, t: float, modes: np.ndarray) -> LinearTerms:
        """Constant linear terms that are close to the remainder's Jacobian at this state.

        Integrating these exactly too lets a variable diffusivity take long steps, for which it
        is the largest value that counts, and keeps the phase of waves too fast for the step.
        """
        derivatives = self._derivatives(modes)
        terms: LinearTerms = {}
        for derivative, values in derivatives.items():
            size = 1e-6 * (np.abs(values).max() or 1.0)
            # The mean over the two directions is the Wirtinger derivative.
            steps = (size, -size, 1j * size, -1j * size)[: 4 if self.grid.is_complex else 2]
            here = self._values(t, derivatives)
            slopes = sum(
                (self._values(t, derivatives | {derivative: values + step}) - here) / step
                for step in steps
            ) / len(steps)
            order = sum(name != self.equations.time.name for name in derivative.axes)
            for row, slope in enumerate(np.reshape(slopes, (len(here), -1))):
                largest = slope[np.argmax(np.abs(slope))]
                coefficient = largest if order and order % 2 == 0 else slope.mean()
                if np.isfinite(coefficient):
                    terms[row, derivative] = coefficient
        return terms

    def _derivatives(self, modes: np.ndarray) -> dict[Partial, np.ndarray]:
        return {
            derivative: self.grid.to_values(factor * modes[row])
            for derivative, (row, factor) in self._recipes.items()
        }

    def _values(self, t: float, derivatives: dict[Partial, np.ndarray]) -> np.ndarray:
        equations = self.equations
        return equations.tabulate(equations.remainders, t, self._coordinates, derivatives)


def _terms(expression: sympy.Expr, factor: sympy.Expr) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
    """The expression as a sum of constants times terms, with no other product multiplied out."""
    constant, rest = expression.as_independent(*expression.free_symbols, as_Add=False)
    if not expression.free_symbols:
        yield factor * expression, sympy.S.One
    elif rest.is_Add:
        for term in rest.args:
            yield from _terms(term, factor * constant)
    else:
        yield factor * constant, rest


def _field_free_parts(expression: sympy.Basic) -> Iterator[sympy.Basic]:
    if partials(expression) or isinstance(expression, sympy.Tuple):
        for argument in expression.args:
            yield from _field_free_parts(argument)
    else:
        yield expression
