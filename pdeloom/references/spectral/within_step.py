"""The fields at any points within one step, each at its own time."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from pdeloom.references.spectral.etdrk4 import Step
from pdeloom.references.spectral.fourier import FourierGrid

ENTRIES_AT_ONCE = 2**15
SINGLE_PRECISION = 3e-7


@dataclass(frozen=True)
class WithinStep:
    """`shares` (fields, components, *modes) is what each component of the state adds to a field.

    `tolerance` is the relative error that summing the series may add.
    """

    grid: FourierGrid
    shares: np.ndarray
    step: Step
    tolerance: float

    def evaluate(self, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The fields (fields, N) at the fractions `theta` of the step, which are sorted."""
        instants, firsts = np.unique(theta, return_index=True)
        if len(instants) <= len(theta) // 32:
            return np.hstack(
                [
                    self.grid.sum_series(_combine(self.shares, self.step.at(instant)), group)
                    for instant, group in zip(instants, np.split(x, firsts[1:]), strict=True)
                ]
            )
        # With a time for each point, sum over space first: once for each power of θ.
        amplitudes, parabola = self.step.fast_part()
        parabolas = self.grid.sum_series(_combine(self.shares, parabola), x)
        return (
            polyval(theta, self._slow_series(x), tensor=False)
            + polyval(theta, parabolas, tensor=False)
            + self._fast_waves(amplitudes, theta, x)
        )

    def _slow_series(self, x: np.ndarray) -> np.ndarray:
        """The slow modes' Taylor series at each point, summed on the least grid that holds them."""
        component, *places = np.nonzero(self.step.is_slow)
        numbers = [k.ravel()[at] for k, at in zip(self.grid.mode_numbers, places, strict=True)]
        sizes = [2 * 2 ** int(np.abs(k).max(initial=1)).bit_length() for k in numbers]
        least = self.grid.resized(list(map(min, sizes, self.grid.shape)))
        series = self.step.slow_part()
        table = np.zeros((len(series), len(self.step.z), *least.below_nyquist.shape), complex)
        np.moveaxis(table, 0, -1)[component, *numbers] = series.T
        return least.sum_series(_combine(least.adopt(self.shares, self.grid), table), x)

    def _fast_waves(self, amplitudes: np.ndarray, theta: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Fast modes are added one by one. Most are faint, and need few digits or none."""
        grid, z = self.grid, self.step.z
        amplitudes = (self.shares * (amplitudes * grid.multiplicity)).reshape(len(self.shares), -1)
        power = grid.power(_combine(self.shares, self.step.end))
        allowed = self.tolerance * np.sqrt(power / z.size)[:, None]
        sizes = np.abs(amplitudes) * np.exp(np.maximum(z.real.ravel() * theta[0], -80))
        is_strong = (sizes * SINGLE_PRECISION > allowed).any(axis=0)
        is_faint = (sizes > allowed).any(axis=0) & ~is_strong
        frequencies = np.reshape(np.broadcast_arrays(z.imag, *grid.mode_numbers), (-1, z.size))
        places = np.column_stack([theta, grid.angles(x)])
        values = np.zeros((len(amplitudes), len(x)), complex)
        for mask, precision in (is_strong, np.float64), (is_faint, np.float32):
            if len(chosen := np.flatnonzero(mask)):
                waves = (np.take(a, chosen, -1) for a in (amplitudes, z.real.ravel(), frequencies))
                values += _sum_waves(places, precision, *waves)
        return values


def _combine(shares: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The fields' modes (..., fields, *modes), from states (..., components, *modes)."""
    if shares.shape[1] == 1:
        return states
    return (shares * np.expand_dims(states, -shares.ndim)).sum(axis=1 - shares.ndim)


def _sum_waves(
    places: np.ndarray,
    precision: type[np.floating],
    amplitudes: np.ndarray,
    growth: np.ndarray,
    frequencies: np.ndarray,
) -> np.ndarray:
    """Σ amplitude·exp(growth·θ + i frequencies·place) at each place, which is (θ, angles)."""
    parts = np.concatenate([amplitudes.real, amplitudes.imag]).T
    scale = np.abs(parts).max()
    parts = (parts / scale).astype(precision)
    turns_per_unit = frequencies / (2 * np.pi)
    sums = []
    for batch in np.array_split(places, len(places) * len(growth) // ENTRIES_AT_ONCE + 1):
        # Whole turns are removed in double precision, whatever the rest is computed in.
        turns = batch @ turns_per_unit
        angles = (turns - np.rint(turns)).astype(precision) * (2 * np.pi)
        cosines, sines = np.cos(angles), np.sin(angles)
        if growth.any():
            decay = np.exp(np.maximum(batch[:, :1] * growth, -40, dtype=precision))
            cosines, sines = cosines * decay, sines * decay
        sums.append(cosines @ parts + 1j * (sines @ parts))
    real, imaginary = np.split(np.concatenate(sums).T.astype(complex), 2)
    return scale * (real + 1j * imaginary)
