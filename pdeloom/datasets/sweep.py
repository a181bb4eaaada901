"""One file for many solutions of a problem, written one member at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pdeloom.datasets.dataset import Arrays, Dataset
from pdeloom.datasets.hdf5 import create_arrays, create_hdf5, write_origin
from pdeloom.datasets.names import split_complex
from pdeloom.errors import InputError

if TYPE_CHECKING:
    import h5py

_MEMBERS = "sweep-members"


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
    with create_hdf5(path) as file:
        sweep = _Sweep(file, swept)
        yield sweep.write
        sweep.finish()


class _Sweep:
    def __init__(self, file: h5py.File, swept: Arrays) -> None:
        self._file = file
        self._swept = swept
        self._shape = tuple(len(values) for values in swept.values())
        self._missing = set(range(math.prod(self._shape)))

    def write(self, index: int, member: Dataset) -> None:
        if index not in self._missing:
            raise ValueError(f"The sweep has no member {index} left to write.")
        place = np.unravel_index(index, self._shape)
        if _MEMBERS not in self._file:
            self._start(member)
        fields = split_complex(member.fields)
        if difference := self._difference(member, fields):
            label = ", ".join(
                f"{name} = {values[k]:g}"
                for (name, values), k in zip(self._swept.items(), place, strict=True)
            )
            raise InputError(
                f"The members of a sweep must share their points and fields, but at {label} "
                f"{difference}. Write a file for each value."
            )
        for name, values in fields.items():
            self._file[name][place] = values
        members = self._file[_MEMBERS]
        members["problem"][place] = member.problem
        members["solver"][place] = member.solver
        if member.error_estimate is not None:
            members["error_estimate"][place] = member.error_estimate
        if index == 0:
            write_origin(self._file, member)
        self._missing.remove(index)

    def finish(self) -> None:
        if self._missing:
            raise ValueError(f"Member {min(self._missing)} of the sweep was never written.")
        members = self._file[_MEMBERS]
        # One unknown estimate (NaN) leaves the worst unknown.
        self._file.attrs["error_estimate"] = members["error_estimate"][...].max()
        solvers = dict.fromkeys(members["solver"].asstr()[...].flat)
        self._file.attrs["solver"] = ", ".join(solvers)

    def _start(self, member: Dataset) -> None:
        import h5py

        create_arrays(self._file, member, self._swept)
        members = self._file.create_group(_MEMBERS)
        members.create_dataset("error_estimate", data=np.full(self._shape, np.nan))
        members.create_dataset("problem", self._shape, h5py.string_dtype())
        members.create_dataset("solver", self._shape, h5py.string_dtype())
        for array in members.values():
            for position, name in enumerate(self._swept):
                array.dims[position].attach_scale(self._file[name])

    def _difference(self, member: Dataset, fields: Arrays) -> str | None:
        if [*self._swept, *member.axes] != list(self._file.attrs["axes"]):
            return f"the axes are {', '.join(member.axes)}"
        if set(fields) != set(self._file.attrs["fields"]):
            return f"the fields are {', '.join(fields)}"
        for name, values in member.axes.items():
            if not np.array_equal(values, self._file[name][...]):
                return f"the values of {name} differ"
        return None
