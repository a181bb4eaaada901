import subprocess
import sys

import numpy as np
import pytest
from matplotlib.quiver import Quiver

from pdeloom.errors import InputError
from pdeloom.plots import plot_problem
from pdeloom.problems import Problem, load_problem


@pytest.fixture
def draw(drawn, tmp_path):
    def draw(problem):
        assert plot_problem(problem, tmp_path / "problem.png") == tmp_path / "problem.png"
        return drawn["problem"]

    return draw


def arrows(axes, key):
    found = [q for q in axes.collections if isinstance(q, Quiver) and q.get_label().startswith(key)]
    directions = np.concatenate([np.c_[q.U, q.V] for q in found])
    feet = np.concatenate([q.get_offsets() for q in found])
    return feet, directions / np.linalg.norm(directions, axis=1, keepdims=True)


@pytest.mark.parametrize(("dimension", "size"), [(2, 1), (2, 1e-6), (3, 1)])
def test_a_hole_is_blank_and_its_normals_point_into_it(draw, dimension, size):
    picture = draw(
        Problem(
            fields=["u"],
            equations=["lap(u) = 0"],
            domain={name: [-size, size] for name in "xyz"[:dimension]},
            holes={"_pin": {"center": [0] * dimension, "radius": size / 2}},
            conditions={"_pin": "u = 1", "boundary": "dn(u) = 0"},
            name="cost $a_$",
        )
    )
    axes = picture.panels[0]
    assert (picture.title, picture.legend[0]) == ("cost $a_$", "_pin:  u = 1")
    assert axes.get_aspect() == 1
    assert picture.is_blank_at(axes, (0, 0))
    assert not picture.is_blank_at(axes, (0.7 * size, 0.7 * size))
    rim = np.concatenate(picture.lines(axes, "_pin"))
    assert np.hypot(*rim.T) == pytest.approx(size / 2, rel=0.02)
    feet, directions = arrows(axes, "_pin")
    assert directions == pytest.approx(-feet / np.hypot(*feet.T)[:, None], abs=1e-3)
    feet, directions = arrows(axes, "boundary")
    assert (feet * directions).sum(1) == pytest.approx(size)


def test_space_time_shows_the_initial_line_and_periodic_ends(draw):
    picture = draw(load_problem("schrodinger"))
    axes = picture.panels[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("t", "x")
    assert picture.legend == ["initial:  h = 2*sech(x)", "periodic in x"]
    (initial,) = picture.lines(axes, "initial")
    assert initial[[0, -1]].tolist() == [[0, -5], [0, 5]]
    assert [set(line[:, 1]) for line in picture.lines(axes, "periodic")] == [{-5}, {5}]


def test_each_key_is_drawn_where_it_applies_in_the_colour_of_its_legend(draw, examples):
    picture = draw(load_problem(examples / "cavity.toml"))
    lid, walls, point = (key.get_color() for key in picture.figure.legends[0].legend_handles)
    assert len({lid, walls, point}) == 3
    for place, colour in {(0.3, 1): lid, (0.3, 0): walls, (1, 0.3): walls, (0, 0): point}.items():
        pixel = (255 * picture.colour_at(picture.panels[0], place)).round().astype(int)
        assert "#{:02x}{:02x}{:02x}".format(*pixel) == colour


def test_an_ode_shows_its_interior_point_and_its_free_ends(draw, examples):
    picture = draw(load_problem(examples / "oscillator.toml"))
    axes = picture.panels[0]
    assert [line[0, 0] for line in picture.lines(axes, "x = 0")] == [0]
    assert [line[0, 0] for line in picture.lines(axes, "no condition")] == [-300, 300]


def test_readings_are_drawn(draw, examples):
    problem = load_problem(examples / "find-diffusivity.toml")
    picture = draw(problem)
    (dots,) = picture.lines(picture.panels[0], "readings")
    assert dots.T.tolist() == [problem.readings.coordinates[name].tolist() for name in "tx"]


def test_many_dimensions_give_three_planes_and_a_count_of_faces(draw):
    picture = draw(load_problem("poisson-5d", d=100))
    planes = [(axes.get_xlabel(), axes.get_ylabel()) for axes in picture.panels]
    assert planes == [("x1", "x2"), ("x3", "x4"), ("x1", "x100")]
    assert "and 196 more" in picture.legend[0]


def test_a_folder_in_the_way_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        plot_problem(load_problem("poisson-1d"), tmp_path)


def test_drawing_needs_no_torch_or_pyplot_and_changes_no_setting(tmp_path):
    script = """
import sys, matplotlib
before = list(dict.items(matplotlib.rcParams))
from pdeloom import datasets, plots, problems
plots.plot_problem(problems.load_problem("burgers"), "problem.png")
plots.plot_dataset(datasets.Dataset({"x": [0, 1]}, {"u": [1, 2]}, True), ".")
assert not {"torch", "matplotlib.pyplot"} & sys.modules.keys()
assert list(dict.items(matplotlib.rcParams)) == before
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dataset.png", "problem.png"]
