"""Against a real scheduler and two workers, which this test starts on the loopback interface."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import pdeloom

distributed = pytest.importorskip("distributed")

ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@pytest.fixture
def cluster(tmp_path):
    """The address, and each worker's process by name. Each has a folder and a cache of its own."""
    with ExitStack() as stack:

        def start(name, *arguments):
            (folder := tmp_path / name).mkdir()
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK],
                cwd=folder,
                env=os.environ | {"PDELOOM_CACHE": str(folder), "TMPDIR": str(folder)},
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        options = ("--nthreads", "1", "--no-nanny", "--memory-limit", "0")
        yield address, {n: start(n, "worker", address, "--name", n, *options) for n in "ab"}


def test_a_worker_killed_midway_loses_no_run(cluster, rod, tmp_path):
    address, workers = cluster
    interrupted = []
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=300)
        names = {at: each["name"] for at, each in client.scheduler_info()["workers"].items()}

        def kill_a_busy_worker(line):
            if line.startswith("[1/"):
                busy = next(at for at, tasks in client.processing().items() if tasks)
                workers[names[busy]].kill()
                interrupted.append(busy)

        choices = {"methods": "pinn", "seeds": range(6), "max_steps": 4, "out": tmp_path / "out"}
        comparison = pdeloom.compare(
            rod, scheduler=address, on_progress=kill_a_busy_worker, **choices
        )
        assert list(client.nthreads()) == [at for at in names if at not in interrupted]

    (row,) = comparison.rows
    assert (len(interrupted), row.status, comparison.made) == (1, "step-limit", 6)
    here = pdeloom.solve(rod, "pinn", seed=5, max_steps=4).report
    assert row.by_seed[5].relative_l2 == pytest.approx(here.relative_l2, rel=1e-3)
    locally = pdeloom.compare(rod, **choices)
    assert (locally.made, locally.rows[0].error_mean) == (0, row.error_mean)
