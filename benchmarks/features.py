"""The time of every feature but training itself, on small and large inputs.

    python benchmarks/features.py [SECTION ...] [--only NAME ...]

Commands are timed as whole processes, and calls from Python without their imports. The samplers
and the references' accuracy are in references.py. Runs replace their entries in
results/features.json, and the tables are printed from that file.
"""

import argparse
import json
import os
import tempfile
import time
from contextlib import chdir
from functools import cache, partial
from pathlib import Path

import numpy as np
from runs import EXAMPLES, HERE, compile_package, print_sections, python_apart, set_options, store
from scipy.io import savemat

import pdeloom
from pdeloom import api, datasets, geometry, metrics, plots
from pdeloom.problems import catalog_summaries
from pdeloom.solvers.methods import METHODS

SMALL, LARGE = 10**4, 10**6


def command(*arguments):
    """With an empty cache of references, as on a user's first run."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PDELOOM_CACHE"] = folder
        child = python_apart("-m", "pdeloom", *arguments, check=True)
    row = {"Command (s)": child.seconds, "Command's CPU (s)": child.cpu_seconds}
    return row | {"MB": round(1024 * child.peak_gigabytes)}, child.printed


def call(function, *arguments, **keywords):
    started, cpu = time.perf_counter(), time.process_time()
    function(*arguments, **keywords)
    return {"Python (s)": time.perf_counter() - started, "Its CPU (s)": time.process_time() - cpu}


def both(arguments, function):
    return command(*arguments)[0] | call(function)


@cache
def run_of(problem):
    """A run's folder. How well it was trained does not matter to what is timed."""
    pdeloom.solve(problem, max_steps=5, score=False).save(folder := Path(f"run-{problem}"))
    return folder


@cache
def file_of(count, suffix):
    """Allen-Cahn's initial value on a square grid of its domain."""
    side = round(count**0.5)
    axes = {"t": np.linspace(0, 1, side), "x": np.linspace(-1, 1, side)}
    u = np.outer(1 + axes["t"], axes["x"] ** 2 * np.cos(np.pi * axes["x"]))
    t, x = geometry.tensor_grid(list(axes.values())).T
    path = Path(f"data-{count}{suffix}")
    writers = {
        ".csv": lambda: datasets.write_table(path, {"t": t, "x": x, "u": u.ravel()}),
        ".npz": lambda: np.savez(path, t=t, x=x, u=u.ravel()),
        ".mat": lambda: savemat(path, {"t": t, "x": x, "u": u.ravel()}),
        ".h5": lambda: datasets.Dataset(axes, {"u": u}, is_grid=True).save(path),
    }
    writers[suffix]()
    return path


def start():
    """Each should answer within a second."""
    for word in ("--help", "list"):
        yield word, lambda word=word: command(word)[0]
    cases = [(name, {}) for name in catalog_summaries()]
    cases += [(EXAMPLES / "kovasznay.toml", {}), *(("poisson-5d", {"d": d}) for d in (100, 1000))]
    for source, parameters in cases:
        options = set_options(parameters)
        yield (
            " ".join(["check", Path(source).stem, *options]),
            partial(both, ["check", source, *options], partial(_check, source, parameters)),
        )


def _check(source, parameters):
    api.check(pdeloom.load_problem(source, **parameters))


def references():
    cases = [
        ("closed-form", "wave-2d", 1e-6),
        ("cole-hopf", "burgers", 1e-6),
        ("ode", "poisson-1d", 1e-6),
        ("ode", EXAMPLES / "oscillator.toml", 1e-6),
        ("spectral", "allen-cahn", 1e-6),
        ("spectral", "schrodinger", 1e-6),
        ("finite-differences", "allen-cahn", 1e-6),
        ("finite-differences", "poisson-lshape", 1e-6),
        ("finite-elements", EXAMPLES / "four-holes.toml", 1e-6),
        ("finite-elements", EXAMPLES / "cavity.toml", 1e-4),
        ("finite-elements", "battery", 1e-3),
        ("imex", "allen-cahn", 1e-3),
    ]
    for solver, source, tol in cases:
        arguments = ["reference", source, f"--solver={solver}", f"--tol={tol}", "--out=r.h5"]
        solve = partial(pdeloom.reference, source, solver, tol=tol)
        name = f"{solver} on {Path(source).stem} to {tol:.0e}"
        yield name, partial(both, [*arguments, "--overwrite"], solve)


