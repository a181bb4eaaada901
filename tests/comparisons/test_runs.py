"""Real runs, of a few steps each, in local workers."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

import pdeloom
from pdeloom.cli import main
from pdeloom.comparisons.jobs import Job, read_start
from pdeloom.comparisons.workers import Worker, share_out
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.settings import Settings


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_after_a_kill_only_the_missing_runs_are_made(rod, refused_problem, tmp_path):
    (tmp_path / "rod.toml").write_text(rod.text)
    out = tmp_path / "out"
    arguments = ["compare", str(tmp_path / "rod.toml"), str(refused_problem)]
    arguments += ["--methods", "pinn,3d", "--seeds", "1,2", "--experts", "2", "--max-steps", "6"]
    arguments += ["--device", "cpu", "--out", str(out), "--json"]
    command = [sys.executable, "-m", "pdeloom", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as killed:
        assert any(line.startswith("[1/4]") for line in killed.stderr)
        workers = psutil.Process(killed.pid).children(recursive=True)
        killed.kill()
    kept = {path: path.read_bytes() for path in (out / "runs").glob("[!.]*.json")}
    assert 1 <= len(kept) < 4

    def invoke():
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    resumed = invoke()
    assert workers
    assert all(map(has_ended, workers))
    assert (resumed["made"], resumed["reused"]) == (4 - len(kept), len(kept))
    assert all(path.read_bytes() == content for path, content in kept.items())
    again = invoke()
    assert (again["made"], again["rows"]) == (0, resumed["rows"])

    pinn, mixture, *refused = resumed["rows"]
    assert [row["status"] for row in refused] == ["refused"] * 2
    assert "unknown constant" in refused[0]["reason"]
    assert pinn["vi"] is None
    assert 0 < mixture["vi"] <= 1
    run = pinn["runs"][1]
    alone = pdeloom.solve(rod, "pinn", seed=2, max_steps=6, device="cpu").report
    assert run["relative_l2"] == pytest.approx(alone.relative_l2, rel=1e-3)
    assert run["parameters"] == alone.trainable_parameters
    assert run["curve"][0][2] > run["curve"][-1][2] == run["relative_l2"]
    assert run["machine"]["versions"] == resumed["versions"]

    reports = {f"comparison.{suffix}" for suffix in ("csv", "json", "md", "tex", "html")}
    assert {path.name for path in out.iterdir()} == {"runs", *reports}
    page = (out / "comparison.html").read_text(encoding="utf-8")
    assert all(f'<img alt="{name}' in page for name in ("error", "gates", "factors"))


def test_each_run_fails_alone_and_has_its_own_peak_memory(rod):
    def plain(inputs, outputs):
        from torch import nn

        print("This must not reach standard output.")
        return nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, outputs))

    def greedy(inputs, outputs):
        np.ones(50_000_000)
        return plain(inputs, outputs)

    def broken(inputs, outputs):
        network = plain(inputs, outputs)
        network[0].bias.data[0] = np.nan
        return network

    def raising(inputs, outputs):
        raise ArithmeticError("no such layer")

    def dying(inputs, outputs):
        os.kill(os.getpid(), signal.SIGKILL)

    def ending_its_worker(inputs, outputs):
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(60)

    makers = (ending_its_worker, greedy, raising, dying, broken, plain)
    comparison = pdeloom.compare(
        rod,
        [OwnMethod(maker.__name__, maker) for maker in makers],
        recipe="paper",
        points=32,
        adam_steps=3,
        lbfgs_steps=0,
        device="cpu",
    )
    ended, greedy, raised, died, broken, plain = (row.outcomes[0] for row in comparison.rows)
    assert (ended.status, ended.reason) == ("failed", "The worker died.")
    assert raised.status == died.status == broken.status == "failed"
    assert "no such layer" in raised.reason
    assert "was killed" in died.reason
    assert "not finite" in broken.reason
    assert (plain.steps, plain.parameters) == (3, 13)
    assert plain.relative_l2 == greedy.relative_l2
    assert greedy.peak_memory_bytes > plain.peak_memory_bytes + 100e6


def test_two_workers_share_out_jobs_that_carry_all_they_need(rod, tmp_path):
    pdeloom.solve(rod, "3d", max_steps=1, score=False).save(tmp_path / "earlier")
    later = Settings("3d", max_steps=1, init_from=tmp_path / "earlier")
    brief = Settings("pinn", max_steps=1)
    jobs = [
        Job(rod, later, None, read_start(later), is_drawn=False),
        Job(rod, brief, None, b"", is_drawn=False, code="another"),
        Job(
            rod,
            Settings(OwnMethod("mine", optimizer=list), recipe="fast"),
            None,
            b"",
            is_drawn=False,
        ),
    ]
    shutil.rmtree(tmp_path / "earlier")
    with closing(Worker()) as first, closing(Worker()) as second:
        outcomes = dict(share_out(jobs, {first: "cpu", second: "cpu"}))
    carried, foreign, refused = (outcomes[job] for job in jobs)
    assert (carried.is_finished, carried.relative_l2) == (True, None)
    assert (foreign.status, refused.status) == ("failed", "refused")
    assert "other pdeloom code" in foreign.reason
    assert "paper recipe" in refused.reason


def test_there_is_a_worker_for_each_gpu(monkeypatch):
    from pdeloom.comparisons.measuring import devices

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    assert devices("auto") == ["cuda:0", "cuda:1"]
    assert (devices("cuda:1"), devices("cpu")) == (["cuda:1"], ["cpu"])
