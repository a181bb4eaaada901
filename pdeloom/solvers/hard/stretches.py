"""Walls in the plane that have two ends: segments, and the sides of airfoils.

The nearest point of such a curve moves with kinks and jumps. So the foot is the point that has the
same difference of distances to the two ends, which is smooth everywhere but at those ends.
Points of the plane are complex numbers here.
"""

from abc import abstractmethod

import numpy as np
import torch

from pdeloom.errors import UnsupportedError
from pdeloom.geometry import Curve
from pdeloom.geometry.curves import dot
from pdeloom.geometry.spline import Spline
from pdeloom.solvers.expression_jets import Jet
from pdeloom.solvers.hard.walls import TINY, Contact, Wall, hypotenuse

_NEAREST_TO_AN_END = 1e-13
_TOUCHING = 1e-9
_NODES = 1024
_NEWTON_STEPS = 4


class Stretch(Wall):
    def __init__(self, curve: Curve, room: float) -> None:
        self._ends = curve.trace(np.array([0.0, 1.0]))[0].tolist()
        self.size = self._length = curve.length
        self.reach = min(room, curve.part.measure / 2) / 2

    def contact(self, place: Jet) -> Contact:
        z = place[0] + place[1] * 1j
        first, second = self._to_ends(z)
        foot, normal = self._foot(z, first - second)
        local = (foot - z) * normal.conj()
        height, aside = local.real, (local * -1j).real
        # The second term is of higher order at the wall, which leaves the slope at 1 there.
        beyond = aside * aside * (first + second) / (first * second)
        vectors = (Jet.stack([each.real, (each * -1j).real]) for each in (foot, normal))
        return Contact(self._distance(height, beyond), *vectors)

    @abstractmethod
    def _foot(self, z: Jet, difference: Jet) -> tuple[Jet, Jet]:
        """The foot, and the normal there."""

    def _distance(self, height: Jet, beyond: Jet) -> Jet:
        return hypotenuse(height, beyond * beyond, self._length)

    def _to_ends(self, z: Jet) -> list[Jet]:
        squares = (((z - end) * (z - end).conj()).real for end in self._ends)
        return [each.at_least((_NEAREST_TO_AN_END * self._length) ** 2) ** 0.5 for each in squares]


class Edge(Stretch):
    """A segment. Where the region's `corners` allow it, its plain line serves, and is smoother."""

    def __init__(self, curve: Curve, room: float, corners: np.ndarray) -> None:
        super().__init__(curve, room)
        self._normal = curve.trace(np.zeros(1))[1].item()
        local = (corners - self._ends[0]) / (self._ends[1] - self._ends[0])
        is_abreast = np.abs(local.real - 0.5) < 0.5 + _TOUCHING
        self._spans_region = bool(is_abreast.all())
        self._bounds_region = bool((local.imag > np.where(is_abreast, -_TOUCHING, _TOUCHING)).all())
        if self._spans_region and self._bounds_region:
            self.size = np.inf

    def _foot(self, z: Jet, difference: Jet) -> tuple[Jet, Jet]:
        start, end = self._ends
        share = (difference / self._length + 1) / 2
        if self._spans_region:
            share = ((z - start) * (1 / (end - start))).real
        return share * (end - start) + start, z * 0 + self._normal

    def _distance(self, height: Jet, beyond: Jet) -> Jet:
        if self._bounds_region:
            return height.at_least(TINY * self._length)
        return super()._distance(height, beyond)


class Side(Stretch):
    """A spline along which the difference of the distances to the ends only rises."""

    def __init__(self, curve: Spline, room: float) -> None:
        super().__init__(curve, room)
        self._cubic, self._span = curve.cubic, curve.last - curve.first
        shares = np.linspace(_NEAREST_TO_AN_END, 1 - _NEAREST_TO_AN_END, _NODES)
        self._nodes = curve.first + self._span * shares
        self._differences = self._difference(self._nodes)[0]
        if not (np.diff(self._differences) > 0).all():
            raise UnsupportedError(
                f"The outline of '{curve.part.name}' curls too much for hard constraints. Give it"
                " as a polygon, or choose another method."
            )

    def _foot(self, z: Jet, difference: Jet) -> tuple[Jet, Jet]:
        wanted = difference.value.numpy()
        t = np.interp(wanted, self._differences, self._nodes)
        for _ in range(_NEWTON_STEPS):
            found, slope = self._difference(t)
            t = np.clip(t - (found - wanted) / slope, self._nodes.min(), self._nodes.max())
        step, taylor = 1e-8 * self._span, list(self._cubic(t))
        taylor.append((self._cubic(t + step)[2] - taylor[2]) / step)
        taylor += [0 * taylor[0]] * z.basis.order
        slopes, parameter = torch.from_numpy(self._difference(t)[1]), difference * 0
        derivatives = [torch.from_numpy(each) for each in taylor]
        # Each further step of Newton's method settles the derivatives of one more order.
        for _ in range(z.basis.order):
            first, second = self._to_ends(parameter.through(derivatives.__getitem__))
            parameter = parameter - (first - second - difference) / slopes
        foot, velocity = (parameter.through(derivatives[k:].__getitem__) for k in (0, 1))
        return foot, velocity * (-1j if self._span > 0 else 1j) * _inverse_length(velocity)

    def _difference(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And its slope."""
        z, velocity, _ = self._cubic(t)
        offsets = z - np.array(self._ends)[:, None]
        lengths = np.maximum(np.abs(offsets), TINY * self._length)
        slopes = dot(offsets, velocity) / lengths
        return lengths[0] - lengths[1], slopes[0] - slopes[1]


def _inverse_length(z: Jet) -> Jet:
    return (z * z.conj()).real ** -0.5
