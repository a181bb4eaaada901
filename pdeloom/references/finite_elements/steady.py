"""Newton's method for a steady system, with continuation where it does not converge at once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pdeloom.errors import UnsupportedError
from pdeloom.references.approximation import Fields
from pdeloom.references.finite_elements.factors import Factors, SingularMatrixError
from pdeloom.references.finite_elements.space import Space
from pdeloom.references.finite_elements.system import System

_SMALLEST_STRIDE = 1 / 256


@dataclass(frozen=True)
class SteadySolution:
    """`errors` gauges each cell's share of the error.

    Where a constant is free, the data must balance. `imbalance` is the uniform source that had to
    be added for that, as a fraction of the data.
    """

    spaces: dict[str, Space]
    nodal: Fields
    errors: np.ndarray
    imbalance: float
    norms: dict[str, float]

    def evaluate(self, points: np.ndarray) -> Fields:
        return _evaluate(self.spaces, self.nodal, points)


@np.errstate(all="ignore")  # A trial state may overflow; it is then rejected.
def solve_steady(system: System, coarse: SteadySolution | None) -> SteadySolution | None:
    """The solution, or None if Newton's method finds none on this mesh."""
    newton = _Newton(system, _first_guess(system, coarse))
    state, reached, stride = newton.start, 0.0, 1.0
    while reached < 1:
        goal = min(reached + stride, 1)
        found = newton.run(state, goal)
        if found is not None:
            state, reached, stride = found, goal, 2 * stride
        elif system.is_linear:
            raise UnsupportedError(
                "the equations are singular, so there is no solution or there are many; look for "
                "a part of the domain on which no condition gives the field's value"
            )
        elif (stride := (goal - reached) / 4) < _SMALLEST_STRIDE:
            return None

    nodal = system.split(state)
    if gauge := system.form.gauge:
        found_value = _evaluate(system.spaces, nodal, gauge.point)[gauge.field]
        nodal[gauge.field] += gauge.value - found_value
    errors = _errors(system, state)
    if pressure := system.form.pressure:
        _cap_corners(system.spaces[pressure], nodal[pressure])
    norms = {field: system.root_mean_square(state, field) for field in nodal}
    return SteadySolution(system.spaces, nodal, errors, newton.imbalance(), norms)


class _Newton:
    """Solves R(state) = (1 − goal)·R(start), with the held values moved by the same share.

    From a fluid at rest, `goal` is the fraction of the Reynolds number. Where a constant is free,
    the last unknown stays pinned, and the strength of a uniform source is sought in its place.
    """

    def __init__(self, system: System, start: np.ndarray) -> None:
        self.system, self.start = system, start
        self._free = system.constraints.free
        self._held = system.constraints.held()
        self._start_residual = system.residual(start)
        pressure, self._gauge = system.form.pressure, system.form.gauge
        self._pressures = system.spaces[pressure].count if pressure else 0
        self._source = system.load(self._gauge.field, 1) if self._gauge else system.zeros()
        self._strength = 0.0

    def run(self, state: np.ndarray, goal: float) -> np.ndarray | None:
        system, free = self.system, self._free
        held = goal * self._held + (1 - goal) * system.constraints.held_part(self.start)
        last, age, strength = np.inf, None, self._strength
        for _ in range(60):
            if age is None:
                jacobian, age, factors = system.jacobian(state), 0, None  # Room for new factors.
                factors = self._factor(jacobian)
            if factors is None:
                return None
            defect = held - system.constraints.held_part(state)
            residual = system.residual(state) - (1 - goal) * self._start_residual
            step, extra = self._solve(
                factors, residual + jacobian @ defect + strength * self._source
            )
            trial = state + defect + free @ step
            size, whole = (np.linalg.norm(each / factors.scale) for each in (step, free.T @ trial))
            if size <= 1e-14 * whole or (last / 2 < size <= 1e-9 * whole):
                self._strength = strength + extra
                return trial
            if not size < last:
                if age == 0 or system.is_linear:
                    return None
                age = None
                continue
            # Old factors serve for as long as they converge fast.
            age = age + 1 if size < last / 4 or system.is_linear else None
            state, last, strength = trial, float(size), strength + extra
        return None

    def imbalance(self) -> float:
        if self._gauge is None:
            return 0.0
        data = np.abs(self.system.split(self.system.residual(self._held))[self._gauge.field]).sum()
        return abs(self._strength * self._source.sum()) / data if data else 0.0

    def _factor(self, jacobian: sparse.csr_array) -> Factors | None:
        pinned = -1 if self._gauge else None
        try:
            factors = Factors(self._free.T @ jacobian @ self._free, self._pressures, pinned)
        except SingularMatrixError:
            return None
        return None if factors.is_singular() else factors

    def _solve(self, factors: Factors, residual: np.ndarray) -> tuple[np.ndarray, float]:
        """The step that cancels a residual, and the source that it needs."""
        step = factors.solve(-self._free.T @ residual)
        if self._gauge is None:
            return step, 0.0
        response = factors.solve(self._free.T @ self._source)
        extra = step[-1] / response[-1]
        return step - extra * response, extra


def _first_guess(system: System, coarse: SteadySolution | None) -> np.ndarray:
    state = system.zeros()
    if coarse and not system.is_linear:
        for field, values in system.split(state).items():
            values[:] = coarse.evaluate(system.spaces[field].node_points())[field]
    elif not system.form.pressure:
        state[:] = _typical_value(system)
    return state


def _typical_value(system: System) -> complex:
    """A constant near the solution, since a law such as √T or T⁴ gives no slope at zero."""
    ones = np.ones(system.size)
    is_held = system.constraints.held_part(ones) > 0.5
    if is_held.any():
        return system.constraints.held()[is_held].mean()
    if system.is_linear:
        return 0
    # Otherwise, the first at which gains and losses change places.
    at_zero = system.residual(0 * ones).sum().real
    trials = np.outer([1, -1], np.logspace(-9, 9, 37)).ravel()
    return next((c for c in trials if system.residual(c * ones).sum().real * at_zero < 0), 0)


def _evaluate(spaces: dict[str, Space], nodal: Fields, points: np.ndarray) -> Fields:
    located = next(iter(spaces.values())).mesh.locate(points)
    return {field: space.values(*located) @ nodal[field] for field, space in spaces.items()}


def _cap_corners(space: Space, pressure: np.ndarray) -> None:
    """Give a corner at which the pressure is unbounded the value from just inside it.

    Its own value would grow with every mesh, and a grid that holds the corner would never converge.
    """
    for joint in space.mesh.layout.joints():
        corner, step = joint.corner, -1e-3 * joint.shorter_length * joint.normals.mean(axis=0)
        points = space.mesh.layout.corners[corner] + np.outer([1, 2], step)
        near, farther = space.values(*space.mesh.locate(points)) @ pressure
        if abs(pressure[corner] - near) > 2 * abs(near - farther):
            pressure[corner] = near


def _errors(system: System, state: np.ndarray) -> np.ndarray:
    """Each cell's error in the energy norm, which also decides the error that it causes afar."""
    form, nodal = system.form, system.split(state)
    squares = sum(system.spaces[field].detail(nodal[field]) for field in form.primary)
    if form.pressure and (pressure := system.root_mean_square(state, form.pressure)):
        speed = np.linalg.norm([system.root_mean_square(state, field) for field in form.primary])
        shares = system.mesh.sizes**2 / np.sum(system.mesh.sizes**2)
        detail = system.spaces[form.pressure].detail(nodal[form.pressure])
        squares += (speed / pressure) ** 2 * shares * detail
    return np.sqrt(squares)
