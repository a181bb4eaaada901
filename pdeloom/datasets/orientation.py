"""Which dimension of a stored array runs along which axis."""

import numpy as np

from pdeloom.datasets.dataset import Arrays
from pdeloom.datasets.mapping import Selection, is_coordinate
from pdeloom.datasets.names import match_names
from pdeloom.datasets.sources import Source
from pdeloom.errors import InputError


def flat_columns(source: Source, chosen: Selection) -> tuple[Arrays, Arrays]:
    """The chosen coordinates and fields as equally long columns."""
    coordinates = {
        name: source.coordinate(theirs)
        for name, theirs in chosen.names.items()
        if name not in chosen.fields
    }
    oriented = {name: _oriented(source, chosen, name, coordinates) for name in chosen.fields}
    spread, first = oriented[chosen.fields[0]]
    for name, (_, values) in oriented.items():
        if np.isnan(values).all():
            raise InputError(f"{source.path}: '{chosen.names[name]}' is empty or NaN throughout.")
        if values.shape != first.shape:
            raise InputError(
                f"{source.path}: '{chosen.names[name]}' and '{chosen.names[chosen.fields[0]]}' "
                "are not given at the same points."
            )
    return (
        {name: np.broadcast_to(values, first.shape).ravel() for name, values in spread.items()},
        {name: values.ravel() for name, (_, values) in oriented.items()},
    )


def _oriented(
    source: Source, chosen: Selection, field: str, coordinates: Arrays
) -> tuple[Arrays, np.ndarray]:
    """Coordinates that broadcast against the field, and the field in the order of the axes."""
    values = source.array(chosen.names[field])
    layout = chosen.layouts.get(field) if values.ndim > 1 else None
    # A meshgrid of the field's shape shows the orientation itself, unless --map overrules it.
    whole = {n: c for n, c in coordinates.items() if c.shape == values.shape and not layout}
    reduced = {name: _vector(c) for name, c in coordinates.items() if name not in whole}
    vectors = {name: vector for name, vector in reduced.items() if vector.size > 1}
    place = f"{source.path}: '{chosen.names[field]}' has shape {values.shape}"

    dimensions = _stated(layout, chosen, vectors, reduced, place, values.shape) if layout else {}
    for name, vector in vectors.items():
        fitting = [k for k, length in enumerate(values.shape) if (length,) == vector.shape]
        if not fitting:
            raise _misfit(source, chosen, coordinates, place)
        if name not in dimensions and len(fitting) > 1:
            raise _ambiguous(source, chosen, field, vectors, place)
        dimensions.setdefault(name, fitting[0])
    if not whole and len(set(dimensions.values())) < values.ndim:
        raise _misfit(source, chosen, coordinates, place)

    order = range(values.ndim) if whole else list(dict.fromkeys(dimensions[n] for n in vectors))
    for name, vector in vectors.items():
        reduced[name] = vector.reshape([-1 if k == dimensions[name] else 1 for k in order])
    return whole | reduced, values.transpose(order)


def _vector(coordinate: np.ndarray) -> np.ndarray:
    """A meshgrid's one line of values; any other array as it is."""
    if coordinate.ndim < 2:
        return coordinate
    varying = [k for k in range(coordinate.ndim) if np.ptp(coordinate, axis=k).any()]
    if len(varying) > 1:
        return coordinate
    return coordinate[tuple(slice(None) if k in varying else 0 for k in range(coordinate.ndim))]


def _stated(
    layout: list[str],
    chosen: Selection,
    vectors: Arrays,
    coordinates: Arrays,
    place: str,
    shape: tuple[int, ...],
) -> dict[str, int]:
    """The dimension of each axis that the mapping's brackets name, by our name or the file's."""
    aliases = {chosen.names[name]: name for name in coordinates} | {n: n for n in coordinates}
    found = match_names(layout, aliases)
    axes = [aliases[found[name]] for name in layout if name in found]
    stated = f"[{','.join(layout)}]"
    if len(set(axes)) < len(layout):
        raise InputError(f"--map: {stated} must list different axes of {', '.join(coordinates)}.")
    axes = [name for name in axes if name in vectors]
    if (expected := tuple(vectors[name].size for name in axes)) != shape:
        raise InputError(f"{place}, but {stated} would be {expected}.")
    return {name: position for position, name in enumerate(axes)}


def _misfit(source: Source, chosen: Selection, coordinates: Arrays, place: str) -> InputError:
    sizes = ", ".join(f"{chosen.names[name]} {c.shape}" for name, c in coordinates.items())
    message = f"{place}, which does not fit its axes: {sizes}."
    for name, values in source.arrays.items():
        if values.ndim == 1 and name not in chosen.names.values():
            ours = name[0].lower() if is_coordinate(name[0].lower()) else "AXIS"
            return InputError(f"{message} If '{name}' is an axis, add --map {ours}={name}.")
    return InputError(message)


def _ambiguous(
    source: Source, chosen: Selection, field: str, vectors: Arrays, place: str
) -> InputError:
    shape = source.array(chosen.names[field]).shape
    alike = [name for name in chosen.fields if source.array(chosen.names[name]).shape == shape]
    renamed = [f"{name}={chosen.names[name]}" for name in vectors if chosen.names[name] != name]

    def option(names: list[str]) -> str:
        layout = []
        for length in shape:
            fitting = (n for n in names if vectors[n].size == length and n not in layout)
            layout.append(next(fitting, "AXIS"))
        entries = [f"{name}={chosen.names[name]}[{','.join(layout)}]" for name in alike]
        return f'--map "{",".join(entries + renamed)}"'

    return InputError(
        f"{place}, and equal lengths hide the order of its axes. State it, as in "
        f"{option(list(vectors))} or {option(list(vectors)[::-1])}."
    )
