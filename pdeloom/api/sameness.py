"""Whether two problems are the same one, however each is written."""

import tomllib
from typing import Any

import numpy as np

from pdeloom.datasets import Dataset
from pdeloom.errors import InputError
from pdeloom.problems import Equation, Problem

_PROBES = 512


def stated_problem(dataset: Dataset) -> Problem | None:
    """The problem that a dataset says it solves, if it names one that can be read."""
    try:
        return Problem.from_text(dataset.problem, dataset.files) if dataset.problem else None
    except InputError:
        return None


def difference(first: Problem, second: Problem) -> str | None:
    """What differs, in words, or None if the two have the same solution as far as is stated."""
    if first.without_exact() == second.without_exact():
        return None
    agree = {
        "domains": _same_domain(first, second),
        "equations": _residuals(first.equations) == _residuals(second.equations),
        "conditions": _conditions(first) == _conditions(second),
    }
    if all(agree.values()):
        return None
    ours, theirs = (tomllib.loads(each.text).get("parameters", {}) for each in (first, second))
    settings = [
        f"{name} = {value} against {theirs[name]}"
        for name, value in ours.items()
        if theirs.get(name, value) != value
    ]
    parts = " and ".join(part for part, is_same in agree.items() if not is_same)
    return f"their {parts} differ" + (f" ({'; '.join(settings)})" if settings else "")


def _same_domain(first: Problem, second: Problem) -> bool:
    ours, theirs = ({a.name: (a.low, a.high, a.periodic) for a in p.axes} for p in (first, second))
    return ours == theirs and _covers(first, second) and _covers(second, first)


def _covers(outer: Problem, inner: Problem) -> bool:
    """Whether the inner domain, its boundary above all, lies within the outer."""
    if outer.region is None or outer.region.is_box:
        return True
    rng = np.random.default_rng(0)
    edges = [inner.sample_parts([part], _PROBES, rng, "uniform")[0] for part in inner.open_parts]
    points = np.vstack([inner.sample(8 * _PROBES, rng, "uniform"), *edges])
    order = [inner.axis_names.index(name) for name in outer.axis_names]
    return bool(outer.contains(points[:, order]).all())


def _residuals(equations: tuple[Equation, ...]) -> set[frozenset[Any]]:
    """Either side of an equation may be written first."""
    return {frozenset([equation.residual, -equation.residual]) for equation in equations}


def _conditions(problem: Problem) -> set[tuple[str, frozenset[Any]]]:
    return {
        (place, residual)
        for condition in problem.conditions
        for place in [part.name for part in condition.parts]
        or [str(sorted(condition.fixed.items()))]
        for residual in _residuals(condition.equations)
    }
