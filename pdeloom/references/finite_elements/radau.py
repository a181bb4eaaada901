"""One step of the Radau IIA method with four stages.

It is L-stable, so data that disagree cause no ringing. Its order is 7 at the ends of steps, and 5
for the polynomial through the stages, which gives the solution in between.
"""

import numpy as np
from numpy.polynomial import legendre

from pdeloom.references.finite_elements.factors import Factors, SingularMatrixError
from pdeloom.references.finite_elements.system import System

STAGES = 4
_ROOTS = np.concatenate([[-1], legendre.legroots([0] * (STAGES - 1) + [-1, 1])])
TO_LEGENDRE = np.linalg.inv(legendre.legvander(_ROOTS, STAGES))
"""From the values at the start and the stages to the coefficients of their polynomial."""

_RATES = (2 * legendre.legval(_ROOTS[1:], legendre.legder(TO_LEGENDRE))).T[:, 1:]
_EIGENVALUES, _EIGENVECTORS = np.linalg.eig(_RATES)
_TO_EIGENBASIS = np.linalg.inv(_EIGENVECTORS)


class Radau:
    """Keeps its factors for as long as the step's length stays the same and they converge."""

    def __init__(self, system: System, instant: float) -> None:
        self._system, self._free, self._instant = system, system.constraints.free, instant
        self._length: float | None = None
        self._factors: dict[int, Factors] = {}
        # The eigenvalues come in conjugate pairs, of which a real system needs one.
        self._modes = np.flatnonzero((_EIGENVALUES.imag > 0) | (system.dtype is complex)).tolist()
        self._load: np.ndarray | None = None

    def step(
        self, state: np.ndarray, time: float, length: float, accuracy: float
    ) -> np.ndarray | None:
        """The states at the stages, or None if the iteration for them does not converge."""
        with np.errstate(all="ignore"):
            if length == self._length:
                stages = self._iterate(state, time, length, accuracy)
                if stages is not None:
                    return stages
            try:
                self._factor(state, time, length)
            except SingularMatrixError:
                return None
            return self._iterate(state, time, length, accuracy)

    def _factor(self, state: np.ndarray, time: float, length: float) -> None:
        system = self._system
        if self._length is None or not system.has_fixed_jacobian:
            middle = (state, system.zeros(), time + length / 2)
            self._stiffness = system.jacobian(*middle)
            self._mass = system.jacobian(*middle, by_rate=True)
        self._length = None
        self._factors.clear()
        for mode in self._modes:
            matrix = _EIGENVALUES[mode] / length * self._mass + self._stiffness
            self._factors[mode] = Factors(self._free.T @ matrix @ self._free)
        self._length = length

    def _iterate(
        self, state: np.ndarray, time: float, length: float, accuracy: float
    ) -> np.ndarray | None:
        system, free = self._system, self._free
        # The last stage stays just short of the step's end, where the data may jump.
        times = time + (length - self._instant) * (_ROOTS[1:] + 1) / 2
        changes = np.array([system.constraints.held(each) for each in times])
        changes -= system.constraints.held_part(state)
        last = np.inf
        for _ in range(12):
            stages = zip(state + changes, _RATES @ changes / length, times, strict=True)
            residuals = _TO_EIGENBASIS @ [free.T @ self._residual(*each) for each in stages]
            solved = [self._factors[mode].solve(-residuals[mode]) for mode in self._modes]
            correction = _EIGENVECTORS[:, self._modes] @ solved
            if system.dtype is float:
                correction = 2 * correction.real
            changes += correction @ free.T
            size = float(np.linalg.norm(correction))
            if system.has_fixed_jacobian or size <= accuracy * np.linalg.norm(state + changes):
                return state + changes
            if not size < last / 2:
                return None
            last = size
        return None

    def _residual(self, state: np.ndarray, rate: np.ndarray, time: float) -> np.ndarray:
        system = self._system
        if not system.has_fixed_jacobian:
            return system.residual(state, rate, time)
        if self._load is None or not system.is_autonomous:
            self._load = system.residual(system.zeros(), system.zeros(), time)
        return self._stiffness @ state + self._mass @ rate + self._load
