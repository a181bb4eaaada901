"""The 3D model, started from the weights of an earlier run."""

from collections.abc import Iterator

import numpy as np
import torch

from pdeloom.problems import Problem
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.methods.base import Phase, Start
from pdeloom.solvers.methods.three_d import ThreeD
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.mixture import Mixture
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.results.solution import Solution
from pdeloom.solvers.settings import Settings


class Transfer(ThreeD):
    """A shared MLP reads one coordinate and an index, so it fits any number of axes."""

    def __init__(self, problem: Problem, built_in: BuiltIn | None, origin: Solution) -> None:
        super().__init__(problem, built_in)
        self._origin, self._network = origin, origin.model.network

    @property
    def notes(self) -> list[str]:
        problem = self._origin.problem
        origin = f"The weights started from a run on {problem.name}, in {len(problem.axes)} axes."
        return [*super().notes, origin]

    def refusal(self, settings: Settings) -> str | None:
        if reason := self._mismatch(settings):
            return f"Training cannot start from {settings.init_from}: {reason}."
        return super().refusal(settings)

    def starts(self, settings: Settings) -> list[Start]:
        return [Start(self._network.architecture)]

    def opening(self, model: Model, rng: np.random.Generator) -> Iterator[Phase]:
        model.network.load_state_dict(self._network.state_dict())
        return iter(())

    def paper_architecture(self, plan: Plan, settings: Settings) -> Architecture:
        return self._network.architecture

    def paper_model(self, plan: Plan, settings: Settings, generator: torch.Generator) -> Model:
        model = super().paper_model(plan, settings, generator)
        model.network.load_state_dict(self._network.state_dict())
        return model

    def _mismatch(self, settings: Settings) -> str | None:
        network, recipe = self._network, self._origin.settings.recipe
        if type(network) is not Mixture:
            return f"it is a {self._origin.report.method} run, and only 3d has a shared MLP"
        if recipe != settings.recipe:
            return f"it was trained by the {recipe} recipe, whose networks mean something else"
        for size in ("rank", "experts", "width", "depth"):
            wanted, found = getattr(settings, size), getattr(network.architecture, size)
            if wanted not in (None, found):
                return f"it has {size} = {found}, not {wanted}"
        frame = self.model(network.architecture).network.frame
        if frame.outputs != network.frame.outputs:
            return "it has another number of fields"
        if frame.features != network.frame.features:
            return "only one of the two problems has a network that is periodic"
        if network.router is not None and frame.dimension != network.frame.dimension:
            return f"its router reads {network.frame.dimension} axes, and not {frame.dimension}"
        return None
