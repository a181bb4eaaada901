"""Variable interpretability (VI): how well one axis's learned factors span the true ones."""

from typing import NamedTuple

import numpy as np

from pdeloom.errors import InputError
from pdeloom.metrics.inputs import Values, as_array, check_finite, wide_type

_RANK_CUTOFF = 1e-8


class Alignment(NamedTuple):
    vi: float
    learned_rank: int
    target_rank: int


def variable_interpretability(learned: Values, target: Values) -> float:
    """The mean squared cosine of the principal angles between the centred columns' spans.

    `learned` is (N, r) and `target` is (N, s); (N,) is one column. The result is in [0, 1].
    """
    return subspace_alignment(learned, target).vi


def subspace_alignment(learned: Values, target: Values) -> Alignment:
    """VI with the two ranks. It has min(ranks) angles, so a low learned rank can still score 1."""
    learned_basis, target_basis = _basis(learned, "learned"), _basis(target, "target")
    if len(learned_basis) != len(target_basis):
        raise InputError(
            f"`learned` has {len(learned_basis)} rows and `target` has {len(target_basis)}."
            " Each needs one row for each of the same points."
        )
    ranks = learned_basis.shape[1], target_basis.shape[1]
    if not ranks[1]:
        raise InputError("`target` is constant: it has no variation to recover, so no VI.")
    if not ranks[0]:
        return Alignment(0.0, *ranks)
    # The cosines are the product's singular values, whose squares sum to its Frobenius norm's.
    squared_cosines = float(np.linalg.norm(learned_basis.conj().T @ target_basis)) ** 2
    return Alignment(min(squared_cosines / min(ranks), 1.0), *ranks)


def svd_factors(values: Values, energy: float = 0.999) -> list[np.ndarray]:
    """Targets for values on a tensor grid that do not separate.

    For each axis, the fewest singular vectors, (n_axis, s), that hold this share of Σ|values|².
    """
    if not 0 < energy <= 1:
        raise InputError(f"`energy` is a share, above 0 and at most 1, not {energy}.")
    array = as_array(values, "values")
    check_finite(array, "values", "Factors need a value at every node of the grid.")
    array = array.astype(wide_type(array))
    if not array.any():
        raise InputError("`values` is zero everywhere, so it has no factors.")
    array /= np.abs(array).max()
    factors = []
    for axis, size in enumerate(array.shape):
        unfolded = np.moveaxis(array, axis, -1).reshape(-1, size)
        # The triangle has the same right singular vectors, and is only size × size.
        _, singular, vectors = np.linalg.svd(np.linalg.qr(unfolded, mode="r"), full_matrices=False)
        held = np.cumsum(singular[singular > _RANK_CUTOFF * singular[0]] ** 2)
        factors.append(vectors[: np.searchsorted(held, energy * held[-1]) + 1].T)
    return factors


def _basis(values: Values, name: str) -> np.ndarray:
    """An orthonormal basis of the centred columns' span, less what rounding could have made."""
    given = as_array(values, name)
    if given.ndim not in (1, 2):
        raise InputError(f"`{name}` must have the shape (N,) or (N, columns), not {given.shape}.")
    check_finite(given, name)
    columns: np.ndarray = given.reshape(len(given), -1).astype(wide_type(given), order="F")
    columns = columns[:, columns.any(axis=0)]
    columns /= np.abs(columns).max(axis=0)
    noise = _precision(values, given) * np.linalg.norm(columns, axis=0)
    columns -= columns.mean(axis=0)
    # Normalising would blow up the noise of a nearly constant column. This scale keeps every
    # column's noise below the cutoff.
    columns /= np.maximum(np.linalg.norm(columns, axis=0), noise / _RANK_CUTOFF)
    vectors, singular, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, singular > _RANK_CUTOFF * singular.max(initial=1.0)]


def _precision(values: Values, array: np.ndarray) -> float:
    """The relative error that the values' own type, and arithmetic in it, leave in them."""
    if "bfloat16" in str(getattr(values, "dtype", "")):
        stored = 2.0**-7
    elif "float16" in str(getattr(values, "dtype", "")):
        stored = 2.0**-10
    else:
        stored = float(np.finfo(array.dtype).eps) if array.dtype.kind in "fc" else 0.0
    return max(4 * stored, 64 * float(np.finfo(float).eps))
