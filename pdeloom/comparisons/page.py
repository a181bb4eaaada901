"""The HTML report: one file, with no script and no link to any other."""

import base64
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from pdeloom.comparisons.curves import error_sheet
from pdeloom.comparisons.rows import Row
from pdeloom.comparisons.table import Table

_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #24292f; background: white;
       max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d0d7de; }
.wide, pre { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .3rem .7rem; text-align: left; border-bottom: 1px solid #eceef0; }
th { border-bottom: 2px solid #24292f; }
.number { text-align: right; }
ul { color: #57606a; font-size: 13px; padding-left: 1.2rem; }
pre { background: #f6f8fa; padding: .8rem; }
img { display: block; max-width: 100%; margin: .5rem 0; }
</style>"""


def web_page(
    title: str,
    table: Table,
    rows: Sequence[Row],
    pictures: Sequence[str],
    figures: Sequence[Path] = (),
) -> str:
    """`pictures` names those of each row to show. `figures` are PNG files to follow the table."""
    parts = [_HEAD, _tag("title", title), "</head>", "<body>", _tag("h1", title)]
    parts += ['<div class="wide"><table>', _line(table, table.header, "th")]
    parts += [_line(table, cells, "td") for cells in table.body]
    parts += ["</table></div>", "<ul>", *(_tag("li", note) for note in table.notes), "</ul>"]
    parts += [_image(base64.b64encode(each.read_bytes()).decode(), each.stem) for each in figures]
    for name in dict.fromkeys(row.problem for row in rows):
        parts += _section([row for row in rows if row.problem == name], pictures)
    return "\n".join([*parts, "</body>", "</html>", ""])


def _section(rows: list[Row], pictures: Sequence[str]) -> Iterator[str]:
    yield _tag("h2", rows[0].problem)
    statement = _tag("pre", rows[0].entrant.problem.text)
    yield f"<details><summary>The problem</summary>{statement}</details>"
    if scored := [row for row in rows if row.error_mean is not None]:
        with TemporaryDirectory() as scratch:
            picture = error_sheet(scored).save(Path(scratch, "error.png")).read_bytes()
        yield _image(base64.b64encode(picture).decode(), "error against steps and against time")
    for row in rows:
        if drawn := [name for name in pictures if name in row.pictures]:
            yield _tag("h3", f"{row.entrant.label}, seed {row.entrant.runs[0].seed}")
            yield from (_image(row.pictures[name], name) for name in drawn)


def _line(table: Table, cells: list[str], tag: str) -> str:
    tagged = (
        _tag(tag, cell, ' class="number"' * table.is_numeric(column))
        for column, cell in enumerate(cells)
    )
    return f"<tr>{''.join(tagged)}</tr>"


def _tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{escape(text)}</{name}>"


def _image(encoded: str, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{escape(encoded)}">'
