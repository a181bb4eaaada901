"""The picture of a dataset."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from pdeloom.api.sameness import stated_problem
from pdeloom.datasets import Dataset
from pdeloom.errors import InputError
from pdeloom.plots.fields import field_sheet
from pdeloom.plots.layers import Layer, real_parts
from pdeloom.plots.slices import (
    OFF_CENTRE,
    SNAPSHOTS,
    Slice,
    choose_slices,
    problem_anchor,
    short_point,
    spread,
)
from pdeloom.plots.views import View, grid_view, outlines
from pdeloom.problems import Problem
from pdeloom.problems.places import listed

# A map has fewer pixels than this along a side.
_MOST_NODES = 1025
# Scattered points lie on levels of an axis when there are this many to a level.
_POINTS_PER_LEVEL = 8
_SLAB_SHARE = 0.1


def plot_dataset(dataset: Dataset, folder: str | Path) -> list[Path]:
    """Write `dataset.png`, with every field."""
    problem = _problem_on_axes(dataset)
    dataset = _gridded(dataset)
    cuts = [_cut(dataset, where, problem) for where in _slices(dataset, problem)]
    views, fields = zip(*cuts, strict=True)
    layers = [Layer(label, [each[label] for each in fields]) for label in fields[0]]
    title = f"{listed(list(dataset.fields))} of ({listed(list(dataset.axes))})"
    sheet = field_sheet(title, _caption(dataset, views[0].slice), views, layers)
    return [sheet.save(Path(folder) / "dataset.png")]


def _problem_on_axes(dataset: Dataset) -> Problem | None:
    """The problem, if it is on the dataset's axes. Data can be drawn without one."""
    problem = stated_problem(dataset)
    return problem if problem and dataset.axes.keys() >= set(problem.axis_names) else None


def _gridded(dataset: Dataset) -> Dataset:
    """With rising axes; and as a grid, if scattered points are each node of one, once."""
    found = [_levels(values, dataset.is_grid) for values in dataset.axes.values()]
    axes = {name: nodes for name, (nodes, _) in zip(dataset.axes, found, strict=True)}
    shape, places = [len(nodes) for nodes, _ in found], tuple(place for _, place in found)
    if dataset.is_grid:
        if all((np.diff(place) > 0).all() for place in places):
            return dataset
        rows = np.ix_(*map(np.argsort, places))
    elif np.prod(shape, dtype=float) == dataset.shape[0]:
        order = np.full(shape, -1)
        order[places] = np.arange(order.size)
        if order.min() < 0:
            return dataset
        rows = (order,)
    else:
        return dataset
    fields = {name: values[rows] for name, values in dataset.fields.items()}
    return replace(dataset, axes=axes, fields=fields, is_grid=True)


def _levels(values: np.ndarray, is_exact: bool) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, or those that differ by more than rounding, and each value's place."""
    nodes, places = np.unique(values, return_inverse=True)
    is_new = np.diff(nodes, prepend=-np.inf) > (0 if is_exact else 1e-12 * np.ptp(nodes))
    return nodes[is_new], (np.cumsum(is_new) - 1)[places]


def _slices(dataset: Dataset, problem: Problem | None) -> list[Slice]:
    levels = {name: np.unique(values) for name, values in dataset.axes.items()}
    if problem:
        kinds: dict[str, str] = {axis.name: axis.kind for axis in problem.axes}
        kinds |= {name: "parameter" for name in levels if name not in kinds}
    else:
        # x goes across and y up, in whatever order the file has them.
        names = sorted(levels, key=lambda name: {"x": 0, "y": 1, "z": 2}.get(name.lower(), 3))
        kinds = {name: "time" if name in ("t", "time") else "space" for name in names}
    varied = [name for name in levels if len(levels[name]) > 1] or list(levels)[:1]
    wanted = problem_anchor(problem) if problem else {}
    anchor, steps = {}, {}
    for name, nodes in levels.items():
        low, high = nodes[[0, -1]]
        if _is_loose(dataset, name):
            anchor[name] = wanted.get(name, short_point(low, high, OFF_CENTRE))
            shots = [short_point(low, high, share) for share in np.linspace(0, 1, SNAPSHOTS)]
        else:
            anchor[name] = _near(nodes, wanted.get(name, low + OFF_CENTRE * (high - low)))
            shots = spread(nodes, SNAPSHOTS).tolist()
        if kinds[name] != "space":
            steps[name] = shots
    constant = {name: anchor[name] for name in levels if name not in varied}
    slices = choose_slices({name: kinds[name] for name in kinds if name in varied}, anchor, steps)
    return [replace(each, fixed=each.fixed | constant) for each in slices]


