"""Finds the exposed boundary of a region of boxes and balls outside two dimensions.

Boxes cut each other's facets exactly. What a ball cuts is measured by counting points.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.geometry.envelopes import Sector, envelope
from pdeloom.geometry.patches import Cap, Disc, Facet, Patch, Sphere, Trimmed
from pdeloom.geometry.planar import Owner
from pdeloom.geometry.shapes import Ball, Box, Shape, overlap

_COUNTED_COORDINATES = 2**19


@dataclass(eq=False)
class Limits:
    """Tells which points are within all of some shapes and outside all of others."""

    within: list[Shape]
    outside: list[Shape]
    tolerance: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        points = np.asfortranarray(points)
        shows = np.ones(len(points), dtype=bool)
        for shape in self.within:
            shows &= shape.distance(points) <= self.tolerance
        for shape in self.outside:
            shows &= shape.distance(points) >= 0
        return shows


def exposed_patches(
    box: Box, inside: Shape | None, holes: Sequence[Shape], tolerance: float
) -> list[tuple[Owner, Patch]]:
    """The region's boundary. Where surfaces coincide, the earlier shape owns the patch."""
    if box.dimension == 1:
        inside, holes = inside and Box(inside.bounds), [Box(hole.bounds) for hole in holes]
    outer = overlap(box.bounds, inside.bounds) if isinstance(inside, Box) else box.bounds
    if (np.diff(outer) <= tolerance).any() and inside:
        return []
    outer = np.where(np.abs(outer - box.bounds) <= tolerance, box.bounds, outer)
    facets = list(_facets(box, outer, holes, tolerance))
    ball = inside if isinstance(inside, Ball) else None
    round_holes = [hole for hole in holes if isinstance(hole, Ball)]
    if not (ball or round_holes):
        return list(facets)
    patches = [(owner, _trim_facet(f, ball, round_holes, tolerance)) for owner, f in facets]
    for index, shape in enumerate([ball, *holes], start=1):
        if isinstance(shape, Ball):
            patches.append((index, _trim_sphere(index, outer, [ball, *holes], tolerance)))
    return [(owner, patch) for owner, patch in patches if patch]


def _facets(
    box: Box, outer: np.ndarray, holes: Sequence[Shape], tolerance: float
) -> Iterator[tuple[Owner, Facet]]:
    """The facets of the outer box and of box-shaped holes, less what other boxes hide."""
    boxes = {index: hole for index, hole in enumerate(holes, start=2) if isinstance(hole, Box)}
    whole: list[tuple[Owner, int, Facet]] = []
    is_face = (outer == box.bounds).tolist()
    for axis, ends in enumerate(outer.tolist()):
        for side, position in enumerate(ends):
            owner = (axis, side) if is_face[axis][side] else 1
            whole.append((owner, 0, Facet(outer, axis, position, 2 * side - 1)))
    for index, hole in boxes.items():
        bounds = overlap(outer, hole.bounds)
        if (np.diff(bounds) > tolerance).all():
            for axis, side in np.argwhere(np.abs(bounds - outer) > tolerance).tolist():
                whole.append((index, index, Facet(bounds, axis, bounds[axis, side], 1 - 2 * side)))
    for owner, source, facet in whole:
        left = [facet]
        for index, hole in boxes.items():
            low, high = hole.bounds[facet.axis]
            step = facet.sign * tolerance
            fills_region_side = low < facet.position - step < high
            owns_it = index < source and low < facet.position + step < high
            if index != source and (fills_region_side or owns_it):
                left = [rest for each in left for rest in _subtract(each, hole, tolerance)]
        yield from ((owner, rest) for rest in left)


def _subtract(facet: Facet, hole: Box, tolerance: float) -> list[Facet]:
    """The facet less the hole's shadow on it, as slabs peeled off one axis after another."""
    shared = overlap(facet.bounds, hole.bounds)
    shared[facet.axis] = facet.bounds[facet.axis]
    if (np.delete(np.diff(shared), facet.axis) <= tolerance).any():
        return [facet]
    slabs, core = [], facet.bounds.copy()
    for axis, side in np.argwhere(np.abs(shared - facet.bounds) > tolerance):
        slab = core.copy()
        slab[axis, 1 - side] = core[axis, side] = shared[axis, side]
        slabs.append(replace(facet, bounds=slab))
    return slabs


