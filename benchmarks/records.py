"""The least errors that we can reach, Poisson in many dimensions, and the same on a GPU.

    python benchmarks/records.py [records] [dimensions] [--only NAME ...] [--time-limit S]
    python benchmarks/records.py --device cuda

Each run is `pdeloom solve` with only --tol, --time-limit and --device, in a process of its own.
With --device cuda and no suite named, the suites are those of a GPU: gpu and table1.
Runs replace their entries in results/records.json, and the tables are printed from that file.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

from runs import (
    HERE,
    answer_key,
    compile_package,
    print_sections,
    python_apart,
    seconds_per_step,
    set_options,
    solve_apart,
    store,
)

import pdeloom


class Case(NamedTuple):
    problem: str
    parameters: dict
    target: float
    target_seconds: float = 1800


SUITES = {
    "records": {
        "burgers": Case("burgers", {}, 8e-9),
        "allen-cahn, gamma1 = 1e-4": Case("allen-cahn", {"gamma1": 1e-4}, 4e-7),
        "poisson-5d": Case("poisson-5d", {}, 1e-13),
    },
    "dimensions": {
        f"poisson, d = {d}": Case("poisson-5d", {"d": d}, 1e-5) for d in (10, 100, 1000)
    },
    "gpu": {
        "burgers": Case("burgers", {}, 1e-8, 60),
        "poisson-5d": Case("poisson-5d", {}, 1e-13, 30),
    },
}
TABLE_1_SECONDS = 120


def solve(case, options):
    # The truth comes first, so that half an hour is not spent on a run that cannot be scored.
    key, truth_error = answer_key(case.problem, case.parameters, case.target / 20)
    limits = f"--tol={case.target}", f"--time-limit={options.time_limit}"
    choices = *set_options(case.parameters), *limits, f"--device={options.device}", "--no-score"
    with tempfile.TemporaryDirectory() as folder:
        report = solve_apart(case.problem, folder, *choices, check=True)
        solution = pdeloom.load_solution(folder)
    # The first network is the same at every tolerance, so its steps are those to compare.
    first = [step for step in solution.history if step.attempt == solution.history[0].attempt]
    return {
        "Target": case.target,
        "Error": key.error(list(solution.evaluate(key.points).values())),
        "Estimate": report["estimated_error"],
        "Truth's error": truth_error,
        "Status": report["status"],
        "Seconds": round(report["process_seconds"], 1),
        "Target seconds": case.target_seconds,
        "Steps": report["steps"],
        "Parameters": report["trainable_parameters"],
        "First network's parameters": first[0].parameters if first else None,
        "Its seconds a step": seconds_per_step(first),
        "GB": report["peak_gigabytes"],
        "Device": report["device"],
    }


def table_1(options):
    """One seed of each row of the 3D paper's Table 1, in one command, with scoring."""
    with tempfile.TemporaryDirectory() as folder:
        choices = "--seeds=1234", f"--device={options.device}", f"--time-limit={options.time_limit}"
        command = "reproduce", "3d-table1", *choices, "--out", folder
        child = python_apart("-m", "pdeloom", *command, check=True)
    print(child.printed)
    row = {"Seconds": round(child.seconds, 1), "Target seconds": TABLE_1_SECONDS}
    return row | {"Device": options.device}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}, table1")
    parser.add_argument("--only", nargs="+", default=[""], help="the beginnings of names to run")
    parser.add_argument("--time-limit", type=float, default=1800)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--report", action="store_true", help="only print the stored results")
    parser.add_argument("--out", type=Path, default=HERE / "results" / "records.json")
    options = parser.parse_args()
    if unknown := set(options.suites) - {*SUITES, "table1"}:
        parser.error(f"no suite is named {', '.join(unknown)}")
    usual = ("records", "dimensions") if options.device == "cpu" else ("gpu", "table1")
    compile_package()
    for suite in () if options.report else options.suites or usual:
        for name, case in SUITES.get(suite, {"3d-table1": None}).items():
            if name.startswith(tuple(options.only)):
                row = solve(case, options) if case else table_1(options)
                store(options.out, f"{suite} on {options.device}", name, row)
    print_sections(options.out, "Problem")


if __name__ == "__main__":
    main()
