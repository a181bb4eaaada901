"""How often an inverse problem's 95% interval holds the true constant.

    python benchmarks/intervals.py [DRAWS]

Each draw adds new noise to 20 readings of u' = -k u, and fits k from a guess that is four decades
off, under default settings and with no sigma given.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from runs import HERE, write_results

import pdeloom

RATE, NOISE, TIMES = 2.0, 0.02, np.linspace(0.05, 1, 20)


def fit(path, rng):
    readings = np.exp(-RATE * TIMES) + rng.normal(0, NOISE, len(TIMES))
    np.savetxt(path, np.column_stack([TIMES, readings]), delimiter=",", header="t,u", comments="")
    problem = pdeloom.Problem(
        fields=["u"],
        equations=["u_t = -k*u"],
        unknowns={"k": 2e-4},
        domain={"t": [0, 1]},
        conditions={"initial": "u = 1"},
        data={"file": path},
    )
    return pdeloom.solve(problem, score=False).report


def main(draws):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        reports = [fit(Path(folder, "readings.csv"), rng) for _ in range(draws)]
    scores = np.array([(r.unknowns["k"]["value"] - RATE) / r.unknowns["k"]["std"] for r in reports])
    results = {
        "draws": draws,
        "converged": sum(report.converged for report in reports),
        "covered": int(np.sum(np.abs(scores) <= 1.96)),
        "mean_score": float(scores.mean()),
        "std_score": float(scores.std(ddof=1)),
    }
    write_results(HERE / "results" / "intervals.json", results)
    print(results)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
