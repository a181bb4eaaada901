"""Writing VTK files for ParaView: binary, legacy format, unstructured so that holes are empty."""

import json
from pathlib import Path
from urllib.parse import quote

import numpy as np

from pdeloom.datasets.dataset import Arrays, Dataset
from pdeloom.datasets.files import atomic_path
from pdeloom.datasets.names import split_complex
from pdeloom.errors import InputError

_TIME = "t"
_SERIES = ".vtk.series"
# By dimension: VTK's number for a vertex, line, quad and hexahedron.
_CELL_TYPES = (1, 3, 9, 12)
# A hexahedron's corners in VTK's order. The first 1, 2 and 4 are those of the smaller cells.
_CORNERS = [(*corner, z) for z in (0, 1) for corner in ((0, 0), (1, 0), (1, 1), (0, 1))]


def write_vtk(dataset: Dataset, path: str | Path) -> None:
    """Write `NAME.vtk`, with time as the last coordinate, or `NAME.vtk.series`, an animation.

    A series is an index of one file for each time, kept in the folder `NAME-steps` beside it.
    """
    path = Path(path)
    space = [name for name in dataset.axes if name != _TIME]
    time = [name for name in dataset.axes if name == _TIME]
    if len(space) > 3:
        raise InputError(f"VTK holds up to 3 axes besides time, not {', '.join(space)}. Use CSV.")
    if path.name.lower().endswith(_SERIES):
        if not (space and time):
            raise InputError(f"A series needs time and space. Name the file {path.stem}.")
        _write_series(dataset, space, path)
    elif path.suffix.lower() != ".vtk":
        raise InputError(f"Cannot write {path} as VTK: the name must end in .vtk or {_SERIES}.")
    elif len(dataset.axes) > 3:
        raise InputError(f"Time and 3 more axes need a series. Name the file {path.name}.series.")
    else:
        _write_file(dataset, space + time, path)


def step_folders(path: Path) -> list[Path]:
    """The folder that a series of this name fills; none for any other name."""
    is_series = path.name.lower().endswith(_SERIES)
    return [path.with_name(f"{path.name[: -len(_SERIES)]}-steps")] if is_series else []


def _write_series(dataset: Dataset, space: list[str], path: Path) -> None:
    times = np.unique(dataset.axes[_TIME])
    if not dataset.is_grid and 2 * len(times) > dataset.shape[0]:
        raise InputError("These scattered points share no time steps, so they make no series.")
    (folder,) = step_folders(path)
    steps = []
    for index, time in enumerate(times):
        name = f"{folder.name}/{index:04d}.vtk"
        _write_file(_snapshot(dataset, space, time), space, path.parent / name)
        steps.append({"name": name, "time": time})
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps({"file-series-version": "1.0", "files": steps}, indent=1))


def _snapshot(dataset: Dataset, space: list[str], time: float) -> Dataset:
    now = dataset.axes[_TIME] == time
    if dataset.is_grid:
        position = list(dataset.axes).index(_TIME)
        fields = {name: v.take(now.argmax(), position) for name, v in dataset.fields.items()}
        return Dataset({name: dataset.axes[name] for name in space}, fields, is_grid=True)
    fields = {name: values[now] for name, values in dataset.fields.items()}
    return Dataset({name: dataset.axes[name][now] for name in space}, fields, is_grid=False)


def _write_file(dataset: Dataset, order: list[str], path: Path) -> None:
    coordinates, fields = dataset.points()
    inside = ~np.all([np.isnan(values) for values in fields.values()], axis=0)
    points = np.zeros((inside.sum(), 3))
    points[:, : len(order)] = np.column_stack([coordinates[name][inside] for name in order])

    # Each point's number in the file, or -1 outside the domain.
    numbers = np.where(inside, inside.cumsum() - 1, -1)
    if dataset.is_grid:
        ascending = np.ix_(*(np.argsort(values) for values in dataset.axes.values()))
        numbers = numbers.reshape(dataset.shape)[ascending]
        numbers = numbers.transpose([list(dataset.axes).index(name) for name in order]).squeeze()
        dimension, cells = numbers.ndim, _grid_cells(numbers)
    else:
        dimension, cells = 0, numbers[:, None]
    cells = cells[(cells >= 0).all(axis=1)]
    fields = split_complex({name: values[inside] for name, values in fields.items()})
    _write_sections(path, f"pdeloom: {' '.join(order)}", points, cells, dimension, fields)


def _grid_cells(numbers: np.ndarray) -> np.ndarray:
    sides = (slice(None, -1), slice(1, None))
    corners = [corner[: numbers.ndim] for corner in _CORNERS[: 2**numbers.ndim]]
    return np.column_stack([np.ravel(numbers[tuple(sides[k] for k in c)]) for c in corners])


def _write_sections(
    path: Path, title: str, points: np.ndarray, cells: np.ndarray, dimension: int, fields: Arrays
) -> None:
    counted = np.column_stack([np.full(len(cells), cells.shape[1]), cells])
    with atomic_path(path) as temporary, temporary.open("wb") as file:

        def section(heading: str, values: np.ndarray, dtype: str) -> None:
            file.write(f"{heading}\n".encode() + values.astype(dtype).tobytes() + b"\n")

        file.write(f"# vtk DataFile Version 4.2\n{title}\nBINARY\n".encode())
        section(f"DATASET UNSTRUCTURED_GRID\nPOINTS {len(points)} double", points, ">f8")
        section(f"CELLS {len(cells)} {counted.size}", counted, ">i4")
        section(f"CELL_TYPES {len(cells)}", np.full(len(cells), _CELL_TYPES[dimension]), ">i4")
        file.write(f"POINT_DATA {len(points)}\nFIELD fields {len(fields)}\n".encode())
        for name, values in fields.items():
            section(f"{quote(name)} 1 {len(points)} double", values, ">f8")
