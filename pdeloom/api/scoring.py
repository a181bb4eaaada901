"""`score`: a run or any solver's data, against other data or a problem's reference."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pdeloom.api.assessment import true_values
from pdeloom.api.comparison import Score, compare, has_values
from pdeloom.api.pairing import pair_up
from pdeloom.api.sameness import difference, stated_problem
from pdeloom.api.sources import PathName, is_run, names_problem, open_run
from pdeloom.api.yardstick import scoring_points, tolerance_for
from pdeloom.datasets import Dataset, read_data, read_pair, split_complex
from pdeloom.datasets.dataset import Arrays
from pdeloom.errors import InputError
from pdeloom.problems import Problem, load_problem
from pdeloom.problems.structure import free_constants

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution

DEFAULT_TOL = 1e-6
DEFAULT_TIME_LIMIT = 60.0


def score(
    answer: Solution | Dataset | PathName,
    against: Problem | Dataset | PathName,
    mapping: Mapping[str, str] | None = None,
    *,
    tol: float | None = None,
    time_limit: float | None = None,
) -> Score:
    """The errors of a solution, a run or a data file, against a problem or a data file.

    A solution is scored against a problem over the whole domain; data are scored on their own
    points. `mapping` takes our names to a file's, as in {"u": "uu", "t": "tt"}. `tol` and
    `time_limit` are for a problem's reference; by default it aims well below the answer's own
    error estimate.
    """
    scored, truth = _open_answer(answer), _open_truth(against)
    if mapping and not isinstance(scored, Path) and not isinstance(truth, Path):
        raise InputError("--map names the arrays of a data file, and neither side is one.")
    if isinstance(truth, Problem):
        if isinstance(scored, Path):
            scored = read_data(scored, truth.axis_names, truth.fields, mapping)
        time_limit = DEFAULT_TIME_LIMIT if time_limit is None else time_limit
        return _against_problem(scored, truth, tol, time_limit)
    if tol is not None or time_limit is not None:
        raise InputError("--tol and --time-limit apply only when scoring against a problem.")
    if isinstance(scored, Path):
        if isinstance(truth, Path):
            return _between_data(*read_pair(scored, truth, mapping))
        return _between_data(read_data(scored, *_names(truth), mapping), truth)
    if isinstance(truth, Path):
        truth = read_data(truth, *_names(scored), mapping)
    if isinstance(scored, Dataset):
        return _between_data(scored, truth)
    return _run_against_data(scored, truth)


def _open_answer(answer: Solution | Dataset | PathName) -> Solution | Dataset | Path:
    if not isinstance(answer, str | os.PathLike):
        return answer
    return open_run(answer) if is_run(answer) else Path(answer)


def _open_truth(against: Problem | Dataset | PathName) -> Problem | Dataset | Path:
    if isinstance(against, Problem | Dataset):
        return against
    if isinstance(against, str | os.PathLike):
        if names_problem(against):
            return load_problem(against)
        if not is_run(against):
            return Path(against)
    raise InputError(f"Score against a problem or a data file; {against} is neither.")


def _against_problem(
    answer: Solution | Dataset, problem: Problem, tol: float | None, time_limit: float
) -> Score:
    names = _shared_fields(answer, problem)
    if isinstance(answer, Dataset):
        coordinates, predicted = answer.points()
        points, weights = _stacked(coordinates, problem), None
        solved, error = stated_problem(answer), answer.error_estimate
        inside = problem.contains(points)
    else:
        points, weights = scoring_points(problem)
        solved, error = answer.problem, answer.report.estimated_error
        in_its_order = _stacked(dict(zip(problem.axis_names, points.T, strict=True)), solved)
        predicted, inside = answer.evaluate(in_its_order), solved.contains(in_its_order)
    if tol is None:
        tol = DEFAULT_TOL if error is None else tolerance_for(error)
    found = true_values(problem, points, tol, time_limit)
    predicted, true = _picked(predicted, names), _picked(found.fields, names)
    result = compare(predicted, true, inside=inside, weights=weights, free=free_constants(problem))
    return _with_origin(result, found.solver, found.error_estimate, solved, problem)


def _run_against_data(solution: Solution, data: Dataset) -> Score:
    problem, names = solution.problem, _shared_fields(solution, data)
    coordinates, true = data.points()
    points = _stacked(coordinates, problem)
    predicted, true = _picked(solution.evaluate(points), names), _picked(true, names)
    result = compare(predicted, true, inside=problem.contains(points), free=free_constants(problem))
    return _with_origin(result, data.solver, data.error_estimate, problem, stated_problem(data))


def _between_data(answer: Dataset, against: Dataset) -> Score:
    names, pair = _shared_fields(answer, against), pair_up(answer, against)
    predicted, true = _picked(pair.predicted, names), _picked(pair.true, names)
    solved, wanted = stated_problem(answer), stated_problem(against)
    problem = wanted or solved
    if problem and set(problem.axis_names) <= pair.coordinates.keys():
        inside = problem.contains(_stacked(pair.coordinates, problem))
    else:
        inside = has_values(true)
    free = free_constants(problem) if problem else []
    result = compare(predicted, true, inside=inside, free=free)
    result.notes += filter(None, [pair.note])
    return _with_origin(result, against.solver, against.error_estimate, solved, wanted)


def _with_origin(
    result: Score, solver: str, error: float | None, solved: Problem | None, wanted: Problem | None
) -> Score:
    result.solver, result.reference_error = solver, error
    if solved and wanted:
        differs = difference(solved, wanted)
        result.same_problem = not differs
        if differs:
            result.notes.insert(0, f"The two sides solve different problems: {differs}.")
    return result


def _names(source: Solution | Dataset | Problem) -> tuple[list[str], list[str]]:
    """The axes and the fields."""
    if isinstance(source, Dataset):
        return list(source.axes), list(source.fields)
    problem = source if isinstance(source, Problem) else source.problem
    return list(problem.axis_names), list(problem.fields)


def _shared_fields(answer: Solution | Dataset, against: Problem | Dataset) -> list[str]:
    """The fields on both sides, or the part, such as `h.re`, where one side has only that."""
    (our_axes, ours), (their_axes, theirs) = _names(answer), _names(against)
    if set(our_axes) != set(their_axes):
        raise InputError(f"The axes differ: {', '.join(our_axes)} against {', '.join(their_axes)}.")
    wholes = [name for name in theirs if name in ours]
    shared = wholes + [
        part
        for part in _parts(against)
        if part in _parts(answer) and part.removesuffix(".re").removesuffix(".im") not in wholes
    ]
    if not shared:
        raise InputError(f"No field is shared: {', '.join(ours)} against {', '.join(theirs)}.")
    return shared


def _parts(source: Solution | Dataset | Problem) -> list[str]:
    """The names of the real fields, and of the two parts of each complex one."""
    if isinstance(source, Dataset):
        return list(split_complex(source.fields))
    problem = source if isinstance(source, Problem) else source.problem
    suffixes = (".re", ".im") if problem.is_complex else ("",)
    return [name + suffix for name in problem.fields for suffix in suffixes]


def _picked(fields: Arrays, names: list[str]) -> Arrays:
    held = split_complex(fields) | fields
    return {name: held[name] for name in names}


def _stacked(coordinates: Arrays, problem: Problem) -> np.ndarray:
    return np.column_stack([coordinates[name] for name in problem.axis_names])
