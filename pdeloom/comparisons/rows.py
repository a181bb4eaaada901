"""A row of the table: one entrant's runs, summed up over the seeds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from statistics import fmean, stdev
from typing import Any

from pdeloom.comparisons.outcome import Outcome
from pdeloom.comparisons.plan import Entrant, listed
from pdeloom.errors import InputError

ACCURACIES = (1e-2, 1e-3, 1e-4)

_FILES = ("pictures", "model")


@dataclass
class Row:
    """Its figures are those of the runs that finished, and None if there is none."""

    entrant: Entrant
    outcomes: list[Outcome]

    @property
    def problem(self) -> str:
        return self.entrant.problem_name

    @property
    def method(self) -> str:
        return self.entrant.method

    @property
    def by_seed(self) -> dict[int, Outcome]:
        return dict(zip((run.seed for run in self.entrant.runs), self.outcomes, strict=True))

    @property
    def finished(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.is_finished]

    @property
    def pictures(self) -> dict[str, str]:
        """Those of the first seed."""
        return self.outcomes[0].pictures or {}

    @property
    def error_mean(self) -> float | None:
        return self.mean("relative_l2")

    @property
    def error_std(self) -> float | None:
        return self.std("relative_l2")

    @property
    def peak_memory_bytes(self) -> float | None:
        return max(self._values("peak_memory_bytes"), default=None)

    @property
    def status(self) -> str:
        """Such as "converged", or "2 converged, 1 failed"."""
        counts = Counter(outcome.status for outcome in self.outcomes)
        if len(counts) == 1:
            return self.outcomes[0].status
        return ", ".join(f"{count} {status}" for status, count in counts.items())

    @property
    def reasons(self) -> list[str]:
        """Why runs were refused or failed, with their seeds unless it is so for all."""
        seeds: dict[str, list[str]] = {}
        for seed, outcome in self.by_seed.items():
            if not outcome.is_finished:
                seeds.setdefault(f"{outcome.status}: {outcome.reason}", []).append(str(seed))
        return [
            reason if len(each) == len(self.outcomes) else f"seed {', '.join(each)} {reason}"
            for reason, each in seeds.items()
        ]

    def mean(self, measure: str) -> float | None:
        return _mean(self._values(measure))

    def std(self, measure: str) -> float | None:
        """The sample standard deviation, which takes two runs."""
        values = self._values(measure)
        return stdev(values) if len(values) > 1 else None

    def ci95(self, measure: str) -> float | None:
        """Half the width of the mean's 95% interval, by Student's t."""
        from scipy.special import stdtrit

        count, std = len(self._values(measure)), self.std(measure)
        return None if std is None else float(stdtrit(count - 1, 0.975)) * std / count**0.5

    def time_to(self, accuracy: float) -> tuple[float | None, int]:
        """The mean seconds of the runs that reached this true error, and how many did."""
        times = [time for run in self.finished if (time := run.seconds_to(accuracy)) is not None]
        return _mean(times), len(times)

    def figures(self, accuracies: Iterable[float]) -> dict[str, Any]:
        """The row as one flat record, at full precision."""
        times: dict[str, Any] = {}
        for accuracy in accuracies:
            name = accuracy_name(accuracy)
            times[f"seconds_to_{name}"], times[f"runs_reaching_{name}"] = self.time_to(accuracy)
        return {
            "problem": self.problem,
            "method": self.method,
            "recipe": self.entrant.recipe,
            "variant": self.entrant.variant,
            "status": self.status,
            "seeds": len(self.outcomes),
            "finished": len(self.finished),
            "error_mean": self.error_mean,
            "error_std": self.error_std,
            **times,
            **{name: self.mean(name) for name in ("seconds", "steps", "parameters")},
            "peak_memory_bytes": self.peak_memory_bytes,
            "vi": self.mean("vi"),
            "estimated_error": self.mean("estimated_error"),
            "reason": "; ".join(self.reasons),
        }

    def runs(self) -> list[dict[str, Any]]:
        """Each run with all its settings, and without its pictures and model."""
        return [
            {"seed": settings.seed, "settings": settings.as_json()}
            | {name: value for name, value in asdict(outcome).items() if name not in _FILES}
            for settings, outcome in zip(self.entrant.runs, self.outcomes, strict=True)
        ]

    def _values(self, measure: str) -> list[float]:
        return [value for run in self.finished if (value := run.value(measure)) is not None]


def checked_accuracies(given: float | Sequence[float]) -> list[float]:
    accuracies = listed(given, "accuracies")
    for accuracy in accuracies:
        if not isinstance(accuracy, Real) or not 0 < float(accuracy) < float("inf"):
            raise InputError(f"An accuracy must be a positive number, not {accuracy!r}.")
    return sorted(map(float, accuracies), reverse=True)


def accuracy_name(accuracy: float) -> str:
    """Such as 1e-3 or 2.5e-4."""
    digits, exponent = f"{accuracy:e}".split("e")
    return f"{float(digits):g}e{int(exponent)}"


def _mean(values: list[float]) -> float | None:
    return fmean(values) if values else None
