"""A start and the networks that grow from it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import torch

from pdeloom.solvers.fast.candidate import Candidate
from pdeloom.solvers.methods.base import Method, Start
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.results.states import State


@dataclass(eq=False)
class Lineage:
    """The one that promises the least error goes next."""

    method: Method
    start: Start
    promise: float
    candidate: Candidate | None = None
    least_error: float = math.inf
    setbacks: int = 0

    def record(self, error: float) -> None:
        self.setbacks = 0 if error < self.least_error / 1.5 else self.setbacks + 1
        self.least_error = min(self.least_error, error)
        # Above 10%, estimates no longer tell one network from another.
        self.promise = min(error, 0.1) * 30**self.setbacks

    def state(self, methods: Sequence[Method]) -> State:
        """Its method is one of these, or the thorough twin of one."""
        return {
            "method": list(map(type, methods)).index(type(self.method)),
            "is_thorough": self.method.is_thorough,
            "start": self.start._asdict() | {"architecture": asdict(self.start.architecture)},
            "promise": self.promise,
            "least_error": self.least_error,
            "setbacks": self.setbacks,
            "candidate": self.candidate and self.candidate.state(),
        }

    @classmethod
    def from_state(
        cls, state: State, methods: Sequence[Method], rng: np.random.Generator, device: torch.device
    ) -> Self:
        """If the method's networks have since changed their form, the lineage starts again."""
        method, start = methods[state["method"]], Start(**state["start"])
        method = (state["is_thorough"] and method.thorough()) or method
        start = start._replace(architecture=Architecture(**state["start"]["architecture"]))
        if not (kept := state["candidate"]):
            return cls(method, start, state["promise"])
        size = Architecture(**kept["architecture"])
        try:
            model = method.model_with(size, kept["weights"]).to(device)
        except RuntimeError:
            return cls(method, start, start.tried_above)
        candidate = Candidate(method, start._replace(architecture=size), rng, device)
        candidate.restore(model, kept)
        return cls(
            method, start, state["promise"], candidate, state["least_error"], state["setbacks"]
        )
