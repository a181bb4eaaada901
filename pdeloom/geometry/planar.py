"""Finds the exposed boundary of a region in the plane: cut at every meeting, keep what shows."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from pdeloom.geometry.arrays import to_points
from pdeloom.geometry.curves import Curve, dot
from pdeloom.geometry.pieces import normals_of
from pdeloom.geometry.shapes import Box, Shape

_BOX_FACES = [(1, 0), (0, 1), (1, 1), (0, 0)]  # in the order of Box.curves

Owner = tuple[int, int] | int
"""A face of the box as (axis, side), or a shape by its place in [box, inside, *holes]."""


def exposed_curves(
    box: Box, inside: Shape | None, holes: Sequence[Shape], tolerance: float
) -> list[tuple[Owner, Curve]]:
    """The region's boundary. Where outlines coincide, the earlier shape owns the stretch."""
    shapes = {index: shape for index, shape in enumerate([box, inside, *holes]) if shape}
    outlines = {
        index: [curve.between(1, 0) if index > 1 else curve for curve in shape.curves()]
        for index, shape in shapes.items()
    }
    neighbours = [
        (a, b)
        for a, b in combinations(shapes, 2)
        if _boxes_meet(shapes[a].bounds, shapes[b].bounds, tolerance)
    ]
    cuts: dict[Curve, list[float]] = {curve: [] for each in outlines.values() for curve in each}
    for a, b in neighbours:
        bounds_a, bounds_b = (np.array([c.bounds for c in outlines[k]]) for k in (a, b))
        for i, j in np.argwhere(_boxes_meet(bounds_a[:, None], bounds_b, tolerance)):
            pair = outlines[a][i], outlines[b][j]
            meetings = _meetings(*pair, tolerance)
            for curve in pair:
                cuts[curve].extend(curve.project(meetings).s)

    owners: list[Owner] = []
    sources, curves = [], []
    for index, outline in outlines.items():
        for place, whole in enumerate(outline):
            for curve in whole.split(np.array(cuts[whole]), tolerance):
                owners.append(index or _BOX_FACES[place])
                sources.append(index)
                curves.append(curve)

    # Between cuts a curve is all hidden or all exposed, so its middle decides.
    middles, normals = to_points(np.hstack([curve.trace(np.array([0.5])) for curve in curves]))
    source = np.array(sources)
    shows = np.ones(len(curves), dtype=bool)
    for index, shape in shapes.items():
        others = np.flatnonzero(source != index)
        depth = shape.nearby_distance(middles[others], tolerance) * (1 if index > 1 else -1)
        shows[others[depth < -tolerance]] = False
        shared = others[np.abs(depth) <= tolerance]
        if len(shared):
            agree = (normals_of(outlines[index], middles[shared]) * normals[shared]).sum(axis=1) > 0
            shows[shared] &= agree & (source[shared] < index)
    return [(owners[index], curves[index]) for index in np.flatnonzero(shows)]


def _boxes_meet(a: np.ndarray, b: np.ndarray, tolerance: float) -> np.ndarray:
    return ((a[..., 0] <= b[..., 1] + tolerance) & (b[..., 0] <= a[..., 1] + tolerance)).all(-1)


def _meetings(a: Curve, b: Curve, tolerance: float) -> np.ndarray:
    """The points where two curves cross or touch, or where one ends on the other."""
    # Follow the more winding curve, and watch its offset from the simpler one.
    simple, winding = sorted([a, b], key=lambda curve: len(curve.probes))

    def offset(s: np.ndarray) -> np.ndarray:
        return simple.project(winding.trace(s)[0]).offset

    def slope(s: np.ndarray) -> np.ndarray:
        z, normal = winding.trace(s)
        return dot(1j * normal, simple.project(z).normal)

    found = [curve.trace(np.array([0.0, 1.0]))[0] for curve in (a, b) if not curve.is_closed]
    probes = winding.probes
    if np.abs(offset(probes)).max() > tolerance:
        # The offset is monotonic between its turns. A turn at no offset is a touch, not a crossing.
        turns = _roots(slope, probes, slope(probes) > 0)
        nodes = np.concatenate([probes[:1], turns, probes[-1:]])
        offsets = offset(nodes)
        is_clear = np.abs(offsets) > tolerance
        crossings = _roots(offset, nodes, offsets > 0, is_clear[:-1] & is_clear[1:])
        found.append(winding.trace(np.concatenate([turns, crossings]))[0])
    z = np.concatenate([np.empty(0, dtype=complex), *found])
    return z[np.maximum(np.abs(a.project(z).gap), np.abs(b.project(z).gap)) <= tolerance]


def _roots(
    function: Callable[[np.ndarray], np.ndarray],
    nodes: np.ndarray,
    is_positive: np.ndarray,
    allowed: np.ndarray | bool = True,
) -> np.ndarray:
    """A root, to rounding error, in each allowed interval over which the sign changes."""
    cells = np.flatnonzero((is_positive[:-1] != is_positive[1:]) & allowed)
    low, width = nodes[cells], np.diff(nodes)[cells]
    while len(cells) and width.max() > np.finfo(float).eps / 4:
        width = width / 64
        trials = low[:, None] + width[:, None] * np.arange(1, 64)
        same = (function(trials.ravel()).reshape(trials.shape) > 0) == is_positive[cells, None]
        low = low + width * np.cumprod(same, axis=1).sum(axis=1)
    return low + width
