import gc
import weakref
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray

from pdeloom.datasets import Dataset, atomic_path, load_dataset, read_data, sweep_writer
from pdeloom.errors import InputError
from pdeloom.problems import Problem

X, T = np.linspace(-1, 1, 5), np.linspace(0, 1, 3)


def grid(scale=1.0, **origin):
    u = scale * np.outer(X, T + 1)
    u[0, 0] = np.nan
    return Dataset({"x": X, "t": T}, {"u": u, "h": u * (1 - 2j)}, True, **origin)


def scattered(scale=1.0):
    return Dataset({"y": X**2, "x": X}, {"u": scale * X}, False)


def opened(path):
    return xarray.load_dataset(path, engine="h5netcdf")


@pytest.mark.parametrize("dataset", [grid(), scattered()])
def test_a_saved_dataset_comes_back_whole(dataset, tmp_path):
    files = {"../tables/k.csv": "x,κ\n" + "0.1,0.2\n" * 20_000, "empty.csv": ""}
    origin = {"problem": "# é\n" * 30_000, "solver": "ode", "error_estimate": 1e-9, "files": files}
    replace(dataset, **origin).save(tmp_path / "a.h5")
    loaded = load_dataset(tmp_path / "a.h5")
    assert (list(loaded.axes), list(loaded.fields)) == (list(dataset.axes), list(dataset.fields))
    assert loaded.is_grid == dataset.is_grid
    assert {name: getattr(loaded, name) for name in origin} == origin
    np.testing.assert_equal(loaded.axes | loaded.fields, dataset.axes | dataset.fields)


def test_xarray_sees_a_grid_with_named_dimensions(tmp_path):
    grid(problem="text", solver="ode", error_estimate=1e-7, files={"k": "1"}).save(
        tmp_path / "a.h5"
    )
    data = opened(tmp_path / "a.h5")
    assert set(data.coords) == {"x", "t"}
    assert set(data.data_vars) == {"u", "h.re", "h.im"}
    assert data["u"].dims == ("x", "t")
    assert data["h.im"].sel(x=0.5, t=1) == -2
    assert (data.format_version, data.problem, data.solver) == (1, "text", "ode")
    assert data.error_estimate == 1e-7


def test_xarray_sees_scattered_points_along_node(tmp_path):
    scattered().save(tmp_path / "a.h5")
    data = opened(tmp_path / "a.h5")
    assert dict(data.sizes) == {"node": 5}
    assert (set(data.coords), set(data.data_vars)) == ({"x", "y"}, {"u"})
    assert load_dataset(tmp_path / "a.h5").error_estimate is None


def test_a_file_of_version_1_still_opens():
    """Every release must read this file, so it is never written again."""
    stored = load_dataset(Path(__file__).parent / "stored" / "version-1.h5")
    (t, x), (h,) = (each.values() for each in stored.points())
    assert (list(stored.axes), list(stored.fields), stored.shape) == (["t", "x"], ["h"], (3, 5))
    np.testing.assert_allclose(h, np.exp(-1j * t) * np.sin(x), atol=1e-14)
    assert (stored.solver, stored.error_estimate < 1e-12) == ("closed-form", True)
    assert Problem.from_text(stored.problem, stored.files).is_complex


def test_a_newer_format_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        load_dataset(tmp_path / "a.h5")


def test_foreign_and_damaged_files_are_explained(tmp_path):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file["u"] = X
    with pytest.raises(InputError, match="not a pdeloom dataset"):
        load_dataset(path)

    grid().save(path)
    whole = path.read_bytes()
    with h5py.File(path) as file:
        at = file["u"].id.get_chunk_info(0).byte_offset + 20
    for damaged in (b"x,u\n", whole[:-500], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            load_dataset(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_written_file_has_ordinary_permissions(tmp_path):
    (tmp_path / "plain").touch()
    grid().save(tmp_path / "new" / "a.h5")
    assert (tmp_path / "new" / "a.h5").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_place_that_cannot_be_written_is_explained(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file" / "a.h5"):
        with pytest.raises(InputError, match="Cannot write"):
            grid().save(path)


def test_a_sweep_takes_members_in_any_order_and_keeps_none(tmp_path):
    path, values, members = tmp_path / "a.h5", [0.3, 0.1, 0.2], []
    with sweep_writer(path, "nu", values) as write:
        for index in (2, 0, 1):
            member = grid(values[index], problem=f"no. {index}", error_estimate=[1, 3, 2][index])
            write(index, member)
            members.append(weakref.ref(member.fields["u"]))
        del member
        gc.collect()
        assert not any(reference() is not None for reference in members)
    data = opened(path)
    assert set(data.variables) == {"nu", "x", "t", "u", "h.re", "h.im"}
    assert data["u"].dims == ("nu", "x", "t")
    np.testing.assert_equal(data["u"].sel(nu=0.1).values, grid(0.1).fields["u"])
    assert (data.error_estimate, data.problem) == (3, "no. 0")
    details = xarray.load_dataset(path, engine="h5netcdf", group="sweep-members")
    assert details["error_estimate"].values.tolist() == [1, 3, 2]
    assert load_dataset(path)(nu=0.25, x=1, t=1)["u"] == pytest.approx(0.5)

    one = read_data(path, ["x", "t"], ["u"], {"nu": "0.2"})
    np.testing.assert_equal(one.fields, {"u": grid(0.2).fields["u"]})
    with pytest.raises(InputError, match="also varies along 'nu'"):
        read_data(path, ["x", "t"], ["u"])


def test_a_sweep_of_two_parameters_on_scattered_points(tmp_path):
    with sweep_writer(tmp_path / "a.h5", "a", [1, 2], b=[3, 5, 7]) as write:
        for index, scale in enumerate([3, 5, 7, 6, 10, 14]):
            write(index, scattered(scale))
    assert opened(tmp_path / "a.h5")["u"].dims == ("a", "b", "node")
    at, fields = load_dataset(tmp_path / "a.h5").points()
    assert fields["u"].tolist() == (at["a"] * at["b"] * at["x"]).tolist()
    assert len(fields["u"]) == 30


def test_an_unfinished_or_uneven_sweep_leaves_no_file(tmp_path):
    path = tmp_path / "a.h5"
    with pytest.raises(ValueError, match="never written"), sweep_writer(path, "c", [1, 2]) as write:
        write(0, grid())
    with pytest.raises(InputError, match=r"c = 2.*x differ"), sweep_writer(path, "c", [1, 2]) as w:
        w(0, grid())
        w(1, replace(grid(), axes={"x": 2 * X, "t": T}))
    assert not list(tmp_path.iterdir())
