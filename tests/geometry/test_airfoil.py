from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from pdeloom.errors import InputError
from pdeloom.geometry import Airfoil, Region

POINTS = Airfoil.naca("2412").points[::6].round(6)


def lines(points, between=" "):
    return "".join(f"{x:.6f}{between}{y:.6f}\n" for x, y in points)


def lednicer(counts):
    return f"NACA 2412\n {counts}\n\n{lines(POINTS[20::-1])}\n{lines(POINTS[20:])}"


def area(airfoil):
    return 32 - Region([[-2, 6], [-2, 2]], "xy", holes={"wing": [airfoil]}).measure


def test_naca_follows_its_formula():
    integral = 0.2969 * 2 / 3 - 0.1260 / 2 - 0.3516 / 3 + 0.2843 / 4 - 0.1015 / 5
    assert area(Airfoil.naca("naca0015")) == pytest.approx(1.5 * integral, rel=1e-6)
    # At 40% of the chord the camber is 0.02 and half of the thickness is 0.058.
    assert np.abs(Airfoil.naca("2412").distance([[0.4, 0.078], [0.4, -0.038]])).max() < 1e-4


@pytest.mark.parametrize(
    "text",
    [
        "NACA 2412\n" + lines(POINTS),
        lines(POINTS[::-1], ","),
        "x;y\r\n" + lines(POINTS, ";").replace(".", ","),
        lednicer("21. 21."),
        "Y X\n" + lines(POINTS[:, ::-1]),
        lines(POINTS).replace("\n", " 0\n") + "End of file\n",
    ],
    ids=["selig", "clockwise csv", "decimal commas", "lednicer", "y first", "with z"],
)
def test_formats_give_the_same_points(text):
    assert (Airfoil.from_text(text).points == POINTS).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lednicer("21. 22."), "promises 21"),
        (lines(POINTS[:9]) + "0.5 O.1\n" + lines(POINTS[9:]), "Line 10"),
        ("title\nNaN 0.001\n" + lines(POINTS[1:]), "Line 2"),
        (lines(POINTS[:30]), "trailing edge"),
        (lines(np.roll(POINTS, 20, axis=0)), "trailing edge"),
        ("a title\n", "no points"),
    ],
    ids=["counts", "typo", "first point", "cut short", "from the nose", "empty"],
)
def test_bad_files(text, message):
    with pytest.raises(InputError, match=message):
        Airfoil.from_text(text)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.integers(0, 800), st.integers(0, 60), st.text("019.,;-e \n#x", max_size=8))
def test_any_edit_of_a_file_gives_an_airfoil_or_a_message(start, length, inserted):
    text = lednicer("21. 21.")
    with suppress(InputError):
        airfoil = Airfoil.from_text(text[:start] + inserted + text[start + length :])
        assert np.isfinite(airfoil.distance([[0.5, 0.2]])).all()


def test_an_open_trailing_edge_is_closed_by_a_base():
    # The formula leaves a gap of 0.003 at x = 1.
    distances = Airfoil.naca("0015").distance([[0.9995, 0], [1.001, 0]])
    assert distances == pytest.approx([-0.0005, 0.001])


def test_too_many_points_are_refused():
    with pytest.raises(InputError, match="limit of 20,000"):
        Airfoil(np.repeat(POINTS, 500, axis=0))


def joukowski():
    circle = -0.1 + 0.1j + (1.1 - 0.1j) * np.exp(1j * np.linspace(0, 2 * np.pi, 80))
    z = (circle + 1 / circle + 2) / 4
    return Airfoil(np.column_stack([z.real, z.imag]))


@pytest.mark.parametrize("airfoil", [Airfoil(POINTS), joukowski()], ids=["open", "cusp"])
def test_distance_agrees_with_a_dense_outline(airfoil):
    rng = np.random.default_rng(0)
    dense = np.concatenate([curve.at(np.linspace(0, 1, 50_000)) for curve in airfoil.curves()])
    points = rng.uniform([-0.5, -0.3], [1.5, 0.3], (3000, 2))
    distance = airfoil.distance(points)
    assert np.abs(distance) == pytest.approx(KDTree(dense).query(points)[0], abs=1e-5)
    assert 1.2 * (distance < 0).mean() == pytest.approx(area(airfoil), rel=0.2)
    assert (distance[points[:, 0] > 1.001] > 0).all()


def test_the_nose_is_smooth():
    upper, lower, base = Airfoil(POINTS).curves()
    assert upper.normals(upper.at(1)) == pytest.approx(lower.normals(lower.at(0)))
    assert base.is_straight


def test_published_w1015(published):
    airfoil = Airfoil.from_text((published / "hard-constraint" / "w1015.dat").read_text())
    assert airfoil.widths == pytest.approx([1, 0.15], abs=1e-3)
    assert np.abs(airfoil.distance(airfoil.points)).max() < 1e-12
