"""The papers' two stages: Adam under a schedule, then L-BFGS."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict
from functools import partial

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector

from pdeloom.errors import InputError
from pdeloom.solvers.journal import EndOfTrainingError, Journal
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.paper.conditions import output_scale
from pdeloom.solvers.paper.estimate import estimate_by_outer_layers
from pdeloom.solvers.paper.loss import Losses
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.paper.schedules import SCHEDULES
from pdeloom.solvers.results.states import State, is_plain

_HISTORY = 100
_LEAST_CHANGE, _LEAST_GRADIENT = 1e-12, 1e-9
_MAGNIFIED = 2.0**20
"""Torch's L-BFGS forgets curvature below 1e-10, and would stall long before the stopping rule."""

_MOST_EVALUATIONS = 25
_MOST_IDLE_STEPS = 400
"""On an energy, L-BFGS ends after so many steps with no better state."""

_MOST_ROLLBACKS = 5
_SHRINKING = 0.1
"""After each rollback, steps are shorter by this factor."""

_KEPT = ("best", "least_loss", "steps_at_best", "rollbacks", "began", "drawn_from")
"""The attributes that a checkpoint holds as they are."""


class _NotFiniteError(Exception):
    pass


class PaperTraining:
    """A stage is a generator that takes one step for each item."""

    def __init__(self, method: Method, plan: Plan, journal: Journal) -> None:
        self._method, self._plan, self._journal = method, plan, journal
        self._rng = np.random.default_rng(journal.settings.seed)
        # Weights are drawn on the CPU, so that a seed means the same on every device.
        generator = torch.Generator().manual_seed(int(self._rng.integers(2**63)))
        if kept := journal.earlier.pop("paper", None):
            self.model = method.model_with(Architecture(**kept["architecture"]), kept["weights"])
        else:
            self.model = method.paper_model(plan, journal.settings, generator)
        self.model.scales.fill_(output_scale(plan))
        self.model.to(journal.device, getattr(torch, plan.dtype))
        self._parameters = [each for each in self.model.parameters() if each.requires_grad]
        self.loss = method.paper_loss(self.model, plan, self._rng)
        self._schedule = SCHEDULES[plan.schedule]()
        self._best = self.model.copy_of_weights()
        self._least_loss, self._steps_at_best = math.inf, 0
        self._latest = Losses(math.inf, math.inf, math.inf)
        self._rollbacks = 0
        self._began: dict[str, int] = {}
        """How many steps came before each stage."""
        self._drawn_from: dict[str, State] = {}
        """The generator as it was before each stage last drew points."""
        self._moments: Callable[[], list[State]] = list
        """Gives what the stage's optimizer remembers of each parameter."""
        if kept:
            self._resume(kept)
        journal.parts["paper"] = self._state

    def run(self) -> str:
        """Train, estimate the error with the clock stopped, and return the status."""
        try:
            status = self._train()
            self._estimate()
        except KeyboardInterrupt:
            status = "interrupted"
        planned = {"Adam": self._plan.adam_steps, "L-BFGS": self._plan.lbfgs_steps}
        taken = np.diff([*self._began.values(), len(self._journal.history)])
        for name, steps in zip(self._began, taken, strict=True):
            self._journal.notes.append(f"{name} took {steps:,} of {planned[name]:,} steps.")
        if self._rollbacks:
            self._journal.notes.append(
                f"The loss was not finite {self._rollbacks} time(s), and training went back to its"
                " best state."
            )
        return "converged" if self._journal.estimate < self._journal.settings.tol else status

    def best_model(self) -> Model:
        """In double precision, as all solutions are."""
        model = self._method.model_with(self.model.network.architecture, self._best)
        return model.to(self._journal.device)

    def adam(self, first_step: int) -> Iterator[Losses]:
        optimizer, steps = self._first_optimizer(), self._plan.adam_steps
        self._remember(optimizer)
        rates = [(group, group["lr"]) for group in optimizer.param_groups if "lr" in group]
        renewal, schedule = self._method.renewal(self._plan), self._schedule
        for step in range(first_step, steps):
            if self._is_time_for_lbfgs():
                return
            if step and renewal and step % renewal == 0:
                self._renew()
            for group, rate in rates:
                group["lr"] = schedule.rate(rate, step / steps) * _SHRINKING**self._rollbacks
            optimizer.step(partial(self._evaluate, schedule.ramp(step / steps)))
            schedule.observe(self._latest.merit)
            yield self._latest

    def _renew(self) -> None:
        self._drawn_from["Adam"] = dict(self._rng.bit_generator.state)
        self.loss.draw(self._plan.points)

    def _settle(self) -> None:
        self._drawn_from["L-BFGS"] = dict(self._rng.bit_generator.state)
        self.loss.settle()

    def _state(self) -> State:
        return {name: getattr(self, f"_{name}") for name in _KEPT} | {
            "architecture": asdict(self.model.network.architecture),
            "weights": self.model.copy_of_weights(),
            "schedule": vars(self._schedule),
            "loss": list(self.loss.learned),
            # An own optimizer may remember anything at all. It then starts afresh.
            "moments": moments if is_plain(moments := self._moments()) else [],
        }

    def _resume(self, state: State) -> None:
        vars(self).update({f"_{name}": state[name] for name in _KEPT})
        vars(self._schedule).update(state["schedule"])
        for learned, kept in zip(self.loss.learned, state["loss"], strict=True):
            learned.copy_(kept)
        self._moments = state["moments"].copy
        for stage, generator in self._drawn_from.items():
            self._rng.bit_generator.state = generator
            {"Adam": self._renew, "L-BFGS": self._settle}[stage]()
        self._journal.estimate = math.inf

    def _remember(self, optimizer: torch.optim.Optimizer) -> None:
        """Give a new optimizer the moments that a checkpoint held, and follow its own."""
        moments = {number: each for number, each in enumerate(self._moments()) if each}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        parameters = [each for group in optimizer.param_groups for each in group["params"]]
        self._moments = lambda: [optimizer.state.get(each, {}) for each in parameters]

    def _is_time_for_lbfgs(self) -> bool:
        """Whether Adam has had its share of a limit."""
        journal, share = self._journal, self._plan.adam_share
        if share >= 1 or not self._plan.lbfgs_steps:
            return False
        steps, seconds = journal.settings.max_steps or math.inf, journal.settings.time_limit
        return len(journal.history) >= share * steps or journal.seconds >= share * seconds

    def _first_optimizer(self) -> torch.optim.Optimizer:
        own = self._journal.settings.method
        if not isinstance(own, OwnMethod) or own.optimizer is None:
            return torch.optim.Adam(self._parameters, self._plan.learning_rate)
        if not isinstance(optimizer := own.optimizer(self._parameters), torch.optim.Optimizer):
            raise InputError(f"{own}: a torch optimizer is needed, not {optimizer!r}.")
        return optimizer

    def _lbfgs(self, first_step: int) -> Iterator[Losses]:
        """One iteration for each call of torch's `step`, so that limits and progress apply."""
        # Left at its default, `max_eval` would allow the line search no trial at all.
        optimizer = torch.optim.LBFGS(
            self._parameters,
            lr=_SHRINKING**self._rollbacks,
            max_iter=1,
            max_eval=1 + _MOST_EVALUATIONS,
            tolerance_grad=_MAGNIFIED * _LEAST_GRADIENT,
            tolerance_change=_MAGNIFIED * _LEAST_CHANGE,
            history_size=_HISTORY,
            line_search_fn="strong_wolfe",
        )
        self._remember(optimizer)
        evaluated_at = torch.empty(0)

        def evaluate() -> float:
            """Each `step` first asks again for the point at which the last one ended."""
            nonlocal evaluated_at
            weights = parameters_to_vector(self._parameters).detach()
            if not (len(evaluated_at) and weights.equal(evaluated_at)):
                evaluated_at = weights
                self._evaluate()
                for gradient in (each.grad for each in self._parameters if each.grad is not None):
                    gradient *= _MAGNIFIED
            return _MAGNIFIED * self._latest.minimised

        for step in range(first_step + 1, self._plan.lbfgs_steps + 1):
            with self._undone_if_interrupted():
                before = optimizer.step(evaluate)
                after = evaluate()
            yield self._latest
            if len(self._journal.history) - self._steps_at_best >= _MOST_IDLE_STEPS:
                return
            # Below the least gradient, torch takes no step, so that rule applies here too.
            has_stalled = abs(before - after) < _MAGNIFIED * _LEAST_CHANGE
            if not (period := self.loss.steps_per_round):
                if has_stalled:
                    return
            elif has_stalled or step % period == 0:
                self._settle()
                evaluated_at = torch.empty(0)
                optimizer.state.clear()

    @contextmanager
    def _undone_if_interrupted(self) -> Iterator[None]:
        """Within a line search, neither the weights nor L-BFGS's memory are fit to go on from."""
        weights, memory = self.model.copy_of_weights(), self._moments()[0]
        memory = {k: v.clone() if torch.is_tensor(v) else copy(v) for k, v in memory.items()}
        try:
            yield
        except KeyboardInterrupt:
            self.model.load_state_dict(weights)
            self._moments = [memory].copy
            raise

    def _train(self) -> str:
        try:
            if "L-BFGS" not in self._began:
                self._run_stage("Adam", self.adam, self._plan.adam_steps)
                if self._plan.lbfgs_steps:
                    self._settle()
            self._run_stage("L-BFGS", self._lbfgs, self._plan.lbfgs_steps)
        except EndOfTrainingError as end:
            return end.args[0]
        self._moments = list  # They take up to 200 times the room of the weights.
        return "finished"

    def _run_stage(self, name: str, stage: Callable[[int], Iterator[Losses]], steps: int) -> None:
        if not steps:
            return None
        history = self._journal.history
        if name not in self._began:
            self._least_loss, self._moments = math.inf, list  # The points may have changed.
        before = self._began.setdefault(name, len(history))
        while self._rollbacks < _MOST_ROLLBACKS:
            try:
                return self._take_steps(stage(len(history) - before), before + steps)
            except _NotFiniteError:
                self.model.load_state_dict(self._best)
                self._rollbacks, self._moments = self._rollbacks + 1, list
        raise EndOfTrainingError("diverged")

    def _take_steps(self, stage: Iterator[Losses], last: int) -> None:
        journal = self._journal
        status, began = journal.limit_reached(0), journal.seconds
        while not status and (losses := next(stage, None)) is not None:
            journal.record_step(self.model, math.sqrt(losses.full), 1, losses.gradient)
            ended = journal.history[-1].seconds
            if len(journal.history) < last:
                status = journal.limit_reached(2 * (ended - began))
            began = ended
        self._evaluate()  # Adam has not yet seen where its last step led.
        if status:
            raise EndOfTrainingError(status)

    def _evaluate(self, weight: float = 1.0) -> float:
        """The loss with the equations at this weight. Sets the gradients, and keeps the best."""
        losses = self.loss.backward(weight)
        if not math.isfinite(losses.minimised + losses.full):
            raise _NotFiniteError
        self._latest = losses
        if losses.merit < self.loss.leeway * self._least_loss:
            self._best = self.model.copy_of_weights()
        if losses.merit < self._least_loss:
            self._least_loss, self._steps_at_best = losses.merit, len(self._journal.history)
        return losses.minimised

    def _estimate(self) -> None:
        with self._journal.paused():
            estimate = estimate_by_outer_layers(self._method, self.best_model(), self._rng)
        if estimate is None:
            self._journal.notes.append(
                "The error cannot be estimated for this network, so the run never counts as"
                " converged."
            )
        else:
            self._journal.record_estimate(estimate)
