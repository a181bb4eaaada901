"""Benchmarks of the reference solvers and the samplers. They need the `benchmarks` extra.

    python benchmarks/references.py [speed] [scaling] [accuracy] [samplers]

Each section prints a Markdown table and replaces its entry in results/references.json. Everything
runs on one thread. Published files are compared if $PDELOOM_DATA names their folder.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

import argparse
import json
import platform
import signal
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
from runs import EXAMPLES, HERE, markdown, python_apart, read_results, write_results

from pdeloom import geometry
from pdeloom.datasets import read_data
from pdeloom.metrics import relative_l2, worst_relative_l2
from pdeloom.problems import load_problem
from pdeloom.references import find_truth

CLOCKS = ("solve only", "with compiling", "whole process")
PATIENCE, LEAST_LIMIT = 20, 25.0
"""A peer is stopped at this many times our whole process, but not before these seconds."""


def py_pde(sizes, *ways):
    keys = ("method", "backend", "tolerance")
    return [("py_pde", dict(zip(keys, way, strict=True)), sizes) for way in ways]


# For each problem: the tolerance and that of the truth, the grid of the answer, and each peer's
# settings and grid sizes. The first size is about the smallest that can reach the tolerance.
RACES = {
    "allen-cahn": (
        (1e-6, 1e-8),
        {"t": 11, "x": 1025},
        py_pde(
            (5760, 6400),
            ("BDF", "numba", 1e-8),
            ("BDF", "scipy", 1e-8),
            ("LSODA", "numba", 1e-8),
            ("runge-kutta", "numba", 1e-7),
        ),
    ),
    "burgers": (
        (1e-6, 1e-13),
        {"t": 11, "x": 1025},
        py_pde(
            (17920, 19200),
            ("LSODA", "numba", 1e-8),
            ("LSODA", "scipy", 1e-8),
            ("BDF", "numba", 1e-8),
        ),
    ),
    "poisson-lshape": (
        (1e-5, 1e-8),
        {"x": 129, "y": 129},
        [
            ("plain_findiff", {"grading": 1}, (768, 1536)),
            # The best of the gradings 1.2, 1.3, 1.5 and 2.
            ("plain_findiff", {"grading": 1.3}, (736, 864)),
        ],
    ),
}


def speed():
    """Seconds to reach a true error, and in brackets the ratio to ours.

    Both sides are timed alike, in fresh processes. "Solve only" is a second solve in the same
    process, "with compiling" is the first one, and "whole process" adds starting and imports.
    Ours includes parsing the problem and the search for a grid; a peer is told its grid.
    A ratio after > is a bound: that peer had not reached the tolerance.
    """
    for name, ((tol, truth_tol), grid, peers) in RACES.items():
        truth = find_truth(load_problem(name), truth_tol)
        runs = [timed("ours", truth, grid, 0, tol=tol, grid=grid) for _ in range(3)]
        error, ours = runs[0][0], np.median([seconds for _, seconds in runs], axis=0)
        shared = {"problem": name, "tolerance": tol}
        yield shared | {"solver": "pdeloom", "error": error} | dict(zip(CLOCKS, ours, strict=True))
        limit = max(PATIENCE * ours[-1], LEAST_LIMIT)
        for module, settings, sizes in peers:
            error, seconds, reached = np.inf, np.zeros(len(CLOCKS)), None
            for size in sizes:
                if not (run := timed(module, truth, grid, limit, size=size, **settings)):
                    seconds[-1] = limit
                    break
                (error, seconds), reached = run, size
                if error <= tol:
                    break
            bound = "" if error <= tol else "> "
            row = {"solver": " ".join(map(str, [module, *settings.values()])), "cells": reached}
            row["error"] = error if reached else None
            for clock, theirs, mine in zip(CLOCKS, seconds, ours, strict=True):
                row[clock] = f"{theirs:.3g} ({bound}{theirs / mine:.1f}×)" if theirs else None
            yield shared | row


def timed(module, truth, counts, limit, /, **settings):
    """One solver's true error and its seconds on each clock; None if it ran past the limit."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "answer.npz")
        stated = json.dumps({"problem": truth.problem.name, **settings})
        arguments = map(str, [module, stated, time.time(), limit, out])
        process = subprocess.run([sys.executable, "-m", "peers", *arguments], cwd=HERE)
        if process.returncode == -signal.SIGALRM:
            return None
        process.check_returncode()
        answer = dict(np.load(out))
    # Each solver is judged at its own nodes nearest to the common grid, so none is interpolated.
    nodes = answer["rows"], answer["columns"]
    nearest = [
        np.rint(np.interp(np.linspace(x[0], x[-1], count), x, np.arange(len(x)))).astype(int)
        for x, count in zip(nodes, counts.values(), strict=True)
    ]
    points = geometry.tensor_grid([x[at] for x, at in zip(nodes, nearest, strict=True)])
    true = truth.evaluate(points)["u"]
    inside = np.isfinite(true)
    found = answer["u"][np.ix_(*nearest)].ravel()
    return relative_l2(found[inside], true[inside]), answer["seconds"]


def scaling():
    """The whole `pdeloom reference` command at --tol 1e-6: on its default grid, on ten times the
    points, and on ten times the points along each axis."""
    defaults = {"allen-cahn": "t", "burgers": "t", "poisson-lshape": "y"}
    for name, other in defaults.items():
        count = 101 if other == "t" else 257
        for across, along in (count, 257), (count, 2570), (10 * count, 2570):
            with tempfile.TemporaryDirectory() as folder:
                out, grid = Path(folder, "out.h5"), f"{other}={across},x={along}"
                command = ["-m", "pdeloom", "reference", name, "--grid", grid, "--out", out]
                child = python_apart(*command, check=True)
                yield {
                    "problem": name,
                    "grid": grid,
                    "points": across * along,
                    "seconds": child.seconds,
                    "peak MB": round(1024 * child.peak_gigabytes),
                    "file MB": out.stat().st_size / 2**20,
                }


