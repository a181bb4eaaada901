"""The ansatz as published (Liu et al. 2022, equations 10 to 12 and A30), which is not exact.

U = l · main network + Σ exp(−αᵢ lᵢ) × the general solution on part i, from a network of its own.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy
import torch
from torch import Tensor, nn

from pdeloom.geometry import BoundaryPart, sample_boundary
from pdeloom.problems import Problem
from pdeloom.problems.structure import initial_values
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.expression_jets import Jet
from pdeloom.solvers.hard.extra_fields import FirstOrder
from pdeloom.solvers.hard.fitted_distance import FittedDistance
from pdeloom.solvers.hard.model import FirstOrderModel
from pdeloom.solvers.hard.planar import Wing
from pdeloom.solvers.hard.projection import Projection, normalised, side_by_side
from pdeloom.solvers.hard.rows import Places, Row, is_smooth
from pdeloom.solvers.hard.shape import Shape
from pdeloom.solvers.hard.walls import Round, Wall
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.networks import products
from pdeloom.solvers.networks.base import Network
from pdeloom.solvers.networks.layers import MLP, Tape
from pdeloom.solvers.paper.plan import Plan

_SOFTNESS = 4.0
_PROBES = 1024
_LEAST_GAP = 0.05
"""For parts that touch, α would be infinite. This share of the box's least width stands in."""


@dataclass(eq=False)
class _Part:
    """A ball, the straight sides or the airfoils of one name, or the faces of one condition."""

    rows: list[Row]
    walls: dict[Wall, BoundaryPart]

    @property
    def columns(self) -> list[int]:
        return sorted({column for row in self.rows for column in row.columns})

    @property
    def has_freedom(self) -> bool:
        return len(self.columns) > len(self.rows)


