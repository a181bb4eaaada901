"""A region of space: a box, cut down to one shape, less some holes."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pdeloom.errors import InputError
from pdeloom.geometry.arrays import RELATIVE_TOLERANCE, as_numbers, as_points, blocks, rounding
from pdeloom.geometry.boundary import BoundaryPart
from pdeloom.geometry.curves import Curve
from pdeloom.geometry.envelopes import Block, Sector, envelope
from pdeloom.geometry.pieces import Piece, distance_to
from pdeloom.geometry.planar import Owner, exposed_curves
from pdeloom.geometry.samplers import draw_accepted, sequence, shuffled
from pdeloom.geometry.shapes import Box, Shape, within
from pdeloom.geometry.spatial import exposed_patches

_PILOT_POINTS = 4096


class Region:
    """The box `bounds`, (d, 2), with axes called `names`, cut to `inside`, less the `holes`.

    Holes may cross the edge and touch, repeat or overlap each other. `parts` is the boundary that
    is left exposed: the box's faces, then the surface of `inside`, then the holes by name.
    """

    def __init__(
        self,
        bounds: ArrayLike,
        names: Sequence[str],
        inside: Shape | None = None,
        holes: Mapping[str, Sequence[Shape]] | None = None,
    ) -> None:
        self._box = Box(bounds)
        self.bounds = self._box.bounds
        self.dimension = len(self.bounds)
        self.names = tuple(names)
        self.inside = inside
        self.holes = {name: tuple(shapes) for name, shapes in (holes or {}).items()}
        self._cutouts = [shape for shapes in self.holes.values() for shape in shapes]
        self._check_arguments()
        shapes = [inside, *self._cutouts] if inside else self._cutouts
        # A shape far smaller than the box must not vanish in the tolerance.
        self._tolerance = min(
            [RELATIVE_TOLERANCE * self._box.widths.min(), *(1e-4 * s.widths.min() for s in shapes)]
        ) + max(rounding(shape.bounds) for shape in [self._box, *shapes])
        exposed = self._expose(self._cutouts)
        self._check_holes({owner for owner, _ in exposed})
        self._pieces = [piece for _, piece in exposed]
        self.parts = self._name_parts(exposed)
        self.is_box = not self.holes and all(part.face for part in self.parts)

    def __repr__(self) -> str:
        return f"Region({self.bounds.tolist()}, {self.names}, {self.inside}, {self.holes})"

    @cached_property
    def measure(self) -> float:
        """Length, area or volume, from the boundary by the divergence theorem."""
        if self.is_box:
            return math.prod(self._box.widths.tolist())
        origin = self.bounds.mean(axis=1)
        if self.inside:
            origin = np.clip(self.inside.bounds.mean(axis=1), *self.bounds.T)
        return sum(piece.moment(origin) for piece in self._pieces) / self.dimension

    def contains(self, points: ArrayLike) -> np.ndarray:
        """Whether each point is in the region or on its exposed boundary."""
        points = as_points(points, self.dimension)
        rounded = 16 * np.spacing(np.abs(self.bounds).max(axis=1))
        contained = within(points, self.bounds, RELATIVE_TOLERANCE * self._box.widths + rounded)
        if self.is_box:
            return contained
        depth = self._depth(points)
        contained &= depth >= -self._tolerance
        # On some surface, a point belongs only if that surface is exposed there.
        near = contained & (np.minimum(depth, -self._box.distance(points)) <= self._tolerance)
        on_box = np.clip(points[near], *self.bounds.T)
        contained[near] = distance_to(self._pieces, on_box) <= 2 * self._tolerance
        return contained

    def distance(self, points: ArrayLike) -> np.ndarray:
        """From each point, inside or outside, to the exposed boundary."""
        points = as_points(points, self.dimension)
        if self.is_box:
            return np.abs(self._box.distance(points))
        return distance_to(self._pieces, points)

    def sample(self, count: int, rng: np.random.Generator, method: str = "lattice") -> np.ndarray:
        """`count` points spread evenly over the region, in random order."""
        if self.is_box:
            return shuffled(self._envelope.draw(count, rng, method), rng)
        points = draw_accepted(
            count,
            lambda size: self._envelope.draw(size, rng, method),
            self._is_interior,
            self._filled_share,
            one_batch=method == "grid",
        )
        return shuffled(points, rng)

    def sample_toward(
        self,
        corner: ArrayLike,
        count: int,
        rng: np.random.Generator,
        exponent: float = 2.5,
        method: str = "lattice",
    ) -> np.ndarray:
        """Points that crowd toward `corner`: along each axis, |x − corner| goes as U^exponent."""
        target = as_numbers(corner, "The corner")
        if target.shape != (self.dimension,) or not self.contains([target])[0]:
            raise InputError(f"The corner {target.tolist()} is not a point of the region.")
        if not exponent > 0:
            raise InputError(f"The power law's exponent must be positive, not {exponent}.")
        low, high = self.bounds.T

        def draw(size: int) -> np.ndarray:
            even = low - target + (high - low) * sequence(size, self.dimension, rng, method)
            reach = np.where(even < 0, low - target, high - target)
            share = np.divide(even, reach, out=np.zeros_like(even), where=reach != 0)
            return target + reach * share**exponent

        points = draw_accepted(count, draw, self._is_interior, 0.7, one_batch=method == "grid")
        return shuffled(points, rng)

    def outlines(self) -> list[Curve]:
        """The exposed boundary of a region in the plane, split at every corner and crossing."""
        if self.dimension != 2:
            raise InputError(f"Outlines need two dimensions, and the region has {self.dimension}.")
        return [piece for piece in self._pieces if isinstance(piece, Curve)]

    @cached_property
    def _envelope(self) -> Block | Sector:
        return envelope(self.bounds, self.inside)

    @cached_property
    def _filled_share(self) -> float:
        """About how much of its envelope the region fills, which sizes the batches."""
        pilot = self._envelope.draw(_PILOT_POINTS, np.random.default_rng(0), "lattice")
        return max(float(self._is_interior(pilot).mean()), 1 / _PILOT_POINTS)

    def _depth(self, points: np.ndarray) -> np.ndarray:
        """How far each point is clear of the shapes; right in size only close to one."""
        depth = np.full(len(points), np.inf)
        for rows in blocks(len(points), self.dimension):
            block, least = as_points(points[rows], self.dimension), depth[rows]
            if self.inside:
                np.negative(self.inside.nearby_distance(block, self._tolerance), out=least)
            for shape in self._cutouts:
                np.minimum(least, shape.nearby_distance(block, self._tolerance), out=least)
        return depth

    def _is_interior(self, points: np.ndarray) -> np.ndarray:
        return within(points, self.bounds, 0) & (self._depth(points) > self._tolerance)

    def _expose(self, holes: Sequence[Shape]) -> Sequence[tuple[Owner, Piece]]:
        find = exposed_curves if self.dimension == 2 else exposed_patches
        return find(self._box, self.inside, holes, self._tolerance)

    def _name_parts(self, exposed: Sequence[tuple[Owner, Piece]]) -> tuple[BoundaryPart, ...]:
        shape_names = ["", "inside", *(name for name, each in self.holes.items() for _ in each)]
        faces: dict[tuple[int, int], list[Piece]] = {}
        named: dict[str, list[Piece]] = {}
        for owner, piece in exposed:
            if isinstance(owner, tuple):
                faces.setdefault(owner, []).append(piece)
            else:
                named.setdefault(shape_names[owner], []).append(piece)
        ends = self.bounds.tolist()
        # A box far from the origin needs more digits to tell its faces apart.
        digits = (6 + np.log10(np.abs(self.bounds).max(axis=1) / self._box.widths)).astype(int)
        digits = np.maximum(digits, 6).tolist()
        parts = [
            BoundaryPart(
                f"{self.names[axis]} = {ends[axis][side] + 0.0:.{digits[axis]}g}",
                (axis, side),
                tuple(faces[axis, side]),
            )
            for axis, side in sorted(faces)
        ]
        for name in ["inside", *self.holes]:
            if name in named:
                parts.append(BoundaryPart(name, None, tuple(named.pop(name))))
        if self.dimension == 2:
            for part in parts:
                for curve in part.pieces:
                    assert isinstance(curve, Curve)
                    curve.part = part
        return tuple(parts)

    def _check_arguments(self) -> None:
        if len(self.names) != self.dimension or len(set(self.names)) != self.dimension:
            raise InputError(
                f"A region with {self.dimension} axes needs as many different names,"
                f" not {list(self.names)}."
            )
        if self.inside and "inside" in self.holes:
            raise InputError("No hole can be called 'inside': that names the surface of `inside`.")
        labelled = [("`inside`", [self.inside])] if self.inside else []
        labelled += [(f"The hole '{name}'", list(shapes)) for name, shapes in self.holes.items()]
        for label, shapes in labelled:
            if not shapes:
                raise InputError(f"{label} has no shape.")
            for shape in shapes:
                if shape.dimension != self.dimension:
                    raise InputError(
                        f"{label} has {shape.dimension} dimensions, but the domain's space has"
                        f" {self.dimension} ({', '.join(self.names)})."
                    )

    def _check_holes(self, owners: set[Owner]) -> None:
        if not owners and not self._expose([]):
            raise InputError(f"`inside`, {self.inside}, keeps nothing of the box.")
        names = [name for name, shapes in self.holes.items() for _ in shapes]
        for index, (name, shape) in enumerate(zip(names, self._cutouts, strict=True), start=2):
            if index in owners:
                continue
            alone = {owner for owner, _ in self._expose([shape])}
            if not alone:
                raise InputError(f"The hole '{name}', {shape}, removes the whole domain.")
            if 2 not in alone:
                raise InputError(
                    f"The hole '{name}', {shape}, removes nothing: it lies outside the domain."
                )
        if not owners:
            raise InputError(f"Together, the holes {list(self.holes)} remove the whole domain.")
