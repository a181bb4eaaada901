"""A real quantity to draw, and the colours that suit it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.colors import LogNorm, Normalize

_MOST_DECADES = 5
# A field is signed when its smaller side reaches this share of its larger: an overshoot is not.
_SIGNED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Layer:
    """`values` has an array for each view. All views share one scale, so that they compare."""

    label: str
    values: list[np.ndarray]
    kind: Literal["field", "error", "share"] = "field"

    @property
    def is_log(self) -> bool:
        return self.kind == "error"

    def scale(self) -> tuple[str, Normalize]:
        """The name of a colour map, and the range that it covers."""
        if self.kind == "share":
            return "cividis", Normalize(0, 1)
        values = np.concatenate([each[np.isfinite(each)] for each in self.values])
        if self.kind == "error":
            return "magma", LogNorm(*_decades(values[values > 0]), clip=True)
        low, high = (values.min(), values.max()) if len(values) else (0, 0)
        size = max(-low, high)
        if min(-low, high) > _SIGNED_SHARE * size:
            return "RdBu_r", Normalize(-size, size)
        margin = 0 if high - low > 1e-12 * size else 0.1 * size or 1
        return "viridis", Normalize(low - margin, high + margin)


def real_parts(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """The field itself, or the modulus and the two parts of a complex one."""
    if not np.iscomplexobj(values):
        return {name: values}
    imaginary = np.where(np.isnan(values), np.nan, values.imag)
    return {f"|{name}|": np.abs(values), f"Re {name}": values.real, f"Im {name}": imaginary}


def _decades(errors: np.ndarray) -> tuple[float, float]:
    """From the largest error down to where few are left, and not to the zeros of a crossing."""
    if not len(errors):
        return 1e-18, 1e-16
    largest = errors.max()
    return np.clip(np.quantile(errors, 0.1), largest / 10**_MOST_DECADES, largest / 100), largest
