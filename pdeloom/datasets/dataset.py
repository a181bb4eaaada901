"""Fields on a grid or at scattered points, with what is known of their origin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pdeloom.errors import InputError, suggest

Arrays = dict[str, np.ndarray]


@dataclass(eq=False)
class Dataset:
    """On a grid, each field's dimensions follow `axes`, and NaN marks the outside of the domain.

    Scattered axes and fields are all 1-D and equally long. `problem` is the problem's text and
    `files` the text of the files it uses. `evaluator`, from flat coordinates to flat fields, is a
    solver's own interpolant; it is not saved.
    """

    axes: Arrays
    fields: Arrays
    is_grid: bool
    problem: str = ""
    solver: str = ""
    error_estimate: float | None = None
    evaluator: Callable[[Arrays], Arrays] | None = None
    files: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.axes = {name: np.asarray(values, dtype=float) for name, values in self.axes.items()}
        self.fields = {
            name: np.asarray(values, dtype=complex if np.iscomplexobj(values) else float)
            for name, values in self.fields.items()
        }
        if not self.axes or not self.fields:
            raise InputError("A dataset needs at least one axis and one field.")
        if shared := self.axes.keys() & self.fields.keys():
            raise InputError(f"'{shared.pop()}' names both an axis and a field.")
        for name, values in self.axes.items():
            if values.ndim != 1 or not values.size or not np.isfinite(values).all():
                raise InputError(f"The axis '{name}' must be a list of finite numbers.")
            if self.is_grid and len(np.unique(values)) < len(values):
                raise InputError(f"The grid's axis '{name}' repeats a value.")
        for name, values in (self.fields if self.is_grid else self.axes | self.fields).items():
            if values.shape != self.shape:
                raise InputError(f"'{name}' has shape {values.shape}, not {self.shape}.")

    def __repr__(self) -> str:
        size = " × ".join(map(str, self.shape))
        return (
            f"<Dataset {', '.join(self.fields)} of ({', '.join(self.axes)}) on {size} "
            f"{'grid' if self.is_grid else 'scattered'} points>"
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of each field."""
        lengths = tuple(len(values) for values in self.axes.values())
        return lengths if self.is_grid else lengths[:1]

    def __call__(self, /, **coordinates: ArrayLike) -> Arrays:
        """The fields at these coordinates, broadcast together; NaN outside the data."""
        return broadcast_call(self.evaluator or self._interpolant, list(self.axes), coordinates)

    @cached_property
    def _interpolant(self) -> Callable[[Arrays], Arrays]:
        from pdeloom.datasets.interpolation import interpolant

        return interpolant(self.axes, self.fields, self.is_grid)

    def points(self) -> tuple[Arrays, Arrays]:
        """Every point's coordinates and fields as flat arrays, NaN values included."""
        axes = list(self.axes.values())
        coordinates = np.meshgrid(*axes, indexing="ij") if self.is_grid else axes
        return (
            {name: values.ravel() for name, values in zip(self.axes, coordinates, strict=True)},
            {name: values.ravel() for name, values in self.fields.items()},
        )

    def save(self, path: str | Path) -> None:
        """Write one HDF5 file, atomically."""
        from pdeloom.datasets.hdf5 import save_dataset

        save_dataset(self, path)


def broadcast_call(
    evaluator: Callable[[Arrays], Arrays], axes: Sequence[str], coordinates: Mapping[str, ArrayLike]
) -> Arrays:
    """Call a function of flat coordinates, in the order of `axes`, on arrays of any shapes."""
    for name in coordinates.keys() - set(axes):
        raise InputError(f"There is no axis '{name}'. {suggest(name, axes)}")
    if missing := [name for name in axes if name not in coordinates]:
        raise InputError(f"Give a value for {', '.join(missing)} too.")
    try:
        arrays = [np.asarray(coordinates[name], float) for name in axes]
        shape = reduce(np.broadcast_shapes, (array.shape for array in arrays))
    except (TypeError, ValueError) as error:
        raise InputError(f"Coordinates must be numbers that broadcast: {error}") from error
    flat = (np.broadcast_to(array, shape).ravel() for array in arrays)
    fields = evaluator(dict(zip(axes, flat, strict=True)))
    return {name: np.reshape(values, shape) for name, values in fields.items()}
