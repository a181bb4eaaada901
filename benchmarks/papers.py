"""The two papers' tables with our values beside theirs, as docs/papers.md shows them.

    python benchmarks/papers.py [TABLE ...] [--rows ROW ...] [--scheduler ADDRESS] [--data DIR]

Each TABLE is a key of TABLES below. Its rows replace those in results/papers/, and the page's
tables are then written from those files. With no TABLE, nothing is run.
"""

import argparse
import re
from pathlib import Path

from runs import HERE, read_results, write_results

import pdeloom
from pdeloom.comparisons.papers.records import NOT_RUN
from pdeloom.comparisons.table import Table

RESULTS, PAGE = HERE / "results" / "papers", HERE.parent / "docs" / "papers.md"
RUNS = HERE.parent / "runs" / "papers"
ABLATION, EQUAL = {"seeds": 1234, "time_limit": 30}, {"seeds": 1234, "time_limit": 120}
TABLES = {
    "3d-table1": {"seeds": [1234, 42, 4], "time_limit": 120},
    "3d-table1-paper": {"seeds": 1234, "recipe": "paper"},
    "3d-table2": {},
    **{f"3d-table{number}": ABLATION for number in range(3, 8)},
    "3d-lshape": ABLATION,
    "hc-methods": EQUAL,
    **{f"hc-table{number}": EQUAL for number in (1, 3, 5)},
}


def store(key, content):
    """Rows that were not run this time keep their earlier values."""
    path = RESULTS / f"{key}.json"
    stored = read_results(path)
    rows = stored.get("rows", {})
    for record, cells in zip(content["rows"], content["table"]["body"], strict=True):
        if cells[-1] != NOT_RUN or cells[0] not in rows:
            rows[cells[0]] = {
                "cells": cells,
                "by_seed": record["by_seed"],
                "code": content["versions"]["code"],
            }
    kept = {name: content[name] for name in ("title", "recipe", "seeds")}
    write_results(path, kept | {"header": content["table"]["header"], "rows": rows})


def as_markdown(stored):
    """The paper recipe takes hours, and shares the machine with other work, so it has no times."""
    header, rows = stored["header"], [row["cells"] for row in stored["rows"].values()]
    shown = [stored["recipe"] == "fast" or not name.startswith("Time") for name in header]
    header, *body = (
        [cell for cell, is_shown in zip(cells, shown, strict=True) if is_shown]
        for cells in (header, *(cells for cells in rows if cells[-1] != NOT_RUN))
    )
    missing = [cells[0] for cells in rows if cells[-1] == NOT_RUN]
    notes = [f"Rows {NOT_RUN}: {', '.join(missing)}."] * bool(missing)
    return Table(header, body, notes).as_markdown().rstrip()


def write_page():
    def filled(match):
        stored = read_results(RESULTS / f"{match[1]}.json")
        return f"<!-- {match[1]} -->\n{as_markdown(stored) if stored else 'Not run.'}\n<!-- end -->"

    text = PAGE.read_text(encoding="utf-8")
    text = re.sub(r"<!-- (\S+) -->\n.*?<!-- end -->", filled, text, flags=re.DOTALL)
    PAGE.write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}")
    parser.add_argument("--rows", nargs="+", help="only these rows")
    parser.add_argument("--scheduler", help="a Dask scheduler to send the runs to")
    parser.add_argument("--data", type=Path, help="the folder of w1015.dat and case2_airfoil.txt")
    arguments = parser.parse_args()
    RESULTS.mkdir(exist_ok=True)
    for key in arguments.tables:
        choices = {"rows": arguments.rows, "scheduler": arguments.scheduler, **TABLES[key]}
        if arguments.data and key in ("hc-methods", "hc-table3"):
            choices["overrides"] = {"profile": str(arguments.data / "w1015.dat")}
            choices["against"] = arguments.data / "case2_airfoil.txt"
        name = key.removesuffix("-paper")
        store(key, pdeloom.reproduce(name, out=RUNS, on_progress=print, **choices).as_json())
    write_page()


if __name__ == "__main__":
    main()
