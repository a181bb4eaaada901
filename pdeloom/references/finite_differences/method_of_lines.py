"""Integrates `Lines` by Radau on ever finer grids, with ever tighter tolerances in time."""

from collections.abc import Generator, Iterator
from itertools import count, pairwise
from typing import Any

import numpy as np
from scipy.integrate import Radau
from scipy.interpolate import NdBSpline, make_interp_spline

from pdeloom.errors import UnsupportedError
from pdeloom.problems import partial
from pdeloom.references.approximation import Approximation, Fields
from pdeloom.references.finite_differences.evolution_form import EvolutionForm
from pdeloom.references.finite_differences.lines import ORDER, Equations, Lines
from pdeloom.references.finite_differences.patchwork import Block, Patchwork
from pdeloom.references.ode.marching import Breakdown, march
from pdeloom.references.ode.pointwise import join, magnitudes
from pdeloom.references.piecewise import inset, rounding

FIRST_CELLS = 24
MAX_CELLS = 10_000
FINEST_TOLERANCE = 3e-14
MAX_STEPS = 20_000
MAX_STORED_BYTES = 200_000_000
# A grid too coarse for a front may blow up where a finer one does not.
MAX_FAILURES = 5
# Radau's interpolant is a cubic on each step, so these fractions of the step reproduce it.
SAMPLES = np.array([1, 2, 3]) / 3


