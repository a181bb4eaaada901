"""The boundary conditions that can be built in: those that are linear in the fields' values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import sympy
import torch

from pdeloom.geometry import Airfoil, BoundaryPart, Region
from pdeloom.geometry.curves import Arc, Segment
from pdeloom.geometry.patches import Disc, Facet, Sphere, Trimmed
from pdeloom.geometry.pieces import Piece
from pdeloom.geometry.shapes import overlap
from pdeloom.problems import Condition, Equation, Problem, normal
from pdeloom.problems.calculus import has_kink
from pdeloom.problems.structure import linear_form
from pdeloom.solvers.ansatz.trees import is_storable
from pdeloom.solvers.expression_jets import Jet, coordinate_jets, evaluate_jets
from pdeloom.solvers.hard.extra_fields import FirstOrder
from pdeloom.solvers.hard.planar import Edge, Wing
from pdeloom.solvers.hard.walls import Contact, Flat, Round, Wall
from pdeloom.solvers.jets import Basis


@dataclass(frozen=True, eq=False)
class Row:
    """On `walls`, Σ coefficient × what the field in each of `columns` adds to its lift = `data`."""

    condition: Condition
    equation: Equation
    walls: dict[Wall, BoundaryPart]
    columns: list[int]
    coefficients: list[sympy.Expr]
    data: sympy.Expr
    orders: list[int]
    """Of the derivatives that the columns stand for."""

    @property
    def order(self) -> int:
        return max(self.orders)

    @property
    def leading(self) -> list[int]:
        """Which of the coefficients are those of the highest derivatives."""
        return [number for number, order in enumerate(self.orders) if order == self.order]


class Places:
    """Points as jets, and where they stand relative to each wall."""

    def __init__(self, problem: Problem, basis: Basis, points: np.ndarray | torch.Tensor) -> None:
        self.basis, self._space = basis, problem.space
        axes = [axis.symbol for axis in problem.axes]
        self.coordinates = coordinate_jets(axes, basis, torch.as_tensor(points, device="cpu"))
        self._contacts: dict[Wall, Contact] = {}

    @property
    def in_space(self) -> Jet:
        return Jet.stack([self.coordinates[axis.symbol] for axis in self._space])

    def values(self, expressions: list[sympy.Expr]) -> Jet:
        return evaluate_jets(expressions, self.coordinates)

    def contact(self, wall: Wall) -> Contact:
        if wall not in self._contacts:
            self._contacts[wall] = wall.contact(self.in_space)
        return self._contacts[wall]

    def read(self, row: Row, wall: Wall) -> tuple[Jet, Jet]:
        """The row's coefficients and data at the feet, which is the only place they are read."""
        contact, at_feet = self.contact(wall), dict(self.coordinates)
        for number, axis in enumerate(self._space):
            at_feet[axis.symbol] = contact.foot[number]
            at_feet[normal(axis.name)] = contact.normal[number]
        found = evaluate_jets([*row.coefficients, row.data], at_feet)
        return found[:-1], found[-1]


def linear_rows(system: FirstOrder, lifts: dict[str, sympy.Expr]) -> list[Row]:
    """In the order of the problem's text, which stored runs rely on."""
    rows, fields, region = [], system.problem.fields, system.problem.region
    lifts = system.lifts(lifts)
    for condition in (each for each in system.stated.conditions if each.parts):
        assert region is not None
        walls = {wall: part for part in condition.parts for wall in _walls(region, part)}
        for stated, equation in zip(
            condition.equations, system.condition(condition).equations, strict=True
        ):
            form = linear_form(equation.residual) if is_smooth(equation.residual) else None
            if form is None or any(each.axes for each in form[0]):
                continue
            terms = {fields.index(each.field): value for each, value in form[0].items()}
            columns = sorted(terms)
            data = -form[1] - sympy.Add(*(terms[k] * lifts[fields[k]] for k in columns))
            orders = [len(system.meanings[k].axes) for k in columns]
            coefficients = [terms[k] for k in columns]
            rows.append(Row(condition, stated, walls, columns, coefficients, data, orders))
    return rows


def is_smooth(expression: sympy.Expr) -> bool:
    """An ansatz would carry a jump of the data, or a cut of an angle, across the domain unseen."""
    has_cut = expression.has(sympy.atan2, sympy.arg, sympy.atan)
    return is_storable(expression) and not (has_cut or has_kink(expression))


def _walls(region: Region, part: BoundaryPart) -> Iterator[Wall]:
    hull = overlap(region.bounds, region.inside.bounds) if region.inside else region.bounds
    room = float(np.ptp(hull, axis=1).min())
    shapes = () if part.face else region.holes.get(part.name) or [region.inside]
    wings = [Wing(s, 1 if s is region.inside else -1) for s in shapes if isinstance(s, Airfoil)]
    yield from wings
    spheres = set()
    corners = _corners(region) if region.dimension == 2 else np.empty(0)
    for piece in map(_whole, part.pieces):
        if isinstance(piece, Arc):
            center = (piece.center.real, piece.center.imag)
            spheres.add((center, piece.radius, 1 if piece.sweep > 0 else -1))
        elif isinstance(piece, Sphere):
            spheres.add((tuple(piece.ball.center.tolist()), piece.ball.radius, piece.sign))
        elif isinstance(piece, Facet):
            yield Flat(piece, hull)
        elif isinstance(piece, Segment):
            # The base of a trailing edge must not be felt much farther than it is long.
            yield Edge(piece, min(room, piece.length if wings else part.measure / 2) / 2, corners)
    yield from (Round(np.array(center), radius, sign) for center, radius, sign in sorted(spheres))


def _whole(piece: Piece) -> Piece:
    """What a ball cuts off a surface lies outside the domain, so it can be left on."""
    piece = piece.patch if isinstance(piece, Trimmed) else piece
    return piece.facet if isinstance(piece, Disc) else piece


def _corners(region: Region) -> np.ndarray:
    """Complex points whose convex hull holds the region."""
    found = []
    for curve in region.outlines():
        found += curve.trace(np.array([0.0, 1.0]))[0].tolist()
        is_hollow = isinstance(curve, Arc) and curve.sweep < 0
        if not (curve.is_straight or is_hollow):
            found += [complex(x, y) for x in curve.bounds[0] for y in curve.bounds[1]]
    return np.array(found)
