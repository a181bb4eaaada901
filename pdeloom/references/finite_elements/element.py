"""Lagrange triangles, evaluated at many points at once."""

from functools import cache

import numpy as np
from skfem import ElementTriP3, ElementTriP4
from skfem.quadrature import get_quadrature
from skfem.refdom import RefTri

DEGREE = 4
"""The degree of the geometry, and of every field but a pressure."""

_points, WEIGHTS = get_quadrature(RefTri, 2 * DEGREE + 2)
POINTS = _points.T
"""A quadrature rule on the triangle with corners (0, 0), (1, 0) and (0, 1)."""


class Element:
    """One of scikit-fem's elements, with its basis as a matrix over the monomials.

    The nodes on its edges move to Lobatto's points. Between evenly spaced nodes, fluid would leak
    through a curved slip wall and spoil the pressure.
    """

    def __init__(self, degree: int) -> None:
        self.degree = degree
        self.definition = {3: ElementTriP3, 4: ElementTriP4}[degree]()
        shares = barycentric(self.definition.doflocs)
        on_edge = shares.min(axis=1) < 0.5 / degree
        shares[on_edge] = lobatto(degree)[np.rint(degree * shares[on_edge]).astype(int)]
        self.nodes = shares[:, 1:]
        self._powers = np.array([(n - j, j) for n in range(degree + 1) for j in range(n + 1)])
        self._coefficients = np.linalg.inv(self._monomials(self.nodes, self._powers))

    def values(self, points: np.ndarray) -> np.ndarray:
        """(points, nodes)"""
        return self._monomials(points, self._powers) @ self._coefficients

    def slopes(self, points: np.ndarray) -> np.ndarray:
        """(points, 2, nodes)"""
        by_axis = [
            self._monomials(points, np.maximum(self._powers - step, 0)) * (self._powers @ step)
            for step in np.eye(2, dtype=int)
        ]
        return np.stack([monomials @ self._coefficients for monomials in by_axis], axis=1)

    def detail(self, nodal_values: np.ndarray) -> np.ndarray:
        """Per cell, the mean square of what polynomials of one degree less cannot represent."""
        root_weights = np.sqrt(2 * WEIGHTS)[:, None]
        modes, _ = np.linalg.qr(root_weights * self._monomials(POINTS, self._powers))
        highest = modes[:, -(self.degree + 1) :]
        amplitudes = nodal_values @ ((root_weights * self.values(POINTS)).T @ highest)
        return np.sum(np.abs(amplitudes) ** 2, axis=-1)

    def _monomials(self, points: np.ndarray, powers: np.ndarray) -> np.ndarray:
        # Centring keeps the monomials well conditioned.
        x, y = (np.vander(each - 1 / 3, self.degree + 1, increasing=True) for each in points.T)
        return x[:, powers[:, 0]] * y[:, powers[:, 1]]


@cache
def element(degree: int = DEGREE) -> Element:
    return Element(degree)


def lobatto(degree: int) -> np.ndarray:
    """The degree + 1 points of Lobatto's rule on [0, 1]."""
    inner = np.polynomial.Legendre.basis(degree).deriv().roots()
    return (np.concatenate([[-1], inner, [1]]) + 1) / 2


def barycentric(points: np.ndarray) -> np.ndarray:
    return np.concatenate([1 - points.sum(axis=-1, keepdims=True), points], axis=-1)
