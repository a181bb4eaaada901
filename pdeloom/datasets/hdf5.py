"""Datasets as HDF5 files that netCDF readers, xarray among them, open with named dimensions."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pdeloom.datasets.dataset import Arrays, Dataset
from pdeloom.datasets.files import atomic_path
from pdeloom.datasets.names import join_complex, split_complex
from pdeloom.errors import InputError

if TYPE_CHECKING:
    import h5py

FORMAT_VERSION = 1
_NODE = "node"
# Not an identifier, so no axis or field can have this name.
_FILES = "problem-files"
# netCDF's mark for a dimension that has no coordinate values.
_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."


def save_dataset(dataset: Dataset, path: str | Path) -> None:
    with create_hdf5(path) as file:
        create_arrays(file, dataset, {})
        for name, values in split_complex(dataset.fields).items():
            file[name][...] = values
        write_origin(file, dataset)


def load_dataset(path: str | Path) -> Dataset:
    """Read a file that `Dataset.save` or `sweep_writer` wrote."""
    with open_hdf5(path) as file:
        refuse_newer(file, FORMAT_VERSION)
        if not {"format_version", "axes", "fields"} <= file.attrs.keys():
            raise InputError(f"{path} is an HDF5 file, but not a pdeloom dataset.")
        axes = {name: file[name][...] for name in _names(file, "axes")}
        fields = join_complex({name: file[name][...] for name in _names(file, "fields")})
        is_grid = _NODE in axes | fields or _NODE not in file
        if not is_grid:
            swept = [name for name in axes if file[name].is_scale]
            axes, fields = _flatten_sweep(axes, fields, swept)
        estimate = float(file.attrs["error_estimate"])
        return Dataset(
            axes,
            fields,
            is_grid,
            problem=file.attrs["problem"],
            solver=file.attrs["solver"],
            error_estimate=None if np.isnan(estimate) else estimate,
            files=dict(file[_FILES].attrs) if _FILES in file else {},
        )


def refuse_newer(file: h5py.File, newest: int) -> None:
    if (version := int(file.attrs.get("format_version", 0))) > newest:
        raise InputError(
            f"{file.filename} has format version {version}, and this pdeloom reads up to "
            f"{newest}. Upgrade pdeloom."
        )


@contextmanager
def open_hdf5(path: str | Path) -> Iterator[h5py.File]:
    """Open for reading. Damage may show only when an array is read, so the block is covered too."""
    import h5py

    if not Path(path).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    try:
        with h5py.File(path, "r") as file:
            yield file
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged or is not an HDF5 file: {error}") from error


@contextmanager
def create_hdf5(path: str | Path) -> Iterator[h5py.File]:
    """A new file, which replaces `path` only once it is whole."""
    with atomic_path(path) as temporary, assemble_hdf5(temporary) as file:
        yield file


@contextmanager
def assemble_hdf5(path: Path) -> Iterator[h5py.File]:
    """A file that is built in memory, since HDF5 crashes the process if it meets a full disk."""
    import h5py

    image = io.BytesIO()
    with h5py.File(image, "w", track_order=True) as file:
        yield file
    path.write_bytes(image.getbuffer())


@contextmanager
def extend_hdf5(path: Path, room: int) -> Iterator[h5py.File]:
    """Open to add up to `room` bytes. They are claimed first, so HDF5 never meets a full disk."""
    import h5py

    with path.open("ab") as claim:
        claim.write(bytes(room))
    with h5py.File(path, "r+") as file:  # Closing gives back what was not used.
        yield file


def create_arrays(file: h5py.File, dataset: Dataset, swept: Mapping[str, np.ndarray]) -> None:
    """Write the axes, and make room for the fields behind one dimension per swept parameter."""
    fields = list(split_complex(dataset.fields))
    names = [*swept, *dataset.axes, *fields, *([] if dataset.is_grid else [_NODE])]
    for name in names:
        if names.count(name) > 1 or "/" in name:
            raise InputError(f"A dataset file cannot hold an axis or a field named '{name}'.")
    file.attrs["format_version"] = FORMAT_VERSION
    file.attrs["axes"] = [*swept, *dataset.axes]
    file.attrs["fields"] = fields

    dimensions = []
    for name, values in {**swept, **dataset.axes}.items():
        axis = file.create_dataset(name, data=values, fletcher32=True)
        if dataset.is_grid or name in swept:
            axis.make_scale(name)
            dimensions.append(axis)
    if not dataset.is_grid:
        node = file.create_dataset(_NODE, dataset.shape, "f4")
        node.make_scale(f"{_BARE_DIMENSION}{len(node):10d}")
        dimensions.append(node)
        for name in dataset.axes:
            file[name].dims[0].attach_scale(node)

    for name in fields:
        array = file.create_dataset(
            name,
            tuple(len(dimension) for dimension in dimensions),
            float,
            chunks=(1,) * len(swept) + _chunk(dataset.shape),
            compression="gzip",
            compression_opts=1,
            shuffle=True,
            fletcher32=True,
        )
        for position, dimension in enumerate(dimensions):
            array.dims[position].attach_scale(dimension)
        if not dataset.is_grid:
            array.attrs["coordinates"] = " ".join(dataset.axes)


def write_origin(file: h5py.File, dataset: Dataset) -> None:
    # h5py stores a str on the file's heap, so the 64 KB limit on attributes does not apply.
    file.attrs["problem"] = dataset.problem
    file.attrs["solver"] = dataset.solver
    estimate = dataset.error_estimate
    file.attrs["error_estimate"] = np.nan if estimate is None else float(estimate)
    if dataset.files:
        file.create_group(_FILES).attrs.update(dataset.files)


def _chunk(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Whole trailing dimensions, up to 1 MB of values."""
    room, lengths = 2**17, []
    for length in reversed(shape):
        lengths.append(min(length, room))
        room //= lengths[-1]
    return tuple(reversed(lengths))


def _names(file: h5py.File, attribute: str) -> list[str]:
    # A netCDF library that saves the file again turns a list of one name into the name.
    return np.atleast_1d(file.attrs[attribute]).astype(str).tolist()


def _flatten_sweep(axes: Arrays, fields: Arrays, swept: list[str]) -> tuple[Arrays, Arrays]:
    """Repeat scattered nodes for each member of a sweep, with the parameters as coordinates."""
    shape = next(iter(fields.values())).shape
    columns = np.ix_(*(axes[name] for name in swept))
    axes = axes | {name: column[..., None] for name, column in zip(swept, columns, strict=True)}
    return (
        {name: np.broadcast_to(values, shape).ravel() for name, values in axes.items()},
        {name: values.ravel() for name, values in fields.items()},
    )
