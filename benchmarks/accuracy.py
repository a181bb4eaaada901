"""The 3D model's accuracy under the fast recipe, on the paper's problems and on variants of them.

    python benchmarks/accuracy.py [catalog] [variants] [domains] [--only NAME ...]

Each run is `pdeloom solve --method 3d --time-limit 120 --tol TARGET`, in a process of its own;
the problems under `domains` run with the default method, unless they name one, for 600 s.
Runs replace their entries in results/accuracy.json, and the tables are printed from that file.
"""

import argparse
import os
import statistics
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from runs import EXAMPLES, HERE, markdown, read_results, solve_apart, write_results

import pdeloom

RESULTS = HERE / "results" / "accuracy.json"
SEEDS = {"catalog": (1234, 42, 4), "variants": (1234,), "domains": (1234,)}
LONG = ("--time-limit", "600")


class Case(NamedTuple):
    """A catalog problem, with each old text in `edits` replaced by the new one."""

    problem: str
    target: float
    paper: str = ""
    edits: tuple[tuple[str, str], ...] = ()
    options: tuple[str, ...] = ("--method", "3d", "--time-limit", "120")


def edited(problem, target, *edits):
    return Case(problem, target, edits=edits)


CASES = {
    "catalog": {
        "poisson-5d": Case("poisson-5d", 1e-9, "1.9e-4"),
        "poisson-10d": Case("poisson-10d", 1e-8, "1.4e-3"),
        "poisson, d = 15": Case("poisson-5d", 1e-7, "fails", (("d = 5", "d = 15"),)),
        "poisson, d = 100": Case("poisson-5d", 1e-6, "none", (("d = 5", "d = 100"),)),
        "wave-1d, c = 2": Case("wave-1d", 1e-9, "9e-6"),
        "wave-1d, c = 5": Case("wave-1d", 1e-8, "2.6e-2", (("c = 2", "c = 5"),)),
        "wave-2d": Case("wave-2d", 1e-7, "6.0e-4"),
        "burgers": Case("burgers", 1e-5, "5.7e-4"),
        "adr-traveling": Case("adr-traveling", 1e-7, "1.7e-3"),
        "adr-oscillatory": Case("adr-oscillatory", 1e-7, "5.0e-4"),
        "allen-cahn": Case("allen-cahn", 1e-4, "1.6e-2"),
    },
    "variants": {
        "burgers, viscosity × 3": edited("burgers", 1e-5, ("0.01/pi", "0.03/pi")),
        "burgers, viscosity / 3": edited("burgers", 1e-5, ("0.01/pi", "0.01/3/pi")),
        "burgers, moving shock": edited(
            "burgers", 1e-5, ("-sin(pi*x)", "sin(pi*(x + 1)/2)*0.4 - 0.8*sin(pi*x)")
        ),
        "burgers, t to 2": edited("burgers", 1e-5, ("t = [0, 1]", "t = [0, 2]")),
        "burgers, x in [-1, 3]": edited("burgers", 1e-5, ("x = [-1, 1]", "x = [-1, 3]")),
        "adr-traveling, D × 3": edited("adr-traveling", 1e-7, ("D = 0.01", "D = 0.03")),
        "adr-oscillatory, x to 2": edited(
            "adr-oscillatory", 1e-7, ("x = [0, 1]", "x = [0, 2]"), ('"x = 1"', '"x = 2"')
        ),
        "allen-cahn, gamma1 / 3": edited("allen-cahn", 1e-4, ("gamma1 = 1e-3", "gamma1 = 3.33e-4")),
        "allen-cahn, smooth start": edited(
            "allen-cahn", 1e-4, ("x^2*cos(pi*x)", "0.5*sin(pi*x) + 0.2*cos(2*pi*x)")
        ),
        "wave-1d, two modes": edited(
            "wave-1d",
            1e-9,
            ("u = sin(pi*x)", "u = sin(pi*x) + sin(2*pi*x)/2"),
            ("cos(pi*c*t)", "cos(pi*c*t) + sin(2*pi*x)*cos(2*pi*c*t)/2"),
        ),
        "wave-2d, x in [0, 3]": edited("wave-2d", 1e-7, ("x = [0, 1]", "x = [0, 3]")),
        "poisson-10d on [-1, 2]": edited("poisson-10d", 1e-8, ("[0, 1]", "[-1, 2]")),
    },
    "domains": {
        "poisson-lshape": Case("poisson-lshape", 1e-5, "2.6e-2", options=("--method", "3d", *LONG)),
        "four-holes": Case(str(EXAMPLES / "four-holes.toml"), 1e-5, "1.2e-2", options=LONG),
        "schrodinger": Case("schrodinger", 1e-5, "2.1e-5", options=LONG),
    },
}

