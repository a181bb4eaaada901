"""A perceptron for each cell of a grid over the domain, summed under the cells' windows."""

import math
from typing import Self

import numpy as np
import torch
from torch import Tensor

from pdeloom.solvers import jets
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.networks.base import Architecture, Network
from pdeloom.solvers.networks.frame import Frame
from pdeloom.solvers.networks.layers import MLP, STEEPNESS, Tape
from pdeloom.solvers.networks.products import product_over_axes, side_by_side, with_multipliers

_REACH = 6
"""How many of its lengths a window reaches beyond its cell."""

_RISE = {1: _REACH / 2, 9: 17.0}
"""A window's edge is (1 + tanh Σ coefficient × s^power)/2, with s in reaches. That is within 0.02
of the sigmoid, and is 0 or 1 to rounding from s = ±1 on, so that far cells need not be run."""


class Cells(Network):
    """Each perceptron reads its own cell as [−1, 1]. The windows sum to 1 everywhere.

    Without `blur`, a window is 1 in its cell and 0 outside.
    """

    takes_inputs = True
    places: Tensor
    counts: Tensor

    def __init__(self, frame: Frame, architecture: Architecture) -> None:
        super().__init__(frame, architecture)
        counts = torch.tensor(architecture.cells)
        self._divided = [axis for axis, count in enumerate(architecture.cells) if count > 1]
        places = torch.zeros(int(counts.prod()), len(counts), dtype=torch.long)
        places[:, self._divided] = torch.tensor(
            list(np.ndindex(*counts[self._divided].tolist())), dtype=torch.long
        )
        self.register_buffer("places", places, persistent=False)  # (cell, axis)
        self.register_buffer("counts", counts, persistent=False)
        inputs = frame.dimension * frame.features + frame.extra_inputs
        widths = [inputs, *[architecture.width] * architecture.depth, frame.outputs]
        self.mlp = MLP(len(places), widths, architecture.activation)

    def forward(
        self, basis: Basis, points: Tensor, tape: Tape | None = None, extra: Tensor | None = None
    ) -> Tensor:
        windows = self.windows(basis, points)
        if tape is None and not torch.compiler.is_exporting():
            # Each cell's own points come first in its row, which others fill up.
            is_run = windows[0] != 0
            chosen = (~is_run).byte().argsort(dim=1, stable=True)[:, : int(is_run.sum(1).max())]
        else:
            # A tape's columns are the Jacobian's rows, and a program's shapes cannot follow values.
            chosen = torch.arange(points.shape[0], device=points.device).repeat(len(self.places), 1)
        values = self.mlp(basis, self._inputs(basis, points, extra, chosen)[:, :, None], tape)
        windows = windows.gather(2, chosen.expand(len(basis), -1, -1))
        shares = jets.multiply(basis, windows[:, :, None], values[:, :, 0]).transpose(1, 2)
        outputs = shares.new_zeros(len(basis), self.frame.outputs, points.shape[0])
        outputs = outputs.index_add(2, chosen.flatten(), shares.flatten(2))
        return with_multipliers(basis, self.frame, points, outputs)

    def windows(self, basis: Basis, points: Tensor) -> Tensor:
        """Shaped (channel, cell, point)."""
        order, positions = basis.axis_order, self.frame.centred(points)
        factors = points.new_zeros(
            order + 1, self.frame.dimension, len(self.places), points.shape[0]
        )
        factors[0] = 1
        for axis in self._divided:
            edges = self._edges(axis, positions[axis], order)
            factors[:, axis] = (edges[:, :-1] - edges[:, 1:])[:, self.places[:, axis]]
        return product_over_axes(basis, factors)

    def randomise(self, generator: torch.Generator, detail: float = 1) -> None:
        inputs = self.frame.dimension + self.frame.extra_inputs
        steepness = detail * STEEPNESS[self.architecture.activation] / inputs**0.5
        # A cell holds only a part of the solution's detail.
        self.mlp.randomise(generator, steepness / 2, output_size=0.1)

    def inherit(self, smaller: Self) -> None:
        self.mlp.inherit(smaller.mlp)

    def footprint(self, basis: Basis) -> int:
        cells, blur = self.architecture.cells, self.architecture.blur
        layers = math.prod(min(n, 1 + 2 * _REACH * b) for n, b in zip(cells, blur, strict=False))
        widest = max(layers * self.architecture.width, len(self.places) * self.frame.dimension)
        return len(basis) * math.ceil(widest / 2)

    def _edges(self, axis: int, positions: Tensor, order: int) -> Tensor:
        """Steps from 0 to 1 at each edge of the cells, shaped (order, edge, point).

        The first is 1 and the last is 0, so that no window falls at the ends of the axis.
        """
        count = self.architecture.cells[axis]
        inner = torch.arange(1, count, device=positions.device)[:, None]
        beyond = (positions + 1) * count / 2 - inner
        steps = positions.new_zeros(order + 1, count + 1, positions.shape[0])
        steps[0, 0], steps[0, 1:-1] = 1, beyond >= 0
        if self.architecture.blur:
            reach = _REACH * self.architecture.blur[axis]
            slope = count / 2 / reach / self.frame.half_length[axis]
            rise = _rise((beyond / reach).clamp(-1, 1), slope, order)
            steps[:, 1:-1] += (rise - steps[:, 1:-1]) * (beyond.abs() < reach)
        return steps

    def _inputs(self, basis: Basis, points: Tensor, extra: Tensor | None, chosen: Tensor) -> Tensor:
        """Shaped (channel, cell, input, point), at each cell's `chosen` points."""
        inputs = self.frame.inputs(points, basis.axis_order)
        inputs = side_by_side(basis, inputs * self.counts[:, None, None])
        inputs = inputs if extra is None else torch.cat([inputs, extra], 1)
        inputs = inputs[:, :, chosen].transpose(1, 2).contiguous()
        coordinates = slice(0, self.frame.dimension * self.frame.features, self.frame.features)
        inputs[0, :, coordinates] -= (2 * self.places + 1 - self.counts)[:, :, None]
        return inputs


def _rise(reaches: Tensor, slope: Tensor, order: int) -> Tensor:
    """The jet of a window's edge along its axis, where `reaches` grows by `slope`."""
    argument = reaches.new_zeros(order + 1, *reaches.shape)
    for power, coefficient in _RISE.items():
        for count in range(min(order, power) + 1):
            factor = coefficient * math.perm(power, count) * slope**count
            argument[count] += factor * reaches ** (power - count)
    rise = jets.tanh(Basis.along_one_axis(order), argument) / 2
    rise[0] += 0.5
    return rise
