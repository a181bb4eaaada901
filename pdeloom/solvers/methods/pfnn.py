"""PFNN (Sheng and Yang 2021): values are built in, and the Ritz energy takes care of the rest."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem, partial
from pdeloom.solvers.blocks import Batch, anchors
from pdeloom.solvers.built_in import BuiltIn, build_in
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.methods.pinn import Pinn
from pdeloom.solvers.methods.ritz import Energy, ritz_energy
from pdeloom.solvers.methods.subdomains import FBPinn
from pdeloom.solvers.model import Model, lifted
from pdeloom.solvers.paper.loss import Loss, Losses
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.settings import Settings

_CHECK_POINTS = 512
_FEWEST_POINTS = 256
_LBFGS_POINTS = 8192


class PenaltyFree(Method):
    optimizers = ("Adam", "L-BFGS")

    def __init__(self, problem: Problem, built_in: BuiltIn | None = None) -> None:
        """What a recipe would leave to penalties is built in, as far as it can be."""
        is_given = built_in is not None and not built_in.left_over
        super().__init__(problem, built_in if is_given else build_in(problem))

    @cached_property
    def energy(self) -> Energy:
        problem = self.problem
        energy = ritz_energy(problem, self.built_in)
        if anchors(problem):
            raise UnsupportedError("the solution has a free constant.")
        if [axis.periodic for axis in problem.axes] != list(self.built_in.periodic):
            raise UnsupportedError("periodicity cannot be built in, and it has no penalties.")
        return energy

    def refusal(self, settings: Settings) -> str | None:
        try:
            _ = self.energy
        except UnsupportedError as reason:
            return f"{settings.method} finds no Ritz energy to minimise: {reason}"
        return super().refusal(settings)

    def paper_loss(self, model: Model, plan: Plan, rng: np.random.Generator) -> Loss:
        return EnergyLoss(self, model, plan, rng)

    def renewal(self, plan: Plan) -> int:
        """On fixed points, a network lowers the energy without end by rising between them."""
        return 1


class Pfnn(PenaltyFree, Pinn):
    pass


class Pfnn2(PenaltyFree, FBPinn):
    pass


class EnergyLoss(Loss):
    """The energy for each unit of volume, with u_t held fixed in its gradient.

    No function of the weights has that gradient. What a line search needs in its place is the work
    that m u_t has done along the path so far. States are judged by the strong form, at points that
    training does not use.
    """

    def __init__(
        self, method: PenaltyFree, model: Model, plan: Plan, rng: np.random.Generator
    ) -> None:
        self._check = Loss(method, model, plan, rng)
        self._check.draw(_CHECK_POINTS)
        problem, lifts, energy = method.problem, method.built_in.lifts, method.energy
        assert problem.region is not None
        inside, *boundaries = method.blocks
        rows = [energy.inside, energy.rate, partial(problem.fields[0])]
        self._inside = replace(inside, formula=lifted(problem, lifts, rows))
        self._boundaries = {
            replace(block, formula=lifted(problem, lifts, [density])): (
                sum(part.measure for part in condition.parts) / problem.region.measure
            )
            for block, (condition, density) in zip(
                boundaries, energy.on_boundaries.items(), strict=True
            )
            if density != 0
        }
        super().__init__(method, model, plan, rng)

    def draw(self, interior: int) -> None:
        """All points are a quadrature, so they lie on lattices, and all grow in proportion."""
        points = self._method.problem.sample(interior, self._rng, "lattice")
        self.inside = self._inside.batch_at(self._model, points, None, np.ones(interior))
        growth = interior / self._plan.points
        self.boundaries: list[tuple[Batch, float]] = []
        for block, measure in self._boundaries.items():
            count = round(growth * max(self._count(block), _FEWEST_POINTS))
            self.boundaries.append((block.batch(self._model, count, self._rng), measure))
        self._work, self._before = 0.0, torch.empty(0)

    def settle(self) -> None:
        self.draw(self._plan.lbfgs_points or max(self._plan.points, _LBFGS_POINTS))

    def backward(self, ramp: float = 1.0) -> Losses:
        model, states, energy = self._model, [], 0.0
        model.zero_grad()
        for chunk in self._chunks(self.inside):
            density, rate, value = rows = chunk.residuals(model)
            ((density + rate.detach() * value).sum() / len(self.inside)).backward()
            states.append(rows.detach().double())
        for batch, measure in self.boundaries:
            for chunk in self._chunks(batch):
                (term := measure / len(batch) * chunk.residuals(model).sum()).backward()
                energy += term.item()
        state = torch.cat(states, 1)
        energy += float(state[0].mean()) + self._work_up_to(state[1:])
        residuals = self._check.value()
        return Losses(energy, residuals, residuals)

    def _work_up_to(self, state: Tensor) -> float:
        """By the trapezoid rule, which is exact where the field moves along a line."""
        if not state.isfinite().all():
            return torch.nan
        if len(self._before):
            (rate, value), (old_rate, old_value) = state, self._before
            self._work += float(((rate + old_rate) / 2 * (value - old_value)).mean())
        self._before = state
        return self._work

    def _chunks(self, batch: Batch) -> list[Batch]:
        return batch.chunks(self._model.chunk_size(batch.block.formula))
