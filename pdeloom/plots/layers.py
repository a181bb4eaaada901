"""A real quantity to draw, and the colours that suit it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

_MOST_DECADES = 5
# A field is signed when its smaller side reaches this share of its larger: an overshoot is not.
_SIGNED_SHARE = 0.1
_SPIKE_SHARE = 0.01


class Scale(NamedTuple):
    """A colour map's name, the range that it covers, and the ends that values go beyond."""

    colours: str
    low: float
    high: float
    beyond: str = "neither"


@dataclass(frozen=True, eq=False)
class Layer:
    """`values` has an array for each view. All views share one scale, so that they compare."""

    label: str
    values: list[np.ndarray]
    kind: Literal["field", "error", "share"] = "field"

    @property
    def is_log(self) -> bool:
        return self.kind == "error"

    @cached_property
    def scale(self) -> Scale:
        if self.kind == "share":
            return Scale("GnBu", 0, 1)
        values = np.concatenate([each[np.isfinite(each)] for each in self.values])
        if self.kind == "error":
            return Scale("magma", *_decades(values[values > 0]))
        if not len(values):
            return Scale("viridis", -1, 1)
        colours, (low, high) = "viridis", _bulk(values)
        size = max(-low, high)
        if min(-low, high) > _SIGNED_SHARE * size:
            colours, low, high = "RdBu_r", -size, size
        elif high - low <= 1e-12 * size:
            low, high = low - (0.1 * size or 1), high + (0.1 * size or 1)
        ends = int(values.min() < low) + 2 * int(values.max() > high)
        return Scale(colours, low, high, ("neither", "min", "max", "both")[ends])


def real_parts(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """The field itself, or the modulus and the two parts of a complex one."""
    if not np.iscomplexobj(values):
        return {name: values}
    imaginary = np.where(np.isnan(values), np.nan, values.imag)
    return {f"|{name}|": np.abs(values), f"Re {name}": values.real, f"Im {name}": imaginary}


def _bulk(values: np.ndarray) -> tuple[float, float]:
    """The range, less a singular spike that would leave everything else one colour.

    Where the rest is all but flat, the spike is the picture, and stays.
    """
    least, low, high, most = np.quantile(values, [0, _SPIKE_SHARE, 1 - _SPIKE_SHARE, 1])
    return (low, high) if (most - least) / 50 < high - low < (most - least) / 4 else (least, most)


def _decades(errors: np.ndarray) -> tuple[float, float]:
    """From the largest error down to where few are left, and not to the zeros of a crossing."""
    if not len(errors):
        return 1e-18, 1e-16
    largest = errors.max()
    return np.clip(np.quantile(errors, 0.1), largest / 10**_MOST_DECADES, largest / 100), largest
