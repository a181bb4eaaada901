"""The method behind a user's own torch module."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.methods.pinn import Pinn
from pdeloom.solvers.model import Model, frame_for
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.foreign import Foreign
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.settings import Settings

_PROBES = 64


class OwnModule(Pinn):
    """A PINN whose network is the user's. Gauss-Newton needs a Jacobian that only ours give."""

    optimizers = ("Adam", "L-BFGS")

    def __init__(
        self, problem: Problem, built_in: BuiltIn | None, make: Callable[[int, int], nn.Module]
    ) -> None:
        super().__init__(problem, built_in)
        self._make = make

    def refusal(self, settings: Settings) -> str | None:
        if settings.width or settings.depth:
            return f"{settings.method} sets its own sizes, and takes no width or depth."
        return super().refusal(settings)

    def model(self, architecture: Architecture) -> Model:
        network = Foreign(frame_for(self.problem, self.built_in), self._make)
        return Model(self.problem, self.built_in, network)

    def paper_model(self, plan: Plan, settings: Settings, generator: torch.Generator) -> Model:
        model = super().paper_model(plan, settings, generator)
        points = model.tensor(self.problem.sample(_PROBES, np.random.default_rng(0), "uniform"))
        for number, name in enumerate(self.problem.axis_names):
            order = self.problem.order(name)
            jet = model.network(Basis.holding([(number,) * order]), points)
            # A module whose last layer starts at zero has no slope either, and is let through.
            if order > 1 and jet[1].any() and not jet[order].any():
                raise UnsupportedError(
                    f"The equations need {order} derivatives along {name}, but the module's last"
                    " is zero, as it is with ReLU. Use a smooth activation such as tanh."
                )
        return model
