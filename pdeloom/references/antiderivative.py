"""The antiderivative of a function on an interval, to rounding error, as piecewise polynomials."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from pdeloom.errors import UnsupportedError

DEGREE = 20
SCAN_POINTS = 4096
MOST_PANELS = 2**14


class Antiderivative:
    """∫ function from 0 to s, for s in [0, 1].

    The function is smooth between successive `edges`, which crowd toward any kink or jump.
    """

    def __init__(self, function: Callable[[np.ndarray], np.ndarray]) -> None:
        starts, series = _resolve(function)
        order = np.argsort(starts)
        self.edges = np.append(starts[order], 1.0)
        self._widths = np.diff(self.edges)
        self._series = chebyshev.chebint(series[order].T, lbnd=-1) * self._widths / 2
        totals = self._series.sum(axis=0)
        self._series[0] += np.cumsum(totals) - totals
        self.total = float(totals.sum())

    def __call__(self, s: np.ndarray) -> np.ndarray:
        panel = np.searchsorted(self.edges[1:-1], s, side="right")
        local = 2 * (s - self.edges[panel]) / self._widths[panel] - 1
        return chebyshev.chebval(local, self._series[:, panel], tensor=False)


def _resolve(function: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Bisect [0, 1] until a Chebyshev series fits each panel; return their starts and series."""
    starts, width, size = np.zeros(1), 1.0, 0.0
    kept_starts, kept_series = [], []
    while len(starts):
        # Wide panels are sampled densely, so that a narrow bump cannot hide between the nodes.
        count = max(2 * DEGREE, int(SCAN_POINTS * width))
        nodes = (1 + np.cos(np.linspace(0, np.pi, count + 1))) / 2
        values = function(starts[:, None] + width * nodes)
        if len(starts) > MOST_PANELS or not np.isfinite(values).all():
            raise UnsupportedError("the initial value is not finite, or is too rough")
        size = max(size, np.abs(values).max())
        series = np.fft.hfft(values, 2 * count)[:, : count + 1] / count
        series[:, 0] /= 2
        fits = np.abs(series[:, DEGREE + 1 :]).max(axis=1) * width <= 1e-16 * size
        kept_starts.append(starts[fits])
        kept_series.append(series[fits, : DEGREE + 1])
        width /= 2
        starts = np.concatenate([starts[~fits], starts[~fits] + width])
    return np.concatenate(kept_starts), np.concatenate(kept_series)
