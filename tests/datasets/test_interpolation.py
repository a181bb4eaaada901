import numpy as np
import pytest

from pdeloom.datasets import Dataset
from pdeloom.errors import InputError


def wave(x, y):
    return np.sin(2 * x + 1) * np.exp(1j * y)


def sampled(count, is_inside, scale=1.0):
    nodes = np.linspace(-1, 1, count)
    x, y = np.meshgrid(nodes, nodes, indexing="ij")
    values = np.where(is_inside(x, y), wave(x, y), np.nan)
    return Dataset({"x": scale * nodes, "y": scale * nodes}, {"h": values}, True)


def square(x, y):
    return np.ones_like(x, dtype=bool)


def l_shape(x, y):
    return (x < 1e-14) | (y < 1e-14)


def ring(x, y):
    return np.hypot(x, y) >= 0.4


def random_points(count=3000):
    return np.random.default_rng(0).uniform(-1, 1, (2, count))


@pytest.mark.parametrize("is_inside", [square, l_shape, ring])
def test_grids_converge_at_sixth_order_up_to_the_edge_of_a_hole(is_inside):
    x, y = random_points()
    errors = [np.nanmax(abs(sampled(n, is_inside)(x=x, y=y)["h"] - wave(x, y))) for n in (21, 41)]
    assert np.log2(errors[0] / errors[1]) > 5.3
    assert errors[1] < 1e-7


@pytest.mark.parametrize("scale", [1e-9, 1, 1e6])
def test_nan_marks_the_outside_and_nothing_more(scale):
    x, y = 1.1 * random_points()
    x[:100], y[100:200] = 0, 0  # the two edges of the notch belong to the domain
    values = sampled(11, l_shape, scale)(x=scale * x, y=scale * y)["h"]
    inside = l_shape(x, y) & (abs(x) <= 1) & (abs(y) <= 1)
    assert np.array_equal(np.isfinite(values), inside)
    assert abs(values - wave(x, y))[inside].max() < 1e-3


@pytest.mark.parametrize("is_inside", [square, ring])
def test_a_grid_is_exact_at_its_nodes(is_inside):
    dataset = sampled(15, is_inside)
    coordinates, fields = dataset.points()
    np.testing.assert_array_equal(dataset(**coordinates)["h"], fields["h"])


def test_a_strip_one_cell_wide_is_linear():
    dataset = Dataset({"x": np.arange(8)}, {"u": [np.nan] * 3 + [1, 3] + [np.nan, 7, np.nan]}, True)
    np.testing.assert_equal(dataset(x=[2.9, 3.25, 4.1, 6])["u"], [np.nan, 1.5, np.nan, 7])


def test_descending_and_single_valued_axes_and_rounded_ends():
    x = np.linspace(1, 0, 9)
    dataset = Dataset({"t": [2.0], "x": x}, {"u": x[None] ** 3}, True)
    values = dataset(t=[[2], [2.1]], x=[-4.7e-15, 0.3, 1.001])["u"]
    np.testing.assert_allclose(values, [[0, 0.027, np.nan], [np.nan] * 3], atol=1e-15)


def test_steps_over_decades_do_not_overshoot():
    dataset = Dataset({"nu": [1e-3, 1e-2, 1e-1, 1]}, {"u": [3, 2, 1, 0]}, True)
    assert dataset(nu=0.55)["u"] == pytest.approx(0.5)


def test_scattered_data_are_exact_at_nodes_linear_between_and_nan_beyond():
    x, y = random_points(300)
    dataset = Dataset({"x": 1e-6 * x, "y": y}, {"plane": 2 * x - y, "h": wave(x, y)}, False)
    assert np.array_equal(dataset(x=1e-6 * x, y=y)["h"], wave(x, y))
    np.testing.assert_allclose(dataset(x=0.5e-6 * x, y=0.5 * y)["plane"], x - y / 2, atol=1e-13)
    assert np.isnan(dataset(x=[2e-6, np.nan], y=0)["plane"]).all()
    assert Dataset({"x": [2, 0, 1]}, {"u": [4, 0, 1]}, False)(x=1.5)["u"] == 2.5


def test_points_on_a_line_are_not_spread_over_the_plane():
    line = np.linspace(0, 1, 9)
    with pytest.raises(InputError, match="one line"):
        Dataset({"x": line, "y": line}, {"u": line}, False)(x=0.2, y=0.7)


def test_an_evaluator_gets_flat_coordinates_and_replaces_interpolation():
    def evaluator(at):
        assert at["x"].shape == at["t"].shape == (6,)
        return {"u": at["t"] * at["x"]}

    dataset = Dataset({"t": [0], "x": [0]}, {"u": [[0]]}, True, evaluator=evaluator)
    assert dataset(t=[[1], [2]], x=[1, 2, 3])["u"].tolist() == [[1, 2, 3], [2, 4, 6]]


@pytest.mark.parametrize(
    ("coordinates", "message"),
    [({"x": 0}, "value for y"), ({"x": 0, "Y": 0}, "'y'"), ({"x": [0] * 2, "y": [0] * 3}, "broad")],
)
def test_wrong_coordinates_are_explained(coordinates, message):
    with pytest.raises(InputError, match=message):
        sampled(5, square)(**coordinates)


def test_a_field_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match=r"\(3, 2\), not \(2, 3\)"):
        Dataset({"t": [0, 1], "x": [0, 1, 2]}, {"u": np.zeros((3, 2))}, True)
