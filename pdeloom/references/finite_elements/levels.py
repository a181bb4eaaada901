"""Solve, gauge the error, mesh anew: the sequence of ever finer solutions."""

from collections.abc import Iterator

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.references.approximation import Approximation
from pdeloom.references.finite_elements.mesh import Mesh, build_mesh
from pdeloom.references.finite_elements.sizing import first_sizes, next_sizes
from pdeloom.references.finite_elements.steady import SteadySolution, solve_steady
from pdeloom.references.finite_elements.system import System
from pdeloom.references.finite_elements.transient import solve_transient
from pdeloom.references.finite_elements.triangulation import Sizes
from pdeloom.references.finite_elements.weak_form import WeakForm

# The most cells, at about 2 GB of memory.
_MOST_CELLS = {"steady": 40_000, "flow": 14_000, "transient": 14_000}


def levels(form: WeakForm, tol: float) -> Iterator[Approximation]:
    return _transient_levels(form, tol) if form.problem.time else _steady_levels(form)


def _steady_levels(form: WeakForm) -> Iterator[Approximation]:
    most = _MOST_CELLS["flow" if form.pressure else "steady"]
    # The error at the gauge's point shifts the whole field.
    anchors = form.gauge.point if form.gauge else np.empty((0, 2))
    sizes: Sizes | None = first_sizes(form.layout)
    coarse, failures = None, 0
    while mesh := _affordable_mesh(form, sizes, most):
        solution = solve_steady(System(form, mesh), coarse)
        if solution is None:
            failures += 1
            if failures == 3:
                raise UnsupportedError(
                    "Newton's method finds no steady solution; there may be none"
                )
            sizes = next_sizes(mesh, np.ones(len(mesh.cells)), anchors)
            continue
        if coarse:
            _check_balance(coarse, solution)
        yield Approximation(solution.evaluate)
        coarse, sizes = solution, next_sizes(mesh, solution.errors, anchors)


def _transient_levels(form: WeakForm, tol: float) -> Iterator[Approximation]:
    sizes: Sizes | None = first_sizes(form.layout)
    # Steps shorten on every level, so that the change between levels shows their error too.
    step_tolerance = min(1e-4, np.sqrt(tol) / 100)
    while mesh := _affordable_mesh(form, sizes, _MOST_CELLS["transient"]):
        solution = solve_transient(System(form, mesh), max(step_tolerance, 1e-13))
        if solution is None:
            return
        yield Approximation(solution.evaluate)
        sizes = next_sizes(mesh, solution.errors, np.empty((0, 2)))
        step_tolerance /= 8


def _affordable_mesh(form: WeakForm, sizes: Sizes | None, most: int) -> Mesh | None:
    if sizes is None:
        return None
    mesh = build_mesh(form.layout, sizes)
    return mesh if len(mesh.cells) <= most // (1 + form.problem.is_complex) else None


def _check_balance(coarse: SteadySolution, fine: SteadySolution) -> None:
    """An imbalance that a finer mesh leaves as it was belongs to the problem, not to the mesh."""
    if fine.imbalance > 1e-9 and abs(fine.imbalance - coarse.imbalance) < 0.02 * fine.imbalance:
        raise UnsupportedError(
            "there is no steady solution: what enters and what leaves differ by "
            f"{fine.imbalance:.1e} of their size, and no condition lets the rest out"
        )
