import re

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from pdeloom.datasets import Dataset, parse_mapping, read_data, read_pair, write_csv
from pdeloom.errors import InputError

T, X, X_SQUARE = np.linspace(0, 1, 3), np.linspace(-1, 2, 4), np.linspace(-1, 2, 3)


def truth(t, x):
    return 10 * t + x


U, U_SQUARE = truth(T[:, None], X), truth(T[:, None], X_SQUARE)


def save_npz(path, arrays):
    np.savez(path := path.with_suffix(".npz"), **arrays)
    return path


def save_mat_5(path, arrays):
    savemat(path := path.with_suffix(".mat"), arrays)
    return path


def save_mat_73(path, arrays):
    """As MATLAB does: HDF5 behind a 512-byte header, columns first, complex as a compound."""
    with h5py.File(path := path.with_suffix(".mat"), "w", userblock_size=512) as file:
        for name, values in arrays.items():
            stored = np.atleast_2d(values).T
            if np.iscomplexobj(stored):
                stored = np.rec.fromarrays([stored.real, stored.imag], names="real,imag")
            file[name] = stored
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
        file["title"] = np.frombuffer("run".encode("utf-16-le"), "u2")
        file["title"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


@pytest.fixture(params=[save_npz, save_mat_5, save_mat_73])
def save(request, tmp_path):
    return lambda **arrays: request.param(tmp_path / "a", arrays)


@pytest.fixture
def text_file(tmp_path):
    def write(text, name="a.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def read(path, mapping="", axes=("t", "x"), fields=("u",)):
    return read_data(path, axes, fields, parse_mapping(mapping))


def assert_true(dataset, count=12):
    coordinates, fields = dataset.points()
    assert list(coordinates) == ["t", "x"]
    assert len(fields["u"]) == count
    np.testing.assert_allclose(fields["u"], truth(**coordinates), atol=1e-13)


MESH_T, MESH_X = np.meshgrid(T, X, indexing="ij")


@pytest.mark.parametrize(
    "arrays",
    [
        {"t": T, "x": X, "u": U, "nu": 0.1},
        {"t": T[:, None], "x": X[::-1], "u": U.T[::-1]},
        {"T": MESH_T.T, "X": MESH_X.T, "U": U.T},
        {"t": MESH_T, "x": MESH_X, "u": U.T},
        {"t": MESH_T.ravel(), "x": MESH_X.ravel(), "u": U.reshape(-1, 1)},
    ],
    ids=["vectors", "transposed", "meshgrid", "transposed meshgrid", "columns"],
)
def test_orientation_comes_from_the_lengths(save, arrays):
    dataset = read(save(**arrays))
    assert dataset.is_grid
    assert_true(dataset)


def test_a_square_grid_is_refused_until_its_order_is_stated(save):
    path = save(tt=T, x=X_SQUARE, usol=U_SQUARE.T)
    with pytest.raises(InputError, match="equal lengths") as refusal:
        read(path, "u=usol,t=tt")
    wrong, right = re.findall(r'--map "(.*?)"', str(refusal.value))
    assert_true(read(path, right), 9)
    assert_true(read(path, "u = usol[x, tt], t = tt"), 9)
    assert np.array_equal(read(path, wrong).fields["u"], U_SQUARE.T)


def test_a_square_meshgrid_shows_its_own_order(save):
    t, x = np.meshgrid(T, X_SQUARE)
    assert_true(read(save(t=t, x=x, u=truth(t, x))), 9)


def test_scattered_nodes_at_several_times(save):
    y = X**2
    dataset = read(save(t=T, x=X, y=y, u=U.T + y[:, None]), axes=("t", "x", "y"))
    at, fields = dataset.points()
    assert not dataset.is_grid
    assert fields["u"].tolist() == (truth(at["t"], at["x"]) + at["x"] ** 2).tolist()


def test_complex_arrays_and_their_parts(save):
    path = save(t=T, x=X, h=U.T * (1 + 2j), a=U, b=2 * U.T)
    for mapping in ("", "h.re=a,h.im=b"):
        assert np.array_equal(read(path, mapping, fields=["h"]).fields["h"], U * (1 + 2j))
    assert_true(read(path, "u=h.re"))


def test_the_message_for_unmatched_names_holds_the_map_that_works(save):
    path = save(tt=T, x=X, uu=U)
    with pytest.raises(InputError, match=r"uu \(3 × 4\)") as refusal:
        read(path)
    assert_true(read(path, re.search(r'--map "(.*?)"', str(refusal.value))[1]))


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ("u=uuu", "Did you mean 'uu'"),
        ("uu=u", "has no 'u'"),
        ("w=uu", "name on the left"),
        ("u=uu[x,t]", r"would be \(4, 3\)"),
        ("u=uu[t,t]", "different axes"),
        ("u=uu[t,x", "not of the form"),
        ("u", "not of the form"),
        ("u=uu,u=uu", "twice"),
        ("u.re=uu", "both"),
        ("u=3", "not a value"),
        ("u=short", "does not fit"),
        ("u=uu,t=0.7", "nearest is 0.5"),
        ("u=uu,nu=1", "has no 'nu'"),
    ],
)
def test_a_wrong_mapping_is_explained(tmp_path, mapping, message):
    path = save_npz(tmp_path / "a", {"t": T, "x": X, "uu": U, "short": U[:, :2]})
    with pytest.raises(InputError, match=message):
        read(path, mapping)