# Times, and where the front is at those times.
FRONTS = {
    "burgers": (np.linspace(0.5, 1, 50), lambda t: 0 * t),
    "burgers, viscosity × 3": (np.linspace(0.5, 1, 50), lambda t: 0 * t),
    "burgers, viscosity / 3": (np.linspace(0.5, 1, 50), lambda t: 0 * t),
    "adr-traveling": (np.linspace(0, 0.5, 50), lambda t: 0.35 + t),
}


def solve(name, case, seed):
    text = pdeloom.load_problem(case.problem).text
    for old, new in case.edits:
        if old not in text:
            raise ValueError(f"{case.problem} has no '{old}' to replace")
        text = text.replace(old, new)
    with tempfile.TemporaryDirectory() as folder:
        problem, run = Path(folder, "problem.toml"), Path(folder, "run")
        problem.write_text(text, encoding="utf-8")
        options = [*case.options, "--tol", str(case.target), "--seed", str(seed)]
        report = solve_apart(problem, run, *options)
        split = gate_jump(pdeloom.load_solution(run), *FRONTS[name]) if name in FRONTS else None
    kept = ("status", "relative_l2", "estimated_error", "seconds", "trainable_parameters", "device")
    return {key: report[key] for key in kept} | {
        "rank": report["architecture"]["rank"],
        "experts": report["architecture"]["experts"],
        "vi": (report["interpretability"] or {}).get("mean"),
        "gate_jump": split,
        "peak_gigabytes": report["peak_gigabytes"],
    }


def gate_jump(solution, times, front):
    """How much an expert's share changes between 0.06 before the front and 0.06 behind it."""
    before, behind = (solution.gates(np.c_[times, front(times) + gap]) for gap in (-0.06, 0.06))
    return float(np.abs(before - behind).mean(1).max())


def table(cases, results):
    rows = []
    for name, case in cases.items():
        if runs := list(results.get(name, {}).values()):
            column = {key: [run[key] for run in runs] for key in runs[0]}
            scores = [each for each in column["vi"] if each is not None]
            row = {
                "Problem": name,
                "Paper": case.paper,
                "Target": f"{case.target:.0e}",
                "Median": f"{statistics.median(column['relative_l2']):.1e}",
                "Worst": f"{max(column['relative_l2']):.1e}",
                "Seconds": f"{statistics.median(column['seconds']):.1f}",
                "Parameters": f"{statistics.median(column['trainable_parameters']):.0f}",
                "Least VI": f"{min(scores):.4f}" if scores else "",
                "GB": f"{max(column['peak_gigabytes']):.2f}",
            }
            rows.append(row)
    return markdown(rows).replace("e-0", "e-")


def summary(results):
    names = [name for group in ("catalog", "variants") for name in CASES[group] if name in results]
    runs = [run for name in names for run in results[name].values()]
    ratios = [run["estimated_error"] / run["relative_l2"] for run in runs]
    close = sum(1 / 3 <= ratio <= 3 for ratio in ratios)
    lines = [
        f"The estimate is within 3 times the true error in {close} of {len(runs)} runs;"
        f" the ratio lies between {min(ratios):.2f} and {max(ratios):.2f}."
    ]
    for name in sorted(FRONTS.keys() & results.keys()):
        jumps = [f"{run['gate_jump']:.2f} (K = {run['experts']})" for run in results[name].values()]
        lines.append(f"Across the front of {name}, a gate changes by {', '.join(jumps)}.")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(CASES)}; none to print only")
    parser.add_argument("--only", nargs="+", help="the beginnings of the names to run")
    arguments = parser.parse_args()
    stored = read_results(RESULTS) or {"runs": {}}
    for group in arguments.groups:
        stored |= {"torch": version("torch"), "cores": os.cpu_count()}
        for name, case in CASES[group].items():
            if name.startswith(tuple(arguments.only or [""])):
                stored["runs"][name] = {seed: solve(name, case, seed) for seed in SEEDS[group]}
                write_results(RESULTS, stored)
    for cases in CASES.values():
        print(table(cases, stored["runs"]), end="\n\n")
    print(summary(stored["runs"]))


if __name__ == "__main__":
    main()
