"""`predict`, `export` and `plot`."""

import subprocess
import sys
from pathlib import Path

import meshio
import numpy as np
import pytest

import pdeloom
from pdeloom.datasets import read_table


def columns(path):
    return read_table(Path(path).read_text(), str(path)).columns


def test_a_fresh_process_predicts_the_same_values():
    solution = pdeloom.solve("wave-1d", max_steps=3, score=False)
    solution.save("run")
    t, x = np.random.default_rng(0).random((2, 20))
    np.savetxt("points.csv", np.c_[x, t], delimiter=",", header="x,t", comments="")
    command = [sys.executable, "-m", "pdeloom", "predict", "run", "points.csv", "--out", "u.csv"]
    subprocess.run(command, check=True, capture_output=True)
    np.testing.assert_allclose(columns("u.csv")["u"], solution(t=t, x=x)["u"], rtol=1e-13)


def test_predict_keeps_the_table_and_adds_fields_and_expressions(cli, wave_run):
    Path("points.csv").write_text("probe;u;X;t\n007;9;0,25;0,5\n008;8;1,5;0,5\n")
    expressions = ["--expr", "slope=c*u_x", "--expr", "where(x<=1, u_t, 0)"]
    result = cli.json("predict", wave_run, "points.csv", "--out", "u.csv", *expressions)
    assert (result["points"], result["outside"], result["renamed"]) == (2, 1, {"u": "u_given"})
    heading, inside, outside = Path("u.csv").read_text().splitlines()
    assert heading == 'probe,u_given,X,t,u,slope,"where(x<=1, u_t, 0)"'
    assert inside.startswith("007,9,0.25,0.5,")
    assert outside == "008,8,1.5,0.5,nan,nan,nan"
    expected = [-np.sqrt(0.5), -2 * np.pi * np.sqrt(0.5), 0]
    assert list(map(float, inside.split(",")[4:])) == pytest.approx(expected, abs=0.05)


def test_a_complex_field_is_two_columns(cli):
    pdeloom.solve("schrodinger", max_steps=0, score=False).save("run")
    Path("points.csv").write_text("t,x\n0.5,1\n")
    cli("predict", "run", "points.csv", "--out", "h.csv")
    found, expected = columns("h.csv"), pdeloom.load_solution("run")(t=0.5, x=1)["h"]
    assert complex(found["h.re"][0], found["h.im"][0]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        ("x\n0.5\n", [], "no column for t"),
        ("0.5,0.5\n", [], "needs a header"),
        ("t,x\n0.5,half\n", [], "half"),
        ("t,x\n0,0\n", ["--expr", "u=2*u"], "'u' is a field"),
        ("t,x\n0,0\n", ["--expr", "a=u", "--expr", "a=u_x"], "twice"),
        ("t,x\n0,0\n", ["--expr", "a=w"], "'w'"),
    ],
)
def test_bad_input_to_predict(cli, wave_run, table, options, expected):
    Path("points.csv").write_text(table)
    assert expected in cli.error("predict", wave_run, "points.csv", "--out", "u.csv", *options)
    assert not Path("u.csv").exists()


def test_a_missing_run_is_named(cli):
    Path("points.csv").write_text("t,x\n0,0\n")
    Path("empty").mkdir()
    assert "no run at absent" in cli.error("predict", "absent", "points.csv", "--out", "u.csv")
    assert "is not a run" in cli.error("predict", "empty", "points.csv", "--out", "u.csv")


def test_a_run_is_exported_on_a_grid(cli, wave_run):
    assert cli.json("export", wave_run, "--grid", "t=5,x=9", "--out", "u.vtk")["points"] == 45
    mesh = meshio.read("u.vtk")
    x, t, _ = mesh.points.T
    true = np.sin(np.pi * x) * np.cos(2 * np.pi * t)
    np.testing.assert_allclose(mesh.point_data["u"].ravel(), true, atol=3e-3)


def test_a_dataset_is_exported_on_its_own_points(cli):
    dataset = pdeloom.reference("wave-1d", grid={"t": 3, "x": 4})
    dataset.save("wave.h5")
    cli("export", "wave.h5", "--out", "wave.csv")
    np.testing.assert_array_equal(columns("wave.csv")["u"], dataset.fields["u"].ravel())
    assert "--grid is for a run" in cli.error(
        "export", "wave.h5", "--out", "a.csv", "--grid", "x=3"
    )
    assert ".vtk" in cli.error("export", "wave.h5", "--out", "wave.xlsx")


def test_plot_draws_a_run_and_a_dataset(cli, wave_run):
    files = cli.json("plot", wave_run)["files"]
    assert {Path(each).name for each in files} == {path.name for path in wave_run.glob("*.png")}
    pdeloom.reference("wave-1d", grid={"t": 5, "x": 5}).save("data.h5")
    (picture,) = cli.json("plot", "data.h5", "--out", "here")["files"]
    assert Path(picture).read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in cli.error("plot", "data.h5", "--out", "here")
    assert "--overwrite" in cli.error("plot", wave_run, "--out", wave_run)


def test_no_command_replaces_a_file_unasked(cli, wave_run):
    Path("points.csv").write_text("t,x\n0,0\n")
    for *command, out in [
        ("predict", wave_run, "points.csv", "a.csv"),
        ("export", wave_run, "--grid", "t=2,x=2", "b.csv"),
        ("reference", "poisson-1d", "c.h5"),
        ("check", "poisson-1d", "d.png"),
    ]:
        Path(out).write_text("mine")
        assert "--overwrite" in cli.error(*command, "--out", out)
        assert Path(out).read_text() == "mine"
        cli(*command, "--out", out, "--overwrite")
        assert Path(out).read_bytes() != b"mine"