def _near(nodes: np.ndarray, wanted: float) -> float:
    """The nearest node, but not the very middle one, where a field is often zero."""
    if len(nodes) > 3:
        nodes = nodes[np.abs(nodes - (nodes[0] + nodes[-1]) / 2) > 1e-6 * np.ptp(nodes)]
    return float(nodes[np.abs(nodes - wanted).argmin()])


def _cut(
    dataset: Dataset, where: Slice, problem: Problem | None
) -> tuple[View, dict[str, np.ndarray]]:
    """The view of one slice, and the values there with NaN outside the domain."""
    problem = problem and _member(problem, where, dataset)
    if dataset.is_grid:
        most = _MOST_NODES if len(where.names) > 1 else max(dataset.shape)
        strides = {n: -(-len(dataset.axes[n]) // most) for n in where.names}
        kept = {n: np.arange(0, len(dataset.axes[n]), stride) for n, stride in strides.items()}
        view = grid_view(problem, where, tuple(dataset.axes[n][each] for n, each in kept.items()))
        index = dict(zip(kept, np.ix_(*kept.values()), strict=True))
        index |= {n: np.flatnonzero(dataset.axes[n] == value) for n, value in where.fixed.items()}
        rows = tuple(index[name] for name in dataset.axes)
    else:
        rows = (_slab(dataset, where),)
        nodes = tuple(dataset.axes[name][rows] for name in where.names)
        # Points from around a slice are no surface, and triangles would pass them off as one.
        is_flat = not any(_is_loose(dataset, name) for name in where.fixed)
        view = View(where, nodes, outlines=outlines(problem, where) if is_flat else [])
    return view, {
        label: part if view.inside is None else np.where(view.inside, part, np.nan)
        for name, values in dataset.fields.items()
        for label, part in real_parts(name, values[rows]).items()
    }


def _member(problem: Problem, where: Slice, dataset: Dataset) -> Problem | None:
    """The problem at the slice's place in a sweep, which may have moved its shapes."""
    swept = dataset.axes.keys() - set(problem.axis_names)
    if not swept:
        return problem
    if swept <= where.fixed.keys():
        with suppress(InputError):
            return problem.with_parameters(**{name: where.fixed[name] for name in swept})
    return None


def _slab(dataset: Dataset, where: Slice) -> np.ndarray:
    """The rows of the scattered points that are on the slice, or else nearest to it."""
    rows = np.arange(dataset.shape[0])
    loose = [name for name in where.fixed if _is_loose(dataset, name)]
    for name in where.fixed:
        if name not in loose:
            gaps = np.abs(dataset.axes[name][rows] - where.fixed[name])
            rows = rows[gaps == gaps.min()]
    if not loose:
        return rows
    offsets = [(dataset.axes[n][rows] - where.fixed[n]) / np.ptp(dataset.axes[n]) for n in loose]
    distances = np.linalg.norm(offsets, axis=0)
    return rows[distances <= np.quantile(distances, _SLAB_SHARE)]


def _is_loose(dataset: Dataset, name: str) -> bool:
    """Whether the points lie anywhere along this axis, and not on a few levels."""
    most_levels = max(dataset.shape[0] // _POINTS_PER_LEVEL, 1)
    return not dataset.is_grid and len(np.unique(dataset.axes[name])) > most_levels


def _caption(dataset: Dataset, where: Slice) -> str:
    size = " × ".join(map(str, dataset.shape))
    facts = [f"{size} {'grid' if dataset.is_grid else 'scattered'} points"]
    if dataset.solver:
        facts.append(f"by {dataset.solver}")
    if dataset.error_estimate is not None:
        facts.append(f"estimated error {dataset.error_estimate:.1e}")
    caption = ", ".join(facts) + "."
    if any(_is_loose(dataset, name) for name in where.fixed):
        caption += f" Each panel shows the {_SLAB_SHARE:.0%} of them nearest to its slice."
    return caption
