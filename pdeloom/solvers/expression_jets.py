"""The jets of formulas of the axes, by evaluating them on jets in place of numbers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from numpy.polynomial import Hermite, Polynomial
from torch import Tensor

from pdeloom.problems import evaluate
from pdeloom.solvers.functions import TORCH
from pdeloom.solvers.jets import Basis, multiply


def expression_jets(
    expressions: Sequence[sympy.Expr], axes: Sequence[sympy.Symbol], basis: Basis, points: Tensor
) -> Tensor:
    """Shaped (channel, expression, point), at points shaped (point, axis)."""
    return evaluate_jets(expressions, coordinate_jets(axes, basis, points)).channels


def coordinate_jets(
    axes: Sequence[sympy.Symbol], basis: Basis, points: Tensor
) -> dict[sympy.Symbol, "Jet"]:
    coordinates = {}
    for number, axis in enumerate(axes):
        channels = points.new_zeros(len(basis), points.shape[0])
        channels[0] = points[:, number]
        if (number,) in basis.channel:
            channels[basis.channel[number,]] = 1
        coordinates[axis] = Jet(basis, channels)
    return coordinates


def evaluate_jets(expressions: Sequence[sympy.Expr], values: Mapping[sympy.Symbol, Any]) -> "Jet":
    """A vector of the expressions. The first of the `values` is a jet; others may be numbers."""
    first = next(iter(values.values()))
    zero = Jet(first.basis, torch.zeros_like(first.channels))
    found = evaluate(sympy.Tuple(*expressions), values, _FUNCTIONS)
    return Jet.stack([zero + value for value in found])


@dataclass(frozen=True)
class Jet:
    """Channels shaped (channel, ..., point), with the arithmetic of a number or of an array."""

    basis: Basis
    channels: Tensor

    @property
    def value(self) -> Tensor:
        return self.channels[0]

    @staticmethod
    def stack(parts: Sequence["Jet"]) -> "Jet":
        return Jet(parts[0].basis, torch.stack([part.channels for part in parts], 1))

    def __getitem__(self, index: Any) -> "Jet":
        index = index if isinstance(index, tuple) else (index,)
        return Jet(self.basis, self.channels[:, *index])

    def sum(self, dimension: int = 0) -> "Jet":
        return Jet(self.basis, self.channels.sum(1 + dimension))

    @property
    def real(self) -> "Jet":
        return Jet(self.basis, self.channels.real)

    def conj(self) -> "Jet":
        return Jet(self.basis, self.channels.conj_physical())

    def exp(self) -> "Jet":
        value = self.value.exp()
        return self.through(lambda _: value)

    def log(self) -> "Jet":
        value = self.value
        return self.through(lambda k: -math.factorial(k - 1) * (-value) ** -k if k else value.log())

    def at_least(self, floor: float) -> "Jet":
        """For a value that only rounding takes below the floor, so the derivatives stay."""
        return Jet(self.basis, torch.cat([self.channels[:1].clamp_min(floor), self.channels[1:]]))

    def __add__(self, other: "Jet | complex | Tensor") -> "Jet":
        if isinstance(other, Jet):
            return Jet(self.basis, self.channels + other.channels)
        return Jet(self.basis, torch.cat([self.channels[:1] + other, self.channels[1:]]))

    def __mul__(self, other: "Jet | complex | Tensor") -> "Jet":
        """A tensor counts as a constant at each point."""
        if not isinstance(other, Jet):
            return Jet(self.basis, self.channels * other)
        dtype = torch.result_type(self.channels, other.channels)
        product = multiply(self.basis, self.channels.to(dtype), other.channels.to(dtype))
        return Jet(self.basis, product)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: "Jet | complex | Tensor") -> "Jet":
        return self + other * -1

    def __truediv__(self, other: "Jet | float | Tensor") -> "Jet":
        return self * other**-1

    def __rtruediv__(self, number: complex) -> "Jet":
        return self**-1 * number

    def __pow__(self, exponent: "Jet | complex") -> "Jet":
        if isinstance(exponent, Jet):
            return (exponent * self.log()).exp()
        derivatives, inverse = [self.value**exponent], self.value.reciprocal()
        for order in range(self.basis.order):
            derivatives.append(derivatives[-1] * inverse * (exponent - order))
        return self.through(derivatives.__getitem__)

    def __rpow__(self, base: float) -> "Jet":
        return (self * math.log(base)).exp()

    def through(self, derivative: Callable[[int], Tensor]) -> "Jet":
        """f(self), by Taylor's series, given each derivative of f at the value."""
        order = self.basis.order
        if not order:
            return Jet(self.basis, derivative(0)[None])
        rest = Jet(self.basis, torch.cat([0 * self.channels[:1], self.channels[1:]]))
        series = rest * (derivative(order) / math.factorial(order))
        for lower in reversed(range(order)):
            series.channels[0] = derivative(lower) / math.factorial(lower)
            series = rest * series if lower else series
        return series