def _trim_facet(
    facet: Facet, inside: Ball | None, holes: Sequence[Ball], tolerance: float
) -> Patch | None:
    bounds = facet.bounds.copy()
    bounds[facet.axis] = facet.position
    cutting: list[Shape] = []
    for hole in holes:
        nearest, farthest = _reach(hole, bounds)
        if farthest <= tolerance:
            return None
        if nearest < -tolerance:
            cutting.append(hole)
    if inside:
        nearest, farthest = _reach(inside, bounds)
        if nearest >= -tolerance:
            return None
        if farthest > tolerance:
            height = facet.position - inside.center[facet.axis]
            section = Ball(
                np.delete(inside.center, facet.axis), np.sqrt(inside.radius**2 - height**2)
            )
            disc = Disc(facet, envelope(facet.extent, section))
            return _trim(disc, Limits([inside, Box(facet.bounds)], cutting, tolerance))
    return _trim(facet, Limits([], cutting, tolerance))


def _trim_sphere(
    index: int, outer: np.ndarray, shapes: Sequence[Shape | None], tolerance: float
) -> Patch | None:
    """What shows of the ball `shapes[index - 1]`, where `shapes` is [inside, *holes]."""
    ball = shapes[index - 1]
    assert isinstance(ball, Ball)
    nearest, farthest = _reach(ball, outer)
    if nearest >= -tolerance or farthest <= tolerance:
        return None
    limits = Limits([], [], tolerance)
    if (np.abs(overlap(outer, ball.bounds) - ball.bounds) > tolerance).any():
        limits.within.append(Box(outer))
    for other_index, other in enumerate(shapes, start=1):
        if other is None or other_index == index:
            continue
        is_hole = other_index > 1
        if isinstance(other, Ball):
            apart = float(np.linalg.norm(other.center - ball.center))
            if apart + abs(other.radius - ball.radius) <= tolerance:
                if other_index < index or index == 1:
                    return None
                continue
            is_within = apart + ball.radius <= other.radius + tolerance
            is_clear = abs(apart - ball.radius) >= other.radius - tolerance
        else:
            nearest, farthest = _reach(ball, other.bounds)
            is_within, is_clear = False, nearest >= -tolerance or farthest <= tolerance
        if is_within if is_hole else is_clear:
            return None
        if not (is_within or is_clear):
            (limits.outside if is_hole else limits.within).append(other)
    sphere = _sphere_over(ball, outer, 1 if index == 1 else -1)
    trimmed = _trim(sphere, limits)
    # The sphere does pass through the box, so finding none of it there is a failure to count.
    if not trimmed and not _trim(sphere, Limits([Box(outer)], [], tolerance)):
        raise UnsupportedError(f"The box holds too little of the surface of {ball} to sample it.")
    return trimmed


def _sphere_over(ball: Ball, bounds: np.ndarray, sign: int) -> Sphere:
    """The smaller of a sector and a cap that hold all of the ball's surface within `bounds`."""
    sphere = Sphere(Sector.covering(ball, bounds), sign)
    shared = overlap(bounds, ball.bounds)
    toward = shared.mean(axis=1) - ball.center
    apart, spread = float(np.linalg.norm(toward)), float(np.linalg.norm(np.diff(shared))) / 2
    if apart <= spread:
        return sphere
    cap = Cap(sphere.sector, sign, toward / apart, float(np.arcsin(spread / apart)))
    return cap if cap.log_measure < sphere.log_measure else sphere


def _reach(ball: Ball, bounds: np.ndarray) -> tuple[float, float]:
    """The least and the greatest signed distance from a ball's surface over a box."""
    nearest = np.linalg.norm(np.clip(ball.center, *bounds.T) - ball.center)
    farthest = np.linalg.norm(np.abs(bounds - ball.center[:, None]).max(axis=1))
    return float(nearest - ball.radius), float(farthest - ball.radius)


def _trim(patch: Patch, limits: Limits) -> Patch | None:
    if not (limits.within or limits.outside):
        return patch
    count = max(_COUNTED_COORDINATES // patch.dimension, 1024)
    # A fixed seed, because a region's measures must be the same each time it is built.
    points = patch.scatter(count, np.random.default_rng(0), "lattice")
    points = points.compress(limits(points), axis=0)
    if not len(points):
        return None
    normals, anchor = patch.normals(points), points[0]
    lever = float(np.einsum("ij,ij->", points - anchor, normals)) / len(points)
    return Trimmed(patch, limits, len(points) / count, normals.mean(axis=0), anchor, lever)
