"""The vanilla PINN, trained with the same care as the 3D model."""

from dataclasses import replace

from pdeloom.solvers.methods.base import Method, Start, widened
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.plain import Plain
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.settings import Settings


class Pinn(Method):
    """Tries a deep tanh network, which suits fronts, then a sine network, which suits waves."""

    network = Plain

    def starts(self, settings: Settings) -> list[Start]:
        deep, sines = Start(Architecture(12, 4)), Start(Architecture(20, 2, activation="sin"), 1e-2)
        if waves := self.for_short_waves(sines):
            return [*waves, deep._replace(tried_above=1e-2)]
        return [deep, sines]

    def window_starts(self) -> list[Start]:
        """Over a short time, a solution is smoother, and a shorter window is the cure for much."""
        sines = Architecture(10 if len(self.problem.axes) == 1 else 18, 2, activation="sin")
        return [Start(sines, patience=30), Start(Architecture(12, 4), patience=40)]

    def grown(self, architecture: Architecture, settings: Settings) -> Architecture:
        return replace(architecture, width=widened(architecture.width))

    def paper_architecture(self, plan: Plan, settings: Settings) -> Architecture:
        return Architecture(plan.mlp_width, plan.mlp_depth)
