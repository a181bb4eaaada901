import pickle
from math import gamma, pi, sqrt

import numpy as np
import pytest

from pdeloom.errors import InputError, UnsupportedError
from pdeloom.geometry import Airfoil, Ball, Box, Polygon, Region, sample_boundary


def cube(d, inside=None, low=-1, **holes):
    return Region([[low, 1]] * d, [f"x{i}" for i in range(d)], inside, holes)


def ball_volume(d):
    return pi ** (d / 2) / gamma(d / 2 + 1)


def measures(region):
    return {part.name: part.measure for part in region.parts}


DISC, QUADRANT = Ball([0, 0], 0.5), Box([[0, 1], [0, 1]])
LENS = pi / 6 - sqrt(3) / 8  # shared by discs of radius 0.5 whose centres are 0.5 apart
# name: (inside, holes, area, perimeter), on [-1, 1]²
PLANAR = {
    "l-shape": (None, [QUADRANT], 3, 8),
    "overhang": (None, [Box([[0, 5], [0, 5]])], 3, 8),
    "repeated": (None, [DISC, DISC], 4 - pi / 4, 8 + pi),
    "nested": (None, [Ball([0.25, 0], 0.25), DISC], 4 - pi / 4, 8 + pi),
    "tangent": (None, [Ball([-0.5, 0], 0.5), Ball([0.5, 0], 0.5)], 4 - pi / 2, 8 + 2 * pi),
    "overlapping": (None, [DISC, Ball([0.3, 0.4], 0.5)], 4 - pi / 2 + LENS, 8 + 4 * pi / 3),
    "corner": (None, [Ball([1, 1], 1)], 4 - pi / 4, 6 + pi / 2),
    "side by side": (None, [Box([[-0.5, 0], [0, 0.5]]), Box([[0, 0.5], [0, 0.5]])], 3.5, 11),
    "slot": (None, [DISC, Box([[0, 2], [-0.5, 0.5]])], 3 - pi / 8, 9 + pi / 2),
    "ring": (Ball([0, 0], 1), [DISC], 3 * pi / 4, 3 * pi),
    "half disc": (Ball([-1, 0], 1), [], pi / 2, 2 + pi),
    "clockwise": (Polygon([[-1, -1], [0, 1], [1, -1], [-1, -1]]), [], 2, 2 + 2 * sqrt(5)),
    "notch": (None, [Polygon([[-1, 2], [0, 0], [1, 2]])], 3.5, 7 + sqrt(5)),
}
SPATIAL = {
    "interval": (1, None, [Ball([0], 0.5), Box([[0.25, 1]])], 0.5, 2),
    "fichera": (3, None, [Box([[0, 1]] * 3)] * 2, 7, 24),
    "stacked": (3, None, [Box([[0, 1]] * 3), Box([[0, 1], [0, 1], [-1, 0.5]])], 6, 22),
    "bitten": (3, None, [Ball([1, 1, 1], 1)], 8 - pi / 6, 24 - pi / 4),
    "dimple": (3, None, [Ball([0, 0, 1.8], 1)], 8 - 0.112 * pi / 3, 24 + 0.04 * pi),
    "almost flat": (3, Ball([0, 0, -1e4], 1e4), [], 4, 16),
    "box in box": (3, Box([[0, 2]] * 3), [], 1, 6),
    "shell": (10, Ball([0] * 10, 1), [Ball([0] * 10, 0.5)], *(
        ball_volume(10) * np.array([1 - 0.5**10, 10 + 10 * 0.5**9])
    )),
    "ball": (50, Ball([0] * 50, 1), [], ball_volume(50), 50 * ball_volume(50)),
}  # fmt: skip


def moved(shape, scale, shift):
    if isinstance(shape, Ball):
        return Ball(scale * (shape.center + shift), scale * shape.radius)
    if isinstance(shape, Box):
        return Box(scale * (shape.bounds + shift))
    return shape and Polygon(scale * (shape.vertices + shift))


def check_boundary(region, step):
    rng = np.random.default_rng(0)
    points, normals = sample_boundary(region.parts, 4000, rng)
    assert region.contains(points).all()
    assert region.distance(points).max() < step / 100
    # A few points lie in cusps narrower than the step.
    assert region.contains(points - step * normals).mean() > 0.99
    assert region.contains(points + step * normals).mean() < 0.01
    flux = ((points - region.bounds.mean(axis=1)) * normals).sum(axis=1).mean()
    volume = flux * sum(measures(region).values()) / region.dimension
    assert volume / region.measure == pytest.approx(1, rel=0.01)
    assert region.contains(region.sample(500, rng)).all()
    for part in region.parts:
        points, normals = part.sample(20, rng)
        assert part.normals(points) == pytest.approx(normals, abs=1e-6)
        if part.face:
            assert (points[:, part.face[0]] == region.bounds[part.face]).all()


def check_outlines_join(region, tolerance):
    starts, ends = np.array([curve.at([0, 1]) for curve in region.outlines()]).transpose(1, 0, 2)
    assert np.linalg.norm(starts[:, None] - ends, axis=2).min(axis=0).max() < tolerance


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-7, 0.3), (1e4, 1e5)])
@pytest.mark.parametrize("name", PLANAR)
def test_planar_regions_are_exact_at_any_scale(name, scale, shift):
    inside, holes, area, perimeter = PLANAR[name]
    region = Region(
        moved(Box([[-1, 1]] * 2), scale, shift).bounds,
        "xy",
        moved(inside, scale, shift),
        {f"hole{i}": [moved(hole, scale, shift)] for i, hole in enumerate(holes)},
    )
    precision = 1e-14 * (1 + shift)
    assert region.measure / scale**2 == pytest.approx(area, rel=precision)
    assert sum(measures(region).values()) / scale == pytest.approx(perimeter, rel=precision)
    assert len(measures(region)) == len(region.parts)
    check_boundary(region, 1e-6 * scale)
    check_outlines_join(region, precision * scale)


