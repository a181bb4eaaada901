"""One file for many solutions of a problem, written one member at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pdeloom.datasets.dataset import Arrays, Dataset
from pdeloom.datasets.files import atomic_path
from pdeloom.datasets.hdf5 import assemble_hdf5, create_arrays, extend_hdf5, write_origin
from pdeloom.datasets.names import split_complex
from pdeloom.errors import InputError

if TYPE_CHECKING:
    import h5py

_MEMBERS = "sweep-members"
_SPARE_BYTES = 2**20  # for HDF5's own records


@contextmanager
def sweep_writer(
    path: str | Path, name: str, values: Sequence[float], /, **more: Sequence[float]
) -> Iterator[Callable[[int, Dataset], None]]:
    """Yield `write(index, dataset)`, to be called once for each value, in any order.

    Each keyword sweeps one more parameter; `index` then counts as `itertools.product` does. The
    file appears only if every member was written.
    """
    swept = {key: np.asarray(row, dtype=float) for key, row in {name: values, **more}.items()}
    for key, row in swept.items():
        if not row.size or not np.isfinite(row).all() or len(np.unique(row)) < row.size:
            raise InputError(f"The sweep over '{key}' needs finite values, each given once.")
    with atomic_path(path) as temporary:
        sweep = _Sweep(temporary, swept)
        yield sweep.write
        sweep.finish()


class _Sweep:
    def __init__(self, path: Path, swept: Arrays) -> None:
        self._path = path
        self._swept = swept
        self._shape = tuple(len(values) for values in swept.values())
        self._missing = set(range(math.prod(self._shape)))

    def write(self, index: int, member: Dataset) -> None:
        if index not in self._missing:
            raise ValueError(f"The sweep has no member {index} left to write.")
        if len(self._missing) == math.prod(self._shape):
            with assemble_hdf5(self._path) as file:
                self._start(file, member)
        with extend_hdf5(self._path, _room(member)) as file:
            self._add(file, np.unravel_index(index, self._shape), member)
            if index == 0:
                write_origin(file, member)
        self._missing.remove(index)

    def finish(self) -> None:
        if self._missing:
            raise ValueError(f"Member {min(self._missing)} of the sweep was never written.")
        with extend_hdf5(self._path, _SPARE_BYTES) as file:
            # One unknown estimate (NaN) leaves the worst unknown.
            file.attrs["error_estimate"] = file[_MEMBERS]["error_estimate"][...].max()
            solvers = dict.fromkeys(file[_MEMBERS]["solver"].asstr()[...].flat)
            file.attrs["solver"] = ", ".join(solvers)

    def _add(self, file: h5py.File, place: tuple[np.intp, ...], member: Dataset) -> None:
        fields = split_complex(member.fields)
        if difference := self._difference(file, member, fields):
            label = ", ".join(
                f"{name} = {values[k]:g}"
                for (name, values), k in zip(self._swept.items(), place, strict=True)
            )
            raise InputError(
                f"The members of a sweep must share their points and fields, but at {label} "
                f"{difference}. Write a file for each value."
            )
        for name, values in fields.items():
            file[name][place] = values
        members = file[_MEMBERS]
        members["problem"][place] = member.problem
        members["solver"][place] = member.solver
        if member.error_estimate is not None:
            members["error_estimate"][place] = member.error_estimate

    def _start(self, file: h5py.File, member: Dataset) -> None:
        import h5py

        create_arrays(file, member, self._swept)
        members = file.create_group(_MEMBERS)
        members.create_dataset("error_estimate", data=np.full(self._shape, np.nan))
        for name in ("problem", "solver"):
            members.create_dataset(name, data=np.full(self._shape, "", h5py.string_dtype()))
        for array in members.values():
            for position, name in enumerate(self._swept):
                array.dims[position].attach_scale(file[name])

    def _difference(self, file: h5py.File, member: Dataset, fields: Arrays) -> str | None:
        if [*self._swept, *member.axes] != list(file.attrs["axes"]):
            return f"the axes are {', '.join(member.axes)}"
        if set(fields) != set(file.attrs["fields"]):
            return f"the fields are {', '.join(fields)}"
        for name, values in member.axes.items():
            if not np.array_equal(values, file[name][...]):
                return f"the values of {name} differ"
        return None


def _room(member: Dataset) -> int:
    """More bytes than a member can take, even if it does not compress."""
    values = sum(field.nbytes for field in member.fields.values())
    texts = sum(len(text.encode()) for text in (member.problem, *member.files.values()))
    return int(1.1 * values) + 2 * texts + _SPARE_BYTES
