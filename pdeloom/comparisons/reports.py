"""The five files that a table of results is written to."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pdeloom.comparisons.table import Table
from pdeloom.datasets import atomic_path
from pdeloom.datasets.csv_output import write_table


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
