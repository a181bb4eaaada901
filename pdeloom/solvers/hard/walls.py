"""The smooth pieces of a boundary, each extended into the domain by a distance and a projection.

Both are continuous wherever the wall is felt, as the fields of a first-order system must be.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch

from pdeloom.geometry.patches import Facet
from pdeloom.solvers.expression_jets import Jet

TINY = 1e-15
"""As a share of a wall's size, the least distance from it."""

_ON_THE_WALL = 1e-8


class Contact(NamedTuple):
    """Where points stand relative to a wall."""

    distance: Jet
    """Zero on the wall alone, and of unit slope there."""
    foot: Jet
    """A point of the wall: the point itself, if that is on it."""
    normal: Jet
    """At the foot, out of the domain."""
    depth: Jet
    """The distance, stretched to infinity wherever the foot or the normal would jump."""


class Wall(ABC):
    reach: float
    """How far into the domain its conditions should be felt."""
    size = math.inf
    """Beyond this distance it is one of many, and should count for less."""

    @abstractmethod
    def contact(self, place: Jet) -> Contact: ...


class Round(Wall):
    """A whole sphere. `sign` is +1 if the domain is inside it."""

    def __init__(self, center: np.ndarray, radius: float, sign: int) -> None:
        self._center, self._radius, self._sign = torch.tensor(center)[:, None], radius, sign
        self.reach = radius / 4 if sign > 0 else radius

    def contact(self, place: Jet) -> Contact:
        offset = place - self._center
        # From the very centre, any direction will do.
        offset.value[0] += self._radius * TINY * (offset.value.norm(dim=0) < self._radius * TINY)
        radius = (offset * offset).sum() ** 0.5
        outward = offset / radius[None]
        distance = ((radius - self._radius) * -self._sign).at_least(TINY * self._radius)
        depth = distance
        if self._sign > 0:
            depth = (radius / self._radius).log() * -self._radius
        return Contact(distance, outward * self._radius + self._center, outward * self._sign, depth)


class Flat(Wall):
    """A facet of a box, in a region that fills the box `hull` at most.

    Along an axis on which it is shorter than the hull, the nearest point would move with a kink.
    There the foot is the point with the same difference of distances to the two ends.
    """

    def __init__(self, facet: Facet, hull: np.ndarray) -> None:
        self._facet, self._room = facet, float(np.ptp(hull, axis=1).min())
        self._is_short = np.ptp(facet.bounds, axis=1) < np.ptp(hull, axis=1) * (1 - _ON_THE_WALL)
        self.reach = min(self._room, np.diff(facet.extent).max(initial=0) or self._room) / 2

    def contact(self, place: Jet) -> Contact:
        facet, zero = self._facet, place[0] * 0
        height, aside, foot = (place[facet.axis] - facet.position) * -facet.sign, zero, []
        for axis, ends in enumerate(facet.bounds.tolist()):
            along = zero + facet.position if axis == facet.axis else place[axis]
            if self._is_short[axis] and axis != facet.axis:
                squares = ((along - end) * (along - end) + height * height for end in ends)
                first, second = (each.at_least((TINY * self._room) ** 2) ** 0.5 for each in squares)
                along = (first - second + sum(ends)) / 2
                aside += (along - place[axis]) * (along - place[axis])
            foot.append(along)
        normal = Jet.stack([zero + facet.sign * (axis == facet.axis) for axis in range(len(foot))])
        distance = hypotenuse(height, aside, self._room)
        return Contact(distance, Jet.stack(foot), normal, distance)


def hypotenuse(height: Jet, squared: Jet, size: float) -> Jet:
    """√(height² + squared), with the domain's one-sided derivatives where both are zero."""
    height = (height * (1 - 2 * (height.value < -_ON_THE_WALL * size))).at_least(TINY * size)
    steep = height * (squared / (height * height) + 1) ** 0.5
    shallow = (height * height + squared) ** 0.5
    return Jet(
        height.basis, steep.channels.where(height.value**2 > squared.value, shallow.channels)
    )
