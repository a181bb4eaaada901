"""What the benchmarks share: a solve in its own process, stored results and Markdown tables."""

import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples" / "problems"


def solve_apart(problem, out, *options):
    """The report of `pdeloom solve`, with its peak memory. If it gave none, the status says why."""
    command = [sys.executable, "-m", "pdeloom", "solve", problem, "--out", out, *options]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [*command, "--json", "--no-plots"], stdout=subprocess.PIPE, stderr=errors
        ) as child,
    ):
        printed = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
        errors.seek(0)
        if not printed:
            return {"status": "crashed", "notes": errors.read().decode().splitlines()[-1:]}
    report = json.loads(printed)
    if "error" in report:
        return {"status": "refused", "notes": [report["error"]]}
    return report | {"peak_gigabytes": usage.ru_maxrss / 2**20}


def read_results(path):
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def write_results(path, results):
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    partial.replace(path)


def markdown(rows):
    columns = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name) for name in columns] for row in rows]
    lines = [columns, ["---"] * len(columns), *[map(cell_text, line) for line in cells]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cell_text(value):
    if isinstance(value, float):
        return f"{value:.3g}" if value >= 0.01 else f"{value:.1e}"
    return "" if value is None else str(value)


def commented(path, label):
    """What follows "# label: " in a problem file. No solver reads a comment."""
    return re.search(f"^# {label}: (.*)$", path.read_text(encoding="utf-8"), re.MULTILINE)[1]


def true_constants(path):
    return tomllib.loads(commented(path, "True constants").replace(",", "\n"))
