"""Airfoils: a smooth spline around the nose, with corners only at the trailing edge."""

import re

import numpy as np
from numpy.typing import ArrayLike

from pdeloom.errors import InputError
from pdeloom.geometry.airfoil_files import read_coordinates
from pdeloom.geometry.arrays import as_points, blocks, to_complex, to_points
from pdeloom.geometry.curves import Curve, Segment, dot
from pdeloom.geometry.polygon import anticlockwise, check_simple, read_outline
from pdeloom.geometry.shapes import Shape
from pdeloom.geometry.spline import Cubic, Spline

_FEWEST_POINTS = 7
_NACA_STATIONS = 121


class Airfoil(Shape):
    """The spline through points that run from the trailing edge around the nose and back.

    Where the first and last points differ, a straight base closes the trailing edge.
    """

    def __init__(self, points: ArrayLike) -> None:
        z = anticlockwise(read_outline(points, "An airfoil"))
        if len(z) < _FEWEST_POINTS:
            raise InputError(
                f"An airfoil needs {_FEWEST_POINTS} points or more, and this has {len(z)}."
                " For straight sides, use a polygon."
            )
        check_simple(z[:-1] if z[0] == z[-1] else z, "The airfoil")
        nose = int(np.abs(z - (z[0] + z[-1]) / 2).argmax())
        _check_trailing_edge(z, nose)
        cubic = Cubic(z)
        self.points = to_points(z)
        # Near a thin trailing edge the two sides almost meet, so each is a curve of its own.
        self._curves: list[Curve] = [
            Spline(cubic, 0.0, cubic.knots[nose]),
            Spline(cubic, cubic.knots[nose], cubic.knots[-1]),
        ]
        if z[0] != z[-1]:
            self._curves.append(Segment(complex(z[-1]), complex(z[0])))
        corners = np.hstack([curve.bounds for curve in self._curves])
        self.bounds = np.column_stack([corners.min(axis=1), corners.max(axis=1)])

    def __repr__(self) -> str:
        return f"Airfoil({len(self.points)} points)"

    @classmethod
    def naca(cls, code: str) -> "Airfoil":
        """The four-digit profile, such as "2412" or "naca0015", with its chord from 0 to 1."""
        match = re.fullmatch(r"(?:naca)?[ _-]?(\d)(\d)(\d\d)", code.strip().lower())
        if not match:
            raise InputError(f"'{code}' is not a four-digit NACA profile, such as 'naca2412'.")
        camber, crest, thickness = int(match[1]) / 100, int(match[2]) / 10, int(match[3]) / 100
        if not thickness:
            raise InputError(f"'{code}' has no thickness: its last two digits are 00.")
        if camber and not crest:
            raise InputError(f"'{code}' has camber, so its second digit, the place, cannot be 0.")
        x = (1 - np.cos(np.linspace(0, np.pi, _NACA_STATIONS))) / 2
        polynomial = np.polyval([-0.1015, 0.2843, -0.3516, -0.1260, 0], x)
        half_thickness = 5 * thickness * (0.2969 * np.sqrt(x) + polynomial)
        run = np.where(x < crest, crest, 1 - crest)
        mean_line = x + 1j * camber * (1 - ((x - crest) / run) ** 2)
        upward = 1j * np.exp(1j * np.arctan(-2 * camber * (x - crest) / run**2))
        upper, lower = mean_line + half_thickness * upward, mean_line - half_thickness * upward
        return cls(to_points(np.concatenate([upper[::-1], lower[1:]])))

    @classmethod
    def from_text(cls, text: str) -> "Airfoil":
        """The profile in the text of a Selig or a Lednicer file, at the file's own scale."""
        return cls(read_coordinates(text))

    def distance(self, points: ArrayLike) -> np.ndarray:
        z = to_complex(as_points(points, 2))
        distance = np.empty(len(z))
        for rows in blocks(len(z), 8):
            distance[rows] = self._signed_distance(z[rows])
        return distance

    def curves(self) -> list[Curve]:
        return [curve.between(0, 1) for curve in self._curves]

    def _signed_distance(self, z: np.ndarray) -> np.ndarray:
        upper, lower, *base = projections = [curve.project(z) for curve in self._curves]
        # The corners are convex, so a point whose nearest place is one of them is outside.
        at_corner = [upper.s == 0, lower.s == 1, *((p.s == 0) | (p.s == 1) for p in base)]
        is_inside = np.array([p.offset < 0 for p in projections]) & ~np.array(at_corner)
        distances = np.abs([p.gap for p in projections])
        nearest = distances.argmin(axis=0), np.arange(len(z))
        return np.where(is_inside[nearest], -1, 1) * distances[nearest]


def _check_trailing_edge(z: np.ndarray, nose: int) -> None:
    """The spline's ends are its only corners, so they must be at the sharp end of the outline."""
    leaving, arriving = z[1] - z[0], z[-1] - z[-2]
    chord = abs(z[nose] - (z[0] + z[-1]) / 2)
    doubles_back = dot(leaving, arriving) < 0.5 * abs(leaving) * abs(arriving)
    sides_end_level = abs(abs(z[0] - z[nose]) - abs(z[-1] - z[nose])) < 0.02 * chord
    # A coarsely drawn nose can pass for a corner, but a wing's centroid is toward its nose.
    here, after = z[:-1] - z[0], z[1:] - z[0]
    centroid = np.average((here + after) / 3, weights=dot(1j * here, after))
    is_thin_end = abs(centroid) > 0.46 * chord and abs(z[0] - z[-1]) < 0.3 * chord
    if not (doubles_back and sides_end_level and is_thin_end):
        raise InputError(
            "An airfoil's points must start at the trailing edge, go around the nose and end at the"
            f" trailing edge, but these run from ({z[0].real:g}, {z[0].imag:g})"
            f" to ({z[-1].real:g}, {z[-1].imag:g}). For another outline, use a polygon."
        )