def _cyclic(value: str, slope: str, sign: int, square: int) -> Callable[[Jet], Jet]:
    """A function whose slope is sign × `slope`, and whose second derivative is square × itself."""

    def function(z: Jet) -> Jet:
        pair = TORCH[value](z.value), sign * TORCH[slope](z.value)
        return z.through(lambda order: square ** (order // 2) * pair[order % 2])

    return function


def _riccati(name: str, sign: int) -> Callable[[Jet], Jet]:
    """A function f whose slope is 1 + sign × f²."""

    def function(z: Jet) -> Jet:
        value, polynomials = TORCH[name](z.value), [Polynomial([0, 1])]
        for _ in range(z.basis.order):
            polynomials.append(polynomials[-1].deriv() * Polynomial([1, 0, sign]))
        return z.through(lambda order: _polynomial(polynomials[order], value))

    return function


def _erf(z: Jet) -> Jet:
    slope = 2 / math.sqrt(math.pi) * (-z.value.square()).exp()

    def derivative(order: int) -> Tensor:
        if not order:
            return z.value.erf()
        return slope * _polynomial(Hermite.basis(order - 1).convert(kind=Polynomial), -z.value)

    return z.through(derivative)


def _polynomial(polynomial: Polynomial, values: Tensor) -> Tensor:
    result = torch.zeros_like(values)
    for coefficient in reversed(polynomial.coef.tolist()):
        result = result * values + coefficient
    return result


def _by_channel(name: str) -> Callable[[Jet], Jet]:
    return lambda z: Jet(z.basis, TORCH[name](z.channels))


def _sign(z: Jet) -> Jet:
    return z.through(lambda order: torch.zeros_like(z.value) if order else z.value.sgn())


def _abs(z: Jet) -> Jet:
    if z.channels.is_complex():
        return _by_channel("re")(z * _by_channel("conj")(z)) ** 0.5
    return z * z.value.sgn()


def _maximum(first: Any, second: Any) -> Jet:
    zero = (first if isinstance(first, Jet) else second) * 0
    first, second = zero + first, zero + second
    return Jet(zero.basis, first.channels.where(first.value >= second.value, second.channels))


_FUNCTIONS: Mapping[str, Callable[..., Jet]] = {
    "sin": _cyclic("sin", "cos", 1, -1),
    "cos": _cyclic("cos", "sin", -1, -1),
    "sinh": _cyclic("sinh", "cosh", 1, 1),
    "cosh": _cyclic("cosh", "sinh", 1, 1),
    "tan": _riccati("tan", 1),
    "tanh": _riccati("tanh", -1),
    "exp": Jet.exp,
    "log": Jet.log,
    "sqrt": lambda z: z**0.5,
    "erf": _erf,
    "abs": _abs,
    "sign": _sign,
    "atan2": lambda y, x: _by_channel("im")((x + y * 1j).log()),
    "maximum": _maximum,
    "minimum": lambda first, second: _maximum(first * -1, second * -1) * -1,
    **{name: _by_channel(name) for name in ("re", "im", "conj")},
}
