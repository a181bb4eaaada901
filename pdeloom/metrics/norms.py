"""The errors of one field.

`weights` are quadrature weights: they multiply the squared or the absolute errors. `mask` is True
where a point counts. Both have the values' shape.
"""

import math

import numpy as np

from pdeloom.errors import InputError
from pdeloom.metrics.inputs import Comparison, Values


class PowerMean:
    """(Σ w xᵖ / Σ w)^(1/p) over blocks, kept in units of the largest x and w seen so far.

    So neither 1e200 nor 1e-200 is ever squared.
    """

    def __init__(self, power: int) -> None:
        self._power = power
        self._largest = self._heaviest = self._sum = self._weight = 0.0

    def add(self, sizes: np.ndarray, weights: np.ndarray | None) -> None:
        largest = max(self._largest, float(sizes.max()))
        heaviest = 1.0 if weights is None else max(self._heaviest, float(weights.max()))
        if weights is not None:
            weights = weights / heaviest
        self._sum *= self._heaviest / heaviest
        self._weight *= self._heaviest / heaviest
        self._weight += len(sizes) if weights is None else float(weights.sum())
        if 0 < largest < math.inf:
            terms = sizes / largest
            if self._power == 2:
                terms *= terms
            self._sum *= (self._largest / largest) ** self._power
            self._sum += float(terms.sum() if weights is None else terms @ weights)
        self._largest, self._heaviest = largest, heaviest

    @property
    def value(self) -> float:
        if self._largest == math.inf:
            return math.inf
        return self._largest * (self._sum / self._weight) ** (1 / self._power)


def relative_l2(
    predicted: Values, true: Values, *, weights: Values = None, mask: Values = None
) -> float:
    """‖predicted − true‖₂ / ‖true‖₂."""
    return _ratio(*error_and_size(Comparison(predicted, true, weights, mask), power=2))


def max_error(
    predicted: Values, true: Values, *, weights: Values = None, mask: Values = None
) -> float:
    """The largest |predicted − true|. Weights only leave out the points where they are zero."""
    return max(float(error.max()) for error, _, _ in Comparison(predicted, true, weights, mask))


def mae(predicted: Values, true: Values, *, weights: Values = None, mask: Values = None) -> float:
    """The mean of |predicted − true|."""
    mean = PowerMean(1)
    for error, _, weight in Comparison(predicted, true, weights, mask):
        mean.add(error, weight)
    return mean.value


def mape(predicted: Values, true: Values, *, weights: Values = None, mask: Values = None) -> float:
    """The mean of |predicted − true| / |true|, as a fraction: 0.01 is 1%."""
    mean = PowerMean(1)
    for error, size, weight in Comparison(predicted, true, weights, mask):
        if not size.all():
            raise InputError(
                "MAPE is undefined where `true` is zero. Use wmape, or mask those points."
            )
        mean.add(error / size, weight)
    return mean.value


def wmape(predicted: Values, true: Values, *, weights: Values = None, mask: Values = None) -> float:
    """Σ|predicted − true| / Σ|true|, as a fraction."""
    return _ratio(*error_and_size(Comparison(predicted, true, weights, mask), power=1))


def error_and_size(comparison: Comparison, power: int) -> tuple[float, float]:
    """The power means of |predicted − true| and of |true|."""
    errors, sizes = PowerMean(power), PowerMean(power)
    for error, size, weight in comparison:
        errors.add(error, weight)
        sizes.add(size, weight)
    return errors.value, sizes.value


def _ratio(error: float, size: float) -> float:
    if not size:
        raise InputError(
            "`true` is zero everywhere, so a relative error is undefined. Use mae or max_error."
        )
    return error / size
