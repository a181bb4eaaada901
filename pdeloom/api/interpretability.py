"""Variable interpretability (VI) of a 3D model: its factors against the true solution's."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from pdeloom.datasets.dataset import Arrays
from pdeloom.metrics import subspace_alignment, svd_factors
from pdeloom.problems import Problem, evaluate
from pdeloom.problems.structure import separate

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution

_NODES = 256
_GRID_NODES = {1: 256, 2: 192, 3: 40, 4: 18}
"""Along each axis of the grid that is decomposed, by the number of axes."""
_FLAT = 1e-8
"""A variation, or a whole field, that is so much smaller than the largest value is noise."""

_LIFT_NOTE = (
    "The model adds a built-in term to the products for {}. VI sees only the products, so it can "
    "be below 1 for an accurate model."
)
_FEW_NOTE = "With fewer factors than targets, VI can be 1 though some targets are missed."
_CROWDED_NOTE = "So many factors on only {} nodes span much of anything, which inflates VI."


@dataclass
class Targets:
    """Per field and axis, the true factors (N, s) at that axis's column of `nodes` (N, axes)."""

    nodes: np.ndarray
    factors: dict[str, Arrays]
    source: str


def grid_for_targets(problem: Problem) -> np.ndarray:
    """The points at which `targets_for` needs the reference: none, or a tensor grid."""
    dimension = len(problem.axes)
    is_box = problem.region is None or problem.region.is_box
    if not is_box or dimension not in _GRID_NODES or _exact_factors(problem) is not None:
        return np.empty((0, dimension))
    mesh = np.meshgrid(*_nodes(problem, _GRID_NODES[dimension]).T, indexing="ij")
    return np.stack(mesh, -1).reshape(-1, dimension)


def targets_for(problem: Problem, on_grid: Arrays) -> Targets | None:
    """From the closed form if it separates, else from an SVD of the reference on the grid."""
    if (formulas := _exact_factors(problem)) is not None:
        nodes, source = _nodes(problem, _NODES), "closed-form"
        at_nodes = problem.bind(nodes)
        factors = {
            field: {
                axis: np.column_stack([evaluate(each, at_nodes) for each in along])
                for axis, along in by_axis.items()
            }
            for field, by_axis in formulas.items()
        }
    elif all(len(values) and np.isfinite(values).all() for values in on_grid.values()):
        count, names = _GRID_NODES[len(problem.axes)], problem.axis_names
        nodes, source = _nodes(problem, count), "svd"
        largest = max(np.abs(values).max() for values in on_grid.values())
        factors = {
            field: dict(zip(names, svd_factors(values.reshape([count] * len(names))), strict=True))
            for field, values in on_grid.items()
            if np.abs(values).max() > _FLAT * largest
        }
    else:
        return None
    varying = {field: kept for field, each in factors.items() if (kept := _varying(each))}
    return Targets(nodes, varying, source) if varying else None


def interpretability(solution: Solution, targets: Targets) -> dict[str, Any]:
    """VI and both ranks for each field, axis and expert, and the mean of them all."""
    learned = solution.factors(targets.nodes)
    position = {name: index for index, name in enumerate(solution.problem.axis_names)}
    fields = {
        field: {
            axis: [
                subspace_alignment(expert, target)._asdict()
                for expert in learned[field][position[axis]]
            ]
            for axis, target in by_axis.items()
        }
        for field, by_axis in targets.factors.items()
    }
    lifted = [field for field in fields if solution.model.built_in.lifts.get(field, 0) != 0]
    every = [each for axes in fields.values() for experts in axes.values() for each in experts]
    notes = [_LIFT_NOTE.format(", ".join(lifted))] if lifted else []
    if any(each["learned_rank"] < each["target_rank"] for each in every):
        notes.append(_FEW_NOTE)
    if 2 * max(each["learned_rank"] for each in every) > len(targets.nodes):
        notes.append(_CROWDED_NOTE.format(len(targets.nodes)))
    return {
        "mean": fmean(each["vi"] for each in every),
        "targets": targets.source,
        "fields": fields,
        "notes": notes,
    }


def _nodes(problem: Problem, count: int) -> np.ndarray:
    """The middles of equal cells along each axis, for a formula may be singular at an end."""
    low, high = problem.bounds.T
    if problem.region and not problem.region.is_box:
        # The factors were never trained where the box reaches beyond the domain.
        sample = problem.sample(16 * count, np.random.default_rng(0))
        low, high = sample.min(axis=0), sample.max(axis=0)
    return low + (high - low) * (np.arange(count)[:, None] + 0.5) / count


def _exact_factors(problem: Problem) -> dict[str, dict[str, list[sympy.Expr]]] | None:
    """Per field and axis, the distinct factors of [exact], if it is all sums of products."""
    if len(problem.exact) < len(problem.fields):
        return None
    found: dict[str, dict[str, list[sympy.Expr]]] = {}
    for field, formula in problem.exact.items():
        terms = separate(formula, problem.axis_names)
        if any(remainder.free_symbols for remainder, _ in terms):
            return None
        found[field] = {
            axis: along
            for axis in problem.axis_names
            if (along := list(dict.fromkeys(each[axis] for _, each in terms if axis in each)))
        }
    return found


def _varying(by_axis: Arrays) -> Arrays:
    """The real columns that are not constant, for the axes that have any."""
    kept = {}
    for axis, target in by_axis.items():
        # The model's factors are real, so a complex target counts as its two parts.
        parts = np.hstack([target.real, target.imag])
        varies = np.ptp(parts, axis=0) > _FLAT * np.tile(np.abs(target).max(axis=0), 2)
        if varies.any() and np.isfinite(parts).all():
            kept[axis] = parts[:, varies]
    return kept
