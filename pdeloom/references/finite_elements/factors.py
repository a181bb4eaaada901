"""Sparse LU factors of a matrix with a symmetric pattern, in any units."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

_PRESSURE_SHIFT = 1e-9


class SingularMatrixError(ArithmeticError):
    pass


class Factors:
    """Pivots stay on the diagonal, which keeps the factors several times sparser.

    The last `pressures` unknowns have none, and get a tiny one; Newton's method, which uses the
    true residual, removes its effect. The `pinned` unknown gets 1 added to its scaled pivot.
    """

    def __init__(
        self, matrix: sparse.csr_array, pressures: int = 0, pinned: int | None = None
    ) -> None:
        others = matrix.shape[0] - pressures
        magnitudes = abs(matrix)
        pivots = magnitudes[:others, :others].max(axis=1).toarray()
        schur_pivots = magnitudes[others:, :others].power(2) @ (1 / pivots)
        self.scale = np.concatenate([pivots, schur_pivots]) ** -0.5
        shift = np.zeros(len(self.scale))
        shift[others:] = -_PRESSURE_SHIFT
        if pinned is not None:
            shift[pinned] = -1 if pressures else np.copysign(1, matrix[pinned, pinned].real)
        scaling = sparse.diags_array(self.scale)
        scaled = (scaling @ matrix @ scaling + sparse.diags_array(shift)).tocsc()
        if not np.isfinite(scaled.data).all():
            raise SingularMatrixError
        try:
            self._lu = splu(
                scaled, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
            )
        except RuntimeError:
            raise SingularMatrixError from None

    def solve(self, right_side: np.ndarray) -> np.ndarray:
        return self.scale * self._lu.solve(self.scale * right_side)

    def is_singular(self) -> bool:
        """Whether the matrix is singular but for rounding."""
        noise = np.random.default_rng(0).uniform(size=len(self.scale))
        return not np.abs(self._lu.solve(noise)).max() < 1e13
