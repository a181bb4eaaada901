"""The singular terms of an elliptic equation where a boundary in the plane turns or changes."""

import cmath
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sympy import Expr

from pdeloom.geometry import Airfoil, Curve
from pdeloom.problems import Problem, evaluate, partials
from pdeloom.problems.switches import level_functions, roots, switches
from pdeloom.solvers.enrichment import plane
from pdeloom.solvers.enrichment.local import laplacian_stretch, space_order
from pdeloom.solvers.enrichment.parts import Enrichment, Shell

_MOST_CORNERS = 16
_MOST_WITH_INPUTS = 4
_NEARLY_STRAIGHT = 1e-3
_HIGHEST_EXPONENT = 3.7
_LADDER = (0.5, 0.6, 0.75, 0.9, 1.2, 1.5, 1.8, 2.5)
"""Where the true exponents are not known, these span them well: r^λ is smooth in λ."""


class Corner(NamedTuple):
    place: complex
    inward: complex
    """The unit vector that halves the angle."""
    angle: float
    is_mixed: bool
    """Whether one side gives the value and the other a slope."""

    @property
    def is_sharp(self) -> bool:
        """Whether the slope of a solution is unbounded here."""
        return self.angle * (2 if self.is_mixed else 1) > math.pi + _NEARLY_STRAIGHT


def find_corners(problem: Problem) -> list[Corner]:
    """The sharpest first. A place where the boundary data change their formula counts too."""
    if problem.region is None or len(problem.space) != 2:
        return []
    # An airfoil's own coordinate holds the singularity of its trailing edge.
    wings = [name for name, shapes in problem.region.holes.items() if Airfoil in map(type, shapes)]
    parts = [part for part in problem.open_parts if part.name not in wings]
    curves = [curve for curve in problem.region.outlines() if curve.part in parts]
    ends = np.array([each.trace(np.array([0.0, 1.0])) for each in curves]).reshape(-1, 2, 2)
    (starts, stops), (leaving, arriving) = ends[:, 0].T, ends[:, 1].T
    corners = [corner for curve in curves for corner in _changes_of_data(problem, curve)]
    for first, curve in enumerate(curves):
        second = int(np.abs(starts - stops[first]).argmin())
        if abs(starts[second] - stops[first]) > 1e-6 * curve.length:
            continue
        angle = math.pi - cmath.phase(leaving[second] / arriving[first])
        if abs(angle - math.pi) > _NEARLY_STRAIGHT or curve.part is not curves[second].part:
            inward = 1j * leaving[second] * cmath.exp(0.5j * angle)
            is_mixed = _gives_value(problem, curve) != _gives_value(problem, curves[second])
            corners.append(Corner(complex(stops[first]), inward, angle, is_mixed))
    # Singular terms at a point where a field is given would cut that value off from the rest.
    x, y = (axis.name for axis in problem.space)
    pins = [complex(c.fixed[x], c.fixed[y]) for c in problem.conditions if {x, y} <= c.fixed.keys()]
    corners = [each for each in corners if each.is_sharp or each.place not in pins]
    corners.sort(key=lambda each: (not each.is_sharp, -abs(each.angle - math.pi) * each.is_sharp))
    return corners[:_MOST_CORNERS]


def at_corners(problem: Problem, corners: list[Corner]) -> Enrichment:
    has_few = sum(corner.is_sharp for corner in corners) <= _MOST_WITH_INPUTS
    return sum((_at(problem, corner, has_few) for corner in corners), Enrichment())


def _at(problem: Problem, corner: Corner, has_inputs: bool) -> Enrichment:
    assert problem.region is not None
    stretch = laplacian_stretch(problem, corner.place)
    size = float(np.ptp(problem.region.bounds, axis=1).min())
    w, angle, reach = _local_coordinate(problem, corner, stretch or 0j, size)
    first = math.pi / angle / (2 if corner.is_mixed else 1)
    centre, axes = (corner.place.real, corner.place.imag), plane.space_axes(problem)
    found = Enrichment(foci=((Shell(axes, centre, reach / 100, reach),),), frees_faces=True)
    if corner.is_sharp:
        found += Enrichment(plane.parts(plane.power(w, first)) * (has_inputs and stretch is None))
    found += Enrichment(
        clearance=plane.clearance(problem, corner.place, reach / (4 if corner.is_sharp else 16))
    )
    if not plane.is_planar_and_steady(problem):
        return found + Enrichment(factors=plane.parts(plane.power(w, first)) * corner.is_sharp)
    if stretch is not None:
        return found + Enrichment(terms={problem.fields[0]: _harmonic_terms(w, first, corner)})
    terms = {f: _generic_terms(w, space_order(problem, f), corner) for f in problem.fields}
    return found + Enrichment(terms=terms)


