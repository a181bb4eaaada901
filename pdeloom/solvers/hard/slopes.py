"""A condition on a slope is built into an extra field. This measures it in the field itself."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import sympy

from pdeloom.problems import Partial, evaluate
from pdeloom.solvers.hard.rows import Row
from pdeloom.solvers.model import Model, lifted

_POINTS = 512


def slope_errors(
    model: Model, meanings: Sequence[Partial], rows: Sequence[Row]
) -> dict[str, float]:
    """By the condition's key: the error in a slope such as ∂u/∂n, against the gradient's size.

    Both are root mean squares. The size is that on the part or in the domain, whichever is more.
    """
    problem, rng = model.problem, np.random.default_rng(0)
    errors: dict[str, float] = defaultdict(float)
    for row in (each for each in rows if each.order):
        points, normals = problem.sample_condition(row.condition, _POINTS, rng, "lattice")
        leading = sympy.Tuple(*(row.coefficients[k] for k in row.leading))
        length = np.sqrt(
            sum(np.abs(c) ** 2 for c in evaluate(leading, problem.bind(points, normals)))
        )
        slopes = [meanings[row.columns[k]] for k in row.leading]
        formula = lifted(problem, model.built_in.lifts, [row.equation.residual, *slopes])
        misfit, *on_part = model.evaluate(formula, points, normals)
        formula = lifted(problem, model.built_in.lifts, slopes)
        inside = model.evaluate(formula, problem.sample(len(points) + _POINTS, rng, "lattice"))
        size = max(_size(np.array(on_part)), _size(inside))
        error = _size((misfit / length)[None]) / size if size else 0.0
        errors[row.condition.key] = max(errors[row.condition.key], error)
    return dict(errors)


def _size(vectors: np.ndarray) -> float:
    return float(np.linalg.norm(vectors) / np.sqrt(vectors.shape[1]))
