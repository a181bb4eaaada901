"""The problem's [exact] table, once it is seen to satisfy everything else that is stated."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Condition, Problem, evaluate
from pdeloom.references.approximation import Approximation, Fields
from pdeloom.references.closed_form.inspection import SAMPLE_SIZE, Formula, Inspection, Places
from pdeloom.references.closed_form.seams import check_branches, check_periodicity

EQUATION_LIMIT = 1e-10
"""The largest residual, relative to the size of its terms, that passes for rounding."""
CONDITION_LIMIT = 1e-8
"""Looser, to let in a solution on the whole line whose tails the domain cuts off."""
NUDGE = 1e-5


def recognise(problem: Problem) -> None:
    if not problem.exact:
        raise UnsupportedError("the problem has no [exact] table")
    if missing := [field for field in problem.fields if field not in problem.exact]:
        raise UnsupportedError(f"[exact] has no formula for {', '.join(missing)}")


def refinements(problem: Problem, tol: float) -> Iterator[Approximation]:
    recognise(problem)
    yield Approximation(partial(_evaluate, problem), error=verify_exact(problem))


def verify_exact(problem: Problem) -> float:
    """An estimate of the error of a whole [exact] table. Raises InputError if it is wrong."""
    with np.errstate(all="ignore"):
        inspection = Inspection(problem)
        inside = Formula(inspection, _inside(inspection))
        checks = [
            (inside, e, EQUATION_LIMIT, f"the equation '{e.text}'") for e in problem.equations
        ]
        for condition in problem.conditions:
            formula = Formula(inspection, _places_of(condition, inspection))
            checks += [
                (formula, e, CONDITION_LIMIT, f"the condition '{e.text}' at '{condition.key}'")
                for e in condition.equations
            ]
        defects = [
            inspection.require_zero(formula.evaluate(each.residual), formula.places, limit, failure)
            for formula, each, limit, failure in checks
        ]
        defects += check_periodicity(inspection, CONDITION_LIMIT)
        check_branches(inspection)
    # Residuals are relative to the largest terms, and errors to the root mean square.
    return 10 * max(defects)


def _inside(inspection: Inspection) -> Places:
    """The sample, and a copy that is crowded toward the faces, where a thin layer may lie."""
    problem, rng = inspection.problem, inspection.rng
    places = inspection.drawn(2 * SAMPLE_SIZE)
    rows = np.arange(SAMPLE_SIZE)
    columns = rng.integers(len(problem.axes), size=SAMPLE_SIZE)
    faces = problem.bounds[columns, rows % 2]
    closeness = 10 ** rng.uniform(-7, 0, SAMPLE_SIZE)
    places.points[rows, columns] = faces + closeness * (places.points[rows, columns] - faces)
    kept = problem.contains(places.points)
    return Places(places.points[kept], places.weights[kept])


def _places_of(condition: Condition, inspection: Inspection) -> Places:
    problem = inspection.problem
    if problem.region is not None and not problem.region.is_box:
        pieces = [replace(condition, parts=(part,)) for part in condition.parts] or [condition]
        count = max(8, SAMPLE_SIZE // len(pieces))
        # Sobol points would cost an import that takes longer than the check.
        drawn = [problem.sample_condition(p, count, inspection.rng, "lattice") for p in pieces]
        points, normals = map(np.concatenate, zip(*drawn, strict=True))
        return Places(points, np.ones(len(points)), normals)

    # In a box, points of the sample move onto the faces, and so stay near the solution's mass.
    places = inspection.drawn(max(SAMPLE_SIZE, len(condition.parts)))
    normals = np.zeros_like(places.points)
    for name, value in condition.fixed.items():
        places.points[:, problem.axis_names.index(name)] = value
    space_columns = np.flatnonzero([axis.kind == "space" for axis in problem.axes])
    for index, part in enumerate(condition.parts):
        assert part.face is not None
        rows, column = slice(index, None, len(condition.parts)), space_columns[part.face[0]]
        places.points[rows, column] = problem.bounds[column, part.face[1]]
        normals[rows, column] = 2 * part.face[1] - 1
    return replace(places, normals=normals)


def _evaluate(problem: Problem, points: np.ndarray) -> Fields:
    """The formulas' values; where one is 0/0, its limit, if it has one."""

    def values_of(field: str, at: np.ndarray) -> np.ndarray:
        values = np.empty(len(at), complex if problem.is_complex else float)
        values[:] = evaluate(problem.exact[field], problem.bind(at))
        return values

    fields = {field: values_of(field, points) for field in problem.fields}
    for field, values in fields.items():
        if (undefined := np.isnan(values)).any():
            stuck, (low, high) = points[undefined], problem.bounds.T
            step = NUDGE * (high - low) * np.where(stuck > (low + high) / 2, -1, 1)
            near, far = values_of(field, stuck + step), values_of(field, stuck + 2 * step)
            sample = values_of(field, problem.sample(SAMPLE_SIZE, np.random.default_rng(0)))
            has_limit = np.abs(near - far) <= 1e-2 * np.abs(sample).max()
            values[undefined] = np.where(has_limit, 2 * near - far, np.nan)
    return fields