@pytest.mark.parametrize("name", SPATIAL)
def test_regions_in_other_dimensions(name):
    d, inside, holes, volume, area = SPATIAL[name]
    region = cube(d, inside, **({"holes": holes} if holes else {}))
    assert region.measure / volume == pytest.approx(1, rel=2e-3)
    assert sum(measures(region).values()) / area == pytest.approx(1, rel=2e-3)
    check_boundary(pickle.loads(pickle.dumps(region)), 1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_random_holes_on_a_grid_where_much_coincides(seed):
    rng = np.random.default_rng(seed)
    spots = rng.integers(-3, 4, (7, 2)) / 4
    holes = [Ball(spot, rng.integers(1, 3) / 4) for spot in spots[:3]]
    holes += [Box(np.column_stack([spot, spot + 0.5])) for spot in spots[3:5]]
    holes += [Polygon(spots[5] + [[0, 0], [0.5, 0], [0, 0.5]])]
    holes += [Airfoil(Airfoil.naca("4415").points + spots[6])]
    region = cube(2, holes=holes)
    points = cube(2).sample(20_000, rng)
    is_free = np.min([hole.distance(points) for hole in holes], axis=0) > 0
    assert (region.contains(points) == is_free).all()
    assert region.measure == pytest.approx(4 * is_free.mean(), abs=0.015)
    check_outlines_join(region, 1e-13)


def test_l_shape_hole_owns_the_reentrant_edges_only():
    region = pickle.loads(pickle.dumps(cube(2, corner=[QUADRANT])))
    assert measures(region) == {"x0 = -1": 2, "x0 = 1": 1, "x1 = -1": 2, "x1 = 1": 1, "corner": 2}
    assert region.contains([[0, 0], [1, 0], [0, 0.5], [1 + 1e-12, -1]]).all()
    assert not region.contains([[1, 0.5], [1, 1], [0.5, 1], [np.nan, 0]]).any()
    assert region.distance([[1, 0.5], [-0.3, -0.4]]) == pytest.approx([0.5, 0.5])
    assert region.parts[-1].normals([[0, 0.5]]).tolist() == [[1, 0]]
    assert sum(curve.part.name == "corner" for curve in region.outlines()) == 2


def test_orthant_of_a_ball_in_twelve_dimensions():
    region = cube(12, Ball([0] * 12, 1), low=0)
    assert region.measure / (ball_volume(12) / 2**12) == pytest.approx(1)
    assert measures(region)["x3 = 0"] / (ball_volume(11) / 2**11) == pytest.approx(1)
    check_boundary(region, 1e-6)


def test_faces_are_sampled_where_their_measures_underflow():
    region = Region([[0, 0.01]] * 400, [f"x{i}" for i in range(400)])
    _, normals = sample_boundary(region.parts, 800, np.random.default_rng(0))
    assert (np.abs(normals).sum(axis=0) == 2).all()


def test_axes_of_very_different_lengths_have_their_own_tolerance():
    region = Region([[0, 1e-9], [1e9, 2e9]], "xy")
    assert region.contains([[1e-9, 2e9 + 0.1], [1.001e-9, 2e9]]).tolist() == [True, False]
    assert list(measures(region).values()) == [1e9, 1e9, 1e-9, 1e-9]


@pytest.mark.parametrize("d", [1, 2, 3])
def test_holes_that_remove_nothing_or_everything(d):
    for hole in [Ball([5] * d, 1), Box([[1, 2]] * d)]:
        with pytest.raises(InputError, match=r"'pin'.*removes nothing"):
            cube(d, pin=[hole])
    for hole in [Ball([0] * d, 3), Box([[-1, 1]] * d)]:
        with pytest.raises(InputError, match="whole domain"):
            cube(d, pin=[hole])
    with pytest.raises(InputError, match="whole domain"):
        cube(d, Ball([0] * d, 1), pin=[Ball([0] * d, 1)])
    with pytest.raises(InputError, match="keeps nothing"):
        cube(d, Ball([5] * d, 1))
    with pytest.raises(InputError, match="dimensions"):
        cube(d, pin=[Ball([0] * 4, 1)])


def test_a_surface_too_small_to_find_is_refused_not_dropped():
    with pytest.raises(UnsupportedError, match="too little"):
        cube(50, Ball([0.1] * 50, 2), low=0)


@pytest.mark.parametrize(
    ("vertices", "message"),
    [
        ([[0, 0], [1, 1], [1, 0], [0, 1]], r"meets itself at \(0.5, 0.5\)"),
        ([[0, 0], [2, 0], [2, 2], [1, 0], [0, 2]], r"meets itself at \(1, 0\)"),
        ([[0, 0], [1, 1], [2, 2]], "meets itself"),
        ([[0, 0], [1, 1], [0, 0]], "three different"),
    ],
)
def test_bad_polygons(vertices, message):
    with pytest.raises(InputError, match=message):
        Polygon(vertices)
