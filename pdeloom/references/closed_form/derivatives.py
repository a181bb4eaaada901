"""Derivatives of formulas at fixed points, at a cost that does not grow with the number of axes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce

import numpy as np
import sympy

from pdeloom.problems.calculus import has_kink, total_derivative
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.symbols import renamed, symbol, symbols_in
from pdeloom.references.closed_form.sized import Sized, evaluate_sized

FEW = 12


class Derivatives:
    """In a sum or product over many axes, all that a derivative leaves alone becomes one array."""

    def __init__(self, coordinates: Mapping[sympy.Symbol, np.ndarray]) -> None:
        self._coordinates = coordinates
        self.values = {name: Sized.of(values) for name, values in coordinates.items()}
        self._folds: dict[sympy.Expr, _Fold] = {}

    def of(self, expression: sympy.Expr, axis_names: Sequence[str]) -> Sized:
        constants: dict[sympy.Symbol, Sized] = {}
        axes = list(map(symbol, axis_names))
        if axes:
            is_long = len(symbols_in(expression)) > FEW
            expression = self._restrict(expression, set(axes), constants)
            if is_long and not has_kink(expression):
                aliases = {axis: symbol(f"axis {number}") for number, axis in enumerate(axes)}
                constants |= {alias: self.values[axis] for axis, alias in aliases.items()}
                expression, axes = renamed(expression, aliases), [aliases[axis] for axis in axes]
        derivative = _derivative(expression, *axes)
        known = {name: constants.get(name) or self.values[name] for name in symbols_in(derivative)}
        return evaluate_sized(derivative, known)

    def _restrict(
        self, expression: sympy.Basic, axes: set[sympy.Symbol], constants: dict[sympy.Symbol, Sized]
    ) -> sympy.Basic:
        if len(symbols_in(expression)) <= FEW:
            return expression
        if not (expression.is_Add or expression.is_Mul):
            return expression.func(*(self._restrict(a, axes, constants) for a in expression.args))
        if expression not in self._folds:
            self._folds[expression] = _Fold(expression, self._coordinates)
        varying, rest = self._folds[expression].split(axes)
        constant = sympy.Symbol(f"constant {len(constants)}", real=np.isrealobj(rest) or None)
        constants[constant] = Sized.of(rest)
        parts = (self._restrict(part, axes, constants) for part in varying)
        return expression.func(constant, *parts, evaluate=False)


@lru_cache(maxsize=256)
def _derivative(expression: sympy.Expr, *axes: sympy.Symbol) -> sympy.Expr:
    return reduce(total_derivative, (axis.name for axis in axes), expression)


class _Fold:
    """A long sum or product, with its partial results from either end."""

    def __init__(self, node: sympy.Expr, coordinates: Mapping[sympy.Symbol, np.ndarray]) -> None:
        self._operation = np.add if node.is_Add else np.multiply
        self._parts = node.args
        self._places = defaultdict(list)
        for place, part in enumerate(node.args):
            for name in symbols_in(part):
                self._places[name].append(place)
        identity = float(self._operation.identity)
        values = (evaluate(part, coordinates) for part in node.args)
        self._values = np.array(np.broadcast_arrays(identity, *values, identity))
        self._before = self._operation.accumulate(self._values)
        self._after = self._operation.accumulate(self._values[::-1])[::-1]

    def split(self, axes: set[sympy.Symbol]) -> tuple[list[sympy.Expr], np.ndarray]:
        """The parts that depend on these axes, and the value of the rest."""
        places = sorted({place for axis in axes for place in self._places[axis]})
        if not places:
            return [], self._before[-1]
        between = np.setdiff1d(np.arange(places[0], places[-1]), places) + 1
        rest = [self._before[places[0]], *self._values[between], self._after[places[-1] + 2]]
        return [self._parts[place] for place in places], self._operation.reduce(rest)
