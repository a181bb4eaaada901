"""Errors and variable interpretability, for arrays, lists or tensors. Needs NumPy alone."""

from pdeloom.metrics.fields import score_fields, worst_relative_l2
from pdeloom.metrics.interpretability import (
    Alignment,
    subspace_alignment,
    svd_factors,
    variable_interpretability,
)
from pdeloom.metrics.norms import mae, mape, max_error, relative_l2, wmape

__all__ = [
    "Alignment",
    "mae",
    "mape",
    "max_error",
    "relative_l2",
    "score_fields",
    "subspace_alignment",
    "svd_factors",
    "variable_interpretability",
    "wmape",
    "worst_relative_l2",
]
