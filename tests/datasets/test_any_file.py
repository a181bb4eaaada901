"""Whatever a file holds, reading it gives data or an InputError that names the file."""

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from pdeloom.datasets import Dataset, read_data
from pdeloom.errors import InputError

from .test_reading import T, U, X, save_mat_73, save_npz

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
names = st.sampled_from(["t", "x", "X", "y", "u", "u.re", "u.im", "nu"])
targets = names | st.sampled_from(["0", "1", "nan", "u[x,t]", "u[t]", "u[]"])
mappings = st.dictionaries(names, targets, max_size=2)
wanted = st.sampled_from([(None, None), (["t", "x"], ["u"]), (["x"], ["u"])])


def check_read(path, axes=None, fields=None, mapping=None):
    try:
        dataset = read_data(path, axes, fields, mapping)
    except InputError as error:
        assert path.name in str(error) or "--map" in str(error)
        return None
    assert axes is None or list(dataset.axes) == axes
    return dataset


suffixes = st.sampled_from(["", " (m)", " @ t=0", " @ t=0.5", " @ nu=1, t=0", " @"])
cells = st.sampled_from(["0", "1", "1", "2", "-4.7E-15", "0,5", "NaN", "Inf", "1+2i", "", "a"])


@st.composite
def tables(draw):
    headings = draw(st.lists(st.builds(str.__add__, names, suffixes), min_size=1, max_size=4))
    row = st.lists(cells, min_size=len(headings), max_size=len(headings))
    between = draw(st.sampled_from([",", ";", "    "]))
    rows = map(between.join, [headings, *draw(st.lists(row, min_size=1, max_size=4))])
    return draw(st.sampled_from(["", "% Nodes: 2\n% "])) + "\n".join(rows)


@seeded
@given(tables(), wanted, mappings)
@example("y;x @ t=0.5\n2;a", (None, None), {})
def test_any_table_or_comsol_text(tmp_path, text, wanted, mapping):
    (tmp_path / "a.txt").write_text(text)
    check_read(tmp_path / "a.txt", *wanted, mapping)


arrays = st.builds(
    lambda shape, factor: np.arange(np.prod(shape, dtype=int)).reshape(shape) * factor,
    st.lists(st.integers(0, 3), max_size=3),
    st.sampled_from([1, 1, 0, 0.5, 1j, np.nan]),
)


@seeded
@given(st.dictionaries(names, arrays), wanted, mappings)
def test_arrays_of_any_names_and_shapes(tmp_path, arrays, wanted, mapping):
    check_read(save_npz(tmp_path / "a", arrays), *wanted, mapping)


def save_own(path, arrays):
    Dataset({"t": T, "x": X}, {"u": arrays["u"]}, True).save(path := path.with_suffix(".h5"))
    return path


# SciPy's reader of MATLAB 5 files is left out: a damaged type code can crash it.
@pytest.mark.parametrize("save", [save_npz, save_mat_73, save_own])
def test_any_damaged_byte(tmp_path, save):
    path = save(tmp_path / "a", {"t": T, "x": X, "u": U})
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for at in rng.choice(np.flatnonzero(list(whole)), 60):
        path.write_bytes(whole[:at] + rng.bytes(1) + whole[at + 1 :])
        dataset = check_read(path, ["t", "x"], ["u"])
        if dataset and path.suffix != ".mat":  # The other formats have checksums.
            np.testing.assert_array_equal(dataset.fields["u"], U)
