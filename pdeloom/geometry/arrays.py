"""Checks and conversions of the arrays that the geometry works on."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from pdeloom.errors import InputError

RELATIVE_TOLERANCE = 1e-9
"""Points closer than this share of a body's size count as one."""

_CACHED_NUMBERS = 2**16


def as_numbers(values: ArrayLike, what: str) -> np.ndarray:
    """A float64 copy of the numbers that define a shape."""
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be real numbers, in rows of equal length.") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{what} must be finite.")
    return numbers


def as_points(points: ArrayLike, dimension: int) -> np.ndarray:
    """An (N, dimension) array, stored by column so that sums over the axes are fast."""
    array = np.asarray(points, dtype=float, order="F")
    if array.ndim != 2 or array.shape[1] != dimension:
        raise InputError(f"Points must have the shape (N, {dimension}), not {array.shape}.")
    return array


def rounding(coordinates: np.ndarray) -> float:
    """The error that a few operations leave in coordinates as large as these."""
    return float(16 * np.finfo(float).eps * np.abs(coordinates).max())


def blocks(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows, short enough that `width` numbers for each stay in the cache."""
    step = max(_CACHED_NUMBERS // width, 16)
    return (slice(start, start + step) for start in range(0, count, step))


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def to_complex(points: np.ndarray) -> np.ndarray:
    """Points of the plane as x + iy, in which turning and projecting are single products."""
    return np.ascontiguousarray(points).view(complex)[:, 0]


def to_points(z: np.ndarray) -> np.ndarray:
    return np.stack([z.real, z.imag], axis=-1)
