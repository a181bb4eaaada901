"""The damped linear least-squares problem inside a Gauss-Newton step."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

_GRAM_BLOCK = 128
_LEAST_GRAM_DAMPING = 1e-13


class Residuals(Protocol):
    """All that an optimizer sees: a flat vector of weights, residuals and their Jacobian."""

    weights: Tensor

    def residuals(self) -> Tensor: ...

    def jacobian_slabs(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Consecutive rows of the Jacobian with their residuals, a bounded number at a time."""

    def transposed_product(self, vector: Tensor) -> Tensor:
        """Jᵀ vector, without forming J."""


class Damped(NamedTuple):
    """JᵀJ + diag(penalty), as its Cholesky factor."""

    lower: Tensor
    penalty: Tensor

    def inverse(self, vector: Tensor) -> Tensor:
        half = torch.linalg.solve_triangular(self.lower, vector[:, None], upper=False)
        return torch.linalg.solve_triangular(self.lower.mT, half, upper=True)[:, 0]

    def promised_decrease(self, step: Tensor) -> float:
        """|r|² − |r + J step|², for the step that solves this damped problem."""
        return float((step @ self.lower).square().sum() + step @ (self.penalty * step))


class Linearisation:
    """A Jacobian J at one set of weights, reduced to a square matrix.

    That matrix is JᵀJ, unless its rounding would swamp the `least_damping` that will be asked
    for. Then it is the R of J = QR, which costs about twice as much and has twice the digits.
    """

    def __init__(self, system: Residuals, least_damping: float) -> None:
        self.system, self.weights = system, system.weights
        self._is_qr = least_damping < _LEAST_GRAM_DAMPING
        count = len(self.weights)
        self._square = self.weights.new_zeros(0 if self._is_qr else count, count)
        self.gradient = torch.zeros_like(self.weights)
        residuals: list[Tensor] = []
        for slab, values in system.jacobian_slabs():
            if self._is_qr:
                self._square = _triangle(torch.cat([self._square, slab]) if residuals else slab)
            else:
                _add_lower_gram(self._square, slab)
            self.gradient += values @ slab
            residuals.append(values)
        self.residuals = torch.cat(residuals)
        self._jacobian = slab if len(residuals) == 1 else None
        diagonal = self._square.square().sum(0) if self._is_qr else self._square.diagonal()
        # Marquardt's scaling, with a floor that keeps idle weights from taking huge steps.
        self.metric = diagonal + diagonal.mean()

    def transposed_product(self, vector: Tensor) -> Tensor:
        if self._jacobian is not None:
            return vector @ self._jacobian
        self.system.weights = self.weights
        return self.system.transposed_product(vector)

    def damped(self, damping: float) -> Damped | None:
        """None where rounding leaves the matrix indefinite."""
        penalty = damping * self.metric
        if self._is_qr:
            return Damped(_triangle(torch.cat([self._square, penalty.sqrt().diag()])).mT, penalty)
        matrix = self._square.clone()
        matrix.diagonal().add_(penalty)
        lower, failed = torch.linalg.cholesky_ex(matrix)
        return None if failed else Damped(lower, penalty)


def _triangle(matrix: Tensor) -> Tensor:
    return torch.linalg.qr(matrix, mode="r").R


def _add_lower_gram(gram: Tensor, slab: Tensor) -> None:
    """Cholesky reads only the lower triangle, which takes little over half of the work."""
    for start in range(0, len(gram), _GRAM_BLOCK):
        stop = start + _GRAM_BLOCK
        gram[start:stop, :stop].addmm_(slab[:, start:stop].T, slab[:, :stop])
