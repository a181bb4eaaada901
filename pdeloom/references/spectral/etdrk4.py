"""Exponential Runge-Kutta steps of fourth order (Krogstad's), and the solution within a step."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import factorial

import numpy as np

from pdeloom.references.spectral.equations import LinearTerms, PeriodicEquations, Remainder
from pdeloom.references.spectral.fourier import Shape

SLOW = 0.5
"""Where |λh| is below this, functions of λh are summed as Taylor series, which do not cancel."""
TAYLOR_TERMS = 15


@dataclass(frozen=True)
class Step:
    """One step of c' = λc + n, with z = λh, and n at the start, middle and end."""

    z: np.ndarray
    start: np.ndarray
    end: np.ndarray
    h: float
    forcing: tuple[np.ndarray, np.ndarray, np.ndarray]

    @cached_property
    def parabola(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coefficients of 1, θ and θ² in h·n, where θ goes from 0 to 1 over the step."""
        first, middle, last = (self.h * values for values in self.forcing)
        return first, 4 * middle - 3 * first - last, 2 * (first + last) - 4 * middle

    def at(self, theta: float) -> np.ndarray:
        """The exact solution with n replaced by its parabola.

        Unlike an interpolant, it holds for modes that turn or decay many times within the step.
        """
        (phi0, phi1, phi2, phi3), (n0, n1, n2) = _phi(self.z * theta), self.parabola
        return phi0 * self.start + theta * (phi1 * n0 + theta * (phi2 * n1 + 2 * theta * phi3 * n2))

    @cached_property
    def is_slow(self) -> np.ndarray:
        return np.abs(self.z) < SLOW

    def slow_part(self) -> np.ndarray:
        """The same solution as a Taylor series in θ, for the slow modes: (powers, slow modes)."""
        z, forced = self.z[self.is_slow], [each[self.is_slow] for each in self.parabola]
        series = [self.start[self.is_slow]]
        for power in range(1, TAYLOR_TERMS):
            series.append((z * series[-1] + (forced[power - 1] if power <= 3 else 0)) * (1 / power))
        return np.array(series)

    def fast_part(self) -> tuple[np.ndarray, np.ndarray]:
        """The same as a·exp(zθ) + a parabola in θ: a, and its coefficients. Zero if slow."""
        inverse = np.divide(1, self.z, out=np.zeros_like(self.z), where=~self.is_slow)
        n0, n1, n2 = self.parabola
        p2 = -n2 * inverse
        p1 = (2 * p2 - n1) * inverse
        p0 = (p1 - n0) * inverse
        return np.where(self.is_slow, 0, self.start - p0), np.array([p0, p1, p2])


class ModalSystem:
    """The equations on one grid as c' = λc + n(t, c), in the eigenvectors of their linear part.

    `shift` holds terms that move from the remainder into the linear part.
    """

    def __init__(self, equations: PeriodicEquations, shape: Shape, shift: LinearTerms) -> None:
        self.grid = equations.grid(shape)
        self._remainder = Remainder(equations, self.grid)
        shifted = equations.matrices(shift, self.grid)
        linear = equations.matrices(equations.linear, self.grid) + shifted
        self.rates, self.vectors, self._inverse, coupling = _diagonalise(linear)
        # The times in which each mode decays and changes, at the slowest, up to the whole time.
        least_rate = 1 / (equations.time.high - equations.time.low)
        self.lifetime = 1 / np.maximum(-self.rates.real.max(axis=0), least_rate)
        self.period = 1 / np.maximum(np.abs(self.rates).min(axis=0), least_rate)
        self._leftover = coupling - shifted
        self._margin = equations.margin
        self._is_scalar = len(linear) == 1
        self._weights = lru_cache(maxsize=4)(self._compute_weights)

    def to_modes(self, state: np.ndarray) -> np.ndarray:
        return state if self._is_scalar else _apply(self.vectors, state)

    def from_modes(self, modes: np.ndarray) -> np.ndarray:
        return modes if self._is_scalar else _apply(self._inverse, modes)

    def adopt(self, state: np.ndarray, source: "ModalSystem") -> np.ndarray:
        """A state of the same equations on another grid, moved to this one."""
        if source is self:
            return state
        return self.from_modes(self.grid.adopt(source.to_modes(state), source.grid))

    def forcing(self, t: float, state: np.ndarray) -> np.ndarray:
        modes = self.to_modes(state)
        return self.from_modes(self._remainder(t, modes) + _apply(self._leftover, modes))

    def step(self, t: float, state: np.ndarray, h: float, n1: np.ndarray | None = None) -> Step:
        """One step of length h. `n1` is the forcing at its start, if that is known."""
        z, half, whole, a21, a32, a41, a43, b1, b2, b4 = self._weights(h)
        if n1 is None:
            n1 = self.forcing(t + self._margin, state)
        stage = half * state + a21 * n1
        n2 = self.forcing(t + h / 2, stage)
        n3 = self.forcing(t + h / 2, stage + a32 * (n2 - n1))
        free = whole * state
        n4 = self.forcing(t + h - self._margin, free + a41 * n1 + a43 * n3)
        middle = 0.5 * (n2 + n3)
        return Step(z, state, free + b1 * n1 + b2 * middle + b4 * n4, h, (n1, middle, n4))

    def _compute_weights(self, h: float) -> tuple[np.ndarray, ...]:
        z = self.rates * h
        half, half1, half2, half3 = _phi(z / 2)
        # The φ functions of z, from those of z/2.
        phi1 = (half + 1) * half1 / 2
        phi2 = (half * half2 + half1 + half2) / 4
        phi3 = (half * half3 + half1 / 2 + half2 + half3) / 8
        stages = half1 / 2, half2, phi1 - 2 * phi2, 2 * phi2
        ends = phi1 - 3 * phi2 + 4 * phi3, 4 * phi2 - 8 * phi3, 4 * phi3 - phi2
        return z, half, half * half, *(h * weight for weight in stages + ends)


def _phi(z: np.ndarray) -> list[np.ndarray]:
    """φ₀ = exp(z) to φ₃, where φₖ₊₁ = (φₖ − 1/k!) / z."""
    slow = np.abs(z) < SLOW
    small, inverse = z[slow], 1 / np.where(slow, 1, z)
    phis = [np.exp(z)]
    for k in range(3):
        phis.append((phis[k] - 1 / factorial(k)) * inverse)
    series = np.zeros_like(small)
    for k in range(TAYLOR_TERMS, 0, -1):
        series = series * small + 1 / factorial(k)
        if k <= 3:
            phis[k][slow] = series
    return phis


def _diagonalise(matrices: np.ndarray) -> tuple[np.ndarray, ...]:
    """Eigenvalues (rows, *modes), eigenvectors, their inverse, and what these leave out.

    Where two eigenvalues nearly meet, the eigenvectors may too. There only the diagonal is taken,
    and the coupling is left out, to be stepped with the remainder.
    """
    size = len(matrices)
    if size == 1:
        return matrices[0], np.ones_like(matrices), np.ones_like(matrices), np.zeros_like(matrices)
    stack = np.moveaxis(matrices, (0, 1), (-2, -1))
    rates, vectors = np.linalg.eig(stack)
    first, second = np.triu_indices(size, 1)
    gaps = np.abs(rates[..., first] - rates[..., second]).min(axis=-1)
    close = gaps <= 1e-3 * np.abs(rates).max(axis=-1)
    rates[close] = np.diagonal(stack[close], axis1=-2, axis2=-1)
    vectors[close] = np.eye(size)
    coupling = stack * close[..., None, None] * (1 - np.eye(size))
    squares = (vectors, np.linalg.inv(vectors), coupling)
    return np.moveaxis(rates, -1, 0).copy(), *(
        np.moveaxis(square, (-2, -1), (0, 1)).copy() for square in squares
    )


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    result = matrices[:, 0] * vectors[0]
    for column in range(1, len(vectors)):
        result += matrices[:, column] * vectors[column]
    return result
