"""Two sets of values at the same points, turned into a score that knows its limits."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pdeloom.datasets.dataset import Arrays
from pdeloom.errors import InputError
from pdeloom.metrics import score_fields

MARGIN = 10
"""A score within this factor of the reference's own error says as much about the reference."""


@dataclass
class Score:
    """The metrics of each field, as in `score["u"]["relative_l2"]`, and how far to trust them.

    `reference_error` and `same_problem` are None where the two sides do not tell.
    """

    fields: dict[str, dict[str, Any]]
    points: int
    skipped: int
    solver: str = ""
    reference_error: float | None = None
    same_problem: bool | None = None
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> dict[str, Any]:
        return self.fields[name]

    @property
    def relative_l2(self) -> float:
        """That of the worst field."""
        return max(metrics["relative_l2"] for metrics in self.fields.values())

    @property
    def near_reference_error(self) -> bool:
        error = self.reference_error
        return error is not None and self.relative_l2 <= MARGIN * error

    @property
    def remarks(self) -> list[str]:
        """The notes, and a warning if the score is as small as the reference can show."""
        if not self.near_reference_error:
            return self.notes
        return [
            *self.notes,
            f"The score is within {MARGIN} times the reference's own error "
            f"({self.reference_error:.1e}), so it shows only that the two agree about that well.",
        ]

    def as_json(self) -> dict[str, dict[str, Any]]:
        """Every key is a field, since a field may have any name; what they share is in each."""
        shared = {
            "points": self.points,
            "skipped": self.skipped,
            "reference_error": self.reference_error,
            "near_reference_error": self.near_reference_error,
            "same_problem": self.same_problem,
        }
        return {name: metrics | shared for name, metrics in self.fields.items()}


def compare(
    predicted: Arrays,
    true: Arrays,
    *,
    inside: np.ndarray,
    weights: np.ndarray | None = None,
    free: Collection[str] = (),
) -> Score:
    """Score the fields of `true` at the points `inside` where both sides have values.

    The `free` fields are known only up to a constant, so each side's mean is taken off.
    """
    predicted = {name: predicted[name] for name in true}
    kept = inside & has_values(predicted) & has_values(true)
    if not kept.any():
        cause = "has a value on both sides" if inside.any() else "lies in the domain"
        raise InputError(
            f"None of the {len(kept):,} points {cause}. Check the units and the names of the axes."
        )
    notes = []
    if outside := np.count_nonzero(~inside):
        notes.append(f"Skipped {outside:,} of {len(kept):,} points as outside the domain.")
    if missing := np.count_nonzero(inside & ~kept):
        notes.append(f"Skipped {missing:,} of {len(kept):,} points where a value is missing (NaN).")

    predicted, true = ({name: v[kept] for name, v in side.items()} for side in (predicted, true))
    weights = None if weights is None else weights[kept]
    for name in (name for name in true if name in free):
        for side in (predicted, true):
            side[name] = side[name] - np.average(side[name], weights=weights)
        notes.append(f"{name} has a free constant, so it is compared less its mean.")
    count = int(kept.sum())
    return Score(score_fields(predicted, true, weights), count, len(kept) - count, notes=notes)


def has_values(fields: Arrays) -> np.ndarray:
    """The points at which no field is NaN."""
    return ~np.any([np.isnan(values) for values in fields.values()], axis=0)
