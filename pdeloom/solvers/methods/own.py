"""A user's own network or optimizer, as a method. Importing this does not import torch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pdeloom.errors import InputError, suggest
from pdeloom.solvers.methods import METHODS

if TYPE_CHECKING:
    from torch import nn, optim


@dataclass(frozen=True)
class OwnMethod:
    """Stands wherever a method's name does, under the paper recipe.

    `module(inputs, outputs)` makes a network from (N, inputs), each in [−1, 1], to (N, outputs).
    Without it, the network is that of the method `base`.
    `optimizer(parameters)` makes the optimizer that takes Adam's place.
    """

    name: str
    module: Callable[[int, int], nn.Module] | None = None
    optimizer: Callable[[list[nn.Parameter]], optim.Optimizer] | None = None
    base: str = "3d"

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or self.name in METHODS:
            raise InputError(f"An own method needs a name of its own, not {self.name!r}.")
        if self.base not in (bases := [name for name in METHODS if name != "auto"]):
            raise InputError(f"'{self.base}' cannot be a base. {suggest(self.base, bases)}")
        for role, example in (
            ("module", "lambda inputs, outputs: Net(inputs, outputs)"),
            ("optimizer", "lambda parameters: torch.optim.AdamW(parameters)"),
        ):
            maker = getattr(self, role)
            is_made = hasattr(maker, "state_dict") and not isinstance(maker, type)
            if maker is not None and (is_made or not callable(maker)):
                raise InputError(
                    f"Each run makes its own {role}, so give a class or a function, as in"
                    f" {role}={example}."
                )

    @property
    def sizes(self) -> tuple[str, ...]:
        """Which of the settings `rank` and `experts` it has."""
        return () if self.module else METHODS[self.base].sizes

    @property
    def paper(self) -> str:
        return METHODS[self.base].paper

    @property
    def recipe(self) -> str:
        return "paper" if self.module or self.optimizer else METHODS[self.base].recipe

    def __str__(self) -> str:
        return self.name
