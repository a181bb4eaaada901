"""Extra residuals that pull some output of the model toward given values, for a few steps."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.layers import Tape


@dataclass(frozen=True)
class Tether:
    """`measure` and `target` are shaped (row, point), and `strengths` has one entry per row.

    Strengths are in units of the current residual, so a tether never outweighs the equations.
    """

    measure: Callable[[Model, Tape | None], Tensor]
    target: Tensor
    strengths: Tensor

    def __len__(self) -> int:
        return self.target.shape[1]

    def residuals(self, model: Model, tape: Tape | None = None) -> Tensor:
        return self.measure(model, tape) - self.target
