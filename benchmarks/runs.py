"""What the benchmarks share: a solve in its own process, stored results and Markdown tables."""

import compileall
import json
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from peers.neural.referee import Key

from pdeloom.api.yardstick import scoring_points
from pdeloom.cli.program import SHORT_OF_TOL
from pdeloom.problems import load_problem
from pdeloom.references import find_truth
from pdeloom.references.refine import ROUNDING

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples" / "problems"


# A child's peak memory starts from its parent's, so a small process launches the command.
_LAUNCHER = """
import json, os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
cost = [time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20]
with open(sys.argv[1], "w") as file:
    json.dump([os.waitstatus_to_exitcode(status), *cost], file)
"""


class Finished(NamedTuple):
    printed: str
    errors: str
    status: int
    seconds: float
    cpu_seconds: float
    peak_gigabytes: float


def python_apart(*arguments, check=False):
    """Run Python in a process of its own, and measure all of it."""
    with tempfile.NamedTemporaryFile() as cost:
        command = [sys.executable, "-S", "-c", _LAUNCHER, cost.name, sys.executable, *arguments]
        process = subprocess.run(command, capture_output=True, text=True, check=True)
        child = Finished(process.stdout, process.stderr, *json.load(cost))
    if check and child.status not in (0, SHORT_OF_TOL):
        raise RuntimeError(f"{arguments} ended with status {child.status}:\n{child.errors}")
    return child


def set_options(parameters):
    return [f"--set={name}={value}" for name, value in parameters.items()]


def solve_apart(problem, out, *options, check=False):
    """The report of `pdeloom solve`, with what its process cost.

    If it gave none, the status says why, or with `check` an error does.
    """
    command = "solve", problem, "--out", out, *options, "--json", "--no-plots"
    child = python_apart("-m", "pdeloom", *command, check=check)
    report = json.loads(child.printed or "{}")
    if "status" in report:
        return report | {"process_seconds": child.seconds, "peak_gigabytes": child.peak_gigabytes}
    if report:
        return {"status": "refused", "notes": [report["error"]]}
    return {"status": "crashed", "notes": child.errors.splitlines()[-1:]}


def answer_key(source, parameters, tol):
    """The truth at pdeloom's scoring points, and its own error, which must be below `tol`."""
    problem = load_problem(source, **parameters)
    points, weights = scoring_points(problem)
    truth = find_truth(problem, tol)
    if truth.error_estimate > max(tol, ROUNDING):
        raise RuntimeError(f"The truth of {source} is only good to {truth.error_estimate:.1e}.")
    fields = np.array(list(truth.evaluate(points).values()))
    return Key(points, weights, fields), truth.error_estimate


def seconds_per_step(history):
    """The median, which leaves out the steps after an error estimate. None without two steps."""
    gaps = np.diff([step.seconds for step in history])
    return float(np.median(gaps)) if len(gaps) else None


def compile_package():
    """Installing compiles a package to bytecode, and a clone may not have been."""
    compileall.compile_dir(HERE.parent / "pdeloom", quiet=1)


def read_results(path):
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def write_results(path, results):
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    partial.replace(path)


def store(path, section, name, row):
    results = read_results(path)
    results.setdefault(section, {})[name] = row
    write_results(path, results)


def print_sections(path, heading):
    for section, rows in read_results(path).items():
        table = markdown([{heading: name} | row for name, row in rows.items()])
        print(f"## {section.capitalize()}\n\n{table}\n")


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
