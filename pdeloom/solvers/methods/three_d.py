"""The 3D model, at sizes that suit Gauss-Newton steps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pdeloom.problems.density import FEW_AXES
from pdeloom.solvers.methods.base import Method, Phase, Start, widened
from pdeloom.solvers.methods.routing import divide_the_domain
from pdeloom.solvers.methods.shaping import shape_like_sources
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.mixture import Mixture, UnsharedMixture
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.settings import Settings

# Sine factors reach several more digits on waves than tanh ones. Fronts are the router's work.
_MIXTURE = Architecture(8, 2, rank=2, experts=2, router_width=9, router_depth=4, activation="sin")


class ThreeD(Method):
    """Tries one product, then a sum of products, then a mixture: each costs several times more."""

    network = Mixture

    def starts(self, settings: Settings) -> list[Start]:
        product = Architecture(self._first_width(), depth=2, activation="sin")
        single = [Start(product, patience=24), Start(replace(product, rank=4), 1e-6, patience=24)]
        if len(self.problem.axes) <= FEW_AXES and (waves := self.for_short_waves(single[1])):
            single = waves
        mixed = [Start(_MIXTURE, 1e-5), Start(replace(_MIXTURE, experts=3), 3e-2)]
        if settings.experts:
            return single if settings.experts == 1 else mixed
        return single + mixed if len(self.problem.axes) <= FEW_AXES else single

    def opening(self, model: Model, rng: np.random.Generator) -> Iterator[Phase]:
        mixture = model.network
        assert isinstance(mixture, Mixture)
        shape_like_sources(model, mixture)
        if mixture.router is not None:
            yield from divide_the_domain(model, mixture, rng)

    def grown(self, architecture: Architecture, settings: Settings) -> Architecture:
        return replace(
            architecture,
            width=widened(architecture.width),
            rank=widened(architecture.rank),
            router_width=widened(architecture.router_width),
        )

    def paper_architecture(self, plan: Plan, settings: Settings) -> Architecture:
        single = Architecture(plan.width, plan.depth, plan.rank, counts_axes=True)
        if plan.experts == 1:
            return single
        return replace(single, experts=plan.experts, router_width=plan.width, router_depth=4)

    def _first_width(self) -> int:
        return 14 if len(self.problem.axes) <= 16 else 10


class Unshared(ThreeD):
    network = UnsharedMixture

    def _first_width(self) -> int:
        return 10 if len(self.problem.axes) <= FEW_AXES else 6
