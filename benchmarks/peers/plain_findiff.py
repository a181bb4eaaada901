"""The L-shape by findiff's second-order Laplacian on one grid, with no extrapolation."""

import numpy as np
from findiff import Diff
from scipy.sparse.linalg import splu


def prepare(problem, size, grading):
    """`size` cells across. The nodes crowd toward the corner as the power `grading`."""
    even = np.linspace(-1, 1, size // 2 * 2 + 1)
    x = np.sign(even) * np.abs(even) ** grading
    spacing = x[1] - x[0] if grading == 1 else x

    def solve():
        along_x, along_y = np.meshgrid(even, even, indexing="ij")
        in_notch = np.minimum(along_x, along_y) > -1e-12
        is_free = ~in_notch & (np.maximum(abs(along_x), abs(along_y)) < 1)
        laplacian = (Diff(0, spacing) ** 2 + Diff(1, spacing) ** 2).matrix(is_free.shape)
        free = np.flatnonzero(is_free)
        # This is several times faster than findiff's own PDE class, which keeps the fixed nodes.
        matrix = laplacian.tocsr()[free][:, free].tocsc()
        factors = splu(matrix, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        u = np.zeros(is_free.shape)
        u[is_free] = factors.solve(-np.ones(len(free)))
        return [x, x], u

    return solve
