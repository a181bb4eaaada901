"""What a reference solver hands to the driver at each level of refinement."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Fields = dict[str, np.ndarray]


@dataclass(frozen=True)
class Approximation:
    """One solution of a problem, which can be evaluated anywhere in its closed domain.

    `evaluate` maps points (N, len(problem.axes)) to one flat array per field. `error` is the
    relative l2 error of the worst field, given only by a solver that knows it better than the
    differences between successive levels can tell. `unseen` is a part of the error that those
    differences may not show, because successive levels can share it.
    """

    evaluate: Callable[[np.ndarray], Fields]
    error: float | None = None
    unseen: float = 0.0
