"""A paper's table or figure with our values beside its own, and the files that it is written to."""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pdeloom.api.sources import PathName
from pdeloom.comparisons.papers.exhibit import CURVES, GRADIENTS, LOSSES, Exhibit, Line
from pdeloom.comparisons.papers.reading import Reading
from pdeloom.comparisons.papers.records import NOT_RUN, record_of, side_by_side
from pdeloom.comparisons.plan import BUDGET, Entrant
from pdeloom.comparisons.provenance import versions
from pdeloom.comparisons.reports import CONTENTS, contents, free_stem, write_reports
from pdeloom.comparisons.results import ERROR_NOTE, Comparison
from pdeloom.comparisons.rows import Row
from pdeloom.comparisons.table import Table, time_allowed
from pdeloom.datasets import atomic_path
from pdeloom.solvers.settings import Settings


@dataclass(repr=False)
class Reproduction:
    """Print it for the table. `entrants` holds the chosen rows by name, and `rows` their results.

    There are no `rows` after a dry run, and no `comparison` unless there was training.
    """

    name: str
    exhibit: Exhibit
    settings: Settings
    entrants: dict[str, Entrant]
    rows: list[Row] = field(default_factory=list)
    comparison: Comparison | None = None
    reading: Reading | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.table().as_text()

    @property
    def seeds(self) -> list[int]:
        first = next(iter(self.entrants.values()))
        return [run.seed for run in first.runs] if self.exhibit.needs_training else []

    @property
    def runs(self) -> int:
        return len(self.entrants) * len(self.seeds)

    @property
    def forecast(self) -> str:
        if not self.runs:
            return f"{self.name} needs no runs."
        return (
            f"{self.name} needs {self.runs} run(s): {len(self.entrants)} row(s) ×"
            f" {len(self.seeds)} seed(s). Each has {time_allowed(self.settings.time_limit)}."
        )

    @property
    def not_run(self) -> list[str]:
        return [line.name for line in self.exhibit.lines if line.name not in self.entrants]

    def records(self) -> list[dict[str, Any]]:
        """One for each of the paper's rows, whether it was run or not."""
        return [
            record_of(line, self.exhibit, self.entrants.get(line.name), self._row(line))
            for line in self.exhibit.lines
        ]

    def table(self) -> Table:
        return side_by_side(self.exhibit, self.records(), list(self._notes()))

    def as_json(self) -> dict[str, Any]:
        """Small enough to commit: it holds no curve and no picture."""
        measures = ["status", *(column.measure for column in self.exhibit.columns)]
        records = self.records()
        for line, record in zip(self.exhibit.lines, records, strict=True):
            row = self._row(line)
            record["by_seed"] = {
                str(seed): {name: outcome.value(name) for name in measures}
                for seed, outcome in (row.by_seed if row and self.seeds else {}).items()
            }
        return {
            "name": self.name,
            "title": self.exhibit.title,
            "recipe": self.settings.recipe,
            "budget": {name: getattr(self.settings, name) for name in BUDGET},
            "seeds": self.seeds,
            "runs": self.runs,
            "not_run": self.not_run,
            "rows": records,
            "table": asdict(self.table()),
            CONTENTS: contents(self.rows, self.reading.given if self.reading else ""),
            "versions": versions(),
        }

    def save(self, folder: PathName, *, overwrite: bool = False) -> None:
        """Write NAME-RECIPE.html, .csv, .json, .md and .tex, and a figure's PNG files.

        If those there hold other runs, the name gets a number, unless `overwrite`.
        """
        from pdeloom.comparisons.page import web_page

        content, table = self.as_json(), self.table()
        stem = free_stem(Path(folder, f"{self.name}-{self.settings.recipe}"), content, overwrite)
        histories = list(self._draw_histories(stem))
        page = web_page(self.exhibit.title, table, self.rows, self.exhibit.pictures, histories)
        self.files = write_reports(stem, table, self.records(), content, page)
        self.files += [*histories, *self._draw(stem)]

    def _row(self, line: Line) -> Row | None:
        return next((row for row in self.rows if row.entrant is self.entrants.get(line.name)), None)

    def _notes(self) -> Iterator[str]:
        yield f"{self.exhibit.title}."
        if changed := [
            f"{name}={_without_folder(value)}" for name, value in self.overrides.items()
        ]:
            yield f"Parameters that were set: {', '.join(changed)}."
        if self.not_run:
            yield f"Rows {NOT_RUN}: {', '.join(self.not_run)}."
        if self.exhibit.needs_training and len(self.exhibit.seeds) > 1:
            yield f"The paper's values are over {len(self.exhibit.seeds)} seeds."
        if any(column.measure == "relative_l2" for column in self.exhibit.columns):
            yield ERROR_NOTE
        if self.exhibit.spread == "ci95":
            yield "Each ± is half of a 95% interval over the seeds, by Student's t."
        yield from self.exhibit.notes
        if self.reading:
            yield from self.reading.notes
        if self.comparison:
            yield from self.comparison.notes
        else:
            yield f"Recipe: {self.settings.recipe}."

    def _draw_histories(self, stem: Path) -> Iterator[Path]:
        from pdeloom.comparisons.papers.histories import gradient_sheet, loss_sheet

        for kind, draw in ((LOSSES, loss_sheet), (GRADIENTS, gradient_sheet)):
            if self.reading and kind in self.exhibit.pictures:
                for problem, traces in self.reading.traces.items():
                    yield draw(problem, traces).save(f"{stem}-{problem}.png")

    def _draw(self, stem: Path) -> Iterator[Path]:
        from pdeloom.comparisons.curves import error_sheet

        if CURVES in self.exhibit.pictures:
            scored = [row for row in self.rows if row.error_mean is not None]
            for problem in dict.fromkeys(row.problem for row in scored):
                sheet = error_sheet([row for row in scored if row.problem == problem])
                yield sheet.save(f"{stem}-{problem}.png")
        for name, row in zip(self.entrants, self.rows, strict=False):
            for kind in (kind for kind in self.exhibit.pictures if kind in row.pictures):
                path = Path(f"{stem}-{name.replace('/', '-')}-{kind}.png")
                with atomic_path(path) as temporary:
                    temporary.write_bytes(base64.b64decode(row.pictures[kind]))
                yield path


def _without_folder(value: Any) -> str:
    """A report may be published, and a file's place is the user's own affair."""
    path = Path(str(value))
    return path.name if path.is_absolute() else str(value)
