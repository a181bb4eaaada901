"""Values that carry the size of the terms they were summed from, and so of their rounding."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from pdeloom.problems.evaluation import NUMPY, evaluate


@dataclass(frozen=True)
class Sized:
    """`size` is at least |value|, and far more where terms have cancelled."""

    value: Any
    size: Any

    @staticmethod
    def of(value: Any) -> "Sized":
        return value if isinstance(value, Sized) else Sized(value, 1.0 * np.abs(value))

    def __add__(self, other: Any) -> "Sized":
        other = Sized.of(other)
        return Sized(self.value + other.value, self.size + other.size)

    def __mul__(self, other: Any) -> "Sized":
        # To first order only: the product of a thousand sizes would dwarf that of the values.
        other = Sized.of(other)
        own, others = np.abs(self.value), np.abs(other.value)
        return Sized(self.value * other.value, self.size * others + own * (other.size - others))

    __radd__, __rmul__ = __add__, __mul__

    def __rtruediv__(self, other: Any) -> "Sized":
        return Sized.of(other / self.value)

    def __pow__(self, other: Any) -> "Sized":
        return _on_values(operator.pow)(self, other)

    def __rpow__(self, other: Any) -> "Sized":
        return Sized.of(other**self.value)

    def __lt__(self, other: Any) -> Any:
        return self.value < Sized.of(other).value

    def __le__(self, other: Any) -> Any:
        return self.value <= Sized.of(other).value

    def __gt__(self, other: Any) -> Any:
        return self.value > Sized.of(other).value

    def __ge__(self, other: Any) -> Any:
        return self.value >= Sized.of(other).value


def evaluate_sized(expression: sympy.Basic, values: Mapping[sympy.Symbol, Sized]) -> Sized:
    return Sized.of(evaluate(expression, values, _FUNCTIONS))


def _on_values(function: Callable[..., Any]) -> Callable[..., Sized]:
    def apply(*operands: Any) -> Sized:
        return Sized.of(
            function(*(each.value if type(each) is Sized else each for each in operands))
        )

    return apply


def _keeping_size(function: Callable[..., Any]) -> Callable[[Sized], Sized]:
    return lambda operand: Sized(function(operand.value), operand.size)


def _where(test: Any, then: Any, otherwise: Any) -> Sized:
    test, then, otherwise = map(Sized.of, (test, then, otherwise))
    return Sized(
        np.where(test.value, then.value, otherwise.value),
        np.where(test.value, then.size, otherwise.size),
    )


_FUNCTIONS = (
    {name: _on_values(function) for name, function in NUMPY.items()}
    | {name: _keeping_size(NUMPY[name]) for name in ("abs", "re", "im", "conj")}
    | {"where": _where}
)