# The problem, its parameters, the solver and the target. The check is a second solver with its
# tolerance, or a published file with the names in it.
TARGETS = [
    ("burgers", {}, "cole-hopf", 1e-12, ("raissi-pinns/burgers_shock.mat", {"u": "usol"})),
    ("burgers", {"nu": 1e-4}, "cole-hopf", 1e-12, None),
    ("allen-cahn", {}, "spectral", 1e-8, ("finite-differences", 1e-7)),
    (
        "allen-cahn",
        {"gamma1": 1e-4},
        "spectral",
        1e-8,
        ("raissi-pinns/AC.mat", {"u": "uu", "t": "tt"}),
    ),
    ("schrodinger", {}, "spectral", 5e-7, ("raissi-pinns/NLS.mat", {"h": "uu", "t": "tt"})),
    ("poisson-lshape", {}, "finite-differences", 5e-7, ("finite-elements", 1e-7)),
    (EXAMPLES / "oscillator.toml", {}, "ode", 1e-9, ("closed-form", 1e-9)),
    ("poisson-1d", {}, "ode", 1e-9, ("closed-form", 1e-9)),
    ("battery", {}, "finite-elements", 1e-4, None),
    (
        EXAMPLES / "four-holes.toml",
        {},
        "finite-elements",
        5e-7,
        ("pinnacle/poisson1_cg_data.dat", {}),
    ),
    (EXAMPLES / "cavity.toml", {}, "finite-elements", 5e-5, ("pinnacle/lid_driven_a4.dat", {})),
]
AIRFOIL_FILES = "hard-constraint/w1015.dat", "hard-constraint/case2_airfoil.txt"


def accuracy():
    """Each solver's target, the error that it states, and its distance from a second source.

    Errors are relative l2. The seconds are those of refining, with no grid filled.
    """
    data = Path(os.environ["PDELOOM_DATA"]) if "PDELOOM_DATA" in os.environ else None
    targets = list(TARGETS)
    if data:
        profile, solution = AIRFOIL_FILES
        parameters = {"profile": str(data / profile)}
        targets.append(("airfoil", parameters, "finite-elements", 1e-3, (solution, {})))
    for source, parameters, solver, target, check in targets:
        problem = load_problem(source, **parameters)
        started = time.perf_counter()
        truth = find_truth(problem, target, solver=solver)
        settings = [f"{name}={Path(str(value)).name}" for name, value in parameters.items()]
        yield {
            "problem": " ".join([problem.name, *settings]),
            "solver": solver,
            "target": target,
            "stated error": truth.error_estimate,
            "seconds": time.perf_counter() - started,
        } | (cross_check(truth, *check, data) if check else {})


def cross_check(truth, source, detail, data):
    problem = truth.problem
    if isinstance(detail, float):
        points = problem.sample(2000, np.random.default_rng(1))
        other = find_truth(problem, detail, solver=source).evaluate(points)
    elif data:
        coordinates, other = read_data(
            data / source, problem.axis_names, problem.fields, detail
        ).points()
        points = np.column_stack([coordinates[name] for name in problem.axis_names])
    else:
        return {}
    ours = truth.evaluate(points)
    # The pressure is left out: it is infinite at the corners of a lid and of a trailing edge.
    fields = [name for name in other if name != "p"]
    kept = np.isfinite(sum(ours[name] + other[name] for name in fields))
    difference = worst_relative_l2(*({f: side[f][kept] for f in fields} for side in (other, ours)))
    return {"checked against": Path(source).name, "difference": difference}


def samplers(count=10**6):
    """Seconds for a million points."""
    rng = np.random.default_rng(0)
    names = ("poisson-5d", "heat-10d", "poisson-lshape", "battery", "airfoil")
    geometry.unit_cube(2, 2, rng, "sobol")  # Imports SciPy.
    for name in names:
        region = load_problem(name).region
        row = {"domain": name}
        for method in ("uniform", "sobol", "latin", "lattice", "grid"):
            row[method] = seconds_of(region.sample, count, rng, method)
        row["boundary"] = seconds_of(geometry.sample_boundary, region.parts, count, rng)
        if name == "poisson-lshape":
            row["power law"] = seconds_of(region.sample_toward, (0, 0), count, rng)
        row["per axis"] = seconds_of(geometry.per_axis, region.bounds, count, rng)
        yield row


def seconds_of(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def main():
    sections = {section.__name__: section for section in (speed, scaling, accuracy, samplers)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; all by default")
    parser.add_argument("--out", type=Path, default=HERE / "results" / "references.json")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"no section is named {', '.join(unknown)}")
    results = read_results(options.out)
    packages = ("numpy", "scipy", "findiff", "scikit-fem", "py-pde", "numba")
    results["machine"] = {"platform": platform.platform(), "cores": os.cpu_count()}
    results["versions"] = {name: version(name) for name in packages}
    options.out.parent.mkdir(exist_ok=True)
    for name in options.sections or sections:
        results[name] = list(sections[name]())
        write_results(options.out, results)
        caption = " ".join(sections[name].__doc__.split())
        print(f"## {name.capitalize()}\n\n{caption}\n\n{markdown(results[name])}\n", flush=True)


if __name__ == "__main__":
    main()