class PublishedModel(FirstOrderModel):
    hardness: Tensor
    """αᵢ for each part."""

    def __init__(
        self,
        system: FirstOrder,
        built_in: BuiltIn,
        network: Network,
        shape: Shape,
        rows: Sequence[Row],
        plan: Plan,
    ) -> None:
        super().__init__(system, built_in, network, shape)
        self._plan, self._pieces = plan, _parts(rows)
        self._free = [part for part in self._pieces if part.has_freedom]
        self._width = max((len(part.columns) for part in self._free), default=0)
        self._groups += [self._width] * len(self._free)
        self._owners += [0] * (self._width * len(self._free))
        inputs, hidden = network.frame.dimension, [plan.part_width] * plan.part_depth
        widths = [inputs, *hidden, self._width * self._parts]
        self.on_parts = MLP(len(self._free), widths, "tanh") if self._free else None
        self.distances = nn.ModuleDict(
            {
                str(number): FittedDistance(self.problem, next(iter(part.walls.values())))
                for number, part in enumerate(self._pieces)
                if any(isinstance(wall, Wing) for wall in part.walls)
            }
        )
        self.register_buffer("hardness", torch.zeros(len(self._pieces), dtype=torch.float64))

    def prepare(self, generator: torch.Generator, steps: int, seconds: float) -> None:
        """Draw the parts' weights, fit the distances within these limits, and set each α."""
        for layer in self.on_parts.layers if self.on_parts else ():
            bound = (6 / sum(layer.weight.shape[1:])) ** 0.5
            layer.weight.detach().uniform_(-bound, bound, generator=generator)
        for fitted in self.distances.values():
            assert isinstance(fitted, FittedDistance)
            fitted.fit(generator, steps, seconds / len(self.distances))
        for number, part in enumerate(self._pieces):
            rivals = [p for p in self._pieces if p is not part and {*p.columns} & {*part.columns}]
            if rivals:
                assert self.problem.region is not None
                gap = min(float(self._distance(self._on(p), number).value.min()) for p in rivals)
                least = _LEAST_GAP * np.ptp(self.problem.region.bounds, axis=1).min()
                self.hardness[number] = self._plan.beta_s / (gap if gap > least / 10 else least)

    def free_outputs(
        self, basis: Basis, points: Tensor, inputs: Tensor, tape: Tape | None
    ) -> Tensor:
        main = super().free_outputs(basis, points, inputs, tape)
        if self.on_parts is None:
            return main
        axes = products.side_by_side(basis, self.network.frame.inputs(points, basis.axis_order))
        return torch.cat([main, self.on_parts(basis, axes[:, None, None], tape).flatten(1, 3)], 1)

    def matrix(self, places: Places, shape: Jet) -> Jet:
        fields, zero = self._shape.fields, shape[0, 0] * 0
        distances = [self._distance(places, number) for number in range(len(self._pieces))]
        main = []
        for field in range(len(shape.value)):
            own = [d for d, p in zip(distances, self._pieces, strict=True) if field in p.columns]
            main.append(shape[field] * (_soft_min(own) if own else zero + 1)[None])
        blocks, constant = [Jet.stack(main)], shape[:, :1] * 0
        for part, distance, alpha in zip(
            self._pieces, distances, self.hardness.tolist(), strict=True
        ):
            general = _general_solution(places, part, fields)[: len(shape.value)]
            general *= (distance * -alpha).exp()[None, None]
            constant += general[:, -1:]
            if part.has_freedom:
                padding = general[:, [0] * (self._width - len(part.columns))] * 0
                blocks += [general[:, part.columns], padding]
        return self._blend_start(places, side_by_side(*blocks, constant))

    def _blend_start(self, places: Places, matrix: Jet) -> Jet:
        """It moves the stated fields, and not their gradients."""
        if (time := self.problem.time) is None:
            return matrix
        rows, starts = [matrix[k] for k in range(len(matrix.value))], blended_starts(self.problem)
        decay = ((places.coordinates[time.symbol] - time.low) * -self._plan.beta_t).exp()
        for field, value in starts.items():
            number = self.problem.fields.index(field)
            kept = rows[number] * (decay * -1 + 1)[None]
            constant = kept[-1:] + places.values([value]) * decay[None]
            rows[number] = side_by_side(kept[None, :-1], constant[None])[0]
        return Jet.stack(rows)

    def _distance(self, places: Places, number: int) -> Jet:
        if str(number) in self.distances:
            return self.distances[str(number)](places.in_space)
        return _soft_min([places.contact(wall).distance for wall in self._pieces[number].walls])

    def _on(self, part: _Part) -> Places:
        problem, rng = self.problem, np.random.default_rng(0)
        points = np.tile(problem.bounds[:, 0], (_PROBES, 1))
        space = [problem.axes.index(axis) for axis in problem.space]
        points[:, space] = sample_boundary([*dict.fromkeys(part.walls.values())], _PROBES, rng)[0]
        # A name may stand for several balls, so move the points onto this one.
        if isinstance(wall := next(iter(part.walls)), Round):
            points[:, space] = Places(problem, Basis(), points).contact(wall).foot.value.T.numpy()
        return Places(problem, Basis(), points)


def blended_starts(problem: Problem) -> dict[str, sympy.Expr]:
    return {field: value for field, value in initial_values(problem).items() if is_smooth(value)}


def _parts(rows: Sequence[Row]) -> list[_Part]:
    parts: dict[object, _Part] = defaultdict(lambda: _Part([], {}))
    for row in rows:
        for wall, named in row.walls.items():
            own = wall if isinstance(wall, Round) else row.condition.key if named.face else named
            parts[own].walls[wall] = named
            parts[own].rows += [row] * (row not in parts[own].rows)
    return list(parts.values())


def _soft_min(distances: Sequence[Jet]) -> Jet:
    stacked = Jet.stack(distances)
    least = stacked.value.amin(0)
    return ((stacked - least) * -_SOFTNESS).exp().sum().log() / -_SOFTNESS + least


def _general_solution(places: Places, part: _Part, fields: int) -> Jet:
    """(I − ññᵀ, ñ g̃), blended over the part's walls by inverse distances."""
    distances = Jet.stack([places.contact(wall).distance for wall in part.walls])
    shares = (distances / distances.value.amin(0)) ** -2
    shares = shares / shares.sum()[None]
    total = None
    for number, wall in enumerate(part.walls):
        projection, zero = Projection(places, fields), shares[0] * 0
        for row in part.rows:
            condition = normalised(*places.read(row, wall), range(len(row.columns)))
            projection.impose(row.columns, *condition, zero + 1, zero)
        share = projection.matrix * shares[None, None, number]
        total = share if total is None else total + share
    assert total is not None
    return total
