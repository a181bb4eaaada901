import json

import meshio
import numpy as np
import pytest

from pdeloom.datasets import Dataset, write_vtk
from pdeloom.errors import InputError


def grid(names):
    """A grid whose field spells its coordinates as digits."""
    axes = {name: np.arange(3.0 + k) for k, name in enumerate(names)}
    at = dict(zip(names, np.meshgrid(*axes.values(), indexing="ij"), strict=True))
    return Dataset(axes, {"u": sum(at[n] * 10 ** "xyzt".index(n) for n in names)}, True)


@pytest.mark.parametrize(
    ("names", "weights", "kind", "count"),
    [
        ("t", [1000, 0, 0], "line", 2),
        ("tx", [1, 1000, 0], "quad", 6),
        ("xyz", [1, 10, 100], "hexahedron", 24),
    ],
)
def test_values_sit_at_their_points_with_time_last(tmp_path, names, weights, kind, count):
    write_vtk(grid(names), tmp_path / "a.vtk")
    mesh = meshio.read(tmp_path / "a.vtk")
    assert np.array_equal(mesh.point_data["u"], mesh.points @ weights)
    corners = mesh.points[mesh.cells_dict[kind]]
    assert len(corners) == count
    cube = [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    assert (corners - corners[:, :1] == cube[: corners.shape[1]]).all()


def test_a_hole_has_no_cells(tmp_path):
    dataset = grid("xy")
    dataset.fields["u"][2, 3] = np.nan
    write_vtk(dataset, tmp_path / "a.vtk")
    mesh = meshio.read(tmp_path / "a.vtk")
    assert (len(mesh.points), len(mesh.cells_dict["quad"])) == (11, 5)
    assert np.array_equal(mesh.point_data["u"], mesh.points @ [1, 10, 0])


def test_scattered_complex_values(tmp_path):
    x, y = np.random.default_rng(0).random((2, 7))
    write_vtk(Dataset({"x": x, "y": y}, {"h": x + 1j * y}, False), tmp_path / "a.vtk")
    mesh = meshio.read(tmp_path / "a.vtk")
    assert len(mesh.cells_dict["vertex"]) == 7
    assert np.array_equal([mesh.point_data["h.re"], mesh.point_data["h.im"]], [x, y])
    assert np.array_equal(mesh.points.T[:2], [x, y])


@pytest.mark.parametrize("dataset", [grid("txyz"), Dataset(*grid("txyz").points(), False)])
def test_a_series_has_a_file_for_each_time(tmp_path, dataset):
    write_vtk(dataset, tmp_path / "a.vtk.series")
    steps = json.loads((tmp_path / "a.vtk.series").read_text())["files"]
    assert [step["time"] for step in steps] == [0, 1, 2]
    for step in steps:
        mesh = meshio.read(tmp_path / step["name"])
        assert len(mesh.points) == 4 * 5 * 6
        assert (mesh.point_data["u"] == mesh.points @ [1, 10, 100] + 1000 * step["time"]).all()


@pytest.mark.parametrize(
    ("names", "file", "message"),
    [
        ("txyz", "a.vtk", r"a\.vtk\.series"),
        ("xy", "a.vtk.series", "time"),
        ("x", "a.vtu", "end in"),
    ],
)
def test_what_a_name_cannot_hold_is_explained(tmp_path, names, file, message):
    with pytest.raises(InputError, match=message):
        write_vtk(grid(names), tmp_path / file)
