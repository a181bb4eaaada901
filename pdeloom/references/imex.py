"""The 3D paper's Allen-Cahn scheme, to compare with: first order in time, and never refined.

The initial value is sampled at 2048 points and takes 200 Euler steps, in which the constant
linear terms with a derivative are implicit and all others explicit.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.metrics import worst_relative_l2
from pdeloom.problems import Problem
from pdeloom.references import spectral
from pdeloom.references.approximation import Approximation, Fields
from pdeloom.references.spectral.equations import PeriodicEquations, Remainder
from pdeloom.references.truth import PROBE_COUNT, find_truth

POINT_COUNT = 2048
STEP_COUNT = 200


def recognise(problem: Problem) -> PeriodicEquations:
    equations = spectral.recognise(problem)
    if len(equations.states) != 1 or len(problem.space) != 1:
        raise UnsupportedError("it takes one field in one space dimension, of first order in time")
    return equations


def refinements(problem: Problem, tol: float) -> Iterator[Approximation]:
    solution = integrate(recognise(problem), STEP_COUNT)
    truth = find_truth(problem, 1e-5, solver="spectral")
    points = problem.sample(PROBE_COUNT, np.random.default_rng(0))
    error = worst_relative_l2(solution(points), truth.evaluate(points))
    yield Approximation(solution, error=error + truth.error_estimate)


def integrate(equations: PeriodicEquations, step_count: int) -> Callable[[np.ndarray], Fields]:
    """The solution as a function of points, linear in time between the steps."""
    problem, time = equations.problem, equations.time
    grid = equations.grid((POINT_COUNT,))
    remainder = Remainder(equations, grid)
    linear = equations.matrices(equations.linear, grid)[0]
    # Only a term with no derivative acts on the constant mode.
    explicit = linear[0, 0]
    times, dt = np.linspace(time.low, time.high, step_count + 1, retstep=True)
    states = [grid.to_modes(equations.initial_state(grid.coordinates()))]
    with np.errstate(all="ignore"):
        for t in times[:-1]:
            rate = explicit * states[-1] + remainder(t, states[-1])
            states.append((states[-1] + dt * rate) / (1 - dt * (linear - explicit)))
        if not np.isfinite(np.linalg.norm(states[-1])):
            raise UnsupportedError(f"its {step_count} fixed steps are unstable on this problem")
    history = np.concatenate(states)

    def solution(points: np.ndarray) -> Fields:
        t, x = (points[:, problem.axes.index(axis)] for axis in (time, *problem.space))
        position = (t - time.low) / dt
        steps = position.astype(int).clip(0, step_count - 1)
        values = np.empty(len(points), complex)
        for step in np.unique(steps):
            chosen = steps == step
            before, after = grid.sum_series(history[step : step + 2], x[chosen, None])
            values[chosen] = before + (position[chosen] - step) * (after - before)
        return {problem.fields[0]: values if problem.is_complex else values.real}

    return solution
