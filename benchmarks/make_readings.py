"""Make the synthetic readings of an inverse problem again, at the points that its CSV has.

    python benchmarks/make_readings.py FILE.toml ...

A reading is the closed form at the file's "# True constants", plus seeded Gaussian "# Noise".
"""

import sys
import tomllib
from pathlib import Path

import numpy as np
from runs import commented, true_constants

from pdeloom.problems import evaluate, load_problem, symbol

SEED = 1234


def make_readings(path):
    problem = load_problem(path)
    points = problem.readings.coordinates
    values = {symbol(name): value for name, value in (points | true_constants(path)).items()}
    noise, rng = float(commented(path, "Noise")), np.random.default_rng(SEED)
    measured = {
        field: rng.normal(evaluate(problem.exact[field], values), noise)
        for field in problem.readings.values
    }
    columns = points | measured
    target = path.parent / tomllib.loads(problem.text)["data"]["file"]
    rows = np.column_stack(list(columns.values()))
    np.savetxt(target, rows, fmt="%.6g", delimiter=",", header=",".join(columns), comments="")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        make_readings(Path(name))
