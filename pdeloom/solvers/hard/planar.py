"""Walls in the plane that have two ends: segments and airfoils. Points are complex numbers here."""

from typing import Any

import numpy as np
import torch

from pdeloom.errors import UnsupportedError
from pdeloom.geometry import Airfoil, Curve
from pdeloom.geometry.curves import dot
from pdeloom.geometry.spline import Spline
from pdeloom.solvers.expression_jets import Jet
from pdeloom.solvers.hard.walls import TINY, Contact, Wall, hypotenuse

_NEAREST_TO_AN_END = 1e-13
_TOUCHING = 1e-9
_PROBES = 256
_LEAST_REACH = 1e-4
"""At a trailing edge, as a share of the usual reach."""


class Edge(Wall):
    """A segment of a region that lies within the convex hull of `corners`.

    Its nearest point would move with kinks. So the foot is the point with the same difference of
    distances to the two ends, unless the region lies abreast and the plain line serves.
    """

    def __init__(self, curve: Curve, reach: float, corners: np.ndarray) -> None:
        self._ends, (self._normal, _) = (
            each.tolist() for each in curve.trace(np.array([0.0, 1.0]))
        )
        local = (corners - self._ends[0]) / (self._ends[1] - self._ends[0])
        is_abreast = np.abs(local.real - 0.5) < 0.5 + _TOUCHING
        self._spans_region = bool(is_abreast.all())
        self._bounds_region = bool((local.imag > np.where(is_abreast, -_TOUCHING, _TOUCHING)).all())
        self._length, self.reach = curve.length, reach
        if not (self._spans_region and self._bounds_region):
            self.size = curve.length

    def contact(self, place: Jet) -> Contact:
        (start, end), length, z = self._ends, self._length, place[0] + place[1] * 1j
        first, second = (_length(z - each, _NEAREST_TO_AN_END * length) for each in self._ends)
        local = (z - start) * (1 / (end - start))
        share = local.real if self._spans_region else ((first - second) / length + 1) / 2
        height = (local * -1j).real * length
        if self._bounds_region:
            distance = height.at_least(TINY * length)
        else:
            # This is of higher order at the wall, which leaves the distance's slope at 1 there.
            aside = (local.real - share) * length
            beyond = aside * aside * (first + second) / (first * second)
            distance = hypotenuse(height, beyond * beyond, length)
        foot, normal = share * (end - start) + start, z * 0 + self._normal
        return Contact(distance, _vector(foot), _vector(normal), distance)


class Wing(Wall):
    """An airfoil's spline, with the nearest point as the foot. `sign` is +1 around the domain.

    Its reach falls to nothing toward the trailing edge, where the two sides' conditions would
    otherwise stop a flow, and it ends short of the points that have two nearest ones.
    """

    def __init__(self, airfoil: Airfoil, sign: int) -> None:
        self._sides = [each for each in airfoil.curves() if isinstance(each, Spline)]
        self._cubic, self._sign = self._sides[0].cubic, sign
        self._length = float(self._cubic.knots[-1])
        self.reach = self._length / 20
        t = (np.arange(_PROBES) + 0.5) / _PROBES * self._length
        z, velocity, _ = self._cubic(t)
        chords, inward = z - z[:, None], (1j * sign * velocity / np.abs(velocity))[:, None]
        # Of the largest circle that touches each probe and holds no other.
        curvatures = (2 * dot(chords, inward) / (np.abs(chords) ** 2 + np.eye(_PROBES))).max(1)
        self._crowding = 1.25 * float((curvatures * self._taper(t)).max())

    def contact(self, place: Jet) -> Contact:
        z = place[0] + place[1] * 1j
        foot, velocity, t = self._nearest(z)
        normal = velocity / _length(velocity, TINY) * (-1j * self._sign)
        local = (foot - z) * normal.conj()
        aside = (local * -1j).real
        distance = hypotenuse(local.real, aside * aside, self._length)
        is_behind = aside.value.abs() > _TOUCHING * self._length
        normal = (
            normal * ~is_behind + (foot - z) / _length(foot - z, TINY * self._length) * is_behind
        )
        room = self._taper(t) - distance * self._crowding
        depth = distance / room.at_least(_TOUCHING)
        return Contact(distance, _vector(foot), _vector(normal), depth)

    def _taper(self, t: Any) -> Any:
        first, second = (each / self.reach + _LEAST_REACH for each in (t, t * -1 + self._length))
        return first * second / ((first + 1) * (second + 1))

    def _nearest(self, z: Jet) -> tuple[Jet, Jet, Jet]:
        """The foot, the spline's velocity there, and its parameter."""
        if torch.compiler.is_exporting():
            raise UnsupportedError(
                "Hard constraints on an airfoil search it for each point's nearest, which a torch"
                " program cannot do. Export a grid, or train another method."
            )
        points = z.value.numpy()
        found = np.array([side.nearest(points) for side in self._sides])
        t = found[np.abs(self._cubic(found)[0] - points).argmin(0), np.arange(len(points))]
        step, taylor = 1e-8 * self._length, list(self._cubic(t))
        taylor += [(self._cubic(t + step)[2] - taylor[2]) / step, *[0 * t] * z.basis.order]
        slopes = dot(taylor[1], taylor[1]) + dot(taylor[0] - points, taylor[2])
        gains = torch.from_numpy((t > 0) * (t < self._length) / np.maximum(slopes, _TOUCHING))
        derivatives = [torch.from_numpy(each + 0j) for each in taylor]
        parameter = z.real * 0 + torch.from_numpy(t)
        # Each step of Newton's method settles the derivatives of one more order.
        for _ in range(z.basis.order + 1):
            foot, velocity = (parameter.through(derivatives[k:].__getitem__) for k in (0, 1))
            parameter.channels[1:] -= (((foot - z) * velocity.conj()).real * gains).channels[1:]
        return foot, velocity, parameter


def _length(z: Jet, least: float) -> Jet:
    return (z * z.conj()).real.at_least(least**2) ** 0.5


def _vector(z: Jet) -> Jet:
    return Jet.stack([z.real, (z * -1j).real])
