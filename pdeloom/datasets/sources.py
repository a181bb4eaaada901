"""The named arrays in a data file of any format, before any is taken for an axis or a field."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pdeloom.datasets.dataset import Arrays, Dataset
from pdeloom.datasets.files import read_text
from pdeloom.datasets.hdf5 import load_dataset, open_hdf5
from pdeloom.datasets.names import join_complex, split_complex
from pdeloom.datasets.spelling import UNSIGNED, is_number
from pdeloom.datasets.table import Table, read_table
from pdeloom.errors import InputError

_SETTING = re.compile(rf"([^\W\d][\w.]*)\s*=\s*([+-]?{UNSIGNED})")


@dataclass
class Source:
    """`faults` explains each array that was meant to be numbers, for when it is asked for.

    `stated_axes` are the arrays that the format itself marks as coordinates.
    """

    path: Path
    arrays: Arrays
    faults: dict[str, InputError] = field(default_factory=dict)
    stated_axes: tuple[str, ...] = ()
    dataset: Dataset | None = None
    table: Table | None = None

    def __post_init__(self) -> None:
        try:
            self.arrays = join_complex({name: v.squeeze() for name, v in self.arrays.items()})
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        if not self.names:
            raise InputError(f"{self.path} holds no arrays of numbers.")

    @property
    def names(self) -> list[str]:
        return [*self.arrays, *self.faults]

    @property
    def names_and_parts(self) -> list[str]:
        return list(dict.fromkeys([*self.names, *split_complex(self.arrays)]))

    def array(self, name: str) -> np.ndarray:
        if name in self.faults:
            raise self.faults[name]
        return (split_complex(self.arrays) | self.arrays)[name]

    def coordinate(self, name: str) -> np.ndarray:
        """An array that must be finite and real."""
        if self.table and name in self.table.columns:
            self.table.column(name)  # Only the table can name the line of a bad cell.
        values = self.array(name)
        if (bad := ~np.isfinite(values) | (values.imag != 0)).any():
            raise InputError(
                f"{self.path}: value {bad.argmax() + 1} of the axis '{name}' is "
                f"{values.flat[bad.argmax()]}, not a finite real number."
            )
        return values.real


def open_source(path: str | Path) -> Source:
    import h5py

    path = Path(path)
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return Source(path, _read_npz(path))
    if suffix == ".mat":
        return Source(path, _read_mat_73(path) if h5py.is_hdf5(path) else _read_mat_5(path))
    if suffix in (".h5", ".hdf5") or h5py.is_hdf5(path):
        dataset = load_dataset(path)
        coordinates, fields = dataset.points()
        return Source(path, coordinates | fields, stated_axes=tuple(coordinates), dataset=dataset)
    if suffix in (".npy", ".ods", ".xls", ".xlsx"):
        raise InputError(f"Cannot read {path}: save it as CSV, npz or .mat, with named columns.")
    return _read_columns(path)


def _read_npz(path: Path) -> Arrays:
    from numpy.lib.npyio import NpzFile

    arrays = {}
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            for name in archive.files:
                try:
                    arrays[name] = archive[name]
                except ValueError as error:
                    # Pickled objects are left unread; the arrays beside them are still of use.
                    if "allow_pickle" not in str(error):
                        raise
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or is not an npz file: {error}") from error
    return dict(_numeric(arrays))


def _read_mat_5(path: Path) -> Arrays:
    from scipy.io import loadmat

    try:
        variables = loadmat(path, simplify_cells=True)
    except Exception as error:  # SciPy raises almost every kind of error on a damaged file.
        raise InputError(f"{path} is damaged or is not a MATLAB file: {error}") from error
    return dict(_numeric({k: v for k, v in variables.items() if not k.startswith("__")}))


def _read_mat_73(path: Path) -> Arrays:
    import h5py

    arrays = {}

    def collect(name: str, item: h5py.HLObject) -> None:
        kind = np.asarray(item.attrs.get("MATLAB_class", ""), dtype=str).item()
        is_numeric = re.fullmatch(r"double|single|u?int\d+", kind)
        is_variable = isinstance(item, h5py.Dataset) and not name.startswith("#")
        if is_variable and is_numeric and "MATLAB_empty" not in item.attrs:
            values = item[...]
            if values.dtype.names == ("real", "imag"):
                values = values["real"] + 1j * values["imag"]
            # MATLAB stores columns first, so HDF5 shows the axes reversed.
            arrays[name.replace("/", ".")] = values.T

    with open_hdf5(path) as file:
        file.visititems(collect)
    return dict(_numeric(arrays))


def _numeric(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The arrays of numbers, with a struct's members as `name.member`."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _numeric(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float | complex):
            array = np.asarray(value)
            if array.dtype.kind in "iufc" and array.size:
                yield prefix + name, array


def _read_columns(path: Path) -> Source:
    table = read_table(read_text(path), str(path))
    columns, faults = {}, {}
    for name, cells in table.columns.items():
        is_remarks = cells.dtype == object and not any(map(is_number, cells[:100]))
        if not is_remarks:
            try:
                columns[name] = table.values(name)
            except InputError as error:
                faults[name] = error
    if not any("@" in name and _SETTING.search(name) for name in (*columns, *faults)):
        return Source(path, columns, faults, table=table)
    if faults:
        raise next(iter(faults.values()))
    return _stack_settings(path, columns)


def _stack_settings(path: Path, columns: Arrays) -> Source:
    """Turn COMSOL's `u @ t=0`, `u @ t=0.1`, … into one long column `u` beside a column `t`."""
    shared: Arrays = {}
    members: dict[tuple[tuple[str, float], ...], Arrays] = {}
    for heading, values in columns.items():
        name, _, suffix = (part.strip() for part in heading.partition("@"))
        settings = tuple((key, float(value)) for key, value in _SETTING.findall(suffix))
        member = members.setdefault(settings, {}) if settings else shared
        if name in member:
            raise InputError(
                f"{path}: two columns are '{heading}'. Export each once, or with more digits."
            )
        member[name] = values
    blocks = [
        {key: np.full(len(values), value) for key, value in settings} | member | shared
        for settings, member in members.items()
    ]
    if any(block.keys() != blocks[0].keys() for block in blocks):
        raise InputError(f"{path}: the columns marked with @ differ from one setting to the next.")
    stacked = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    return Source(path, stacked, stated_axes=tuple(key for key, _ in next(iter(members))))
