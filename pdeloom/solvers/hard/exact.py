"""The exact ansatz: the network's fields, projected onto the conditions of every wall at once."""

from collections.abc import Sequence
from itertools import groupby

import sympy
import torch
from torch import Tensor

from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.expression_jets import Jet, evaluate_jets
from pdeloom.solvers.hard.extra_fields import FirstOrder
from pdeloom.solvers.hard.model import FirstOrderModel
from pdeloom.solvers.hard.projection import Projection, normalised
from pdeloom.solvers.hard.rows import Places
from pdeloom.solvers.hard.shape import Shape
from pdeloom.solvers.hard.survey import Survey
from pdeloom.solvers.hard.walls import Wall
from pdeloom.solvers.networks.base import Network

_DEPTH, _SPREAD, _SHARE = sympy.symbols("depth spread share", cls=sympy.Dummy, real=True)
# The floor keeps the formula finite at the start, and is far below rounding.
_LAYER = 1 - sympy.erf(_DEPTH / (_SPREAD * sympy.sqrt(sympy.Max(_SHARE, 1e-24))))


class ExactModel(FirstOrderModel):
    """For each row and wall, `lengths` holds a reach and a spread. They are stored with the run.

    A row with no reach is not built in. One with a spread disagrees with the start, so its weight
    grows from nothing as a layer of diffusion does, to that width at the end.
    """

    lengths: Tensor

    def __init__(
        self, system: FirstOrder, built_in: BuiltIn, network: Network, shape: Shape, survey: Survey
    ) -> None:
        super().__init__(system, built_in, network, shape)
        self._orders = [len(each.axes) for each in system.meanings]
        self._pairs = [(row, wall) for row in survey.rows for wall in row.walls]
        lengths = [
            (wall.reach * (row in survey.built), survey.spreads.get((row, wall), 0.0))
            for row, wall in self._pairs
        ]
        self.register_buffer("lengths", torch.tensor(lengths, dtype=torch.float64).view(-1, 2))

    def matrix(self, places: Places, shape: Jet) -> Jet:
        orders = self._orders[: len(shape.value)]
        projection = Projection(places, len(orders))
        active = [
            (row, wall, lengths)
            for (row, wall), lengths in zip(self._pairs, self.lengths.tolist(), strict=True)
            if lengths[0] and row.order <= max(orders)
        ]
        # Values are settled first. A Robin condition then moves only the gradient.
        active.sort(key=lambda each: each[0].order)
        for order, group in groupby(active, key=lambda each: each[0].order):
            projection.move_only([k for k, each in enumerate(orders) if each == order])
            for row, wall, lengths in group:
                condition = normalised(*places.read(row, wall), row.leading)
                projection.impose(row.columns, *condition, *self._hold(places, wall, lengths))
        return projection.after(shape)

    def _hold(self, places: Places, wall: Wall, lengths: Sequence[float]) -> tuple[Jet, Jet]:
        """The weight, which is 1 on the wall, and the slack, which is 0 there."""
        (reach, spread), time = lengths, self.problem.time
        depth = places.contact(wall).depth
        weight = (depth / -reach).exp()
        if spread and time:
            share = (places.coordinates[time.symbol] - time.low) / (time.high - time.low)
            weight *= evaluate_jets([_LAYER], {_DEPTH: depth, _SPREAD: spread, _SHARE: share})[0]
        return weight, (weight * -1 + 1) * (depth / wall.size + 1)
