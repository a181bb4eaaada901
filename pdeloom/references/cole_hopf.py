"""Viscous Burgers by the Cole-Hopf formula, integrated by Gauss's rule: exponential convergence.

For v_t + v v_x = ν v_xx on the whole line, with V the antiderivative of the initial value v₀,

    v(t, x) = ∫ v₀(y) e^(−E) dy / ∫ e^(−E) dy,    E = (x − y)² / 4νt + V(y) / 2ν.

The weights are positive, so nothing cancels, and taking out the least E prevents overflow. Zero
ends become a periodic problem of twice the length by odd reflection, and the mean of a periodic
value is a drift that moving with it removes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial as bind

import numpy as np
import sympy

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Axis, Problem, evaluate, partial
from pdeloom.problems.structure import solve_for
from pdeloom.references.antiderivative import SCAN_POINTS, Antiderivative
from pdeloom.references.approximation import Approximation, Fields
from pdeloom.references.evolution import read_evolution

NODE_COUNTS = (10, 14, 18, 22, 28, 36, 48, 64, 96, 128)
NEGLIGIBLE = 38
"""Weights below e to the minus this, relative to the largest, are left out."""
PANEL_WIDTH = 7
"""The most standard deviations of the narrowest weight that one panel may span."""
NARROWEST_PANEL = 2.0**-48
PANELS_AT_ONCE = 2**12


@dataclass(frozen=True)
class Burgers:
    """u_t + (drift + steepening·u) u_x = viscosity·u_xx, periodic or with zero ends."""

    time: Axis
    space: Axis
    drift: float
    steepening: float
    viscosity: float
    initial: sympy.Expr


def recognise(problem: Problem) -> Burgers:
    form = "it takes only viscous Burgers, u_t + a*u*u_x = nu*u_xx with constants a and nu > 0"
    if len(problem.fields) != 1 or len(problem.space) != 1 or problem.is_complex:
        raise UnsupportedError(form)
    evolution = read_evolution(problem)
    (space,), (field,) = problem.space, problem.fields
    u, u_x, u_xx = (partial(field, *[space.name] * order) for order in range(3))
    rate = evolution.rates[u]
    if not rate.free_symbols <= {u, u_x, u_xx} or not rate.is_polynomial(u, u_x, u_xx):
        raise UnsupportedError(form)
    terms = {powers: float(value) for powers, value in sympy.Poly(rate, u, u_x, u_xx).terms()}
    drift, steepening = -terms.pop((0, 1, 0), 0.0), -terms.pop((1, 1, 0), 0.0)
    viscosity = terms.pop((0, 0, 1), 0.0)
    if terms or not steepening or viscosity <= 0:
        raise UnsupportedError(form)

    assert problem.region is not None
    ends = [condition for condition in problem.conditions if condition.kind == "boundary"]
    is_zero = all(solve_for(each.residual, u) == 0 for end in ends for each in end.equations)
    has_zero_ends = is_zero and sum(len(end.parts) for end in ends) == 2 and not drift
    if not problem.region.is_box or not (not ends if space.periodic else has_zero_ends):
        raise UnsupportedError(
            f"it needs a periodic interval, or else {u} = 0 at both ends and no constant drift"
        )
    return Burgers(evolution.time, space, drift, steepening, viscosity, evolution.initial[u])


def refinements(problem: Problem, tol: float) -> Iterator[Approximation]:
    burgers = recognise(problem)
    formula = _Formula(burgers)
    columns = [problem.axes.index(axis) for axis in (burgers.time, burgers.space)]

    def solution(node_count: int, points: np.ndarray) -> Fields:
        t, x = points[:, columns].T
        return {problem.fields[0]: formula.solution(t, x, node_count)}

    for node_count in NODE_COUNTS:
        yield Approximation(bind(solution, node_count))


class _Formula:
    """The formula with lengths in periods: s = (x − low) / period."""

    def __init__(self, burgers: Burgers) -> None:
        self.burgers = burgers
        space = burgers.space
        self.period = (space.high - space.low) * (1 if space.periodic else 2)
        self.viscosity = burgers.viscosity / self.period**2
        self.speed_per_value = burgers.steepening / self.period
        self.integral = Antiderivative(self._initial)
        self.mean = self.integral.total if space.periodic else 0.0

        scan = np.union1d(np.linspace(0, 1, SCAN_POINTS + 1), self.integral.edges)
        speeds = self.speed_per_value * (self._initial(scan) - self.mean)
        self.top_speed = 1.1 * np.abs(speeds).max()
        self.potential_range = 1.1 * np.ptp(self._potential(scan))
        even = self._initial(np.linspace(0, 1, SCAN_POINTS + 1))
        self.top_slope = max(0, (self.speed_per_value * np.diff(even)).max() * SCAN_POINTS)

    def solution(self, t: np.ndarray, x: np.ndarray, node_count: int) -> np.ndarray:
        burgers, nu = self.burgers, self.viscosity
        t = np.maximum(t - burgers.time.low, 0)
        drift = burgers.drift + burgers.steepening * self.mean
        s = (x - burgers.space.low - drift * t) / self.period
        # By this time diffusion has left only the mean, so later times cost no more.
        t = np.minimum(t, (NEGLIGIBLE + self.potential_range / (2 * nu)) / (4 * np.pi**2 * nu))
        # E'' ≤ (1/t + top_slope) / 2ν bounds how narrow a peak of the weight can be.
        widths = PANEL_WIDTH * np.sqrt(2 * nu * t / (1 + t * self.top_slope))
        has_started = widths > NARROWEST_PANEL
        depths = np.ceil(-np.log2(widths.clip(NARROWEST_PANEL, 1)))
        values = self._stated(x).copy()
        for depth in np.unique(depths[has_started]):
            chosen = has_started & (depths == depth)
            values[chosen] = self._average(t[chosen], s[chosen] % 1, 2.0**-depth, node_count)
        return values

    def _average(self, t: np.ndarray, s: np.ndarray, width: float, node_count: int) -> np.ndarray:
        """The weighted mean of the initial value, on panels of one width that the points share."""
        spread = 4 * self.viscosity * t * NEGLIGIBLE
        reach = np.minimum(
            t * self.top_speed + np.sqrt(spread), np.sqrt(2 * t * self.potential_range + spread)
        )
        edges = self._edges(s - reach, s + reach, width)
        firsts = np.searchsorted(edges, s - reach, side="right") - 1
        counts = np.searchsorted(edges, s + reach) - firsts

        unit_nodes, unit_weights = np.polynomial.legendre.leggauss(node_count)
        halves = np.diff(edges)[:, None] / 2
        offsets = halves * (1 + unit_nodes)
        nodes = (edges[:-1, None] + offsets) % 1
        initial = self._initial(nodes)
        fixed = self._potential(nodes) / (2 * self.viscosity) - np.log(halves * unit_weights)

        means = np.empty(len(s))
        batches = np.array_split(np.arange(len(s)), min(len(s), counts.sum() // PANELS_AT_ONCE + 1))
        for batch in batches:
            point, panel, starts = _ranges(firsts[batch], counts[batch])
            exponent = offsets[panel] + (edges[panel] - s[batch][point])[:, None]
            exponent *= exponent
            exponent /= -4 * self.viscosity * t[batch][point, None]
            exponent -= fixed[panel]
            starts *= node_count
            exponent -= np.maximum.reduceat(exponent.ravel(), starts)[point, None]
            # exp is many times slower where it underflows.
            weights = np.exp(np.maximum(exponent, -2 * NEGLIGIBLE, out=exponent), out=exponent)
            total = np.add.reduceat(weights.ravel(), starts)
            means[batch] = np.add.reduceat((weights * initial[panel]).ravel(), starts) / total
        return means

    def _edges(self, lows: np.ndarray, highs: np.ndarray, width: float) -> np.ndarray:
        """The multiples of `width` around the intervals, with those that the data need."""
        order = np.argsort(lows)
        firsts = np.floor(lows[order] / width).astype(np.int64)
        stops = np.maximum.accumulate(np.ceil(highs[order] / width).astype(np.int64) + 1)
        firsts[1:] = np.maximum(firsts[1:], stops[:-1])
        _, multiples, _ = _ranges(firsts, stops - firsts)
        periods = np.arange(np.floor(lows.min()), np.ceil(highs.max()))
        return np.union1d(multiples * width, periods[:, None] + self.integral.edges)

    def _stated(self, x: np.ndarray) -> np.ndarray:
        time, space = self.burgers.time, self.burgers.space
        values = evaluate(self.burgers.initial, {time.symbol: np.array(time.low), space.symbol: x})
        return np.broadcast_to(np.asarray(values, dtype=float), x.shape)

    def _initial(self, s: np.ndarray) -> np.ndarray:
        """The initial value over one period, s in [0, 1]."""
        space = self.burgers.space
        if space.periodic:
            return self._stated(space.low + self.period * s)
        return np.where(s > 0.5, -1, 1) * self._stated(space.low + self.period * np.fmin(s, 1 - s))

    def _potential(self, s: np.ndarray) -> np.ndarray:
        return self.speed_per_value * (self.integral(s) - self.mean * s)


def _ranges(firsts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ranges of integers laid end to end: each entry's range and value, and each range's start."""
    starts = np.cumsum(counts) - counts
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (firsts - starts)[owner], starts
