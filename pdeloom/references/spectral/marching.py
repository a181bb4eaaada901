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
CHEAP_POINTS = 2048
LEAST_TAIL = 1e-14


@dataclass(frozen=True)
class Accuracy:
    """What one march aims at: relative errors of each step, and of each grid."""

    step_error: float
    tail: float
    longest_step: float
    least_shape: Shape
    most_points: int

    def allowed_tail(self, point_count: int) -> float:
        """Less on a grid that costs little, since an instability can grow from a faint mode."""
        return max(self.tail * min(1, point_count / CHEAP_POINTS) ** 3, LEAST_TAIL)


class March:
    """One pass from the initial value to the end.

    Errors are relative to each field's `mean_squares`, taken from an earlier pass. The first pass
    measures every field against the largest value so far. `tail` estimates the relative error
    from the modes that the grids left out.
    """

    def __init__(
        self,
        equations: PeriodicEquations,
        system_on: Callable[[Shape], ModalSystem],
        accuracy: Accuracy,
        earlier: "March | None",
    ) -> None:
        self.trajectory = Trajectory(equations, accuracy.step_error / 100)
        self.mean_squares = np.zeros(len(equations.problem.fields))
        self.tail = 0.0
        self.last_shape = accuracy.least_shape
        self._equations, self._system_on, self._accuracy = equations, system_on, accuracy
        self._duration = equations.time.high - equations.time.low
        self._is_first = earlier is None
        known = self.mean_squares if earlier is None else earlier.mean_squares
        self._scales = np.maximum(known, max(1e-20 * known.max(), 1e-200))

    def run(self, grid: FourierGrid, modes: np.ndarray) -> Generator[None, None, None]:
        """March from the initial `modes`, yielding at each step so that a caller can give up.

        Steps come in pairs, checked against one of twice the length. That grades the first ones
        toward a kink in the initial value, whose many modes are shed as diffusion damps them.
        """
        time, accuracy = self._equations.time, self._accuracy
        system, state = self._start(grid, modes)
        t, h = time.low, accuracy.longest_step
        shortest = max(SHORTEST_STEP * self._duration, 4 * np.spacing(abs(time.high)))
        stops = self._equations.stops
        while time.high - t > shortest:
            yield
            stop = stops[np.searchsorted(stops, t + shortest)]
            h, grid = min(h, (stop - t) / 2), system.grid
            with np.errstate(all="ignore"):
                forcing = system.forcing(t + self._equations.margin, state)
                middle = system.step(t, state, h, forcing).end
                end = system.step(t + h, middle, h).end
                gap = system.to_modes(end - system.step(t, state, 2 * h, forcing).end)
                modes = system.to_modes(end)
                power = grid.power(modes[: len(self._scales)])
                scales = self._scales_after(power)
                error = np.sqrt((grid.power(self._swing(gap, system.period)) / scales).max())
            if not np.isfinite(error) and h <= shortest:
                raise UnsupportedError(
                    f"the solution blows up or forms a shock near {time.name} = {t:.6g}"
                )
            if error <= accuracy.step_error or h <= shortest:
                self._scales = scales
                tails = self._tails(grid, self._lasting(system, modes, t + 2 * h))
                if finer := self._finer(grid.shape, tails):
                    system, state = finer, finer.adopt(state, system)
                    continue
                self.trajectory.record(t, h, system, state)
                self.trajectory.record(t + h, h, system, middle)
                self.mean_squares += power * 2 * h / self._duration
                following = self._system_on(self._coarser(grid.shape, tails))
                t = stop if stop - (t + 2 * h) <= shortest else t + 2 * h
                system, state = following, following.adopt(end, system)
            h = max(self._next_length(h, error), shortest)
        self.last_shape = system.grid.shape

    def _start(self, grid: FourierGrid, modes: np.ndarray) -> tuple[ModalSystem, np.ndarray]:
        """The coarsest grid that carries the initial value, and the state on it."""
        self._scales = self._scales_after(grid.power(modes[: len(self._scales)]))
        while True:
            # A system is costly to build on a large grid, so first shed what is plainly empty.
            tails = self._tails(grid, self._swing(modes, self._duration))
            if not self._spare(grid.shape, tails).any():
                system = self._system_on(grid.shape)
                tails = self._tails(grid, self._lasting(system, modes, self._equations.time.low))
            coarser = grid.resized(self._coarser(grid.shape, tails * [[0], [1]]))
            if coarser == grid:
                return system, system.from_modes(modes)
            grid, modes = coarser, coarser.adopt(modes, grid)

    def _scales_after(self, power: np.ndarray) -> np.ndarray:
        return np.maximum(self._scales, power.max() if self._is_first else power)

    def _swing(self, modes: np.ndarray, period: np.ndarray | float) -> np.ndarray:
        """How large each field's modes may become: a string that is straight may be moving."""
        fields = self._equations.problem.fields
        sizes = np.abs(modes)
        for row, state in enumerate(self._equations.states[len(fields) :], len(fields)):
            sizes[fields.index(state.field)] += sizes[row] * period ** len(state.axes)
        return sizes[: len(fields)]

    def _lasting(self, system: ModalSystem, modes: np.ndarray, t: float) -> np.ndarray:
        """The swing, with the modes let off that die within the first hundredth of the time."""
        age = (t - self._equations.time.low + system.lifetime / 2) / self._duration
        return self._swing(modes, system.period) * np.sqrt(np.minimum(1, 100 * age))

    def _tails(self, grid: FourierGrid, sizes: np.ndarray) -> np.ndarray:
        """The error along each axis, on this grid and on one half as fine: (2, axes).

        Behind a kink, what a grid leaves out is 0.4 times the upper half of what it carries.
        """
        return 0.5 * np.sqrt((grid.tails(sizes) / self._scales).max(axis=-1))

    def _finer(self, shape: Shape, tails: np.ndarray) -> ModalSystem | None:
        accuracy, worst = self._accuracy, np.argmax(tails[0])
        is_enough = tails[0, worst] <= accuracy.allowed_tail(prod(shape))
        if is_enough or prod(shape) >= accuracy.most_points:
            return None
        return self._system_on(tuple(n * 2 if k == worst else n for k, n in enumerate(shape)))

    def _spare(self, shape: Shape, tails: np.ndarray) -> np.ndarray:
        """Along which axes half of the points would do."""
        allowed = self._accuracy.allowed_tail(prod(shape) // 2 ** len(shape))
        return (tails[1] <= 0.8 * allowed) & np.greater(shape, self._accuracy.least_shape)

    def _coarser(self, shape: Shape, tails: np.ndarray) -> Shape:
        """The shape, halved along each axis that can spare it. Notes the error that is left."""
        spare = self._spare(shape, tails)
        self.tail = max(self.tail, np.where(spare, tails[1], tails[0]).max())
        return tuple(size // 2 if halve else size for size, halve in zip(shape, spare, strict=True))

    def _next_length(self, h: float, error: float) -> float:
        """Lengths come from a ladder, so that the weights of a step can be used again."""
        longest = self._accuracy.longest_step
        factor = 0.9 * (self._accuracy.step_error / max(error, 1e-300)) ** 0.2
        length = h * (min(max(factor, 0.1), 4) if np.isfinite(error) else 0.1)
        return longest * 2 ** min(0, floor(3 * log2(length / longest) + 1e-6) / 3)