def test_pickles_are_never_loaded(tmp_path):
    path = save_npz(tmp_path / "a", {"t": T, "x": X, "u": U, "v": U.astype(object)})
    assert list(read(path, fields=["u", "v"]).fields) == ["u"]


def test_members_of_a_matlab_struct(tmp_path):
    path = save_mat_5(tmp_path / "a", {"s": {"t": T, "x": X, "u": U, "title": "run"}})
    assert_true(read(path, "t=s.t,x=s.x,u=s.u"))


def test_a_cut_file_is_explained(save):
    path = save(t=T, x=X, u=U)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_text_with_some_of_the_fields_in_any_order(text_file):
    dataset = read(text_file("Run 1\nU (K);note;x;t\n5,5;a;0,5;0,5\n11;;1;1\n"), fields=["u", "v"])
    assert list(dataset.fields) == ["u"]
    assert_true(dataset, 2)


def test_a_temperature_is_not_taken_for_the_time(text_file):
    path = text_file("x,T\n0,300\n1,310\n")
    with pytest.raises(InputError, match="no axis t"):
        read(path, fields=["T"])
    assert read(path, "t=2", fields=["T"])(t=2, x=1)["T"] == 310
    assert (list(read_data(path).axes), list(read_data(path).fields)) == (["x"], ["T"])


def test_a_mistyped_cell_does_not_make_its_field_vanish(text_file):
    with pytest.raises(InputError, match="line 3, column 'v'"):
        read(text_file("t,x,u,v\n0,0,0,1\n0,1,1,l\n0,2,2,1\n"), fields=["u", "v"])


@pytest.mark.parametrize(
    ("rows", "message"), [("0,0,1\n0,,2\n", "line 3.*empty"), ("0,0,\n0,1,nan\n", "throughout")]
)
def test_missing_coordinates_and_empty_fields_are_refused(text_file, rows, message):
    with pytest.raises(InputError, match=message):
        read(text_file("t,x,u\n" + rows))


def test_columns_without_a_header_are_mapped_by_position(text_file):
    assert_true(read(text_file("2 0.5 7\n3 1 13\n"), "x=1,t=2,u=3"), 2)


@pytest.mark.parametrize("axis", ["t", "nu"])
def test_an_axis_that_nobody_asked_for_is_not_ignored(text_file, axis):
    path = text_file(f"{axis},x,u\n1,0,5\n1,1,6\n2,0,7\n2,1,8\n")
    with pytest.raises(InputError, match=f"also varies along '{axis}'"):
        read(path, axes=["x"])
    assert read(path, f"{axis}=2", axes=["x"]).fields["u"].tolist() == [7, 8]


@pytest.mark.parametrize(
    "header",
    [
        "% X      u (m/s) @ t=0     v (1) @ t=0     u (m/s) @ t=0.5     v (1) @ t=0.5",
        "% X u (m/s) @ t=0, Re=10 v @ t=0, Re=10 u (m/s) @ t=5E-1, Re=10 v @ t=5E-1, Re=10",
        "% X    u (m/s) @ t=0 s    flow rate @ t=0 s   u (m/s) @ t=0.5 s  flow rate @ t=0.5 s",
    ],
)
def test_comsol_time_runs_across_columns(text_file, header):
    rows = "-4.7E-15    0   9   5   9\n1    1   9   6   9\n"
    dataset = read(text_file(f"% Nodes:   2\n% Description: 因变量 u\n{header}\n{rows}"))
    assert dataset.axes["t"].tolist() == [0, 0.5]
    assert_true(dataset, 4)


