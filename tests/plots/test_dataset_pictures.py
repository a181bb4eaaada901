import numpy as np
import pytest

from pdeloom.datasets import Dataset
from pdeloom.plots import plot_dataset
from pdeloom.problems import Problem

LINE = np.linspace(-1, 1, 41)
PLATE = Problem(
    fields=["u"],
    equations=["lap(u) = 0"],
    parameters={"radius": 0.3},
    domain={"x": [-1, 1], "y": [-1, 1]},
    holes={"pin": {"center": [0, 0], "radius": "radius"}},
    conditions={"pin": "u = 1", "boundary": "u = 0"},
)


@pytest.fixture
def draw(drawn, tmp_path):
    def draw(dataset):
        assert plot_dataset(dataset, tmp_path) == [tmp_path / "dataset.png"]
        return drawn["dataset"]

    return draw


def on_grid(function, problem="", **axes):
    values = function(**dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True)))
    return Dataset(axes, {"u": values}, True, problem=problem)


@pytest.mark.parametrize("is_grid", [True, False])
def test_x_goes_across_and_y_up_whatever_the_order_of_the_data(draw, is_grid):
    dataset = on_grid(lambda x, y: 5 + x + 2 * y, y=LINE[::-1], x=LINE)
    if not is_grid:
        coordinates, fields = dataset.points()
        coordinates["x"] += np.random.default_rng(0).normal(0, 1e-16, 41**2)
        dataset = Dataset(coordinates, fields, False)
    picture = draw(dataset)
    (axes,) = picture.panels
    x, y, values = picture.image(axes)
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.get_aspect()) == ("x", "y", 1)
    assert values == pytest.approx(5 + x + 2 * y)


def test_uneven_nodes_keep_their_places(draw):
    picture = draw(on_grid(lambda x, y: 1.0 * (x > 0.2), x=np.geomspace(1e-3, 1, 60), y=LINE))
    low, high = (picture.colour_at(picture.panels[0], (x, 0)) for x in (0.15, 0.25))
    colours = picture.panels[0].collections[0].cmap([0.0, 1.0])[:, :3]
    assert np.array([low, high]) == pytest.approx(colours, abs=0.01)


@pytest.mark.parametrize(
    ("function", "colours", "limits"),
    [
        (lambda x, y: x + 0.5, "RdBu_r", (-1.5, 1.5)),
        (lambda x, y: x + 0.99, "viridis", (-0.01, 1.99)),
        (lambda x, y: 1e-9 * (x + 2), "viridis", (1e-9, 3e-9)),
        (lambda x, y: 0 * x + 5, "viridis", (4.5, 5.5)),
        (lambda x, y: 1.0 * (np.hypot(x, y) < 0.01), "viridis", (0, 1)),
    ],
)
def test_colours_diverge_only_where_the_sign_matters(draw, function, colours, limits):
    image = draw(on_grid(function, x=LINE, y=LINE)).panels[0].images[0]
    assert (image.cmap.name, image.colorbar.extend) == (colours, "neither")
    assert image.get_clim() == pytest.approx(limits, rel=1e-9, abs=0)


def test_a_spike_is_marked_and_does_not_take_the_whole_scale(draw):
    dataset = on_grid(lambda x, y: 2 + x + 30 * (np.hypot(x, y) < 0.01), x=LINE, y=LINE)
    image = draw(dataset).panels[0].images[0]
    assert (image.get_clim(), image.colorbar.extend) == ((1, 3), "max")


@pytest.mark.parametrize("kind", ["grid", "triangles", "dots"])
def test_holes_stay_blank(draw, kind):
    if kind == "grid":
        dataset = on_grid(lambda x, y: 3 + x, PLATE.text, x=LINE, y=LINE)
    else:
        x, y = PLATE.sample(8000, np.random.default_rng(0)).T
        dataset = Dataset({"x": x, "y": y}, {"u": 3 + x}, False, PLATE.text * (kind != "dots"))
    picture = draw(dataset)
    for radius, is_blank in {0: True, 0.26: True, 0.33: False, 0.9: False}.items():
        assert picture.is_blank_at(picture.panels[0], (0.6 * radius, 0.8 * radius)) == is_blank


def test_a_gap_inside_the_domain_is_not_painted_over(draw):
    dataset = on_grid(lambda x, y: 3 + x, PLATE.text, x=LINE, y=LINE)
    dataset.fields["u"][5, 5] = np.nan
    picture = draw(dataset)
    assert np.isnan(picture.image(picture.panels[0])[2][5, 5])


def test_each_member_of_a_sweep_has_its_own_hole(draw):
    picture = draw(
        on_grid(lambda radius, x, y: 3 + x, PLATE.text, radius=[0.3, 0.6], x=LINE, y=LINE)
    )
    assert picture.titles == ["u at radius = 0.3", "u at radius = 0.6"]
    assert [picture.is_blank_at(axes, (0.45, 0)) for axes in picture.panels] == [False, True]


def test_snapshots_show_their_own_times_on_one_scale(draw):
    times = 1e6 + np.arange(7.0)
    picture = draw(on_grid(lambda t, x, y: (t - 1e6) * (2 + x), x=LINE, t=times, y=LINE))
    assert picture.titles == [f"u at t = {1000000 + t}" for t in (0, 2, 4, 6)]
    for t, axes in zip((0, 2, 4, 6), picture.panels, strict=True):
        x, _, values = picture.image(axes)
        assert values == pytest.approx(t * (2 + x))
        assert axes.images[0].get_clim() == (0, 18)


def test_a_few_times_are_curves_and_no_map(draw):
    picture = draw(on_grid(lambda t, x: t * x, t=[0, 0.5, 2], x=LINE))
    (axes,) = picture.panels
    assert not axes.images
    assert picture.lines(axes, "0.5")[0] == pytest.approx(np.c_[LINE, 0.5 * LINE])


def test_a_complex_curve_shows_its_modulus_and_parts_under_its_own_name(draw):
    picture = draw(Dataset({"t": LINE}, {"$h_$": 2 * np.exp(1j * LINE)}, True))
    wanted = {"|$h_$|": 2 + 0 * LINE, "Re $h_$": 2 * np.cos(LINE), "Im $h_$": 2 * np.sin(LINE)}
    for title, values in wanted.items():
        assert picture.panel(title).lines[0].get_ydata() == pytest.approx(values)


def test_slices_miss_the_plane_where_an_odd_field_vanishes(draw):
    line = np.linspace(-1, 1, 5)
    picture = draw(on_grid(lambda x, y, z: x * y * z, x=line, y=line, z=line))
    assert "x = y = z = -0.5" in picture.caption
    for axes in picture.panels:
        across, up, values = picture.image(axes)
        assert values == pytest.approx(-0.5 * across * up)


def test_a_cloud_shows_the_points_near_each_slice(draw):
    t, x, y = np.random.default_rng(0).random((3, 2000))
    picture = draw(Dataset({"t": t, "x": x, "y": y}, {"u": t}, False))
    assert "10% of them nearest" in picture.caption
    for time, axes in zip(np.linspace(0, 1, 4), picture.panels, strict=True):
        values = axes.collections[0].get_array()
        assert len(values) == 200
        assert np.abs(values - time).max() < 0.12


def test_data_with_an_unreadable_problem_are_still_drawn(draw):
    picture = draw(on_grid(lambda x: x**2, "not a problem", x=LINE))
    assert picture.panels[0].lines[0].get_ydata() == pytest.approx(LINE**2)
