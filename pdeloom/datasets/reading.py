"""Any solver's output as a Dataset under our names."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pdeloom.datasets.dataset import Arrays, Dataset
from pdeloom.datasets.mapping import Selection, as_number, is_coordinate, select, split_layout
from pdeloom.datasets.names import find_name, join_complex
from pdeloom.datasets.orientation import flat_columns
from pdeloom.datasets.sources import Source, open_source
from pdeloom.errors import InputError


def read_data(
    path: str | Path,
    axes: Sequence[str] | None = None,
    fields: Sequence[str] | None = None,
    mapping: Mapping[str, str] | None = None,
) -> Dataset:
    """Read our HDF5, delimited or COMSOL text, npz or .mat, with `axes` in the order given.

    The file must hold every axis and at least one of the fields. Where these are None, the axes
    are those with conventional names and the fields are the rest. `mapping` takes our name to
    the file's (`uu`), to that with its dimensions (`uu[x,t]`), or to a fixed value (`0.5`).
    Points that fill a grid come back as a grid.
    """
    source = open_source(path)
    return _assemble(source, select(source, axes, fields, mapping or {}))


def read_pair(
    first: str | Path, second: str | Path, mapping: Mapping[str, str] | None = None
) -> tuple[Dataset, Dataset]:
    """Read two files that are to be compared, with the same axes and the fields they share.

    The names come from a pdeloom dataset if either is one, else from the first file. Each entry
    of `mapping` applies to the file that holds its name.
    """
    sources = [open_source(first), open_source(second)]
    mappings = _share(mapping or {}, *sources)
    leader = 1 if sources[1].dataset and not sources[0].dataset else 0
    other = 1 - leader
    names = select(sources[leader], None, None, mappings[leader])
    followed = select(sources[other], names.axes, _whole(names.fields), mappings[other])
    shared = _whole(followed.fields)
    names.fields = [name for name in names.fields if _whole([name])[0] in shared]
    kept = {*names.axes, *names.fields, *names.pins}
    names.names = {name: theirs for name, theirs in names.names.items() if name in kept}
    chosen = {leader: names, other: followed}
    return _assemble(sources[0], chosen[0]), _assemble(sources[1], chosen[1])


def _whole(fields: list[str]) -> list[str]:
    return list(dict.fromkeys(name.removesuffix(".re").removesuffix(".im") for name in fields))


def _share(mapping: Mapping[str, str], first: Source, second: Source) -> list[dict[str, str]]:
    mappings: list[dict[str, str]] = [{}, {}]
    for name, target in mapping.items():
        stem = split_layout(target)[0]
        holds = [bool(find_name(stem, source.names_and_parts)) for source in (first, second)]
        if all(holds) and name != stem and name in first.names:
            # Renaming in both would compare the mapped array with itself.
            holds[0] = False
        if not any(holds) and as_number(target) is not None:
            holds = [is_coordinate(name) or bool(find_name(name, s.names)) for s in (first, second)]
        if not any(holds):
            raise InputError(
                f"--map {name}={target} fits neither {first.path} ({', '.join(first.names)}) "
                f"nor {second.path} ({', '.join(second.names)})."
            )
        for own, applies in zip(mappings, holds, strict=True):
            if applies:
                own[name] = target
    return mappings


def _assemble(source: Source, chosen: Selection) -> Dataset:
    coordinates, fields = flat_columns(source, chosen)
    count = len(fields[chosen.fields[0]])
    shape = source.array(chosen.names[chosen.fields[0]]).shape
    # Only columns are known to line up with the flattened fields.
    spare = {
        name: values
        for name, values in source.arrays.items()
        if values.shape == shape == (count,) and name not in map(chosen.names.get, coordinates)
    }
    for name, value in chosen.pins.items():
        rows = _rows_at(source, name, value, coordinates.setdefault(name, np.full(count, value)))
        coordinates, fields, spare = (
            {key: values[rows] for key, values in arrays.items()}
            for arrays in (coordinates, fields, spare)
        )
        count = rows.sum()

    axes = {name: coordinates[name] for name in chosen.axes}
    dataset = _as_grid(axes, join_complex(fields)) or Dataset(axes, join_complex(fields), False)
    _refuse_hidden_axis(source, chosen, dataset, spare)
    if origin := source.dataset:
        # A sweep's text states its first member, which a pinned parameter may not be.
        problem = origin.problem if chosen.pins.keys() <= axes.keys() else ""
        dataset = replace(
            origin,
            axes=dataset.axes,
            fields=dataset.fields,
            is_grid=dataset.is_grid,
            problem=problem,
        )
    return dataset


def _rows_at(source: Source, name: str, value: float, column: np.ndarray) -> np.ndarray:
    nearest = column[abs(column - value).argmin()]
    # Loose enough for single precision, and for a zero that is stored as -4.7e-15.
    if not abs(nearest - value) <= max(1e-6 * abs(value), 1e-12 * np.ptp(column)):
        raise InputError(f"{source.path} has no {name} = {value:g}; the nearest is {nearest:.9g}.")
    return column == nearest


def _as_grid(axes: Arrays, fields: Arrays) -> Dataset | None:
    """The same data on a grid, if the points fill one exactly once."""
    nodes = {name: np.unique(values) for name, values in axes.items()}
    shape = tuple(map(len, nodes.values()))
    if math.prod(shape) != len(next(iter(axes.values()))):
        return None
    places = np.ravel_multi_index([np.searchsorted(nodes[n], axes[n]) for n in axes], shape)
    order = np.full(len(places), -1)
    order[places] = np.arange(len(places))
    if order.min() < 0:
        return None
    return Dataset(nodes, {name: v[order].reshape(shape) for name, v in fields.items()}, True)


def _refuse_hidden_axis(source: Source, chosen: Selection, data: Dataset, spare: Arrays) -> None:
    """Refuse data that vary along an axis nobody asked for: they would be mixed up unseen."""
    used = {name.lower() for name in chosen.names.values()}
    points = list(data.axes.values())
    count = math.prod(data.shape)
    distinct = count if data.is_grid or not spare else _count_distinct(points)
    for name, values in spare.items():
        if not np.isfinite(values).all() or (values == values[0]).all():
            continue
        is_axis = name in source.stated_axes or (is_coordinate(name) and name.lower() not in used)
        # Otherwise a parameter shows as a column of few values that tells repeated points apart.
        if is_axis or (
            2 * distinct <= count
            and len(np.unique(values)) * distinct < 1.5 * count
            and _count_distinct([*points, values]) == count
        ):
            raise InputError(
                f"{source.path} also varies along '{name}', which is not among the axes "
                f"({', '.join(data.axes)}). Choose one value, as in --map {name}={values[0]:.9g}."
            )


def _count_distinct(columns: list[np.ndarray]) -> int:
    labels = np.zeros(len(columns[0]), dtype=int)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        labels = np.unique(labels * len(values) + codes, return_inverse=True)[1]
    return int(labels.max()) + 1
