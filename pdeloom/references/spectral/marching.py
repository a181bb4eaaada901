"""March through time, choosing each step's length and number of modes."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from math import floor, log2, prod

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.references.spectral.equations import PeriodicEquations
from pdeloom.references.spectral.etdrk4 import ModalSystem
from pdeloom.references.spectral.fourier import FourierGrid, Shape
from pdeloom.references.spectral.trajectory import Trajectory

SHORTEST_STEP = 2.0**-44
"""As a fraction of the whole time. A step this short is taken whatever its error."""


@dataclass(frozen=True)
class Accuracy:
    """What one march aims at: relative errors of each step, and of each grid."""

    step_error: float
    tail: float
    longest_step: float
    least_shape: Shape
    most_points: int


class March:
    """One pass from the initial value to the end.

    Errors are relative to each field's `mean_squares`, taken from an earlier pass. The first pass
    measures every field against the largest value so far.
    """

    def __init__(
        self,
        equations: PeriodicEquations,
        system_on: Callable[[Shape], ModalSystem],
        accuracy: Accuracy,
        earlier: "March | None",
    ) -> None:
        self.trajectory = Trajectory(equations)
        self.mean_squares = np.zeros(len(equations.problem.fields))
        self.tail = 0.0
        """An estimate of the relative error from the modes that the grids left out."""
        self.last_shape = accuracy.least_shape
        self._time, self._system_on, self._accuracy = equations.time, system_on, accuracy
        self._duration = self._time.high - self._time.low
        self._is_first = earlier is None
        known = self.mean_squares if earlier is None else earlier.mean_squares
        self._scales = np.maximum(known, max(1e-20 * known.max(), np.finfo(float).tiny))

    def run(self, grid: FourierGrid, modes: np.ndarray) -> Generator[None, None, None]:
        """March from the initial `modes`, yielding at each step so that a caller can give up.

        Steps come in pairs, checked against one of twice the length. That grades the first ones
        toward a kink in the initial value, whose many modes are shed as diffusion damps them.
        """
        time, accuracy = self._time, self._accuracy
        system, state = self._start(grid, modes)
        t, h = time.low, accuracy.longest_step
        shortest = max(SHORTEST_STEP * self._duration, 4 * np.spacing(abs(time.high)))
        while time.high - t > shortest:
            yield
            h = min(h, (time.high - t) / 2)
            with np.errstate(all="ignore"):
                forcing = system.forcing(t, state)
                first = system.step(t, state, h, forcing)
                end = system.step(t + h, first.end, h).end
                modes = system.to_modes(end)
                power = self._power(system.grid, modes)
                gap = system.to_modes(end - system.step(t, state, 2 * h, forcing).end)
                scales = self._scales_after(power)
                error = np.sqrt((self._power(system.grid, gap) / scales).max())
            if not np.isfinite(error) and h <= shortest:
                raise UnsupportedError(f"the solution blows up near {time.name} = {t:.6g}")
            if error <= accuracy.step_error or h <= shortest:
                self._scales = scales
                tails = self._tails(system.grid, modes * self._lasting(system, t + 2 * h))
                if finer := self._finer(system, tails):
                    system, state = finer, finer.adopt(state, system)
                    continue
                self.trajectory.record(t, h, system, state)
                self.trajectory.record(t + h, h, system, first.end)
                self.mean_squares += power * 2 * h / self._duration
                following = self._system_on(self._coarser(system.grid.shape, tails))
                t, system, state = t + 2 * h, following, following.adopt(end, system)
            h = max(self._next_length(h, error), shortest)
        self.last_shape = system.grid.shape

    def _start(self, grid: FourierGrid, modes: np.ndarray) -> tuple[ModalSystem, np.ndarray]:
        """The coarsest grid that carries the initial value, and the state on it."""
        self._scales = self._scales_after(self._power(grid, modes))
        # A system is costly to build on a large grid, so first shed the modes that are empty.
        for counts_damping in (False, True):
            while True:
                lasting = 1.0
                if counts_damping:
                    lasting = self._lasting(self._system_on(grid.shape), self._time.low)
                tails = self._tails(grid, modes * lasting)
                if not counts_damping:
                    tails[0] = 0
                coarser = grid.resized(self._coarser(grid.shape, tails))
                if coarser == grid:
                    break
                grid, modes = coarser, coarser.adopt(modes, grid)
        system = self._system_on(grid.shape)
        return system, system.from_modes(modes)

    def _power(self, grid: FourierGrid, modes: np.ndarray) -> np.ndarray:
        return grid.power(modes[: len(self._scales)])

    def _scales_after(self, power: np.ndarray) -> np.ndarray:
        return np.maximum(self._scales, power.max() if self._is_first else power)

    def _lasting(self, system: ModalSystem, t: float) -> np.ndarray:
        """Weights that let off the modes which die within the first hundredth of the time."""
        lifetime = 0.5 / np.maximum(system.damping, 1 / self._duration)
        return np.sqrt(np.minimum(1, 100 * (t - self._time.low + lifetime) / self._duration))

    def _tails(self, grid: FourierGrid, modes: np.ndarray) -> np.ndarray:
        """The error along each axis, on this grid and on one half as fine: (2, axes).

        Behind a kink, what a grid leaves out is 0.4 times the upper half of what it carries.
        """
        return 0.5 * np.sqrt((grid.tails(modes[: len(self._scales)]) / self._scales).max(axis=-1))

    def _finer(self, system: ModalSystem, tails: np.ndarray) -> ModalSystem | None:
        shape, worst = list(system.grid.shape), np.argmax(tails[0])
        if tails[0, worst] <= self._accuracy.tail or prod(shape) >= self._accuracy.most_points:
            return None
        shape[worst] *= 2
        return self._system_on(tuple(shape))

    def _coarser(self, shape: Shape, tails: np.ndarray) -> Shape:
        """The shape, halved along each axis that can spare it. Notes the error that is left."""
        spare = (tails[1] <= self._accuracy.tail / 2) & np.greater(
            shape, self._accuracy.least_shape
        )
        self.tail = max(self.tail, np.where(spare, tails[1], tails[0]).max())
        return tuple(size // 2 if halve else size for size, halve in zip(shape, spare, strict=True))

    def _next_length(self, h: float, error: float) -> float:
        """Lengths come from a ladder, so that the weights of a step can be used again."""
        longest = self._accuracy.longest_step
        factor = 0.9 * (self._accuracy.step_error / max(error, 1e-300)) ** 0.2
        length = h * (min(max(factor, 0.1), 4) if np.isfinite(error) else 0.1)
        return longest * 2 ** min(0, floor(3 * log2(length / longest) + 1e-6) / 3)
