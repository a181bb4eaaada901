"""Methods on the first-order system: hard constraints, and the PINN that only has extra fields."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import sympy
import torch

from pdeloom.problems import Condition, Problem, partial, partials
from pdeloom.problems.places import listed
from pdeloom.solvers.ansatz.built_in import BuiltIn, build_in
from pdeloom.solvers.blocks import Block, strong_form
from pdeloom.solvers.enrichment.parts import Enrichment
from pdeloom.solvers.hard.exact import ExactModel
from pdeloom.solvers.hard.extra_fields import FirstOrder
from pdeloom.solvers.hard.model import FirstOrderModel
from pdeloom.solvers.hard.published import PublishedModel, blended_starts
from pdeloom.solvers.hard.shape import Shape
from pdeloom.solvers.hard.slopes import slope_errors
from pdeloom.solvers.hard.survey import Survey
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.methods.pinn import Pinn
from pdeloom.solvers.methods.three_d import ThreeD
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Architecture, Network
from pdeloom.solvers.paper.conditions import paper_built_in
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.settings import Settings

_MOST_FIELDS = 48


class FirstOrderMethod(Method):
    """`problem` and `built_in` are in the stated fields. A `plan` means the paper recipe."""

    def __init__(
        self, problem: Problem, built_in: BuiltIn | None = None, plan: Plan | None = None
    ) -> None:
        self.system, self.plan = FirstOrder(problem), plan
        super().__init__(problem, built_in)

    def _enriched(self, enrichment: Enrichment) -> BuiltIn:
        return build_in(self.problem, _usable(enrichment))

    @cached_property
    def blocks(self) -> list[Block]:
        return self._blocks(is_plain=False)

    def paper_blocks(self, plan: Plan) -> list[Block]:
        return self._blocks(is_plain=True)

    @property
    def penalties(self) -> tuple[Condition, ...]:
        return self.built_in.left_over

    def refusal(self, settings: Settings) -> str | None:
        name = "pinn with extra fields" if settings.extra_fields else settings.method
        if self.problem.unknowns or self.problem.readings:
            return f"{name} does not fit [unknowns] or [data]. Choose auto."
        for equation in self.problem.equations:
            if any(flux.has(sympy.Piecewise, sympy.sign) for _, flux in equation.fluxes):
                return (
                    f'In "{equation.text}" a coefficient jumps inside a flux, so the gradient'
                    f" jumps, and {name} would keep it continuous. Choose auto."
                )
        if (count := len(self.system.meanings)) > _MOST_FIELDS:
            return (
                f"With its extra fields this problem has {count}, and {name} takes {_MOST_FIELDS}"
                " at most: its memory grows with their cube. Choose auto."
            )
        return super().refusal(settings)

    def model(self, architecture: Architecture) -> Model:
        shape = Shape(self.system, self.built_in, have_units=self.plan is None)
        network = self.network(shape.frame(self.network.takes_inputs), architecture)
        return self._around(network, shape)

    def _around(self, network: Network, shape: Shape) -> Model:
        return FirstOrderModel(self.system, self.built_in, network, shape)

    def _blocks(self, is_plain: bool) -> list[Block]:
        system, built_in = self.system, self.built_in
        left_over = tuple(map(system.condition, self.penalties))
        twin = replace(built_in, lifts=system.lifts(built_in.lifts), left_over=left_over)
        return strong_form(system.tempered(built_in.enrichment.clearance), twin, is_plain=is_plain)


class ExtraFieldsPinn(FirstOrderMethod, Pinn):
    """The ablation: the same system, with conditions treated as a PINN treats them."""


class _Constrained(FirstOrderMethod):
    def __init__(
        self, problem: Problem, built_in: BuiltIn | None = None, plan: Plan | None = None
    ) -> None:
        self._surveyed: tuple[BuiltIn, Survey] | None = None
        if plan:
            built_in = paper_built_in(problem, replace(plan, build_in_start=False))
        super().__init__(problem, built_in, plan)

    def _enriched(self, enrichment: Enrichment) -> BuiltIn:
        """The lift takes the start, and leaves the boundary to the projection."""
        problem = self.problem
        points, others = sympy.sift(problem.conditions, lambda c: c.kind == "point", binary=True)
        enrichment = replace(_usable(enrichment), frees_faces=True)
        built_in = build_in(problem.restated(conditions=tuple(others)), enrichment)
        periodic = tuple(
            is_periodic and Survey(self.system, built_in).wraps(number)
            for number, is_periodic in enumerate(built_in.periodic)
        )
        return replace(built_in, periodic=periodic, left_over=(*built_in.left_over, *points))

    @property
    def survey(self) -> Survey:
        if self._surveyed is None or self._surveyed[0] is not self.built_in:
            self._surveyed = self.built_in, Survey(self.system, self.built_in)
        return self._surveyed[1]

    @property
    def penalties(self) -> tuple[Condition, ...]:
        blended = [{partial(field)} for field in blended_starts(self.problem)] if self.plan else []
        built = {(row.condition.key, row.equation) for row in self.survey.built}
        left = []
        for condition in self.built_in.left_over:
            equations = tuple(
                each
                for each in condition.equations
                if (condition.key, each) not in built
                and not (condition.kind == "initial" and partials(each.residual) in blended)
            )
            left += [replace(condition, equations=equations)] * bool(equations)
        return tuple(left)

    @property
    def notes(self) -> list[str]:
        fitted = [f'"{e.text}" at {each.key}' for each in self.penalties for e in each.equations]
        note = f"These could not be built in, and were fitted: {listed([*dict.fromkeys(fitted)])}."
        return [*super().notes, *[note] * bool(fitted)]

    def slope_errors(self, model: Model) -> dict[str, float]:
        return slope_errors(model, self.system.meanings, self.survey.built)

    def paper_model(self, plan: Plan, settings: Settings, generator: torch.Generator) -> Model:
        model = super().paper_model(plan, settings, generator)
        assert isinstance(model, PublishedModel)
        steps = min(plan.adam_steps, settings.max_steps or np.inf)
        model.prepare(generator, 2 * int(steps), settings.time_limit / 4)
        return model

    def _around(self, network: Network, shape: Shape) -> Model:
        common = self.system, self.built_in, network, shape
        if self.plan:
            return PublishedModel(*common, self.survey.built, self.plan)
        return ExactModel(*common, self.survey)


class HardConstraints(_Constrained, Pinn):
    """Around an MLP."""


class HardConstraints3D(_Constrained, ThreeD):
    """Around the 3D mixture."""


def _usable(enrichment: Enrichment) -> Enrichment:
    """A projection would spoil a singular term's form, and ripples need a start that is fitted.

    The inputs stay for a network that cannot read them, since their gradients shape extra fields.
    """
    return Enrichment() if enrichment.frees_start else replace(enrichment, terms={})
