"""Which of a file's arrays is which axis or field: by name, or as `--map` says."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pdeloom.datasets.names import find_name, match_names
from pdeloom.datasets.sources import Source
from pdeloom.errors import InputError, suggest

# A capital T is a temperature more often than a time.
_COORDINATE = re.compile(r"t|[xyzXYZ]|[xX]\d+")


@dataclass
class Selection:
    """Our names for the file's arrays; stated orders of dimensions; values that are held fixed."""

    axes: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    layouts: dict[str, list[str]] = field(default_factory=dict)
    pins: dict[str, float] = field(default_factory=dict)


def parse_mapping(text: str) -> dict[str, str]:
    """`u=usol[x,t],t=tt` as {"u": "usol[x,t]", "t": "tt"}."""
    mapping = {}
    for entry in filter(str.strip, re.split(r",(?![^\[(]*[\])])", text)):
        ours, _, theirs = (part.strip() for part in entry.partition("="))
        if not ours or not theirs or theirs.count("[") != theirs.count("]"):
            raise InputError(f"--map: '{entry.strip()}' is not of the form u=uu or u=uu[x,t].")
        if ours in mapping:
            raise InputError(f"--map gives '{ours}' twice.")
        mapping[ours] = theirs
    return mapping


def split_layout(target: str) -> tuple[str, list[str]]:
    """`usol[x,t]` as ("usol", ["x", "t"])."""
    if match := re.fullmatch(r"(.+?)\s*\[(.*)\]", target):
        return match[1], [name.strip() for name in match[2].split(",")]
    return target, []


def as_number(target: str) -> float | None:
    try:
        return float(target)
    except ValueError:
        return None


def is_coordinate(name: str) -> bool:
    return bool(_COORDINATE.fullmatch(name))


def select(
    source: Source,
    axes: Sequence[str] | None,
    fields: Sequence[str] | None,
    mapping: Mapping[str, str],
) -> Selection:
    chosen = _follow(mapping, source)
    if axes is None:
        axes = _guess_axes(source, chosen, fields or [])
    if fields is None:
        fields = _guess_fields(source, chosen, axes)

    parts = [f"{name}.{part}" for name in fields for part in ("re", "im")]
    for name in mapping:
        if name not in (*axes, *fields, *parts) and name not in chosen.pins:
            raise InputError(
                f"--map {name}={mapping[name]}: the name on the left must be one of ours, the "
                f"one on the right the file's. {suggest(name, [*axes, *fields])}"
            )
        if name in fields and name in chosen.pins:
            raise InputError(f"--map {name}={mapping[name]}: a field needs a name, not a value.")
        if name in parts and not {name[:-2] + "re", name[:-2] + "im"} <= mapping.keys():
            raise InputError(f"--map must give both {name[:-2]}re and {name[:-2]}im.")
    fields = [name for name in fields if f"{name}.re" not in mapping]
    wanted = dict.fromkeys([*axes, *fields, *chosen.pins])
    chosen.names |= match_names(_unnamed(wanted, chosen), _unclaimed(source, chosen))
    chosen.axes = list(axes)
    chosen.fields = [name for name in (*fields, *parts) if name in chosen.names]

    for name in _unnamed(chosen.pins, chosen):
        if name not in axes:
            raise InputError(f"--map {name}={mapping[name]}: {source.path} has no '{name}'.")
    missing_axes = [name for name in _unnamed(axes, chosen) if name not in chosen.pins]
    if missing_axes or not chosen.fields or not axes:
        missing_fields = [] if chosen.fields else (fields or ["u"])
        raise _missing(source, chosen, missing_axes if axes else ["x"], missing_fields, mapping)
    return chosen


def _follow(mapping: Mapping[str, str], source: Source) -> Selection:
    chosen = Selection()
    for name, target in mapping.items():
        stem, layout = split_layout(target)
        if found := find_name(stem, source.names_and_parts):
            chosen.names[name], chosen.layouts[name] = found, layout
        elif (value := as_number(target)) is not None:
            chosen.pins[name] = value
        else:
            raise InputError(
                f"--map {name}={target}: {source.path} has no '{stem}'. "
                + suggest(stem, source.names)
            )
    return chosen


def _guess_axes(source: Source, chosen: Selection, fields: Sequence[str]) -> list[str]:
    """The axes that the file states, and those with conventional names."""
    ours = {theirs: name for name, theirs in chosen.names.items()}
    if source.dataset:
        found = [ours.get(name, name) for name in source.dataset.axes]
        return [name for name in found if name not in chosen.pins or is_coordinate(name)]
    in_layouts = {name for layout in chosen.layouts.values() for name in layout}
    names = [ours.get(name, name) for name in source.names]
    has_x = any(name.lower() == "x" for name in names)
    axes = []
    for theirs, name in zip(source.names, names, strict=True):
        is_swept = theirs in source.stated_axes and np.unique(source.arrays[theirs]).size > 1
        if name in fields:
            continue
        if is_coordinate(name):
            axes.append(name if name in chosen.names else name.lower())
        elif {name, theirs} & in_layouts or is_swept or (name == "r" and not has_x):
            axes += [] if name in chosen.pins else [name]
    return list(dict.fromkeys(axes + list(filter(is_coordinate, chosen.pins))))


def _guess_fields(source: Source, chosen: Selection, axes: Sequence[str]) -> list[str]:
    """The mapped names that are no axes, and the largest of the arrays that are left."""
    mapped = [re.sub(r"\.(re|im)$", "", name) for name in chosen.names if name not in axes]
    free = _unclaimed(source, chosen)
    taken = {*match_names(_unnamed([*axes, *chosen.pins], chosen), free).values(), *mapped}
    largest = max((values.size for values in source.arrays.values()), default=0)
    unfit = [n for n, v in source.arrays.items() if v.size < largest or np.isnan(v).all()]
    others = [name for name in free if name not in (*taken, *axes, *source.stated_axes, *unfit)]
    return list(dict.fromkeys(mapped + others))


def _unnamed(names: Iterable[str], chosen: Selection) -> list[str]:
    return [name for name in names if name not in chosen.names]


def _unclaimed(source: Source, chosen: Selection) -> list[str]:
    return [name for name in source.names if name not in chosen.names.values()]


def _missing(
    source: Source,
    chosen: Selection,
    axes: list[str],
    fields: list[str],
    mapping: Mapping[str, str],
) -> InputError:
    """The message that lists the file's names and proposes the `--map` to type."""
    free, proposal = _unclaimed(source, chosen), dict(mapping)
    for name in axes + fields:
        alike = [other for other in free if other.lower().startswith(name.lower())]
        alike = alike or difflib.get_close_matches(name, free, n=1)
        if not alike and name in fields and len(free) == 1:
            alike = free
        proposal[name] = alike[0] if alike else "NAME"
        free = [other for other in free if other != proposal[name]]
    held = [
        f"{name} ({' × '.join(map(str, values.shape))})" if values.ndim > 1 else name
        for name, values in source.arrays.items()
    ]
    lacks = [f"no axis {name}" for name in axes] + [f"no field {' or '.join(fields)}"] * bool(
        fields
    )
    fixed = [name for name in axes if proposal[name] == "NAME"]
    return InputError(
        f"{source.path} has {' and '.join(lacks)}. Its numbers are named "
        f"{', '.join([*held, *source.faults][:40])}. Say which is which, as in "
        f'--map "{",".join(f"{name}={target}" for name, target in proposal.items())}".'
        + (f" If it holds one value of {fixed[0]}, give that for NAME." if fixed else "")
    )
