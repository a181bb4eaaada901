"""What a method gives the training loop."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch

from pdeloom.problems import Problem
from pdeloom.solvers.ansatz.built_in import BuiltIn, build_in
from pdeloom.solvers.blocks import Block, Sample, anchors, strong_form
from pdeloom.solvers.enrichment.choice import enrich
from pdeloom.solvers.enrichment.parts import Enrichment
from pdeloom.solvers.enrichment.waves import SHORT, shortest_waves
from pdeloom.solvers.fast.tether import Tether
from pdeloom.solvers.model import Model, frame_for
from pdeloom.solvers.networks.base import Architecture, Network
from pdeloom.solvers.paper.loss import Loss
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.results.states import State
from pdeloom.solvers.settings import RECIPES, Settings

_WIDEST_SINES = 400


class Start(NamedTuple):
    """A network to try, once no other promises an error below `tried_above`.

    It gets `patience` steps to come near the solution, and starts `detail` times steeper than
    usual.
    """

    architecture: Architecture
    tried_above: float = 0.0
    patience: int = 72
    detail: float = 1.0
    points: int | None = None


class Phase(NamedTuple):
    """Some steps of training, under these tethers."""

    steps: int
    tethers: Sequence[Tether] = ()


class Method(ABC):
    """Turns a problem into models and the residuals that train them."""

    network: ClassVar[type[Network]]
    optimizers: ClassVar[tuple[str, ...]] = ("Gauss-Newton", "Adam", "L-BFGS")
    is_thorough = _holds_constants = False

    def __init__(self, problem: Problem, built_in: BuiltIn | None = None) -> None:
        self.problem = problem
        self.built_in = built_in or self._enriched(enrich(problem))

    def _enriched(self, enrichment: Enrichment) -> BuiltIn:
        inputs = enrichment.inputs if self.network.takes_inputs else ()
        return build_in(self.problem, replace(enrichment, inputs=inputs))

    def thorough(self) -> Self | None:
        """The same method with every enrichment that may help, unless it has them all."""
        twin = self._twin(self.problem, is_thorough=True)
        is_same = twin.built_in.enrichment.expressions == self.built_in.enrichment.expressions
        return None if is_same else twin

    def at_constants(self, problem: Problem) -> Self:
        """The same method for this twin of its problem, with the unknowns held at their guesses."""
        twin = self._twin(problem, self.is_thorough)
        twin._holds_constants = True
        return twin

    def _twin(self, problem: Problem, is_thorough: bool) -> Self:
        twin = copy.copy(self)
        vars(twin).pop("blocks", None)
        twin.problem, twin.is_thorough = problem, is_thorough
        twin.built_in = twin._enriched(enrich(problem, is_thorough=is_thorough))
        return twin

    def entries(self, settings: Settings) -> list[tuple["Method", Start]]:
        """The distinct starts, at the sizes that the user has fixed."""
        distinct: dict[Architecture, Start] = {}
        for start in self.starts(settings):
            size = sized(start.architecture, settings)
            distinct.setdefault(size, start._replace(architecture=size, points=settings.points))
        return [(self, start) for start in distinct.values()]

    @cached_property
    def blocks(self) -> list[Block]:
        """The first block fills the domain."""
        return strong_form(self.problem, self.built_in)

    @property
    def notes(self) -> list[str]:
        """What the method had to decide for the user."""
        return [
            f"A free constant was fixed by {equation.text} at {anchor.key}."
            for anchor in anchors(self.problem)
            for equation in anchor.equations
        ]

    def slope_errors(self, model: Model) -> dict[str, float]:
        """For the report: the errors of conditions that only an extra field meets exactly."""
        return {}

    def refusal(self, settings: Settings) -> str | None:
        """Why this method cannot take its problem's domain, or these settings, if it cannot."""
        if missing := [each for each in RECIPES[settings.recipe] if each not in self.optimizers]:
            return (
                f"{settings.method} trains with {' and '.join(self.optimizers)} only, and the"
                f" {settings.recipe} recipe needs {missing[0]}. Choose the other recipe."
            )
        return None

    def model(self, architecture: Architecture) -> Model:
        network = self.network(frame_for(self.problem, self.built_in), architecture)
        model = Model(self.problem, self.built_in, network)
        if model.constants:
            model.constants.requires_grad_(not self._holds_constants)
        return model

    def model_with(self, architecture: Architecture, weights: State) -> Model:
        """On the CPU, and in double precision."""
        model = self.model(architecture)
        model.load_state_dict(weights)
        return model

    def opening(self, model: Model, rng: np.random.Generator) -> Iterator[Phase]:
        """Prepare a new model, and yield each phase of training that the preparation needs."""
        return iter(())

    def for_short_waves(self, start: Start, neurons_per_radian: float = 1) -> list[Start]:
        """If the problem has them, a layer of sines as short, which a deep network never finds."""
        if (waves := shortest_waves(self.problem)) < SHORT:
            return []
        width = min(round(neurons_per_radian * waves) + 8, _WIDEST_SINES)
        architecture = replace(start.architecture, width=width, depth=1, activation="sin")
        return [Start(architecture, patience=48, detail=waves / 4)]

    @abstractmethod
    def starts(self, settings: Settings) -> list[Start]:
        """Small networks to try, cheapest first."""

    @abstractmethod
    def grown(self, architecture: Architecture, settings: Settings) -> Architecture:
        """The next size up, which can inherit this one's weights."""

    @abstractmethod
    def paper_architecture(self, plan: Plan, settings: Settings) -> Architecture:
        """The one size that the paper recipe trains."""

    def paper_model(self, plan: Plan, settings: Settings, generator: torch.Generator) -> Model:
        model = self.model(self.paper_architecture(plan, settings))
        model.network.randomise_as_published(generator)
        return model

    def paper_blocks(self, plan: Plan) -> list[Block]:
        """The first is the equations'."""
        return strong_form(self.problem, self.built_in, is_plain=True)

    def paper_loss(self, model: Model, plan: Plan, rng: np.random.Generator) -> Loss:
        return Loss(self, model, plan, rng)

    def paper_samples(
        self, block: Block, model: Model, count: int, rng: np.random.Generator
    ) -> Sequence[Sample]:
        """A block at `count` new points."""
        return [block.batch(model, count, rng)]

    def renewal(self, plan: Plan) -> int:
        """After how many Adam steps the points are drawn again; 0 for never."""
        return int(plan.renew_points)


def sized(architecture: Architecture, settings: Settings) -> Architecture:
    fixed = {name: getattr(settings, name) for name in ("width", "depth", "rank", "experts")}
    return replace(architecture, **{name: value for name, value in fixed.items() if value})


def widened(width: int) -> int:
    """About twice the parameters."""
    return round(width * 1.4)