def refinements(form: EvolutionForm, tol: float) -> Iterator[Approximation | None]:
    equations = Equations(form)
    unseen = rounding(form.time, form.time_edges) + rounding(form.space, form.edges)
    coarser, failures = None, 0
    for level in count():
        # Time is refined along with space, or its error would not show in the differences.
        cells, rtol = FIRST_CELLS * 2**level, np.clip(100 * tol, 1e-9, 1e-4) / 4**level
        if cells > MAX_CELLS or rtol < FINEST_TOLERANCE:
            return
        history = _History(_lines(equations, cells), coarser)
        try:
            yield from history.integrate(rtol, least_steps=cells // 4)
        except Breakdown as reason:
            successes, failures = level - failures, failures + 1
            if successes >= 3:
                return
            if failures == MAX_FAILURES:
                raise UnsupportedError(
                    f"{reason}; if it should not, check the sign of the highest derivative"
                ) from None
        else:
            coarser = history
            yield Approximation(history.evaluate, unseen=unseen)


def _lines(equations: Equations, cells: int) -> Lines:
    try:
        with np.errstate(all="ignore"):
            return Lines(equations, cells)
    except np.linalg.LinAlgError:
        raise UnsupportedError("the conditions at one end are not independent") from None


class _History:
    """One integration, kept as splines in time and space."""

    def __init__(self, lines: Lines, coarser: "_History | None") -> None:
        self.lines, self.equations, self.form = lines, lines.equations, lines.form
        problem = self.form.problem
        self.is_complex = problem.is_complex
        self.rows = [self.equations.states.index(partial(name)) for name in problem.fields]
        nodal = lines.initial()
        if not np.isfinite(nodal).all():
            raise UnsupportedError("an initial value is infinite or undefined")
        self.values = nodal.ravel()[lines.free]
        self.peaks: np.ndarray = magnitudes(nodal, self.is_complex)
        self.scales = self._scales(coarser.peaks if coarser else self.peaks)
        self.steps: int = 0
        fields = self._fields(nodal)
        self.max_steps = min(MAX_STEPS, MAX_STORED_BYTES // (len(SAMPLES) * fields.nbytes))
        if coarser:
            # Far more steps than on the coarser grid means that they are chasing rounding noise.
            self.max_steps = min(self.max_steps, 8 * coarser.steps + 500)
        self.patches: dict[Block, Any] = {}
        edges = [self.form.time_edges, self.form.edges]
        self.patchwork = Patchwork(edges, self.patches, len(self.rows), fields.dtype)

    def integrate(self, rtol: float, least_steps: int) -> Iterator[None]:
        """Yields after each step, so that the driver can look at its clock."""
        time = self.form.time
        options = {
            "rtol": rtol,
            "atol": rtol * np.repeat(self.scales, len(self.lines.x))[self.lines.free],
            "max_step": (time.high - time.low) / least_steps,
        }
        for window, (start, stop) in enumerate(pairwise(self.form.time_edges)):
            times, samples = yield from self._integrate_window(start, stop, options)
            for piece, spline in enumerate(self._splines(times, samples)):
                self.patches[window, piece] = spline

    def evaluate(self, points: np.ndarray) -> Fields:
        form, names = self.form, self.form.problem.axis_names
        t, x = (points[:, names.index(axis.name)] for axis in (form.time, form.space))
        values = self.patchwork(np.stack([t, x], axis=1))
        # At the start the initial values hold, even where the boundary data disagree with them.
        first = t == form.time.low
        at = {form.time.symbol: t[first], form.space.symbol: x[first]}
        initial = self._fields(self.equations.initial(at, np.empty((0, first.sum()))))
        values[first] = np.where(np.isfinite(initial), initial, values[first])
        return dict(zip(form.problem.fields, values.T, strict=True))

    def _fields(self, nodal: np.ndarray) -> np.ndarray:
        return join(nodal, self.is_complex)[self.rows].T

    def _scales(self, peaks: np.ndarray) -> np.ndarray:
        """The size of each state; a velocity is no smaller than its field over the duration."""
        time, states = self.form.time, self.equations.states * self.equations.parts
        units = (time.high - time.low) ** -np.array([len(s.axes) for s in states], float)
        fields = peaks[[k - len(state.axes) for k, state in enumerate(states)]]
        fields = np.where(fields > 0, fields, (peaks / units).max() or 1)
        return np.maximum(peaks, fields * units)

    def _integrate_window(
        self, start: float, stop: float, options: dict
    ) -> Generator[None, None, tuple[np.ndarray, np.ndarray]]:
        """Returns the sample times, and the fields at them, indexed [time, node, field]."""
        time, lines = self.form.time, self.lines
        low, high = start + inset(time), stop - inset(time)

        def inside(t: float) -> float:
            return min(max(t, low), high)

        def sample(t: float, free_values: np.ndarray) -> np.ndarray:
            nodal = lines.complete(inside(t), free_values)
            if not np.isfinite(nodal).all():
                raise Breakdown(f"no values meet the boundary conditions at {time.name} = {t:.6g}")
            self.peaks = np.maximum(self.peaks, magnitudes(nodal, self.is_complex))
            return self._fields(nodal)

        times, samples = [start], [sample(start, self.values)]
        if not np.isfinite(lines.rates(low, self.values)).all():
            raise Breakdown(f"the equation is undefined at {time.name} = {start:.6g}")
        solver = Radau(
            lambda t, y: lines.rates(inside(t), y),
            start,
            self.values,
            stop,
            jac=lambda t, y: lines.jacobian(inside(t), y),
            **options,
        )
        for step in march(solver, time.name, self.max_steps - self.steps):
            if step.t - step.t_old < 16 * np.spacing(abs(step.t)):
                continue  # Rounding left this sliver before the end. It has no room for samples.
            for t in step.t_old + SAMPLES * (step.t - step.t_old):
                times.append(t)
                samples.append(sample(t, step(t)))
            self.steps += 1
            yield None
        self.values = solver.y
        return np.array(times), np.array(samples)

    def _splines(self, times: np.ndarray, samples: np.ndarray) -> Iterator[Any]:
        knots = np.pad(np.repeat(times[:: len(SAMPLES)], len(SAMPLES)), 1, mode="edge")
        in_time = make_interp_spline(times, samples, len(SAMPLES), knots).c
        stops = np.cumsum([len(x) for x in self.lines.pieces])
        for x, values in zip(self.lines.pieces, np.split(in_time, stops[:-1], axis=1), strict=True):
            if self.form.wraps:
                x = np.append(x, self.form.space.high)
                values = np.concatenate([values, values[:, :1]], axis=1)
            in_space = make_interp_spline(x, values, ORDER + 1, axis=1)
            coefficients = np.moveaxis(in_space.c, 0, 1)
            yield NdBSpline((knots, in_space.t), coefficients, (len(SAMPLES), in_space.k))
