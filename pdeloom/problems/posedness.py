"""Counts conditions against the order of the equations.

What is certainly wrong is an error. What may be meant is returned as a doubt, for `concerns`.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import sympy

from pdeloom.errors import InputError
from pdeloom.geometry import BoundaryPart
from pdeloom.problems.calculus import derivative
from pdeloom.problems.domain import Axis
from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.expressions import Equation
from pdeloom.problems.forms import linear_form
from pdeloom.problems.places import at, listed
from pdeloom.problems.symbols import Partial, partial, partials, symbol

if TYPE_CHECKING:
    from pdeloom.problems.problem import Problem

_PROBES = 16


def check_posedness(problem: "Problem") -> None:
    with at("[conditions]"):
        for message, is_certain in findings(problem):
            if is_certain:
                raise InputError(message)


def findings(problem: "Problem") -> Iterator[tuple[str, bool]]:
    """Each thing that is amiss with the conditions, and whether it certainly is."""
    if problem.time and not problem.time.periodic:
        yield from _in_time(problem)
    if problem.readings is None:  # Readings can stand in for any condition.
        yield from _in_space(problem)


def _held(equations: list[Equation]) -> set[Partial]:
    return set().union(*(partials(equation.residual) for equation in equations))


def _needed(problem: "Problem", axis_name: str) -> tuple[int, int]:
    """The fewest and the most conditions along an axis. Fields may share a derivative."""
    by_field = sum(problem.order(axis_name, field) for field in problem.fields)
    if len(problem.fields) == 1:
        return by_field, by_field
    by_equation = sum(
        max(found.axes.count(axis_name) for found in partials(equation.residual))
        for equation in problem.equations
    )
    return min(by_field, by_equation), by_field


def _counted(axis_name: str, needed: int, given: int) -> str:
    what = "initial conditions" if axis_name == "t" else f"conditions along {axis_name}"
    return (
        f"too {'few' if given < needed else 'many'} {what}: the order in {axis_name} calls for "
        f"{needed}, and there {'is' if given == 1 else 'are'} {given}."
    )


def _at_fixed(problem: "Problem", axis_name: str) -> list[Equation]:
    """The conditions that hold wherever this one axis has some value."""
    along = [condition for condition in problem.conditions if set(condition.fixed) == {axis_name}]
    return [equation for condition in along for equation in condition.equations]


def _in_time(problem: "Problem") -> Iterator[tuple[str, bool]]:
    given = _at_fixed(problem, "t")
    fewest, most = _needed(problem, "t")
    orders = {field: problem.order("t", field) for field in problem.fields}
    # A value for a field without a time derivative, such as a pressure, is neither due nor wrong.
    evolving = [e for e in given if any(orders[found.field] for found in partials(e.residual))]
    if given and not most:
        yield "no equation has a derivative in t, so there can be no initial condition.", True
    if len(evolving) > most + len(problem.unknowns):
        is_one_time = sum(set(c.fixed) == {"t"} for c in problem.conditions) == 1
        yield _counted("t", most, len(evolving)), is_one_time and problem.readings is None
    if problem.readings is not None:
        return
    present = {(found.field, found.axes.count("t")) for found in _held(given)}
    missing = [
        str(partial(field, *"t" * order))
        for field in problem.fields
        for order in range(orders[field])
        if (field, order) not in present
    ]
    hint = f" Give {listed(missing)} in 'initial'." if missing else ""
    only_initial = all(c.kind == "initial" for c in problem.conditions if "t" in c.fixed)
    if len(given) < fewest:
        is_singular = not problem.space and _is_degenerate(problem, "t", problem.bounds[None, :, 0])
        yield _counted("t", fewest, len(given)) + hint, not is_singular
    elif missing and only_initial and fewest == most:
        # In a system, or through the equation itself, one value can stand in for another.
        has_stand_in = len(problem.fields) > 1 or any(order >= most for _, order in present)
        yield f"the initial conditions say nothing of {listed(missing)}.", not has_stand_in


def _in_space(problem: "Problem") -> Iterator[tuple[str, bool]]:
    counts = {part.name: 0 for part in problem.open_parts}
    counts |= {part.name: len(c.equations) for c in problem.conditions for part in c.parts}
    faces: dict[Axis, list[BoundaryPart]] = {}
    for part in problem.open_parts:
        if part.face:
            faces.setdefault(problem.space[part.face[0]], []).append(part)
        else:
            yield from _on_part(problem, part, counts[part.name], problem.space)
    for axis, parts in faces.items():
        yield from _along_axis(problem, axis, parts, counts)


def _along_axis(
    problem: "Problem", axis: Axis, faces: list[BoundaryPart], counts: dict[str, int]
) -> Iterator[tuple[str, bool]]:
    interior = len(_at_fixed(problem, axis.name))
    given = interior + sum(counts[face.name] for face in faces)
    fewest, most = _needed(problem, axis.name)
    is_ode = len(problem.space) == 1 and not problem.time
    is_whole = len(faces) == 2 and (is_ode or len(problem.fields) == 1)
    if is_whole and given > most + len(problem.unknowns) and (is_ode or interior or most > 1):
        yield _counted(axis.name, most, given), False
    if given >= fewest:  # They may all be at one end, or inside, as for an initial value problem.
        return
    on_faces = [
        finding
        for face in ([] if interior else faces)
        for finding in _on_part(problem, face, counts[face.name], (axis,))
    ]
    yield from on_faces
    # In a system, which derivatives call for a condition depends on how they are coupled.
    if not on_faces and (is_whole or (len(faces) == 2 and not given)):
        ends = [_probes(problem, face) for face in faces]
        if not any(_is_degenerate(problem, axis.name, points) for points in ends):
            yield _counted(axis.name, fewest, given), is_ode and len(problem.fields) == 1


def _on_part(
    problem: "Problem", part: BoundaryPart, given: int, across: tuple[Axis, ...]
) -> Iterator[tuple[str, bool]]:
    """Each field needs a condition on a part for every two orders across it."""
    needed = sum(min(problem.order(a.name, field) for a in across) // 2 for field in problem.fields)
    if given >= needed or _is_degenerate(problem, across[0].name, _probes(problem, part)):
        return
    if given:
        yield f"'{part.name}' seems to need {needed} conditions, and has {given}.", False
    else:
        yield (
            f"'{part.name}' has no condition, and the equations are of order "
            f"{problem.order(across[0].name)} across it. Add a key for it, or 'boundary'.",
            len(problem.fields) == 1 and _has_fixed_coefficients(problem, across[0].name),
        )


def _probes(problem: "Problem", part: BoundaryPart) -> np.ndarray:
    return problem.sample_parts([part], _PROBES, np.random.default_rng(0), "uniform")[0]


def _highest(problem: "Problem", equation: Equation, axis_name: str) -> list[Partial]:
    return [
        found
        for found in partials(equation.residual)
        if found.axes.count(axis_name) == problem.order(axis_name, found.field) > 0
    ]


def _coefficients(equation: Equation) -> dict[Partial, sympy.Expr]:
    """Those of the equation once it is linearised."""
    if form := linear_form(equation.residual):
        return form[0]
    return {found: derivative(equation.residual, found) for found in partials(equation.residual)}


def _has_fixed_coefficients(problem: "Problem", axis_name: str) -> bool:
    """A coefficient that holds a field may vanish with it, as in the porous medium equation."""
    return not any(
        partials(derivative(equation.residual, found))
        for equation in problem.equations
        for found in _highest(problem, equation, axis_name)
    )


def _is_degenerate(problem: "Problem", axis_name: str, points: np.ndarray) -> bool:
    """Whether, as at r = 0, a highest derivative drops out here or a coefficient is infinite.

    Such an end needs no condition: the solution only has to stay bounded.
    """
    rng = np.random.default_rng(0)
    column = problem.axis_names.index(axis_name)
    low, high = problem.bounds[column]
    nearby = points.copy()
    nearby[:, column] += 1e-3 * ((low + high) / 2 - points[:, column])
    # Any values will do for the fields and the unknown constants.
    variables = [*sorted(_held(list(problem.equations)), key=str), *map(symbol, problem.unknowns)]
    values = {variable: rng.uniform(0.5, 1) for variable in variables}
    here, there = (problem.bind(where) | values for where in (points, nearby))
    for equation in problem.equations:
        highest = _highest(problem, equation, axis_name)
        for found, coefficient in _coefficients(equation).items():
            on, off = (np.max(np.abs(evaluate(coefficient, bound))) for bound in (here, there))
            if not on <= 1e6 * off or (found in highest and on <= 1e-6 * off):
                return True
    return False