def _harmonic_terms(w: Expr, first: float, corner: Corner) -> tuple[Expr, ...]:
    """Those of Laplace's equation, and the first that other terms of the equation add."""
    multiples = (first * k for k in itertools.count(1, 2 if corner.is_mixed else 1))
    own = list(itertools.takewhile(lambda each: each < _HIGHEST_EXPONENT, multiples))
    exponents = {round(each + shift, 9) for each in own for shift in range(3)}
    broken = sorted(each for each in exponents if each < _HIGHEST_EXPONENT and each % 1)
    terms = [plane.power(w, each) for each in broken]
    if corner.is_sharp:
        terms += [plane.times(plane.power(w, first + k), plane.conjugate(w)) for k in (0, 1)]
    terms += [plane.times(plane.power(w, k), plane.log(w)) for k in (1, 2, 3)]
    if corner.is_mixed:  # A Robin condition raises the power of the logarithm with that of w.
        terms += [plane.times(plane.power(w, k), plane.power(plane.log(w), 2)) for k in (2, 3)]
    return (*plane.parts(*terms), plane.parts(plane.log(w))[1])


def _generic_terms(w: Expr, order: int, corner: Corner) -> tuple[Expr, ...]:
    """Biharmonic terms, as flows, elastic bodies and plates have. A pressure's are rougher."""
    shift, twist = {1: -1, 4: 1}.get(order, 0), plane.times(plane.conjugate(w), plane.power(w, -1))
    terms = [plane.power(w, each + shift) for each in _LADDER if corner.is_sharp]
    terms += [plane.times(plane.power(w, k + shift), plane.log(w)) for k in (1, 2, 3)]
    return plane.parts(*terms, *(plane.times(each, twist) for each in terms if order > 1))


def _local_coordinate(
    problem: Problem, corner: Corner, stretch: complex, size: float
) -> tuple[Expr, float, float]:
    """A coordinate that is zero at the corner, and negative only outside the domain.

    In it the leading derivatives are a Laplacian. With it come the angle there, and a length.
    """
    assert problem.region is not None

    def stretched(z: complex) -> complex:
        return z + stretch * z.conjugate()

    sides = [stretched(corner.inward * cmath.exp(0.5j * s * corner.angle)) for s in (-1, 1)]
    angle = cmath.phase(sides[1] / sides[0]) % math.tau if stretch else corner.angle
    inward = sides[0] / abs(sides[0]) * cmath.exp(0.5j * angle)
    z = plane.measured_from(problem, corner.place)
    if stretch:
        z = plane.plus(z, plane.times(plane.number(stretch), plane.conjugate(z)))
    outward = -(inward - stretch * inward.conjugate())
    longest = 2 * np.ptp(problem.region.bounds, axis=1).max()
    ray = outward / abs(outward) * np.geomspace(1e-5 * size, longest, 1024)
    points = corner.place + ray
    is_back = problem.region.contains(np.column_stack([points.real, points.imag]))
    if not is_back.any():
        return plane.times(plane.number(1 / (inward * size)), z), angle, size / 2
    # The ray comes back into the domain, so a Möbius map ends the cut half way.
    end = complex(ray[is_back.argmax()]) / 2
    beyond = plane.plus(z, plane.number(-stretched(end)))
    return plane.times(z, plane.power(beyond, -1)), angle, min(size / 2, 2 * abs(end))


def _gives_value(problem: Problem, curve: Curve) -> bool:
    stated = (e for each in problem.conditions if curve.part in each.parts for e in each.equations)
    return not any(held.axes for equation in stated for held in partials(equation.residual))


def _changes_of_data(problem: Problem, curve: Curve) -> Iterator[Corner]:
    stated = [e.residual for c in problem.conditions if curve.part in c.parts for e in c.equations]
    x, y = (axis.symbol for axis in problem.space)
    for level in level_functions(switches(stated)):
        if level.free_symbols <= {x, y}:

            def along(s: np.ndarray, level: Expr = level) -> np.ndarray:
                return evaluate(level, dict(zip((x, y), curve.at(s).T, strict=True)))

            places, normals = curve.trace(roots(along, 1e-6, 1 - 1e-6))
            for place, normal in zip(places.tolist(), normals.tolist(), strict=True):
                yield Corner(place, -normal, math.pi, is_mixed=not _gives_value(problem, curve))
