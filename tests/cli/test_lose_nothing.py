"""Full disks, kills and commands that run side by side."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import pdeloom
from pdeloom import references

WRITERS = {
    "a.h5": ["reference", "wave-1d"],
    "sweep.h5": ["reference", "wave-1d", "--sweep", "c=1,2"],
    "a.csv": ["export", "wave.h5"],
    "a.vtk": ["export", "wave.h5"],
    "a.png": ["check", "wave-1d"],
}
# A limit on the size of files fails a write just as a full disk does. It binds a whole process.
WITH_LITTLE_ROOM = """
import os, resource, sys
from pdeloom.cli import main
import pdeloom.plots

os.cpu_count = lambda: 1
for limit in map(int, sys.argv[1].split()):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for line in sys.argv[2:]:
        try:
            main(line.split())
        except SystemExit as end:
            assert end.code == 2
"""


def with_little_room(limits, outs):
    """What the commands print when no file may grow beyond each limit in turn."""
    lines = [" ".join([*WRITERS[out], "--out", out, "--overwrite"]) for out in outs]
    command = [sys.executable, "-B", "-c", WITH_LITTLE_ROOM, " ".join(map(str, limits)), *lines]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return [line for line in result.stderr.splitlines() if not line.startswith("c = 1:")]


def test_a_full_disk_leaves_the_old_file_and_one_message():
    for out in WRITERS:
        Path(out).write_text("old")
    pdeloom.reference("wave-1d").save("wave.h5")
    limits = [0, 1000, 5000]
    messages = [f"Error: Cannot write {out}: File too large." for out in WRITERS]
    assert with_little_room(limits, WRITERS) == messages * len(limits)
    # Here the sweep's file has been started, and a member does not fit.
    assert with_little_room([30_000], ["sweep.h5"]) == [messages[1]]
    assert {path.name for path in Path().iterdir()} == {*WRITERS, "wave.h5"}
    assert all(Path(out).read_text() == "old" for out in WRITERS)


@pytest.mark.parametrize("written", [0, 1], ids=["at the start", "midway"])
def test_a_kill_while_writing_leaves_the_old_file_or_the_new(cli, written):
    cli("reference", "wave-1d", "--grid", "t=3,x=4", "--out", "a.h5")
    arguments = ["reference", "wave-1d", "--grid", "t=1000,x=1000", "--out", "a.h5", "--overwrite"]
    old = Path("a.h5").stat().st_size

    def is_writing():
        try:
            sizes = {path.name: path.stat().st_size for path in Path().iterdir()}
        except FileNotFoundError:
            return True
        return sizes.pop("a.h5") != old or any(size >= written for size in sizes.values())

    with subprocess.Popen([sys.executable, "-m", "pdeloom", *arguments]) as process:
        while not is_writing():
            assert process.poll() is None or is_writing()
            time.sleep(0.001)
        process.kill()
    (t, x), (u,) = (each.values() for each in pdeloom.load_dataset("a.h5").points())
    assert len(u) in (12, 1000**2)
    np.testing.assert_allclose(u, np.sin(np.pi * x) * np.cos(2 * np.pi * t), atol=1e-13)


@pytest.mark.parametrize("out", WRITERS)
def test_a_place_that_cannot_be_written_is_found_before_the_input_is_used(cli, monkeypatch, out):
    for work in "solve_reference", "sweep_reference":
        monkeypatch.setattr(references, work, pytest.fail)
    Path("file").touch()
    Path(out).mkdir()
    assert f"Cannot write file/{out}" in cli.error(*WRITERS[out], "--out", f"file/{out}")
    assert "it is a folder" in cli.error(*WRITERS[out], "--out", out, "--overwrite")


def test_a_result_that_appears_during_the_solve_is_kept(cli, monkeypatch):
    def overtaken(*arguments, solve=references.solve_reference, **options):
        Path("a.h5").write_text("theirs")
        return solve(*arguments, **options)

    monkeypatch.setattr(references, "solve_reference", overtaken)
    monkeypatch.setattr(references.sweep, "solve_reference", overtaken)
    assert cli.json("reference", "poisson-1d", "--out", "a.h5")["out"] == "a-2.h5"
    assert pdeloom.load_dataset("a-2.h5").solver == "closed-form"
    assert Path("a.h5").read_text() == "theirs"

    Path("a.h5").unlink()
    assert "a.h5 exists" in cli.error("reference", "wave-1d", "--sweep", "c=1", "--out", "a.h5")
    assert Path("a.h5").read_text() == "theirs"


def test_the_steps_of_a_series_are_not_replaced_unasked(cli):
    cli("reference", "wave-1d", "--grid", "t=2,x=3", "--out", "a.h5")
    cli("export", "a.h5", "--out", "a.vtk.series")
    Path("a.vtk.series").unlink()
    assert "a-steps exists" in cli.error("export", "a.h5", "--out", "a.vtk.series")
