"""PFNN (Sheng and Yang 2021): values are built in, and the Ritz energy takes care of the rest."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import sympy
import torch
from torch import Tensor

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem, partial
from pdeloom.solvers.ansatz.built_in import BuiltIn, build_in
from pdeloom.solvers.blocks import Batch, anchors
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
_PSEUDO_STEP = 0.1
"""As a share of the time span. Longer ones would amplify quick changes in time."""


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

    No function of the weights has that gradient, and L-BFGS needs one. So it works in rounds. In
    each, u_t keeps its first values, and a spring holds u near its own, as in an implicit step.
    The strong form, at points that training does not use, only tells when a state has gone astray:
    where it is least, the error need not be.
    """

    steps_per_round = 20
    leeway = 3.0

    def __init__(
        self, method: PenaltyFree, model: Model, plan: Plan, rng: np.random.Generator
    ) -> None:
        self._check = Loss(method, model, plan, rng)
        self._check.draw(_CHECK_POINTS)
        problem, lifts, energy = method.problem, method.built_in.lifts, method.energy
        assert problem.region is not None
        inside, *boundaries = method.blocks
        field, time = problem.fields[0], problem.time
        rate = partial(field, time.name) if time else sympy.S.Zero
        self._pseudo_step = _PSEUDO_STEP * (time.high - time.low if time else 1)
        rows = [energy.inside, energy.mass, rate, partial(field)]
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
        self._held: list[Tensor] = []

    def settle(self) -> None:
        self.draw(self._plan.lbfgs_points or max(self._plan.points, _LBFGS_POINTS))
        with torch.no_grad():
            self._held = [chunk.residuals(self._model)[2:] for chunk in self._chunks(self.inside)]

    def backward(self, ramp: float = 1.0) -> Losses:
        self._model.zero_grad()
        energy = self._model.scales.new_zeros((), dtype=torch.float64)
        for term in self._parts():
            term.backward()
            energy += term.detach()
        residuals = self._check.value()
        return Losses(float(energy), residuals, residuals)

    def _parts(self) -> Iterator[Tensor]:
        for number, chunk in enumerate(self._chunks(self.inside)):
            density, mass, *state = chunk.residuals(self._model)
            rate, start = self._held[number] if self._held else map(Tensor.detach, state)
            move = state[1] - start
            work = mass * move * (rate + move / (2 * self._pseudo_step))
            yield (density + work).sum() / len(self.inside)
        for batch, measure in self.boundaries:
            for chunk in self._chunks(batch):
                yield measure / len(batch) * chunk.residuals(self._model).sum()

    def _chunks(self, batch: Batch) -> list[Batch]:
        return batch.chunks(self._model.chunk_size(batch.block.formula))
