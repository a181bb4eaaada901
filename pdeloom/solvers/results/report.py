"""What a solve says about itself. Importing this does not import torch."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

SOLUTION_FILE = "solution.h5"

REASONS = {
    "converged": "The estimated error is below the tolerance.",
    "time-limit": "The time limit came before the tolerance.",
    "step-limit": "The step limit came before the tolerance.",
    "stalled": "Larger networks no longer lower the error. The solution may be singular or may"
    " not exist, or the tolerance may be too close to rounding.",
    "doubtful": "The estimate met the tolerance, but it cannot be trusted. The notes say why.",
    "unidentifiable": "The readings do not determine all the constants. The notes say which.",
    "finished": "The paper recipe ran to its end without an estimate below the tolerance.",
    "diverged": "The loss kept becoming infinite or undefined, even with shorter steps.",
    "interrupted": "Training was interrupted before it reached the tolerance.",
    "running": "Training is still going on, or it was killed.",
}


class Progress(NamedTuple):
    """One training step. Residuals compare only within one `attempt`, which is one network."""

    step: int
    seconds: float
    attempt: int
    residual: float
    estimated_error: float
    """The best so far; infinite before the first estimate."""
    parameters: int
    gradient: float = 0.0
    """The mean absolute gradient of the equations' loss, where the paper recipe measures it."""


@dataclass
class Report:
    """`estimated_error` is relative l2, for the worst field, and uses no true answer."""

    status: str
    method: str
    estimated_error: float
    seconds: float
    steps: int
    trainable_parameters: int
    architecture: dict[str, Any]
    device: str
    notes: list[str] = field(default_factory=list)
    unknowns: dict[str, dict[str, float | None]] = field(default_factory=dict)
    slope_errors: dict[str, float] = field(default_factory=dict)
    """Of conditions on slopes that are built into extra fields, in the fields' true slopes."""
    relative_l2: float | None = None
    """Against a true answer, where one is known. Set by scoring, as are the next two."""
    reference: dict[str, Any] | None = None
    interpretability: dict[str, Any] | None = None

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def reason(self) -> str:
        return REASONS[self.status]

    def as_json(self) -> dict[str, Any]:
        """JSON has no infinity, so an estimate that could not be made is None."""
        estimate = self.estimated_error if math.isfinite(self.estimated_error) else None
        return asdict(self) | {"estimated_error": estimate, "reason": self.reason}
