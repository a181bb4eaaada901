"""Where an error is measured, and how good a reference it takes."""

import math

import numpy as np

from pdeloom.problems import Problem
from pdeloom.problems.density import mass_sample

_MOST_POINTS = 20_000
_MOST_COORDINATES = 1_000_000
# No `--seed` gives this stream, so training cannot have drawn these points.
_SEED = np.random.SeedSequence(0, spawn_key=(2**31,))


def scoring_points(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Fixed points over the whole domain, and their quadrature weights."""
    count = min(_MOST_POINTS, _MOST_COORDINATES // len(problem.axes))
    rng = np.random.default_rng(_SEED.generate_state(4))
    points, roots = mass_sample(problem, problem.exact.values(), count, rng)
    # In a thousand dimensions the roots are tiny, and only their ratios may be squared.
    return points, (roots / roots.max()) ** 2


def tolerance_for(error: float) -> float:
    """A tolerance well below an expected error: a whole decade, so that runs share a reference."""
    wanted = min(max(error / 30, 1e-13), 1e-4)
    return float(f"1e{math.floor(math.log10(wanted))}")


def time_limit_for(training_seconds: float) -> float:
    """Seconds for a reference, in proportion to the training, in few steps for the same reason."""
    return 5 if training_seconds < 10 else 20 if training_seconds < 120 else 60
