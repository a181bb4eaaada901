"""An initial value problem, cut into windows that each start where the one before ends."""

from dataclasses import replace
from functools import partial as bind_arguments
from typing import NamedTuple

import numpy as np
import sympy
from torch import Tensor

from pdeloom.geometry import Region
from pdeloom.problems import Axis, Condition, Equation, Partial, Problem, normal, partial
from pdeloom.solvers.ansatz.handed import handed
from pdeloom.solvers.blocks import Block
from pdeloom.solvers.enrichment.interfaces import has_jumps_along
from pdeloom.solvers.fast.system import System
from pdeloom.solvers.formula import Formula
from pdeloom.solvers.model import Model, lifted


class Course(NamedTuple):
    """The axis along which a solution evolves, and where its conditions start it."""

    axis: Axis
    origin: float


def find_course(problem: Problem) -> Course | None:
    """Time, or an ODE's one axis, if all conditions along it stand at one place."""
    axis = problem.time or (problem.space[0] if len(problem.space) == 1 else None)
    if axis is None or axis.periodic or problem.unknowns or problem.readings:
        return None
    if has_jumps_along(problem, axis):
        return None  # A window that ended on a jump would hand on the slope in place of the flux.
    places: set[float | None] = set()
    for condition in problem.conditions:
        if axis.name in condition.fixed:
            places.add(condition.fixed[axis.name] if len(condition.fixed) == 1 else None)
        elif axis.kind == "space":
            ends = {part.face and (axis.low, axis.high)[part.face[1]] for part in condition.parts}
            places |= ends or {None}
    origin = places.pop() if len(places) == 1 else None
    is_whole = axis.kind == "time" or (problem.region is not None and problem.region.is_box)
    return Course(axis, origin) if origin is not None and is_whole else None


def cut(problem: Problem, name: str, low: float, high: float) -> Problem:
    """The same equations and conditions between two places on an axis."""
    ends = sympy.Float(low), sympy.Float(high)
    axis = replace(problem.axis(name), low=low, high=high, ends=ends)
    region = Region([[low, high]], [name]) if axis.kind == "space" else problem.region
    axes = tuple(axis if each.name == name else each for each in problem.axes)
    return problem.restated(axes=axes, region=region)


def window(
    problem: Problem, course: Course, start: float, stop: float, before: "Handover | None"
) -> Problem:
    """The problem from `start` to `stop`. It begins as the `Handover` says, if there is one."""
    name = course.axis.name
    is_along = course.axis.kind == "space"
    kept, opening = sympy.sift(
        problem.conditions, lambda each: name not in each.fixed and not is_along, binary=True
    )
    if before is not None:
        opening = [Condition(f"{name} = {start:g}", "point", before.equations, fixed={name: start})]
    elif is_along:
        outward = {normal(name): sympy.Integer(1 if start > stop else -1)}
        stated = [e.residual.xreplace(outward) for each in opening for e in each.equations]
        equations = tuple(Equation(residual, "") for residual in stated)
        opening = [Condition(opening[0].key, "point", equations, fixed={name: start})]
    return cut(problem, name, *sorted((start, stop))).restated(conditions=(*opening, *kept))


class Handover:
    """The state in which a trained window ends, as data for the next."""

    def __init__(self, model: Model, axis: Axis) -> None:
        self._model, problem = model, model.problem
        self.correction: Tensor | None = None
        """While this is a change of the model's weights, the state is given with that change."""
        states = [
            partial(field, *[axis.name] * order)
            for field in problem.fields
            for order in range(problem.order(axis.name, field))
        ]
        axes = [each.symbol for each in problem.axes]
        self.equations = tuple(
            Equation(each - handed(bind_arguments(self.values, each), axes), f"{each} continues")
            for each in states
        )
        self._formulas = {s: lifted(problem, model.built_in.lifts, [s]) for s in states}

    def values(self, state: Partial, points: np.ndarray) -> np.ndarray:
        model, formula = self._model, self._formulas[state]
        (values,) = model.evaluate(formula, points)
        if (step := self.correction) is None:
            return values
        return values - self._change(formula, points, step)

    def _change(self, formula: Formula, points: np.ndarray, step: Tensor) -> np.ndarray:
        block = Block("handover", formula, lambda *_: (points, None, np.ones(len(points))), 0)
        batch = block.batch(self._model, len(points), np.random.default_rng(0))
        real, *imaginary = System.of(self._model, batch).response(step).cpu().numpy()
        return real + 1j * imaginary[0] if imaginary else real
