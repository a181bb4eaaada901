"""Time to a true error, against jinns and DeepXDE. The peers need the `peers` extra.

    python benchmarks/neural_peers.py [--only NAME ...] [--who NAME ...] [--peer-python PYTHON]
    python benchmarks/neural_peers.py --report

Each run is a fresh process, and its clock starts when that is launched. Ours is `pdeloom solve`
with only a tolerance and a time limit; it must find out for itself when to stop, and is timed
until it has saved its answer and ended. A peer is told the truth: it is credited with the first
moment at which it is below the target, and scoring is outside its clock. It is stopped at 20 times
our time. All are scored on the same points against the same truth.

Times are medians of three seeds, but a peer whose first run takes over two minutes gets no more.
Runs replace their entries in results/neural_peers.json, and the tables are printed from that file.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from peers.neural.settings import SETTINGS
from runs import (
    EXAMPLES,
    HERE,
    answer_key,
    compile_package,
    markdown,
    read_results,
    set_options,
    solve_apart,
    write_results,
)

import pdeloom

SEEDS = (1234, 42, 4)
COMMON_TARGET = 1e-4
PATIENCE = 20
LONG_RUN = 120
TIME_LIMIT = 300
WANTED_RATIOS = {"jinns": 3, "deepxde": 20}

# For each race: the problem, its parameters, and the tighter target that only we are timed to.
RACES = {
    "burgers": ("burgers", {}, 1e-5),
    "allen-cahn": ("allen-cahn", {}, None),
    "poisson-5d": ("poisson-5d", {}, 1e-8),
    "wave, c = 5": ("wave-1d", {"c": 5}, 1e-8),
    "kovasznay": (EXAMPLES / "kovasznay.toml", {}, None),
}


@cache
def key_of(race):
    source, parameters, tighter = RACES[race]
    return answer_key(source, parameters, (tighter or COMMON_TARGET) / 1000)[0]


def run_ours(race, target, seed):
    (source, parameters, _), key = RACES[race], key_of(race)
    options = set_options(parameters)
    options += [f"--tol={target}", f"--time-limit={TIME_LIMIT}", f"--seed={seed}", "--no-score"]
    with tempfile.TemporaryDirectory() as folder:
        report = solve_apart(source, folder, *options, check=True)
        fields = pdeloom.load_solution(folder).evaluate(key.points)
    return {
        "seconds": report["process_seconds"],
        "error": key.error(list(fields.values())),
        "training_seconds": report["seconds"],
        "status": report["status"],
    }


def best_run_of_peer(peer, race, seed, limit, python):
    runs = []
    for settings in SETTINGS[peer][race]:
        runs.append(run := run_peer(peer, race, seed, settings, limit, python))
        limit = min(limit, run["seconds"]) if run["error"] < COMMON_TARGET else limit
    return min(runs, key=rank)


def rank(run, target=COMMON_TARGET):
    """Hits by their seconds, then misses by their errors."""
    return max(run["error"], target), run["seconds"]


def run_peer(peer, race, seed, settings, limit, python):
    job = {"peer": peer, "problem": race, "seed": seed, "target": COMMON_TARGET, "limit": limit}
    job["settings"] = settings
    # Idle OpenBLAS threads spin against those of JAX, which makes jinns 2.5 times slower.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "DDE_BACKEND": "pytorch"}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "key.npz"), **key_of(race)._asdict())
        write_results(Path(folder, "job.json"), job | {"launched": time.time()})
        command = [python, "-m", "peers.neural", folder]
        process = subprocess.run(command, cwd=HERE, env=environment, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(f"{peer} failed on {race}:\n{process.stderr}")
        outcome = read_results(Path(folder, "outcome.json"))
    records = outcome.pop("records")
    decades = {
        f"{level:.0e}": next((seconds for seconds, error in records if error < level), None)
        for level in (1e-2, 1e-3)
    }
    outcome |= {"error": records[-1][1], "seconds_to": decades}
    return outcome | {"limit": limit, "settings": settings}


def runs_of(who, race, stored, python):
    """Each run as it ends, with the name of its entry."""
    if who == "pdeloom":
        for target in filter(None, (COMMON_TARGET, RACES[race][2])):
            yield from ((entry(who, target), run_ours(race, target, seed)) for seed in SEEDS)
        return
    if entry("pdeloom") not in stored:
        sys.exit(f"A peer's limit comes from our time: run --who pdeloom on {race} first.")
    limit = PATIENCE * statistics.median(run["seconds"] for run in stored[entry("pdeloom")])
    for seed in SEEDS:
        yield entry(who), (run := best_run_of_peer(who, race, seed, limit, python))
        if seed == SEEDS[0] and run["seconds"] > LONG_RUN:
            return


def entry(who, target=COMMON_TARGET):
    return f"{who} to {target:.0e}"


def median_run(stored, who, target=COMMON_TARGET):
    """The median run's seconds, and its error if it missed."""
    runs = stored.get(entry(who, target), [])
    ranked = sorted(rank(run, target) for run in runs)
    if not ranked:
        return None
    error, seconds = ranked[len(ranked) // 2]
    return seconds, error if error > target else None


def timing(run):
    if run:
        seconds, error = run
        return f"> {seconds:.1f} ({error:.1e})" if error else f"{seconds:.1f}"
    return None


def ratio(theirs, ours):
    if not (theirs and ours):
        return None
    if ours[1]:
        return "we missed"
    return f"{'> ' if theirs[1] else ''}{math.floor(10 * theirs[0] / ours[0]) / 10}"


def tables(results):
    common, tight = [], []
    yardstick = median_run(results.get("burgers", {}), "jinns")
    for race in (race for race in RACES if race in results):
        stored, tighter = results[race], RACES[race][2]
        ours = median_run(stored, "pdeloom")
        row = {"Problem": race, "pdeloom": timing(ours)}
        for peer, wanted in WANTED_RATIOS.items():
            theirs = median_run(stored, peer)
            row |= {peer: timing(theirs), f"Ratio (target {wanted})": ratio(theirs, ours)}
        common.append(row)
        if ours := tighter and median_run(stored, "pdeloom", tighter):
            row = {"Problem": race, "Error": f"{tighter:.0e}", "pdeloom": timing(ours)}
            row["jinns, Burgers to 1e-4"] = timing(yardstick)
            tight.append(row | {"Ratio (target 3)": ratio(yardstick, ours)})
    caption = "Seconds to 1e-4. After > is a bound, with the least error reached by then."
    return f"{caption}\n\n{markdown(common)}\n\n{markdown(tight)}".replace("e-0", "e-")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    contestants = ["pdeloom", *WANTED_RATIOS]
    parser.add_argument("--only", nargs="+", default=[""], help="the beginnings of problems' names")
    parser.add_argument("--who", nargs="+", choices=contestants, default=contestants)
    parser.add_argument("--peer-python", type=os.path.abspath, default=sys.executable)
    parser.add_argument("--report", action="store_true", help="only print the stored results")
    parser.add_argument("--out", type=Path, default=HERE / "results" / "neural_peers.json")
    options = parser.parse_args()
    results = read_results(options.out)
    compile_package()
    for race in () if options.report else RACES:
        for who in options.who if race.startswith(tuple(options.only)) else ():
            stored, fresh = results.setdefault(race, {}), {}
            for name, run in runs_of(who, race, stored, options.peer_python):
                fresh.setdefault(name, []).append(run)
                stored |= fresh
                write_results(options.out, results)
                print(f"{race}: {name}: {json.dumps(run)}", file=sys.stderr)
    print(tables(results))


if __name__ == "__main__":
    main()
