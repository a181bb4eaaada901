"""What became of one run, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from pdeloom.errors import UnsupportedError

REFUSED, FAILED = "refused", "failed"


@dataclass
class Outcome:
    """`status` is the solver's, such as "converged", or else "refused" or "failed" with a `reason`.

    `curve` holds (step, seconds, true error) in the course of training, and ends with the result.
    """

    status: str
    reason: str = ""
    relative_l2: float | None = None
    estimated_error: float | None = None
    seconds: float | None = None
    steps: int | None = None
    parameters: int | None = None
    peak_memory_bytes: int | None = None
    vi: float | None = None
    curve: list[tuple[int, float, float]] = field(default_factory=list)
    report: dict[str, Any] = field(default_factory=dict)
    """As `solve` gives it."""
    machine: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pictures: dict[str, str] | None = None
    """PNG files in base 64, if they were asked for."""
    model: str | None = None
    """`solution.h5` in base 64, if it was asked for."""
    measures: dict[str, float | None] = field(default_factory=dict)
    """What a paper's table has read from the model, by name."""

    @classmethod
    def from_error(cls, error: BaseException) -> "Outcome":
        status = REFUSED if isinstance(error, UnsupportedError) else FAILED
        return cls(status, str(error) or type(error).__name__)

    @property
    def is_finished(self) -> bool:
        return self.status not in (REFUSED, FAILED)

    def value(self, measure: str) -> Any:
        """A field, or one of `measures`; None if it has neither."""
        return (vars(self) | self.measures).get(measure)

    def seconds_to(self, accuracy: float) -> float | None:
        """When the true error was first seen to be this low, if ever."""
        return next((seconds for _, seconds, error in self.curve if error <= accuracy), None)
