"""A finished comparison, and the files that it is written to."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pdeloom.api.sources import PathName
from pdeloom.comparisons.plan import BUDGET
from pdeloom.comparisons.provenance import versions
from pdeloom.comparisons.reports import CONTENTS, contents, free_stem, write_reports
from pdeloom.comparisons.rows import Row
from pdeloom.comparisons.table import Table, tabulate, time_allowed
from pdeloom.solvers.settings import Settings

ERROR_NOTE = "Error: relative l2, mean ± std over the seeds."


@dataclass(repr=False)
class Comparison:
    """Print it for the table. `truths` says what each problem was scored against."""

    rows: list[Row]
    truths: dict[str, str]
    accuracies: list[float]
    made: int
    reused: int
    files: list[Path] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.table().as_text()

    @property
    def budget(self) -> dict[str, Any]:
        """A limit that is a row's own is left out."""
        first = self.rows[0].entrant
        return {name: getattr(first.runs[0], name) for name in BUDGET if name not in first.varied}

    @property
    def machines(self) -> list[dict[str, Any]]:
        """Each distinct host and device that made a run, with its hardware and versions."""
        found = (run.machine for row in self.rows for run in row.finished)
        return list({json.dumps(machine): machine for machine in found}.values())

    @property
    def notes(self) -> list[str]:
        return [*self._remarks(), *self._conditions()]

    def table(self) -> Table:
        return tabulate(self.rows, self.accuracies, [ERROR_NOTE, *self.notes])

    def as_json(self) -> dict[str, Any]:
        problems = {row.problem: row.entrant.problem for row in self.rows}
        return {
            "budget": self.budget,
            "accuracies": self.accuracies,
            "problems": {
                name: {"text": problem.text, "truth": self.truths.get(name)}
                for name, problem in problems.items()
            },
            "rows": [row.figures(self.accuracies) | {"runs": row.runs()} for row in self.rows],
            CONTENTS: contents(self.rows),
            "made": self.made,
            "reused": self.reused,
            "versions": versions(),
            "machines": self.machines,
        }

    def save(self, folder: PathName, *, overwrite: bool = False) -> None:
        """Write `comparison.html`, `.csv`, `.json`, `.md` and `.tex` into this folder.

        If those there hold other runs, the name becomes `comparison-2`, unless `overwrite`.
        """
        from pdeloom.comparisons.page import web_page

        table, records = self.table(), [row.figures(self.accuracies) for row in self.rows]
        page = web_page("Comparison of methods", table, self.rows, ("gates", "factors"))
        content = self.as_json()
        stem = free_stem(Path(folder, "comparison"), content, overwrite)
        self.files = write_reports(stem, table, records, content, page)

    def _remarks(self) -> Iterator[str]:
        for row in self.rows:
            yield from (f"{row.problem}, {row.entrant.label}, {reason}" for reason in row.reasons)
        for name, truth in self.truths.items():
            yield f"{name}: {truth}"
            rows = [row for row in self.rows if row.problem == name]
            labels: dict[str, dict[str, None]] = {}
            for row in rows:
                for note in (note for run in row.finished for note in run.notes):
                    labels.setdefault(note, {})[row.entrant.label] = None
            for note, each in labels.items():
                whose = name if len(each) == len(rows) else f"{name}, {'; '.join(each)}"
                yield f"{whose}: {note}"

    def _conditions(self) -> Iterator[str]:
        """What a reader needs to repeat the comparison."""
        budget, seeds = self.budget, ", ".join(map(str, self.rows[0].by_seed))
        steps = "" if budget.get("max_steps") is None else f", step limit {budget['max_steps']:,}"
        yield (
            f"Seeds: {seeds}. Budget of each run:"
            f" {time_allowed(budget['time_limit'])}{steps}, tolerance {budget['tol']:g}."
        )
        recipes = sorted({row.entrant.recipe for row in self.rows})
        yield f"Recipe: {', or '.join(recipes)}{' where a row says so' * (len(recipes) > 1)}."
        defaults = vars(Settings())
        fixed = {
            f"{name}={value}": None
            for row in self.rows
            for name, value in vars(row.entrant.runs[0]).items()
            if name not in (*BUDGET, *row.entrant.varied, "method", "seed", "recipe")
            and value != defaults[name]
        }
        if fixed:
            yield f"Settings, for the methods that have them: {', '.join(fixed)}."
        setups = {
            f"{machine['hardware']}; "
            + ", ".join(f"{name} {number}" for name, number in machine["versions"].items()): None
            for machine in self.machines
        }
        yield from (f"Run on {setup}." for setup in setups)
        if len(setups) > 1:
            yield "The runs differ in hardware or versions, so their budgets were not equal."
