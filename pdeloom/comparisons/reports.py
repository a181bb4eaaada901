"""The five files that a table of results is written to."""

import hashlib
import json
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

from pdeloom.comparisons.rows import Row
from pdeloom.comparisons.table import Table
from pdeloom.datasets import atomic_path
from pdeloom.datasets.csv_output import write_table

CONTENTS = "contents"
"""The key under which a JSON report says which runs it holds."""


def contents(rows: Sequence[Row], truth: str = "") -> list[str]:
    """A short hash of what each run was asked, and of the `truth` that a user gave."""
    asked = (
        json.dumps([row.entrant.problem.fingerprint, run.as_json(), truth])
        for row in rows
        for run in row.entrant.runs
    )
    return [hashlib.sha256(each.encode()).hexdigest()[:8] for each in asked]


def free_stem(stem: Path, content: dict[str, Any], overwrite: bool) -> Path:
    """The first of STEM, STEM-2, … where a report with this `content` loses no earlier run."""

    def is_free(place: Path) -> bool:
        try:
            earlier = json.loads(place.with_suffix(".json").read_text(encoding="utf-8"))
            return set(earlier[CONTENTS]) <= set(content[CONTENTS])
        except (OSError, ValueError, KeyError, TypeError):
            return not any(place.parent.glob(f"{place.name}.*"))

    numbered = (stem.with_name(f"{stem.name}-{number}") for number in count(2))
    return stem if overwrite else next(filter(is_free, chain([stem], numbered)))


def write_reports(
    stem: Path, table: Table, records: Sequence[dict[str, Any]], content: dict[str, Any], page: str
) -> list[Path]:
    """`records` go into the CSV file, `content` into the JSON file and `page` into the HTML."""
    columns = {
        name: ["" if record[name] is None else str(record[name]) for record in records]
        for name in records[0]
    }
    write_table(stem.with_suffix(".csv"), columns)
    # JSON has no NaN and no infinity, so they become null.
    plain = json.loads(json.dumps(content), parse_constant=lambda _: None)
    texts = {
        ".json": json.dumps(plain, indent=1) + "\n",
        ".md": table.as_markdown(),
        ".tex": table.as_latex(),
        ".html": page,
    }
    for suffix, text in texts.items():
        with atomic_path(stem.with_suffix(suffix)) as temporary:
            temporary.write_text(text, encoding="utf-8", errors="replace")
    return [stem.with_suffix(suffix) for suffix in (".csv", *texts)]
