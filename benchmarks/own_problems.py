"""Problems as users state them, solved with no tuning, and whether the verdicts can be trusted.

    python benchmarks/own_problems.py [examples] [tuning] [untouched] [hopeless] [--only NAME ...]
    python benchmarks/own_problems.py --report

Each run is a plain `pdeloom solve FILE`, in a process of its own. It replaces its entry in
results/own_problems.json, and the tables are printed from that file. Defaults may be chosen on
problems/tuning, but never on problems/untouched.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from runs import EXAMPLES, HERE, markdown, read_results, solve_apart, true_constants, write_results

import pdeloom
from pdeloom.references import find_truth
from pdeloom.solvers.settings import Settings

RESULTS = HERE / "results" / "own_problems.json"
SUITES = {"examples": EXAMPLES} | {
    name: HERE / "problems" / name for name in ("tuning", "untouched", "hopeless")
}
TARGETS = {"examples": 1e-5, "tuning": 1e-4, "untouched": 1e-4}
OWN_TARGETS = {"cooled-plate": 1e-4, "battery-particle": 1e-4, "cavity": 1e-3}
SCORED_BY_CSV = ("cooled-plate", "battery-particle")
KEPT = ("method", "status", "estimated_error", "relative_l2", "seconds", "unknowns", "notes")


def solve(path, time_limit):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        report = solve_apart(path, out, "--time-limit", str(time_limit))
        if path.stem in SCORED_BY_CSV and "method" in report:
            report["relative_l2"] = pdeloom.score(out, path.with_suffix(".csv")).relative_l2
    run = {key: report.get(key) for key in KEPT}
    run["notes"] = [note for note in run["notes"] if folder not in note]
    return run | {"tol": Settings.tol, "time_limit": time_limit, "threads": torch.get_num_threads()}


def judge(suite, path, run):
    """Whether a run reached its target, and what counted besides its true error."""
    if suite == "hopeless" or path.stem == "no-solution":
        return run["status"] not in ("converged", "crashed"), ""
    if path.stem == "find-diffusivity":
        close, remark = judge_constants(run, {"D": 1})
        return close and 0.004 <= run["unknowns"]["D"]["std"] <= 0.01, remark
    error, target = run["relative_l2"], OWN_TARGETS.get(path.stem, TARGETS[suite])
    if error is None:
        return False, "not scored"
    if path.stem.startswith("inverse-"):
        close, remark = judge_constants(run, true_constants(path))
        return close and error <= target, remark
    if path.stem.startswith("offset-"):
        # Against a large offset, even a constant would have a small relative error.
        error *= size_over_variation(pdeloom.load_problem(path))
        return error <= target, f"{error:.1e} of the variation"
    return error <= target, ""


def judge_constants(run, truth):
    """Whether each constant lies within three standard errors of the truth."""
    found = run["unknowns"] or {}
    if not all(found.get(name, {}).get("std") for name in truth):
        return False, "no standard error"
    close = all(abs(found[n]["value"] - truth[n]) <= 3 * found[n]["std"] for n in truth)
    remarks = (f"{n} = {found[n]['value']:.4g} ± {found[n]['std']:.2g}" for n in truth)
    return close, ", ".join(remarks)


def size_over_variation(problem):
    (true,) = find_truth(problem).evaluate(problem.sample(4096, np.random.default_rng(0))).values()
    return float(np.sqrt(np.mean(true**2)) / np.std(true))


def record(suite, path, time_limit):
    run = solve(path, time_limit)
    run["reached"], run["remark"] = judge(suite, path, run)
    results = read_results(RESULTS)
    runs = results.setdefault(suite, {})
    run["reached_at_first"] = runs.get(path.stem, {}).get("reached_at_first", run["reached"])
    runs[path.stem] = run
    write_results(RESULTS, results)


def table(runs):
    rows = [
        {
            "Problem": name,
            "Method": run["method"],
            "Status": run["status"],
            "Estimate": run["estimated_error"],
            "True error": run["relative_l2"],
            "Seconds": run["seconds"],
            "Target": "met" if run["reached"] else "missed",
            "Remark": run["remark"],
        }
        for name, run in sorted(runs.items())
    ]
    return markdown(rows).replace("e-0", "e-")


def summary(suite, runs):
    reached, at_first = (
        sum(run[key] for run in runs.values()) for key in ("reached", "reached_at_first")
    )
    missing = {path.stem for path in SUITES[suite].glob("*.toml")} - runs.keys()
    settings = {(run["time_limit"], run["threads"]) for run in runs.values()}
    used = "; ".join(
        f"time limit {limit:g} s, threads {count}" for limit, count in sorted(settings)
    )
    return (
        f"{reached} of {len(runs)} met their targets, {at_first} at the first try ({used})."
        f" Not yet run: {len(missing)}."
    )


def honesty(results):
    runs = [run for suite in results.values() for run in suite.values()]
    converged = [run for run in runs if run["status"] == "converged"]
    scored = [run for run in converged if run["relative_l2"] is not None]
    wrong = sum(run["relative_l2"] > 10 * run["tol"] for run in scored)
    return (
        f"Of {len(converged)} converged runs, {wrong} have a true error above 10 times the"
        f" tolerance, and {len(converged) - len(scored)} have no known true error."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--only", nargs="+", default=[""], help="beginnings of the names to run")
    parser.add_argument("--time-limit", type=float, default=Settings.time_limit)
    parser.add_argument("--report", action="store_true", help="print the tables and run nothing")
    arguments = parser.parse_args()
    if set(arguments.suites) - SUITES.keys() or not (arguments.suites or arguments.report):
        parser.error(f"give --report, or any of {', '.join(SUITES)}")
    for suite in [] if arguments.report else arguments.suites:
        for path in sorted(SUITES[suite].glob("*.toml")):
            if path.stem.startswith(tuple(arguments.only)):
                record(suite, path, arguments.time_limit)
    results = read_results(RESULTS)
    for suite in arguments.suites or SUITES:
        if runs := results.get(suite):
            print(f"## {suite.capitalize()}\n\n{table(runs)}\n\n{summary(suite, runs)}\n")
    print(honesty(results))


if __name__ == "__main__":
    main()
