"""Fields that must keep their sign, since an equation such as log(u) = … is undefined at zero."""

import numpy as np

from pdeloom.problems import Problem, evaluate, partial, partials

_ORDINARY = 0.7


def signed_fields(problem: Problem) -> list[str]:
    """Those for which an equation is defined at an ordinary value, but not at zero or below."""
    point = problem.bind(problem.sample(1, np.random.default_rng(0), "uniform"))
    signed = set()
    for equation in problem.equations:
        held = partials(equation.residual)
        values = point | dict.fromkeys(held, _ORDINARY)
        for field in (each.field for each in held if not each.axes):
            ordinary, *near_zero = (
                np.isfinite(evaluate(equation.residual, values | {partial(field): value})).all()
                for value in (_ORDINARY, 0.0, -1e-30)
            )
            if ordinary and not all(near_zero):
                signed.add(field)
    return [field for field in problem.fields if field in signed]
