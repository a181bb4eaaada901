"""How much the gradient of the equations' loss swings, by the second paper's measures."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

WINDOW = 500


class Trace(NamedTuple):
    """One run, step by step. `ratios` is empty unless it has extra fields, and a twin without."""

    label: str
    losses: np.ndarray
    gradients: np.ndarray
    ratios: np.ndarray


def variation(gradients: np.ndarray) -> float | None:
    """The coefficient of variation."""
    return float(gradients.std() / gradients.mean()) if gradients.any() else None


def variance_ratio(plain: np.ndarray, extra: np.ndarray) -> np.ndarray:
    """The first's moving variance over the second's, each after a moving average.

    It is empty for runs that are shorter than the two windows.
    """
    if (steps := min(len(plain), len(extra))) < 2 * WINDOW:
        return np.empty(0)
    variances = sliding_window_view([plain[:steps], extra[:steps]], WINDOW, axis=1).var(-1)
    above, below = sliding_window_view(variances, WINDOW, axis=1).mean(-1)
    return above / below
