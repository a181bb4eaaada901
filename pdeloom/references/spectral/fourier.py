"""Fourier series on a periodic box in one or two dimensions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from math import prod
from typing import Any

import numpy as np

from pdeloom.problems import Axis

Shape = tuple[int, ...]
GAUSS_NODES = 7


@dataclass(frozen=True)
class FourierGrid:
    """Equally spaced points, a power of two along each axis, and the modes that they carry.

    Arrays end in the grid's dimensions. Coefficients are in NumPy's order, with only half of the
    last axis for real fields, and the Nyquist modes are kept at zero.
    """

    axes: tuple[Axis, ...]
    shape: Shape
    is_complex: bool

    def resized(self, shape: Sequence[int]) -> "FourierGrid":
        return _shared_grid(self.axes, tuple(shape), self.is_complex)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([axis.high - axis.low for axis in self.axes])

    @cached_property
    def mode_numbers(self) -> tuple[np.ndarray, ...]:
        numbers = [np.fft.ifftshift(np.arange(-size // 2, size // 2)) for size in self.shape]
        if not self.is_complex:
            numbers[-1] = np.arange(self.shape[-1] // 2 + 1)
        return np.ix_(*numbers)

    @cached_property
    def below_nyquist(self) -> np.ndarray:
        pairs = zip(self.mode_numbers, self.shape, strict=True)
        return np.asarray(prod(2 * abs(k) < n for k, n in pairs))

    @cached_property
    def multiplicity(self) -> np.ndarray:
        """How many modes each stored one stands for: a real field's have mirror images."""
        return self.below_nyquist * np.where(self.is_complex | (self.mode_numbers[-1] == 0), 1.0, 2)

    @cached_property
    def _bands(self) -> np.ndarray:
        pairs = list(zip(self.mode_numbers, self.shape, strict=True))
        bands = [[self.multiplicity * (n <= part * abs(k)) for k, n in pairs] for part in (4, 8)]
        return np.reshape(bands, (2, len(pairs), -1))

    def power(self, modes: np.ndarray) -> np.ndarray:
        """Each row's mean square over the box."""
        return _squares(modes) @ self.multiplicity.ravel()

    def tails(self, modes: np.ndarray) -> np.ndarray:
        """The power in the upper half of each axis's modes, here and on a grid half as fine.

        The result is (2, axes, rows). While the upper half is empty, cubic terms do not alias.
        """
        return self._bands @ _squares(modes).T

    def coordinates(self, offsets: np.ndarray | float = 0.0) -> tuple[np.ndarray, ...]:
        """The points along each axis, ready to broadcast, moved by `offsets` cells."""
        moves = np.broadcast_to(offsets, len(self.axes))
        return np.ix_(
            *(
                axis.low + (axis.high - axis.low) * (np.arange(size) + move) / size
                for axis, size, move in zip(self.axes, self.shape, moves, strict=True)
            )
        )

    def derivative(self, axis_names: Sequence[str]) -> np.ndarray:
        """What differentiating along these axes multiplies each mode by."""
        factor = self.below_nyquist.astype(complex)
        for axis, numbers, length in zip(self.axes, self.mode_numbers, self.lengths, strict=True):
            order = axis_names.count(axis.name)
            factor = factor * 1j**order * (2 * np.pi * numbers / length) ** order
        return factor

    def to_modes(self, values: np.ndarray) -> np.ndarray:
        modes = (np.fft.fft if self.is_complex else np.fft.rfft)(values, norm="forward")
        if len(self.shape) == 2:
            modes = np.fft.fft(modes, axis=-2, norm="forward")
            modes[..., self.shape[0] // 2, :] = 0
        modes[..., self.shape[-1] // 2] = 0
        return modes

    def to_values(self, modes: np.ndarray) -> np.ndarray:
        if len(self.shape) == 2:
            modes = np.fft.ifft(modes, axis=-2, norm="forward")
        return (np.fft.ifft if self.is_complex else np.fft.irfft)(modes, norm="forward")

    def adopt(self, modes: np.ndarray, source: "FourierGrid") -> np.ndarray:
        """Another grid's coefficients, cut or padded with zeros to fit this one."""
        shared = self.resized(list(map(min, self.shape, source.shape)))
        adopted = np.zeros(modes.shape[: -len(self.shape)] + self.below_nyquist.shape, complex)
        both: tuple[Any, ...] = (..., *shared.mode_numbers)
        adopted[both] = modes[both] * shared.below_nyquist
        return adopted

    def project(
        self,
        function: Callable[[tuple[np.ndarray, ...]], np.ndarray],
        node_count: int = GAUSS_NODES,
    ) -> np.ndarray:
        """A function's true Fourier coefficients, by Gauss's rule in every cell.

        Sampling would alias a kink across the periodic ends into every mode, and so leave the
        whole solution with second order.
        """
        sampled = self.to_modes(function(self.coordinates()))
        if np.all(self.tails(sampled)[0] <= 1e-29 * self.power(sampled)):
            return sampled
        nodes, weights = np.polynomial.legendre.leggauss(node_count)
        modes = np.zeros_like(sampled)
        for chosen in map(list, product(range(node_count), repeat=len(self.shape))):
            offsets = (1 + nodes[chosen]) / 2
            phase = prod(
                np.exp(-2j * np.pi * numbers * offset / size)
                for numbers, offset, size in zip(
                    self.mode_numbers, offsets, self.shape, strict=True
                )
            )
            weight = np.prod(weights[chosen] / 2)
            modes += weight * phase * self.to_modes(function(self.coordinates(offsets)))
        return modes

    def angles(self, points: np.ndarray) -> np.ndarray:
        """Points (N, d) with each period mapped to [0, 2π]."""
        return 2 * np.pi * (points - [axis.low for axis in self.axes]) / self.lengths

    def sum_series(self, modes: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Series (..., *modes) at any points (N, d), as a complex array (..., N).

        Of a real field, the value is the real part. The sum over one index of the modes is a
        matrix product; in one dimension, writing k = block + rest makes the two indices.
        """
        modes = modes * self.multiplicity
        angles = self.angles(points)
        outer, inner = self.mode_numbers[0].ravel(), self.mode_numbers[-1].ravel()
        if len(self.shape) == 1:
            block = 2 ** (len(outer).bit_length() // 2)
            count = len(outer) // block * block
            modes = modes[..., :count].reshape(*modes.shape[:-1], -1, block)
            outer, inner = outer[:count:block], np.arange(block)
        rows, row_of = np.unique(angles[:, 0], return_inverse=True)
        columns, column_of = np.unique(angles[:, -1], return_inverse=True)
        partial_sums = np.exp(1j * np.outer(rows, outer)) @ modes
        waves = np.exp(1j * np.outer(columns, inner))
        return np.einsum("...nk,nk->...n", partial_sums[..., row_of, :], waves[column_of])


# Grids are shared, so that what each has worked out is kept.
_shared_grid = lru_cache(maxsize=32)(FourierGrid)


def _squares(modes: np.ndarray) -> np.ndarray:
    return (np.abs(modes) ** 2).reshape(len(modes), -1)
