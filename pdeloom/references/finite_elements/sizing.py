"""How large the cells of the next mesh should be, given the error on this one."""

import numpy as np
from scipy.optimize import brentq
from scipy.spatial import KDTree

from pdeloom.geometry import tensor_grid
from pdeloom.references.finite_elements.element import DEGREE
from pdeloom.references.finite_elements.mesh import Mesh
from pdeloom.references.finite_elements.triangulation import Sizes, mesh_units
from pdeloom.references.finite_elements.weak_form import WeakForm
from pdeloom.references.piecewise import residuals
from pdeloom.references.steepness import steep_stretches

GROWTH = 2.2
"""Each mesh has about this many times the cells of the last."""

# Every cell shrinks, so that the change between two meshes shows the error everywhere.
_SHRINKAGE = (0.3, 0.9)
_CORNER_SHRINKAGE = 1 / 40
_GRADING = 0.7


def first_sizes(form: WeakForm) -> Sizes:
    """Even sizes, but small at each narrow spot of the data, which coarse cells could all miss."""
    bounds, units = form.layout.bounds, mesh_units(form.layout.bounds)
    even = np.sqrt(np.prod(np.ptp(bounds, axis=1) / units)) / 6
    flanks = [steep_stretches(axis, residuals(form.problem)) for axis in form.problem.space]
    spots = tensor_grid([each.mean(axis=1) for each in flanks]) / units
    if not len(spots):
        return lambda points: np.full(len(points), even)
    widths = (tensor_grid([np.ptp(each, axis=1) for each in flanks]) / units).min(axis=1)
    tree = KDTree(spots)

    def sizes(points: np.ndarray) -> np.ndarray:
        distances, nearest = tree.query(points)
        return np.minimum(even, widths[nearest] + _GRADING * distances)

    return sizes


def next_sizes(mesh: Mesh, errors: np.ndarray, anchors: np.ndarray) -> Sizes | None:
    """Sizes that even out the cells' errors, or None if rounding forbids cells so small.

    `anchors` are points whose surroundings always shrink, whatever their error.
    """
    log_errors = np.log(np.maximum(errors, errors.max() * 1e-30 + np.finfo(float).tiny))

    def shrinkage(log_target: float) -> np.ndarray:
        return np.clip(np.exp((log_target - log_errors) / DEGREE), *_SHRINKAGE)

    log_target = brentq(
        lambda guess: np.mean(shrinkage(guess) ** -2) - GROWTH,
        log_errors.min() - 10,
        log_errors.max(),
    )
    log_sizes = np.log(mesh.sizes * shrinkage(log_target))

    corners, cells = _singular_corners(mesh, errors)
    # Near a singularity r^α the error falls only like the size to the power α, about 2/3.
    steeply = np.clip(np.exp(1.5 * (log_target - log_errors[cells])), _CORNER_SHRINKAGE, 0.5)
    foci = np.vstack([mesh.vertices[corners], anchors / mesh.units])
    focus_sizes = np.concatenate(
        [mesh.sizes[cells] * steeply, mesh.sizes[mesh.locate(anchors)[0]] / 4]
    )
    if np.any(focus_sizes < 500 * np.spacing(np.abs(mesh.vertices).max())):
        return None
    focus_tree = KDTree(foci)

    def sizes(points: np.ndarray) -> np.ndarray:
        _, nearest = mesh.center_tree.query(points, k=3)
        wanted = np.exp(log_sizes[nearest].mean(axis=1))
        if not len(foci):
            return wanted
        distances, nearest = focus_tree.query(points, k=range(1, min(len(foci), 4) + 1))
        return np.minimum(wanted, np.min(focus_sizes[nearest] + _GRADING * distances, axis=1))

    return sizes


def _singular_corners(mesh: Mesh, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners whose cells have far more error than the next ring, and each one's worst cell."""
    corners, worst = [], []
    at_a_corner = (mesh.cells < len(mesh.layout.corners)).any(axis=1)
    for corner in range(len(mesh.layout.corners)):
        touching = (mesh.cells == corner).any(axis=1)
        ring = np.isin(mesh.cells, mesh.cells[touching]).any(axis=1) & ~at_a_corner
        cell = np.flatnonzero(touching)[np.argmax(errors[touching])]
        if errors[cell] > 2 * errors[ring].max(initial=0):
            corners.append(corner)
            worst.append(cell)
    return np.array(corners, dtype=int), np.array(worst, dtype=int)
