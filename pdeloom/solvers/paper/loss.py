"""The paper's loss (C.1): weighted mean squares of the residuals, and the gates' imbalance."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial as bind_arguments
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pdeloom.geometry.samplers import draw_accepted
from pdeloom.problems import Problem
from pdeloom.solvers.blocks import Batch, Block, Sample, matched_across
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.mixture import Mixture
from pdeloom.solvers.networks.tabulation import FactorTable
from pdeloom.solvers.paper.plan import Plan

if TYPE_CHECKING:
    from pdeloom.solvers.methods.base import Method

_FIRST_CELLS = 128
_FEWEST_POINTS_PER_CELL = 3


class Losses(NamedTuple):
    minimised: float
    merit: float
    """What states are judged by; the less the better."""
    full: float
    """The mean squares under the plan's weights, so that all steps and methods compare."""
    gradient: float = 0.0
    """The mean absolute gradient of the equations' term, if it was measured."""


class Loss:
    """Holds the points. The first of its blocks is the equations'."""

    leeway = 1.0
    """The last state is kept whose merit is below so many times the least."""
    steps_per_round = 0
    """If set, it is settled again after so many steps of L-BFGS, which then starts afresh."""
    learned: Sequence[Tensor] = ()
    """What the loss itself changes in training, and a checkpoint must therefore hold."""

    def __init__(
        self, method: "Method", model: Model, plan: Plan, rng: np.random.Generator
    ) -> None:
        self._method, self._model, self._plan, self._rng = method, model, plan, rng
        problem = method.problem
        self._blocks = method.paper_blocks(plan)
        if plan.clustering != 1:
            draw = bind_arguments(_draw_clustered, problem, plan.clustering)
            self._blocks[0] = replace(self._blocks[0], draw=draw)
        self._weights = [model.tensor(_row_weights(each, plan)) for each in self._blocks]
        self._cells = _FIRST_CELLS
        self.draw(plan.points)

    def draw(self, interior: int) -> None:
        """New points everywhere, and this many of them inside."""
        counts = [interior, *(self._count(block) for block in self._blocks[1:])]
        self.samples: list[Sequence[Sample]] = [
            self._method.paper_samples(block, self._model, count, self._rng)
            for block, count in zip(self._blocks, counts, strict=True)
        ]

    def settle(self) -> None:
        """From now on the loss is one fixed function of the weights, as L-BFGS needs."""
        if self._plan.lbfgs_points:
            self.draw(self._plan.lbfgs_points)

    def backward(self, ramp: float = 1.0) -> Losses:
        """Set the weights' gradients, with the equations' term multiplied by `ramp`."""
        self._model.zero_grad()
        terms = torch.zeros(3, dtype=torch.float64, device=self._model.scales.device)
        with self._tabulated() as is_deferred:
            for number in range(len(self._blocks)):
                for term in self._terms(number):
                    (term if number else ramp * term).backward()
                    terms[min(number, 1)] += term.detach()
                if not (number or is_deferred):
                    terms[2] = self._gradient().abs().mean() / ramp
        if self._plan.gate_weight and (imbalance := self._imbalance()) is not None:
            (term := self._plan.gate_weight * imbalance).backward()
            terms[1] += term.detach()
        equations, others, gradient = terms.tolist()
        return Losses(ramp * equations + others, equations + others, equations + others, gradient)

    @torch.no_grad()
    def value(self) -> float:
        """The weighted mean squares, with no gradient."""
        blocks = range(len(self._blocks))
        return float(sum(term for number in blocks for term in self._terms(number)))

    def _gradient(self) -> Tensor:
        """What the weights have gathered so far, as one vector."""
        trained = (each for each in self._model.parameters() if each.requires_grad)
        parts = (torch.zeros_like(each) if each.grad is None else each.grad for each in trained)
        return torch.cat([part.flatten() for part in parts])

    def _terms(self, number: int) -> Iterator[Tensor]:
        """A block's loss, in parts small enough to be differentiated while still in the cache."""
        samples, size = self.samples[number], self._model.chunk_size(self._blocks[number].formula)
        weights = self._weights[number] / sum(map(len, samples))
        for chunk in (chunk for sample in samples for chunk in sample.chunks(size)):
            yield chunk.residuals(self._model).square().sum(1) @ weights

    @contextmanager
    def _tabulated(self) -> Iterator[bool]:
        """Gives whether the gradients wait in a table until the end."""
        network = self._model.network
        if not isinstance(network, Mixture) or (table := self._table(network)) is None:
            yield False
            return
        network.table = table
        try:
            yield True
        finally:
            network.table = None
        table.backward()

    def _table(self, network: Mixture) -> FactorTable | None:
        """None where it would not pay: on a GPU, on grids, or if it needs too many nodes."""
        inside = self.samples[0][0]
        if not (isinstance(inside, Batch) and inside.points.is_cpu):
            return None
        order = max(block.formula.basis.axis_order for block in self._blocks)
        while _FEWEST_POINTS_PER_CELL * self._cells <= len(inside):
            table = FactorTable(network.frame, network.factors, order, self._cells)
            if table.is_exact_to_rounding():
                return table
            self._cells *= 2
        return None

    def _imbalance(self) -> Tensor | None:
        network = self._model.network
        if not isinstance(network, Mixture) or network.router is None:
            return None
        return network.gate_loss(torch.cat([sample.points[0] for sample in self.samples[0]]))

    def _count(self, block: Block) -> int:
        """The boundary's points are shared out among its conditions, by their measures."""
        condition = block.condition
        if condition and condition.kind != "boundary":
            return self._plan.initial_points
        share = 1.0
        if condition:
            whole = sum(part.measure for part in self._method.problem.open_parts)
            share = sum(part.measure for part in condition.parts) / whole
        return max(1, round(share * self._plan.boundary_points))


def _row_weights(block: Block, plan: Plan) -> np.ndarray:
    problem, condition = block.formula.problem, block.condition
    weights = [1.0]
    if block.across is not None:
        weights = [
            plan.periodic_slope_weight if each.axes else plan.periodic_weight
            for each in matched_across(problem, problem.axes[block.across])
        ]
    elif condition:
        usual = plan.initial_weight if condition.kind == "initial" else plan.boundary_weight
        weights = [plan.weights.get(condition.key, usual)]
    return np.resize(weights, block.rows_per_point)


def _draw_clustered(
    problem: Problem, power: float, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, None, np.ndarray]:
    middle, half_length = problem.bounds.mean(1), np.ptp(problem.bounds, axis=1) / 2

    def draw(size: int) -> np.ndarray:
        offsets = rng.uniform(-1, 1, (size, len(middle)))
        return middle + half_length * np.sign(offsets) * np.abs(offsets) ** power

    return draw_accepted(count, draw, problem.contains, share=1), None, np.ones(count)
