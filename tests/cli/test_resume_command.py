"""Real processes that are killed, terminated or short of disk, and then resumed."""

import json
import multiprocessing
import signal
from pathlib import Path

import numpy as np

import pdeloom
from pdeloom.api import assessment

PAPER = ["--recipe", "paper", "--width", 6, "--depth", 2, "--rank", 2, "--points", 32]
PAPER += ["--adam-steps", 12, "--lbfgs-steps", 12]
QUIET = ["--no-score", "--no-plots", "--out", "run"]
# Each step is saved. The signal comes so many Python calls after a step, wherever that may be.
CHILD = """
import itertools, os, resource, sys
from pdeloom.cli import main, progress
from pdeloom.solvers.results import checkpoints

def count_down(*_, calls=itertools.count()):
    if next(calls) == delay:
        os.kill(os.getpid(), ending)

def watch(_, now):
    if now.step == step and ending:
        sys.setprofile(count_down)
    elif now.step in (step, step + 2):
        room = 1000 if now.step == step else resource.RLIM_INFINITY
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        assert pdeloom.load_solution("run").report.steps == step

import pdeloom
checkpoints._LEAST_GAP, checkpoints._MOST_COST = 0, float("inf")
progress._SparseLines.__call__ = watch
main(list(map(str, arguments)))
"""


def in_a_process(arguments, step, ending=None, delay=0):
    """Its exit status. With no signal as its `ending`, the disk is full for two steps."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pdeloom.cli", "pdeloom.solvers.fitting", "torch._dynamo"])
    given = {"arguments": arguments, "step": step, "ending": ending, "delay": int(delay)}
    process = context.Process(target=exec, args=(CHILD, given))
    process.start()
    process.join()
    return process.exitcode


def stored():
    solution = pdeloom.load_solution("run")
    assert json.loads(Path("run/report.json").read_text())["steps"] >= solution.report.steps - 1
    assert [each.step for each in solution.history] == list(range(1, solution.report.steps + 1))
    assert (np.diff([each.seconds for each in solution.history]) > 0).all()
    return solution


def test_gauss_newton_goes_on_after_kills_at_random_times(cli):
    rng, steps = np.random.default_rng(0), 0
    arguments = ["solve", "poisson-1d", "--method", "3d", "--tol", 1e-10, *QUIET, "--resume"]
    for _ in range(3):
        step, delay = steps + 2, rng.integers(30_000)
        assert in_a_process(arguments, step, signal.SIGKILL, delay) == -signal.SIGKILL
        report = stored().report
        assert report.status == "running"
        assert report.steps >= step
        steps = report.steps
    before = stored().history
    report = cli.json(*arguments, "--tol", 1e-5)
    assert report["status"] == "converged"
    assert stored().history[: steps - 1] == before[:-1]
    assert pdeloom.score("run", "poisson-1d").relative_l2 < 1e-5


def test_adam_and_lbfgs_end_as_if_they_had_not_been_killed(cli, rod):
    arguments, rng = ["solve", rod(), *PAPER, *QUIET, "--resume"], np.random.default_rng(1)
    for step, ending in [(3, signal.SIGKILL), (14, signal.SIGKILL), (19, signal.SIGTERM)]:
        status = in_a_process(arguments, step, ending, rng.integers(1000))
        assert status == (3 if ending == signal.SIGTERM else -ending)
        assert stored().report.steps >= step
    assert "repeat the command with --resume --out run." in stored().report.notes[-2]
    cli(*arguments, status=3)
    cli(*arguments, "--out", "whole", status=3)
    assert stored()(x=0.3) == pdeloom.load_solution("whole")(x=0.3)


def test_a_full_disk_costs_only_the_checkpoints_that_meet_it(rod):
    assert in_a_process(["solve", rod(), *PAPER, *QUIET, "--max-steps", 6], step=2) == 3
    report = stored().report
    assert (report.status, report.steps) == ("step-limit", 6)
    assert sum("A checkpoint was missed. Cannot write" in note for note in report.notes) == 1
    assert sorted(path.name for path in Path("run").iterdir()) == ["report.json", "solution.h5"]


def test_resume_finds_the_latest_run_and_finishes_its_scoring(cli, rod, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    arguments = ["solve", rod(), "--tol", 1e-3, "--no-plots"]
    assert "a higher --max-steps" in cli.json(*arguments, "--max-steps", 0, status=3)["notes"][-1]
    with monkeypatch.context() as patch:
        patch.setattr(assessment, "reference_values", interrupt)
        first = cli.json(*arguments)
    assert "--resume --out runs/rod-2" in first["notes"][-1]
    second = cli.json(*arguments, "--resume")
    assert (second["out"], second["steps"]) == (first["out"], first["steps"])
    assert second["relative_l2"] < 1e-3
    assert not any("interrupted" in note for note in second["notes"])
    assert "seed = 1234" in cli.error(*arguments, "--resume", "--seed", 1)


def test_export_refuses_what_is_not_a_program(cli):
    pdeloom.reference("wave-1d", grid={"t": 2, "x": 2}).save("a.h5")
    assert "Only a run" in cli.error("export", "a.h5", "--out", "a.pt2")
    assert "leave out --grid" in cli.error("export", "run", "--grid", "t=3", "--out", "a.pt2")
