"""The picture of a problem: its domain, and where each condition applies."""

from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pdeloom.geometry import BoundaryPart
from pdeloom.plots.edges import Edge, edges
from pdeloom.plots.maps import frame, region_patch
from pdeloom.plots.sheet import CURVE_SHAPE, FAINT, INK, PALETTE, Sheet, Style
from pdeloom.plots.slices import Slice, grid_nodes, held_axes, lift, problem_slices
from pdeloom.plots.views import View, grid_view
from pdeloom.problems import Equation, Problem
from pdeloom.problems.places import listed

_FILL = "#eef0f2"
_NODES = 20_000
_THICK = 2.6
_ARROW_INCHES = 0.2


@dataclass(frozen=True, eq=False)
class _Place:
    """An entry of the legend: some `parts` of the boundary, or where some axes are `fixed`."""

    label: str
    colour: str
    parts: tuple[BoundaryPart, ...] = ()
    fixed: dict[str, float] | None = None
    line: Literal["-", "--", ":"] = "-"


def plot_problem(problem: Problem, path: str | Path) -> Path:
    """Write one PNG file."""
    slices = problem_slices(problem, with_steps=False)
    views = [grid_view(problem, where, grid_nodes(problem, where, _NODES)) for where in slices]
    places = _places(problem)
    legend: dict[str, Artist] = {place.label: _symbol(problem, place, slices) for place in places}
    if problem.readings:
        legend["readings"] = Line2D([], [], color=INK, marker=".", markersize=4, linestyle="")
    # Nothing drawn here changes with time or with a parameter.
    space = {axis.name for axis in problem.space}
    spatial = [Slice(s.names, {n: s.fixed[n] for n in s.fixed if n in space}, True) for s in slices]
    caption = "\n".join([*_texts(problem.equations), held_axes(spatial)]).strip()
    shape = 10 if len(problem.axes) == 1 else views[0].shape or CURVE_SHAPE
    sheet = Sheet(problem.name, caption, 1, len(views), shape, legend=legend)
    for column, view in enumerate(views):
        _draw(sheet.panel(0, column), problem, view, places)
    return sheet.save(path)


def _places(problem: Problem) -> list[_Place]:
    places = []
    for condition, colour in zip(problem.conditions, cycle(PALETTE)):
        key = condition.key
        if key == "boundary" and len(problem.space) > 2 and len(condition.parts) > 1:
            key += f" ({listed([part.name for part in condition.parts], 4)})"
        label = f"{key}:  " + ";  ".join(_texts(condition.equations))
        places.append(_Place(label, colour, condition.parts, condition.fixed or None))
    parts = problem.region.parts if problem.region else ()
    opened = set(problem.open_parts)
    if periodic := tuple(part for part in parts if part not in opened):
        names = listed([axis.name for axis in problem.space if axis.periodic])
        places.append(_Place(f"periodic in {names}", INK, periodic, line="--"))
    taken = {part for place in places for part in place.parts}
    if free := tuple(part for part in parts if part not in taken):
        label = f"no condition on {listed([part.name for part in free])}"
        places.append(_Place(label, FAINT, free, line=":"))
    return places


def _texts(equations: tuple[Equation, ...]) -> list[str]:
    return list(dict.fromkeys(" ".join(equation.text.split()) for equation in equations))


def _symbol(problem: Problem, place: _Place, slices: list[Slice]) -> Artist:
    names = slices[0].names
    free = len(names) - (sum(name in place.fixed for name in names) if place.fixed else 1)
    if place.fixed and free == len(names) == 2 and len(place.fixed) == 1:
        return Patch(color=_tint(place.colour))
    if free == 0:
        return Line2D([], [], color=place.colour, marker="o", markersize=8, linestyle="")
    return Line2D([], [], color=place.colour, linewidth=_THICK, linestyle=place.line)


def _draw(axes: Axes, problem: Problem, view: View, places: list[_Place]) -> None:
    where = view.slice
    axes.spines[["top", "right"]].set_visible(False)
    # A condition at one time or parameter holds all over a plane of space.
    space = {axis.name for axis in problem.space} | set(where.names)
    all_over = [place for place in places if place.fixed and not space & place.fixed.keys()]
    _fill(axes, view, _tint(all_over[0].colour) if all_over else _FILL)

    owners = {part: place for place in places for part in place.parts}
    for edge in edges(problem, view):
        _draw_edge(axes, edge, owners[edge.part])
    for place in places:
        if place.fixed and place.fixed.keys() & set(where.names):
            _draw_section(axes, problem, view, place)
    if problem.readings:
        coordinates = [problem.readings.coordinates[name] for name in where.names]
        axes.plot(*_on_paper(np.transpose(coordinates)).T, ".", c=INK, ms=3, label="readings")


def _fill(axes: Axes, view: View, colour: str) -> None:
    if view.inside is not None and len(view.nodes) == 1:
        heights = np.where(view.inside, 0, np.nan)
        axes.plot(view.nodes[0], heights, color="#d5d9de", linewidth=7, solid_capstyle="butt")
        axes.set(xlabel=view.slice.names[0], ylim=(-1, 1), yticks=[], xmargin=0.04)
        axes.spines["left"].set_visible(False)
        return
    frame(axes, view, margin=0.1)
    if view.outlines:
        axes.add_patch(region_patch(axes, view.outlines)).set_facecolor(colour)
    else:
        axes.fill_between(view.limits[0], *view.limits[1], color=colour, linewidth=0)


def _draw_edge(axes: Axes, edge: Edge, place: _Place) -> None:
    style: Style = {"color": place.colour, "label": place.label, "zorder": 3}
    if edge.points.shape[1] == 2:
        axes.plot(*edge.points.T, linewidth=_THICK, linestyle=place.line, **style)
    else:
        axes.plot(*_on_paper(edge.points).T, "o", markersize=8, markeredgewidth=0, **style)
    if place.line == "-" and len(edge.feet):
        axes.quiver(
            *_on_paper(edge.feet).T,
            *_on_paper(edge.arrows).T,
            units="inches",
            scale=1 / _ARROW_INCHES,
            scale_units="inches",
            width=0.013,
            headwidth=4.5,
            clip_on=False,
            **style,
        )


def _draw_section(axes: Axes, problem: Problem, view: View, place: _Place) -> None:
    """A point, or a line across the domain, where a condition fixes axes that the view shows."""
    assert place.fixed
    names = view.slice.names
    shown = [place.fixed.get(name, nodes) for name, nodes in zip(names, view.nodes, strict=True)]
    points = np.column_stack(np.broadcast_arrays(*shown))
    style: Style = {"color": place.colour, "label": place.label, "zorder": 4}
    if len(points) == 1:
        axes.plot(*_on_paper(points).T, "o", markersize=9, markeredgecolor="white", **style)
    else:
        points[~problem.contains(lift(problem, view.slice, list(points.T)))] = np.nan
        axes.plot(*points.T, linewidth=_THICK, **style)


def _on_paper(points: np.ndarray) -> np.ndarray:
    """The points of a line are drawn at a height of zero."""
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def _tint(colour: str) -> str:
    return to_hex(tuple(1 - 0.18 * (1 - np.array(to_rgb(colour)))))
