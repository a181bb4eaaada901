"""How the paper imposes conditions: as penalties, all but the start of Allen-Cahn."""

import math

import numpy as np
import sympy

from pdeloom.errors import InputError
from pdeloom.problems import Problem
from pdeloom.problems.structure import initial_values
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.ansatz.trees import is_storable
from pdeloom.solvers.paper.plan import Plan


def paper_built_in(problem: Problem, plan: Plan) -> BuiltIn:
    vanishing = np.zeros((len(problem.fields), len(problem.axes), 2), int)
    periodic = (False,) * len(problem.axes)
    if not plan.build_in_start:
        lifts = dict.fromkeys(problem.fields, sympy.S.Zero)
        return BuiltIn(lifts, vanishing, periodic, problem.conditions)
    time, values = problem.time, initial_values(problem)
    is_first_order = time is not None and problem.order(time.name) == 1
    is_stated = set(values) == set(problem.fields) and all(map(is_storable, values.values()))
    if time is None or not (is_first_order and is_stated):
        raise InputError(
            "[paper]: build_in_start needs equations of first order in time, and a smooth formula"
            " for the initial value of each field."
        )
    start = time.ends[0]
    decay = sympy.exp((start - time.symbol) / (time.ends[1] - start))
    lifts = {field: decay * values[field].xreplace({time.symbol: start}) for field in values}
    vanishing[:, problem.axes.index(time), 0] = 1
    others = tuple(condition for condition in problem.conditions if condition.kind != "initial")
    return BuiltIn(lifts, vanishing, periodic, others)


def output_scale(plan: Plan) -> float:
    """A frame's multiplier for the start is √3 t, where the paper's is t."""
    return 1 / math.sqrt(3) if plan.build_in_start else 1.0