def test_our_own_file_is_renamed_and_reordered_and_keeps_its_origin(tmp_path):
    own = Dataset({"x": X_SQUARE, "t": T}, {"c": U_SQUARE.T}, True, "text", error_estimate=1e-8)
    own.save(tmp_path / "a.h5")
    dataset = read(tmp_path / "a.h5", "u=c")
    assert_true(dataset, 9)
    assert (dataset.problem, dataset.error_estimate) == ("text", 1e-8)


def test_exported_csv_reads_back_as_the_same_grid(tmp_path):
    h = np.where(U > 0, U / 3 * (1 + 1j), np.nan)
    write_csv(Dataset({"t": T, "x": X}, {"h": h}, True), tmp_path / "a.csv")
    np.testing.assert_array_equal(read_data(tmp_path / "a.csv").fields["h"], h)


def test_two_files_agree_on_names_whichever_comes_first(tmp_path):
    own, other = tmp_path / "a.h5", save_mat_5(tmp_path / "b", {"tt": T, "x": X, "uu": U.T})
    Dataset({"t": T, "x": X}, {"u": U, "v": U}, True).save(own)
    for pair in ((own, other), (other, own)):
        for dataset in read_pair(*pair, {"t": "tt", "u": "uu"}):
            assert list(dataset.fields) == ["u"]
            assert_true(dataset)
    with pytest.raises(InputError, match="neither"):
        read_pair(own, other, {"u": "w"})


def test_two_foreign_files_use_conventional_axes(tmp_path, text_file):
    table = text_file("t,X,u,error\n0.5,0,5,1\n1,1,11,1\n")
    first, second = read_pair(table, save_npz(tmp_path / "b", {"t": T, "x": X, "U": U}))
    assert_true(first, 2)
    assert second(**first.points()[0])["u"].tolist() == [5, 11]


def test_a_column_is_not_compared_with_itself(text_file):
    path = text_file("x,u,exact\n0,1,2\n1,3,4\n")
    first, second = read_pair(path, path, {"u": "exact"})
    assert (first.fields["u"].tolist(), second.fields["u"].tolist()) == ([1, 3], [2, 4])


@pytest.mark.parametrize(
    ("name", "mapping", "shape", "start"),
    [
        ("raissi-pinns/burgers_shock.mat", "u=usol", (100, 256), lambda x: -np.sin(np.pi * x)),
        ("raissi-pinns/AC.mat", "u=uu,t=tt", (201, 512), lambda x: x**2 * np.cos(np.pi * x)),
        ("raissi-pinns/NLS.mat", "u=uu,t=tt", (201, 256), lambda x: 2 / np.cosh(x)),
        ("pinnacle/burgers1d.dat", "", (11, 101), lambda x: -np.sin(np.pi * x)),
    ],
)
def test_published_evolutions_begin_at_their_initial_values(published, name, mapping, shape, start):
    dataset = read(published / name, mapping)
    x = np.linspace(-0.9, 0.9, 7)
    assert dataset.shape == shape
    assert np.iscomplexobj(dataset.fields["u"]) == ("NLS" in name)
    np.testing.assert_allclose(dataset(t=0, x=x)["u"], start(x), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "fields", "count", "edge", "value"),
    [
        ("hard-constraint/case2_airfoil.txt", "uvp", 13651, ("x", -2), lambda x: 1),
        ("pinnacle/lid_driven_a4.dat", "uvp", 10201, ("y", 1), lambda x: 4 * x * (1 - x)),
        ("pinnacle/poisson1_cg_data.dat", "u", 1246, ("y", 0.5), lambda x: 1),
    ],
)
def test_published_meshes_meet_their_boundary_values(published, name, fields, count, edge, value):
    at, values = read(published / name, axes=["x", "y"], fields=list("uvp")).points()
    on_edge = abs(at[edge[0]] - edge[1]) < 1e-12
    assert ("".join(values), len(at["x"])) == (fields, count)
    assert on_edge.sum() > 10
    np.testing.assert_allclose(values["u"][on_edge], value(at["x"][on_edge]), atol=1e-3)
