"""Which lines or planes of a domain to show, when it has more axes than paper has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pdeloom.problems import Problem
from pdeloom.problems.places import listed

OFF_CENTRE = 0.43
"""Where along an axis a slice lies. Symmetric solutions often vanish at a half or a third."""

SNAPSHOTS = 4

_KINDS = ("space", "time", "parameter")
_MOST_SERIES = 2
_LONGEST_TRUE_SHAPE = 8


@dataclass(frozen=True)
class Slice:
    """The axes `names`, across and then up, with all others `fixed`.

    In a series of snapshots, `stepped` is the fixed axis that changes from one to the next.
    """

    names: tuple[str, ...]
    fixed: dict[str, float]
    is_spatial: bool
    stepped: str | None = None

    def shape(self, widths: Sequence[float] | np.ndarray) -> float | None:
        """Width over height, where a plane of space is not too thin to draw undistorted."""
        if len(self.names) == 2 and self.is_spatial and min(widths) > 0:
            ratio = widths[0] / widths[1]
            return ratio if max(ratio, 1 / ratio) <= _LONGEST_TRUE_SHAPE else None
        return None


def choose_slices(
    kinds: Mapping[str, str], anchor: Mapping[str, float], steps: Mapping[str, Sequence[float]]
) -> list[Slice]:
    """Planes through `anchor`: one plane at the `steps` of the axes that have any, or else three.

    Space is shown in preference to time, and time in preference to parameters.
    """
    names = sorted(kinds, key=lambda name: _KINDS.index(kinds[name]))
    space = [name for name in names if kinds[name] == "space"]

    def through(shown: Sequence[str], stepped: str | None = None, value: float = 0) -> Slice:
        fixed = {n: value if n == stepped else anchor[n] for n in kinds if n not in shown}
        return Slice(tuple(shown), fixed, all(kinds[name] == "space" for name in shown), stepped)

    plane = space[:2] if len(space) >= 2 else names[:2][::-1]
    if series := [name for name in names[2:] if name in steps][:_MOST_SERIES]:
        return [through(plane, name, value) for name in series for value in steps[name]]
    if len(space) <= 3:
        return [through(pair) for pair in combinations(space, 2)] or [through(plane)]
    return [through(pair) for pair in (space[:2], space[2:4], (space[0], space[-1]))]


def held_axes(slices: Sequence[Slice]) -> str:
    """A sentence on the values of the axes that the panels neither show nor step through."""
    held = {n: value for s in slices[::-1] for n, value in s.fixed.items() if n != s.stepped}
    names_at: dict[str, list[str]] = {}
    for name, value in held.items():
        names_at.setdefault(f"{value + 0.0:.7g}", []).append(name)
    if len(held) > 3 and len(names_at) == 1:
        return f"Slices with the other axes at {next(iter(names_at))}."
    places = [
        " = ".join([*(names if len(names) <= 3 else [names[0], "…", names[-1]]), text])
        for text, names in names_at.items()
    ]
    return f"Slices at {listed(places)}." if places else ""


def numbers(values: Sequence[float] | np.ndarray) -> list[str]:
    """With as few digits as tell the values apart."""
    rounded = ([float(f"{value:.{digits}g}") for value in values] for digits in range(3, 18))
    shortest = next(each for each in rounded if len(set(each)) == len(set(values)))
    return [f"{value + 0.0:.15g}" for value in shortest]


def spread(values: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the values, evenly spaced in their order, with the first and the last."""
    return values[np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)]


def problem_slices(problem: Problem, *, with_steps: bool = True) -> list[Slice]:
    kinds = {axis.name: axis.kind for axis in problem.axes}
    steps = {
        axis.name: np.linspace(axis.low, axis.high, SNAPSHOTS).tolist()
        for axis in problem.axes
        if with_steps and axis.kind != "space"
    }
    slices = choose_slices(kinds, problem_anchor(problem), steps)
    probes = (grid_points(problem, each, grid_nodes(problem, each, 400)) for each in slices)
    if all(problem.contains(points).any() for points in probes):
        return slices
    inner = problem.sample(1, np.random.default_rng(0))[0].tolist()
    return choose_slices(kinds, dict(zip(kinds, inner, strict=True)), steps)


def problem_anchor(problem: Problem) -> dict[str, float]:
    """A point near the middle of the first hole, or else of the domain, with short coordinates."""
    bounds = dict(zip(problem.axis_names, problem.bounds, strict=True))
    shares = dict.fromkeys(bounds, OFF_CENTRE)
    if (region := problem.region) and not region.is_box:
        shape = next((shapes[0] for shapes in region.holes.values()), region.inside)
        assert shape is not None
        for name, ends in zip(region.names, shape.bounds, strict=True):
            bounds[name] = np.clip(ends, *bounds[name])
            # Over many axes, small offsets add up to more than a ball's radius.
            shares[name] = max(OFF_CENTRE, 0.5 - 0.15 / math.sqrt(region.dimension))
    return {name: short_point(low, high, shares[name]) for name, (low, high) in bounds.items()}


def short_point(low: float, high: float, share: float) -> float:
    """So far along an interval, rounded to about a thousandth of its length."""
    return round(float(low + share * (high - low)), 3 - math.ceil(math.log10(high - low)))


def grid_nodes(problem: Problem, where: Slice, count: int) -> tuple[np.ndarray, ...]:
    """The nodes along each axis of an even grid on the slice, of about `count` points."""
    axes = [problem.axis(name) for name in where.names]
    counts = [count]
    if len(axes) == 2:
        # Space gets more nodes than time does, since profiles are drawn along it.
        ratio = where.shape([a.high - a.low for a in axes]) or (1 if where.is_spatial else 0.6)
        # Four whole steps, so that profiles lie at the quarters.
        counts = [int(math.sqrt(count * share)) // 4 * 4 + 1 for share in (ratio, 1 / ratio)]
    return tuple(np.linspace(a.low, a.high, n) for a, n in zip(axes, counts, strict=True))


def grid_points(problem: Problem, where: Slice, nodes: Sequence[np.ndarray]) -> np.ndarray:
    return lift(problem, where, [each.ravel() for each in np.meshgrid(*nodes, indexing="ij")])


def lift(problem: Problem, where: Slice, coordinates: Sequence[np.ndarray]) -> np.ndarray:
    """Points (N, axes) of the whole domain, from their coordinates in the slice."""
    columns = where.fixed | dict(zip(where.names, coordinates, strict=True))
    points = np.empty((len(coordinates[0]), len(problem.axes)))
    for position, name in enumerate(problem.axis_names):
        points[:, position] = columns[name]
    return points
