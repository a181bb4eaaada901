"""Solve, gauge the error, mesh anew: the sequence of ever finer solutions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.references.approximation import Approximation
from pdeloom.references.finite_elements.mesh import build_mesh
from pdeloom.references.finite_elements.sizing import first_sizes, next_sizes
from pdeloom.references.finite_elements.steady import SteadySolution, solve_steady
from pdeloom.references.finite_elements.system import System
from pdeloom.references.finite_elements.transient import march
from pdeloom.references.finite_elements.triangulation import Sizes, TooManyCellsError
from pdeloom.references.finite_elements.weak_form import WeakForm
from pdeloom.references.gauge import check_balance


def levels(form: WeakForm, tol: float) -> Iterator[Approximation | None]:
    found = 0
    with suppress(TooManyCellsError):
        for level in _transient(form, tol) if form.problem.time else _steady(form):
            found += level is not None
            yield level
    if found < 2:
        raise UnsupportedError(
            "two meshes of the domain do not fit in memory; look for very many holes, or for "
            "curves that run very close together"
        )


def _steady(form: WeakForm) -> Iterator[Approximation]:
    # The error at the gauge's point shifts the whole field.
    anchors = form.gauge.point if form.gauge else np.empty((0, 2))
    sizes: Sizes | None = first_sizes(form)
    coarse, failures, norms = None, 0, []
    while sizes:
        mesh = build_mesh(form.layout, sizes, _most_cells(form))
        solution = solve_steady(System(form, mesh), coarse)
        if solution is None:
            failures += 1
            if failures == 3:
                raise UnsupportedError("Newton's method finds no steady solution")
            sizes = next_sizes(mesh, np.ones(len(mesh.cells)), anchors)
            continue
        if coarse:
            check_balance(coarse.imbalance, solution.imbalance)
        norms.append(solution.norms)
        level = _without_vanishing_fields(solution, norms[-3:])
        # No level may pass for converged while its imbalance could yet prove to be the problem's.
        yield replace(level, unseen=level.unseen + solution.imbalance)
        coarse, sizes = solution, next_sizes(mesh, solution.errors, anchors)


def _transient(form: WeakForm, tol: float) -> Iterator[Approximation | None]:
    sizes: Sizes | None = first_sizes(form)
    # Steps shorten on every level, so that the change between levels shows their error too.
    step_tolerance = min(1e-3, np.sqrt(tol) / 10)
    while sizes:
        mesh = build_mesh(form.layout, sizes, _most_cells(form))
        solution = yield from march(System(form, mesh), max(step_tolerance, 1e-13))
        if solution is None:
            return
        yield Approximation(solution.evaluate)
        sizes = next_sizes(mesh, solution.errors, np.empty((0, 2)))
        step_tolerance /= 8


def _most_cells(form: WeakForm) -> int:
    """As many as take about 3 GB of memory."""
    most = 16_000 if form.pressure or form.problem.time else 60_000
    return most // 2 if form.problem.is_complex else most


def _without_vanishing_fields(
    solution: SteadySolution, norms: list[dict[str, float]]
) -> Approximation:
    """A field that shrinks with each mesh, like the cross flow in a channel, is nothing but error.

    Against itself it would never converge. It is set to zero and measured against the largest.
    """
    if len(norms) < 3:
        return Approximation(solution.evaluate)
    largest = max(solution.norms.values())
    vanishing = {
        field: norm / largest
        for field, norm in solution.norms.items()
        if norm < largest
        and all(fine[field] < coarse[field] / 2 for coarse, fine in pairwise(norms))
    }
    nodal = solution.nodal | {field: 0 * solution.nodal[field] for field in vanishing}
    unseen = max(vanishing.values(), default=0.0)
    return Approximation(replace(solution, nodal=nodal).evaluate, unseen=unseen)
