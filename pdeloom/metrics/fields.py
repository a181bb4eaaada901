"""The errors of a solution that has several fields."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from pdeloom.errors import InputError, suggest
from pdeloom.metrics.inputs import Comparison, Values
from pdeloom.metrics.norms import error_and_size, mape

# A solver's zero is rounding noise: so much smaller than the largest value counts as zero.
_ROUNDING = 1e-13

Fields = Mapping[str, Values]
Result = TypeVar("Result")


def score_fields(
    predicted: Fields, true: Fields, weights: Values = None
) -> dict[str, dict[str, float | None]]:
    """Every metric for each field of `true`.

    A zero field is measured against the largest. MAPE is None where a true value is zero.
    """
    squares = _each_field(predicted, true, weights, lambda c: error_and_size(c, power=2))
    absolutes = _each_field(predicted, true, weights, lambda c: error_and_size(c, power=1))
    extremes = _each_field(predicted, true, weights, _extremes)
    scores: dict[str, dict[str, float | None]] = {}
    for name, yardstick in _yardsticks(squares).items():
        worst, smallest, largest = extremes[name]
        has_zero = yardstick != name or smallest <= _ROUNDING * largest
        scores[name] = {
            "relative_l2": squares[name][0] / squares[yardstick][1],
            "max_error": worst,
            "mae": absolutes[name][0],
            "mape": None if has_zero else mape(predicted[name], true[name], weights=weights),
            "wmape": absolutes[name][0] / absolutes[yardstick][1],
        }
    return scores


def worst_relative_l2(predicted: Fields, true: Fields, weights: Values = None) -> float:
    """The largest relative l2 error among the fields of `true`, as in `score_fields`."""
    squares = _each_field(predicted, true, weights, lambda c: error_and_size(c, power=2))
    return max(squares[name][0] / squares[other][1] for name, other in _yardsticks(squares).items())


def _each_field(
    predicted: Fields, true: Fields, weights: Values, measure: Callable[[Comparison], Result]
) -> dict[str, Result]:
    if not true:
        raise InputError("There is no true field to score against.")
    results = {}
    for name in true:
        if name not in predicted:
            raise InputError(f"The prediction has no field '{name}'. {suggest(name, predicted)}")
        try:
            results[name] = measure(Comparison(predicted[name], true[name], weights, None))
        except InputError as error:
            raise InputError(f"Field '{name}': {error}") from None
    return results


def _extremes(comparison: Comparison) -> tuple[float, float, float]:
    """The largest error, and the smallest and the largest true value."""
    blocks = [(error.max(), size.min(), size.max()) for error, size, _ in comparison]
    errors, smallest, largest = zip(*blocks, strict=True)
    return float(max(errors)), float(min(smallest)), float(max(largest))


def _yardsticks(squares: dict[str, tuple[float, float]]) -> dict[str, str]:
    """For each field, the field whose size its error is divided by."""
    sizes = {name: size for name, (_, size) in squares.items()}
    largest = max(sizes, key=sizes.__getitem__)
    if not sizes[largest]:
        raise InputError("Every true field is zero everywhere, so a relative error is undefined.")
    return {name: name if sizes[name] > _ROUNDING * sizes[largest] else largest for name in sizes}
