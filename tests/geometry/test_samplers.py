import numpy as np
import pytest
from numpy.random import default_rng

from pdeloom.errors import InputError
from pdeloom.geometry import Ball, Box, Region, per_axis, sample_boundary, tensor_grid, unit_cube

METHODS = ["lattice", "sobol", "latin", "uniform", "grid"]
L_SHAPE = Region([[-1, 1]] * 2, "xy", holes={"corner": [Box([[0, 1]] * 2)]})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [0, 1, 1001])
def test_exact_counts_of_distinct_points_that_follow_the_seed(method, count):
    for draw in [
        lambda rng: L_SHAPE.sample(count, rng, method),
        lambda rng: sample_boundary(L_SHAPE.parts, count, rng, method)[0],
    ]:
        first, again, other = (draw(default_rng(seed)) for seed in (1, 1, 2))
        assert np.unique(first, axis=0).shape == (count, 2)
        assert L_SHAPE.contains(first).all()
        assert (first == again).all()
        assert count < 2 or (first != other).any()


@pytest.mark.parametrize("method", METHODS)
def test_points_are_even(method):
    centroid = L_SHAPE.sample(20_000, default_rng(0), method).mean(axis=0)
    assert centroid == pytest.approx([-1 / 6] * 2, abs=0.01)


@pytest.mark.parametrize("method", ["lattice", "sobol"])
@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_sequences_beat_random_points(method, d):
    def error(name):
        sets = [unit_cube(4096, d, default_rng(seed), name) for seed in range(10)]
        return np.linalg.norm([np.prod(points + 0.5, axis=1).mean() - 1 for points in sets])

    assert error(method) < error("uniform") / 3


def test_latin_fills_every_stratum():
    strata = np.sort(50 * unit_cube(50, 20, default_rng(0), "latin"), axis=0).astype(int)
    assert (np.arange(50) == strata.T).all()


def test_sets_side_by_side_fill_the_square():
    rng = default_rng(0)
    t, x = (unit_cube(2000, 1, rng)[:, 0] for _ in range(2))
    assert np.histogram2d(t, x, 8)[0].min() > 10


def test_ball_is_even_in_fifty_dimensions():
    region = Region([[-1, 1]] * 50, [f"x{i}" for i in range(50)], Ball([0] * 50, 1))
    points = region.sample(10_000, default_rng(0))
    assert np.cov(points.T) * 52 == pytest.approx(np.eye(50), abs=0.06)
    assert np.median(np.linalg.norm(points, axis=1) ** 50) == pytest.approx(0.5, abs=0.01)


def test_boundary_points_follow_measure():
    points, _ = sample_boundary(L_SHAPE.parts, 800, default_rng(0))
    counts = [np.count_nonzero(part.distance(points) < 1e-12) for part in L_SHAPE.parts]
    assert counts == [200, 100, 200, 100, 200]


def test_power_law_toward_a_corner():
    points = L_SHAPE.sample_toward([0, 0], 20_000, default_rng(0))
    assert L_SHAPE.contains(points).all()
    shares = np.array([0.1, 0.5, 0.9])
    assert np.quantile(np.abs(points), shares) == pytest.approx(shares**2.5, rel=0.03)


def test_per_axis_nodes_and_their_grid():
    nodes = per_axis([[0, 1], [2, 6]], [1, 2], default_rng(0), "grid")
    assert tensor_grid(nodes).tolist() == [[0.5, 3], [0.5, 5]]


@pytest.mark.parametrize(
    ("count", "method", "message"),
    [(5, "sobel", "Did you mean 'sobol'"), (-1, "latin", "whole number"), (99, "grid", r"2\^10")],
)
def test_bad_requests(count, method, message):
    with pytest.raises(InputError, match=message):
        unit_cube(count, 10, default_rng(0), method)
