"""Initial value problems: integrate both ways from the point of the conditions, piece by piece.

A rough pass by LSODA finds the size of each state and whether the system is stiff. Radau (order
5) then takes stiff systems and DOP853 (order 8) the rest.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.problems import evaluate
from pdeloom.references.approximation import Approximation, Fields
from pdeloom.references.ode.marching import Breakdown, march
from pdeloom.references.ode.pointwise import magnitudes, newton, split
from pdeloom.references.ode.reduction import solve_affine
from pdeloom.references.ode.system import System

ROUGH_TOLERANCE = 1e-5
FINEST_TOLERANCE = 3e-14
MAX_STEPS = 200_000
# Beyond this mean of step × eigenvalue, stability would cost DOP853 more steps than Radau takes.
STIFFNESS = 20
# Every level also shortens the longest step: a pulse could be stepped over, and nothing else
# controls the interpolant within a long step of a stiff system.
FIRST_STEP_COUNT = 32


def initial_state(system: System) -> np.ndarray | None:
    """The state that the conditions give, if they all hold at one point and are linear."""
    if len({system.edge_at(position) for position, _ in system.conditions}) != 1:
        return None
    solved = solve_affine([residual for _, residual in system.conditions], system.states)
    if solved is None:
        return None
    at_start = {system.axis.symbol: np.float64(system.conditions[0][0])}
    values = np.array([evaluate(value, at_start) for value in solved.values()]) * 1.0
    return split(values, system.problem.is_complex)


def refinements(system: System, state: np.ndarray, tol: float) -> Iterator[Approximation | None]:
    integrator = _Integrator(system, state)
    try:
        method, scales = yield from integrator.survey()
    except Breakdown as reason:
        raise UnsupportedError(str(reason)) from None
    rtol, steps = float(np.clip(1e3 * tol, 1e-9, ROUGH_TOLERANCE)), FIRST_STEP_COUNT
    while rtol >= FINEST_TOLERANCE:
        try:
            trajectory = yield from integrator.run(method, rtol, scales, steps)
        except Breakdown as reason:
            if steps == FIRST_STEP_COUNT:
                raise UnsupportedError(str(reason)) from None
            return
        yield Approximation(trajectory.evaluate, unseen=system.rounding)
        rtol, steps = rtol / 16, 2 * steps


@dataclass(frozen=True)
class _Trajectory:
    system: System
    pieces: dict[int, Any]

    def evaluate(self, points: np.ndarray) -> Fields:
        return self.system.fields(self.states(points[:, 0]))

    def states(self, x: np.ndarray) -> np.ndarray:
        rows = np.empty((len(self.pieces[0](self.system.edges[0])), len(x)))
        piece_of = self.system.piece_of(x)
        for piece in np.unique(piece_of):
            rows[:, piece_of == piece] = self.pieces[piece](x[piece_of == piece])
        return rows


class _Integrator:
    def __init__(self, system: System, state: np.ndarray) -> None:
        self.system, self.state = system, state
        self.rates = system.function(list(system.rates.values()))
        self.continuous = system.function(list(system.continuous.values()))

    def survey(self) -> Generator[None, None, tuple[str, np.ndarray]]:
        """The method that suits the system, and the size below which each state is negligible."""
        system = self.system
        start = magnitudes(self.state[:, None], system.problem.is_complex)
        guess = np.where(start > 0, start, start.max() or 1)
        rough = yield from self.run("LSODA", ROUGH_TOLERANCE, guess, FIRST_STEP_COUNT)
        pieces = rough.pieces.values()
        x = np.concatenate([(piece.ts[1:] + piece.ts[:-1]) / 2 for piece in pieces])
        lengths = np.abs(np.concatenate([np.diff(piece.ts) for piece in pieces]))
        rows = rough.states(x)
        jacobians = self.rates.jacobian({system.axis.symbol: x}, rows)
        fastest = np.abs(np.linalg.eigvals(np.moveaxis(jacobians, -1, 0))).max(axis=1)
        is_stiff = np.mean(fastest * lengths) > STIFFNESS
        peak = magnitudes(rows, system.problem.is_complex)
        # A small start matters however large the solution grows from it.
        scales = np.where(start > 0, start, np.where(peak > 0, peak, guess))
        return "Radau" if is_stiff else "DOP853", scales

    def run(
        self, method: str, rtol: float, scales: np.ndarray, steps: int
    ) -> Generator[None, None, _Trajectory]:
        """Yields after each step, so that the driver can look at its clock."""
        from scipy.integrate import OdeSolution

        system, edges = self.system, self.system.edges
        interiors = system.interiors(rtol)
        options = {
            "rtol": rtol,
            "atol": max(1e-6 * rtol, 1e-16) * scales,
            "max_step": (edges[-1] - edges[0]) / steps,
        }
        origin = system.edge_at(system.conditions[0][0])
        pieces = {}
        for route in (range(origin, len(edges) - 1), range(origin - 1, -1, -1)):
            state, order = self.state, slice(None, None, route.step)
            for piece in route:
                if piece != route.start:
                    leaving = interiors[piece - route.step][order][1]
                    state = self._cross(state, leaving, interiors[piece][order][0])
                span = edges[piece : piece + 2][order]
                solver = self._solver(method, span, interiors[piece], state, options)
                found = []
                for step in march(solver, system.axis.name, MAX_STEPS):
                    found.append(step)
                    yield None
                pieces[piece] = OdeSolution([span[0], *(step.t for step in found)], found)
                state = solver.y
        return _Trajectory(system, pieces)

    def _solver(
        self, method: str, span: np.ndarray, interior: np.ndarray, state: np.ndarray, options: dict
    ) -> Any:
        import scipy.integrate

        symbol, (low, high) = self.system.axis.symbol, interior

        def rates(x: float, y: np.ndarray) -> np.ndarray:
            return self.rates({symbol: np.float64(min(max(x, low), high))}, y)

        def jacobian(x: float, y: np.ndarray) -> np.ndarray:
            return self.rates.jacobian({symbol: np.float64(min(max(x, low), high))}, y)

        implicit = {} if method == "DOP853" else {"jac": jacobian}
        with np.errstate(all="ignore"):
            if not np.isfinite(rates(span[0], state)).all():
                raise Breakdown(f"the equation is undefined at {symbol} = {span[0]:.6g}")
            solver = getattr(scipy.integrate, method)
            return solver(rates, span[0], state, span[1], **options, **implicit)

    def _cross(self, state: np.ndarray, leaving: float, entering: float) -> np.ndarray:
        """The state beyond an edge that keeps the continuous quantities as they are."""
        symbol = self.system.axis.symbol
        kept = self.continuous({symbol: leaving}, state)
        return newton(
            lambda y: self.continuous({symbol: entering}, y) - kept,
            lambda y: self.continuous.jacobian({symbol: entering}, y),
            state,
        )