def files():
    def score(count, suffix):
        path = file_of(count, suffix)
        read = partial(datasets.read_data, path, ("t", "x"), ("u",))
        return command("score", path, "--against", file_of(count, ".h5"))[0] | call(read)

    def export(count, suffix, write):
        path, out = file_of(count, ".h5"), f"export{suffix}"
        arguments = ["export", path, "--out", out, "--overwrite"]
        return both(arguments, partial(write, pdeloom.load_dataset(path), out))

    for count in (SMALL, LARGE):
        for suffix in (".h5", ".npz", ".mat", ".csv"):
            yield (
                f"score (read, in Python) {count:,} points of {suffix}",
                partial(score, count, suffix),
            )
        for suffix, write in {".csv": datasets.write_csv, ".vtk": datasets.write_vtk}.items():
            yield f"export {count:,} points to {suffix}", partial(export, count, suffix, write)


def predict():
    """The command reads and writes CSV; Python has arrays."""

    def measure(count):
        solution = pdeloom.load_solution(run := run_of("burgers"))
        points = solution.problem.sample(count, np.random.default_rng(0))
        datasets.write_table("points.csv", {"t": points[:, 0], "x": points[:, 1]})
        arguments = ["predict", run, "points.csv", "--out=predicted.csv", "--overwrite"]
        return both(arguments, partial(solution.evaluate, points))

    for count in (SMALL, LARGE):
        yield f"predict {count:,} points", partial(measure, count)


def errors():
    def measure(function, count):
        true = np.linspace(1, 2, count)
        return call(function, true + 1e-3, true)

    def score_fields(predicted, true):
        metrics.score_fields({"u": predicted}, {"u": true})

    for count in (SMALL, 10**8):
        for each in (metrics.relative_l2, metrics.max_error, metrics.mape, score_fields):
            yield f"{each.__name__} of {count:,} values", partial(measure, each, count)


def pictures():
    def of_run(problem):
        draw = partial(plots.plot_run, pdeloom.load_solution(run := run_of(problem)), "pictures")
        return both(["plot", run, "--out=pictures", "--overwrite"], draw)

    def of_data(count):
        path = file_of(count, ".h5")
        draw = partial(plots.plot_dataset, pdeloom.load_dataset(path), "pictures")
        return both(["plot", path, "--out=pictures", "--overwrite"], draw)

    def of_problem(name):
        draw = partial(plots.plot_problem, pdeloom.load_problem(name), "problem.png")
        return both(["check", name, "--out=problem.png", "--overwrite"], draw)

    for problem in ("burgers", "poisson-10d"):
        yield f"plot a run of {problem}", partial(of_run, problem)
    for count in (SMALL, LARGE):
        yield f"plot {count:,} points", partial(of_data, count)
    yield "draw the battery's conditions", partial(of_problem, "battery")


def overhead():
    """What a command takes beside training: imports, saving, scoring, pictures and reports."""

    def solve(*arguments):
        row, printed = command("solve", *arguments, "--out=run", "--overwrite", "--json")
        return _less_training(row, json.loads(printed)["seconds"])

    def compare():
        options = "--methods=3d,pinn", "--seeds=1,2", "--max-steps=10"
        with tempfile.TemporaryDirectory() as folder:
            row, printed = command("compare", "wave-1d", *options, "--out", folder, "--json")
        runs = [run for each in json.loads(printed)["rows"] for run in each["runs"]]
        return _less_training(row, sum(run["seconds"] for run in runs))

    for problem in ("poisson-5d", "burgers"):
        for skipped in (("--no-score", "--no-plots"), ("--no-plots",), ()):
            name = " ".join(["solve", problem, *skipped])
            yield name, partial(solve, problem, "--max-steps=20", *skipped)
    yield "compare, four runs", compare


def _less_training(row, seconds):
    return row | {"Training (s)": seconds, "Overhead (s)": row["Command (s)"] - seconds}


def methods():
    """The first steps of each method under its own recipe, on Poisson in one dimension."""

    def measure(method):
        options = f"--method={method}", "--max-steps=10", "--no-score", "--no-plots", "--json"
        row, printed = command("solve", "poisson-1d", *options, "--out=run", "--overwrite")
        report = json.loads(printed)
        row["Parameters"] = report["trainable_parameters"]
        return _less_training(row, report["seconds"])

    for method in METHODS:
        yield f"10 steps of {method}", partial(measure, method)


def row_of(measure):
    try:
        return measure()
    except RuntimeError as failure:
        return {"Failed": str(failure).strip().splitlines()[-1]}


def main():
    sections = {
        each.__name__: each
        for each in (start, references, files, predict, errors, pictures, overhead, methods)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; all by default")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names to run")
    parser.add_argument("--report", action="store_true", help="only print the stored results")
    parser.add_argument("--out", type=Path, default=HERE / "results" / "features.json")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"no section is named {', '.join(unknown)}")
    out = options.out.resolve()
    compile_package()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for section in () if options.report else options.sections or sections:
            for name, measure in sections[section]():
                if any(part in name for part in options.only):
                    store(out, section, name, row_of(measure))
    print_sections(out, "Feature")


if __name__ == "__main__":
    main()
