"""Boundary value problems by SciPy's collocation, of order 4.

Each piece is mapped to 0 ≤ s ≤ 1 and all are solved as one system, so that interfaces and
interior conditions become conditions at its two ends. States are scaled to a size of 1.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.problems.structure import free_constants
from pdeloom.references.approximation import Approximation, Fields
from pdeloom.references.ode.pointwise import magnitudes
from pdeloom.references.ode.system import System

FIRST_NODES = 33
FIRST_TOLERANCE = 1e-3
# Below this, rounding in the residual would make SciPy refine for ever.
FINEST_TOLERANCE = 1e-7
MAX_JACOBIAN_ENTRIES = 2_000_000
MAX_UNKNOWNS_PER_NODE = 64
SINGULAR = 2  # SciPy's status.


def require_solvable(system: System) -> None:
    if free := free_constants(system.problem):
        raise UnsupportedError(
            f"only derivatives of {free[0]} appear, so there is no solution or there are many; "
            "give its value at one point"
        )
    pieces = len(system.edges) - 1
    if pieces * len(system.states) * (1 + system.problem.is_complex) > MAX_UNKNOWNS_PER_NODE:
        raise UnsupportedError(f"jumps and kinks cut the interval into too many pieces ({pieces})")


def refinements(system: System) -> Iterator[Approximation]:
    stacked = _Stacked(system)
    solution, tolerance = stacked.first_solution(), FIRST_TOLERANCE
    sizes = []
    while solution.success:
        sizes.append(np.abs(stacked.unscaled(solution.y)).max())
        if len(sizes) >= 3 and sizes[-1] > 4 * sizes[-2] > 16 * sizes[-3]:
            raise UnsupportedError(
                "the result grows without bound as the mesh is refined, "
                "as at a resonance, where there is no solution"
            )
        evaluate = partial(stacked.evaluate, solution.sol, stacked.scales)
        yield Approximation(evaluate, unseen=system.rounding)
        # Every interval is halved, since an unchanged mesh would pass for convergence.
        mesh = np.union1d(solution.x, (solution.x[1:] + solution.x[:-1]) / 2)
        if len(mesh) > stacked.max_nodes:
            return
        tolerance = max(tolerance / 4, FINEST_TOLERANCE)
        solution = stacked.solve(mesh, stacked.unscaled(solution.sol(mesh)), tolerance)


class _Stacked:
    """All pieces as one system. Arrays of states are indexed [state, piece, node]."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.lengths = np.diff(system.edges)
        self.rates = system.function(list(system.rates.values()))
        self.continuous = system.function(list(system.continuous.values()))
        self.conditions = [(x, system.function([residual])) for x, residual in system.conditions]
        self.scales = np.ones((len(system.states) * (1 + system.problem.is_complex), 1, 1))
        self.shape = (len(self.scales), len(self.lengths), -1)
        self.max_nodes = MAX_JACOBIAN_ENTRIES // (len(self.scales) * len(self.lengths)) ** 2

    def first_solution(self) -> Any:
        """Tries Newton's method on the equations, then on ever less weakened ones."""
        for strengths in ([1.0], np.geomspace(1e-4, 1, 17)):
            mesh = np.linspace(0, 1, FIRST_NODES)
            states = self._guess(mesh)
            # Before the first solve, the sizes of the states are only guesses.
            for strength in [strengths[0], *strengths]:
                solution = self.solve(mesh, states, FIRST_TOLERANCE, strength, self.max_nodes // 20)
                if not solution.success:
                    break
                mesh, states = solution.x, self.unscaled(solution.y)
            else:
                return solution
        if solution.status == SINGULAR and self.system.problem.is_linear:
            raise UnsupportedError("the conditions do not single out one solution")
        raise UnsupportedError("Newton's method found no solution; there may be none")

    def solve(
        self,
        mesh: np.ndarray,
        states: np.ndarray,
        tolerance: float,
        strength: float = 1,
        max_nodes: int | None = None,
    ) -> Any:
        from scipy.integrate import solve_bvp

        self._rescale(states)
        size = states.shape[0] * states.shape[1]
        low, high = self.system.interiors(1e-3 * tolerance).T[..., None]
        stretch = strength * self.lengths[:, None] / self.scales

        def at(s: np.ndarray) -> dict:
            x = self.system.edges[:-1, None] + self.lengths[:, None] * s
            return {self.system.axis.symbol: np.clip(x, low, high)}

        def rates(s: np.ndarray, y: np.ndarray) -> np.ndarray:
            return (stretch * self.rates(at(s), self.unscaled(y))).reshape(size, -1)

        def jacobian(s: np.ndarray, y: np.ndarray) -> np.ndarray:
            slopes = stretch[:, None] * self.rates.jacobian(at(s), self.unscaled(y)) * self.scales
            blocks = np.einsum("ijpn,pq->ipjqn", slopes, np.eye(len(self.lengths)))
            return blocks.reshape(size, size, -1)

        def mismatch(first: np.ndarray, last: np.ndarray) -> np.ndarray:
            return self._mismatch(self.unscaled(np.stack([first, last], 1)))[0] / weights

        def mismatch_jacobian(first: np.ndarray, last: np.ndarray) -> tuple:
            slopes = self._mismatch(self.unscaled(np.stack([first, last], 1)))[1] * self.scales
            slopes = slopes.reshape(size, size, 2) / weights[:, None, None]
            return slopes[..., 0], slopes[..., 1]

        with np.errstate(all="ignore"):
            weights = np.abs(self._mismatch(states[..., [0, -1]])[1] * self.scales).sum((1, 2, 3))
            weights[weights == 0] = 1
            return solve_bvp(
                rates,
                mismatch,
                mesh,
                (states / self.scales).reshape(size, -1),
                fun_jac=jacobian,
                bc_jac=mismatch_jacobian,
                tol=tolerance,
                bc_tol=1e-6 * tolerance,
                max_nodes=max_nodes or self.max_nodes,
            )

    def unscaled(self, y: np.ndarray) -> np.ndarray:
        return y.reshape(self.shape) * self.scales

    def evaluate(self, spline: Any, scales: np.ndarray, points: np.ndarray) -> Fields:
        piece = self.system.piece_of(points[:, 0])
        s = (points[:, 0] - self.system.edges[piece]) / self.lengths[piece]
        states = spline(s).reshape(*self.shape[:2], len(s)) * scales
        return self.system.fields(states[:, piece, np.arange(len(s))])

    def _rescale(self, states: np.ndarray) -> None:
        """Scales each state by its size, but no derivative below what its field's size implies."""
        system, is_complex = self.system, self.system.problem.is_complex
        sizes = magnitudes(states.reshape(len(states), -1), is_complex)[: len(system.states)]
        units = self.lengths.sum() ** -np.array([len(s.axes) for s in system.states], float)
        field_sizes = sizes[[k - len(state.axes) for k, state in enumerate(system.states)]]
        field_sizes = np.where(field_sizes > 0, field_sizes, (sizes / units).max() or 1)
        scales = np.maximum(sizes, field_sizes * units)
        self.scales = np.tile(scales, 1 + is_complex)[:, None, None]

    def _mismatch(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The conditions' and interfaces' residuals, and their slopes in `ends`."""
        system, count = self.system, len(self.lengths)
        interiors = system.interiors(0)

        def term(function: Any, x: float, piece: int, side: int) -> tuple[np.ndarray, np.ndarray]:
            at, state = {system.axis.symbol: np.float64(x)}, ends[:, piece, side]
            values = function(at, state)
            slopes = np.zeros((len(values), *ends.shape))
            slopes[:, :, piece, side] = function.jacobian(at, state)
            return values, slopes

        terms = []
        for x, function in self.conditions:
            edge = system.edge_at(x)
            piece, side = (edge, 0) if edge < count else (edge - 1, 1)
            terms.append(term(function, interiors[piece, side], piece, side))
        for piece in range(0 if system.axis.periodic else 1, count):
            left = term(self.continuous, interiors[piece - 1, 1], piece - 1, 1)
            right = term(self.continuous, interiors[piece, 0], piece, 0)
            terms.append((left[0] - right[0], left[1] - right[1]))
        values, slopes = zip(*terms, strict=True)
        return np.concatenate(values), np.concatenate(slopes)

    def _guess(self, mesh: np.ndarray) -> np.ndarray:
        """The straight lines closest to level that meet the conditions, by Gauss-Newton."""
        system, span = self.system, self.lengths.sum()
        x = (system.edges[:-1, None] - system.edges[0] + self.lengths[:, None] * mesh) / span - 0.5
        orders = [len(state.axes) for state in system.states] * (1 + system.problem.is_complex)
        lines = []
        for row in np.flatnonzero(np.equal(orders, 0)):
            level, ramp = np.zeros((2, len(orders), *x.shape))
            level[row], ramp[row] = 1, x
            if orders[row + 1 : row + 2] == [1]:
                ramp[row + 1] = 1 / span
            lines += [level, ramp]
        basis = np.array(lines)
        # Zero is a poor start: many equations divide by their field.
        amounts = np.resize([1.0, 0.0], len(basis))
        for _ in range(8):
            states = np.tensordot(amounts, basis, 1)
            with np.errstate(all="ignore"):
                values, slopes = self._mismatch(states[..., [0, -1]])
            matrix = np.tensordot(slopes, basis[..., [0, -1]], ([1, 2, 3], [1, 2, 3]))
            norms = np.abs(matrix).sum(axis=1)
            kept = (norms > 0) & np.isfinite(values)
            step = np.linalg.lstsq(matrix[kept] / norms[kept, None], values[kept] / norms[kept])[0]
            # Rounding left over from the start must not pass for the solution's size.
            amounts = np.where(np.abs(amounts - step) > 1e-12, amounts - step, 0)
        return np.tensordot(amounts, basis, 1)
