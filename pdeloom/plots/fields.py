"""Layers on views, as a sheet of curves or maps."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from pdeloom.plots.layers import Layer
from pdeloom.plots.maps import draw_map
from pdeloom.plots.sheet import CURVE_SHAPE, PALETTE, Sheet, add_key, style_curves
from pdeloom.plots.slices import SNAPSHOTS, held_axes, numbers, spread
from pdeloom.plots.views import View

_PROFILES = 5
# Between so few members of a sweep, a map would invent most of what it shows.
_FEWEST_FOR_A_MAP = 9
_WIDE = 1.8


def field_sheet(
    title: str, caption: str, views: Sequence[View], layers: Sequence[Layer], columns: int = 0
) -> Sheet:
    """A panel for each layer in each view. With one view, `columns` puts so many layers in a row."""
    caption = f"{caption} {held_axes([view.slice for view in views])}".strip()
    if len(views) > 1:
        return _series(title, caption, views, layers)
    view = views[0]
    shape = view.shape or CURVE_SHAPE
    panels = [(layer, _draw) for layer in layers]
    if not columns and layers[0].kind == "field" and _is_family(view) and not _is_sparse(view):
        panels, columns = [(layer, how) for layer in layers for how in (_draw, _draw_profiles)], 2
    elif not columns:
        columns = 1 if shape > _WIDE else 2 if len(layers) == 4 else min(len(layers), 3)
    sheet = Sheet(title, caption, math.ceil(len(panels) / columns), columns, shape, bars=True)
    for place, (layer, how) in enumerate(panels):
        how(sheet, sheet.panel(*divmod(place, columns), layer.label), view, layer, 0, True)
    return sheet


def _series(title: str, caption: str, views: Sequence[View], layers: Sequence[Layer]) -> Sheet:
    """A row for each layer and each stepped axis."""
    rows: dict[str | None, list[int]] = {}
    for index, view in enumerate(views):
        rows.setdefault(view.slice.stepped, []).append(index)
    columns = min(max(map(len, rows.values())), SNAPSHOTS)
    sheet = Sheet(title, caption, len(layers) * len(rows), columns, views[0].shape or 1.2)
    for row, (layer, name) in enumerate((layer, name) for layer in layers for name in rows):
        titles = [layer.label] * len(rows[name])
        if name:
            steps = numbers([views[index].slice.fixed[name] for index in rows[name]])
            titles = [f"{layer.label} at {name} = {step}" for step in steps]
        for column, index in enumerate(rows[name]):
            axes = sheet.panel(row, column, titles[column])
            _draw(sheet, axes, views[index], layer, index, index == rows[name][-1])
    return sheet


def _draw(sheet: Sheet, axes: Axes, view: View, layer: Layer, index: int, has_key: bool) -> None:
    if len(view.nodes) == 1:
        _draw_curve(axes, view, layer, layer.values[index])
    elif _is_sparse(view):
        _draw_profiles(sheet, axes, view, layer, index, has_key)
    else:
        colours, norm = layer.scale()
        values = layer.values[index]
        # A log scale would leave an error of exactly zero blank, as if it were a hole.
        values = np.maximum(values, norm.vmin or 0) if layer.is_log else values
        painted = draw_map(axes, view, values, colours, norm)
        if has_key:
            sheet.colour_bar(axes, painted, is_log=layer.is_log)


def _draw_curve(axes: Axes, view: View, layer: Layer, values: np.ndarray) -> None:
    style_curves(axes, view.slice.names[0], is_log=layer.is_log)
    norm = layer.scale()[1]
    if layer.is_log:
        assert norm.vmin and norm.vmax
        axes.set_ylim(norm.vmin / 3, norm.vmax * 3)
    elif layer.kind == "share":
        axes.set_ylim(-0.03, 1.03)
    marker = "o" if len(values) <= 40 else "" if view.is_grid else "."
    line = "-" if view.is_grid else ""
    axes.plot(view.nodes[0], values, marker + line, c=PALETTE[layer.is_log], lw=1.4, ms=3.5)


def _draw_profiles(
    _: Sheet, axes: Axes, view: View, layer: Layer, index: int, has_key: bool
) -> None:
    """Curves along the second axis, at a few values of the first."""
    members, along = view.nodes
    chosen = spread(np.arange(len(members)), len(members) if _is_sparse(view) else _PROFILES)
    colours = colormaps["plasma"](np.linspace(0, 0.85, len(chosen)))
    for member, colour, label in zip(chosen, colours, numbers(members[chosen]), strict=True):
        axes.plot(along, layer.values[index][member], color=colour, lw=1.4, label=label)
    style_curves(axes, view.slice.names[1])
    if has_key:
        add_key(axes, view.slice.names[0])


def _is_family(view: View) -> bool:
    """Whether the view is of curves that change with time or with a parameter."""
    return view.is_grid and len(view.nodes) == 2 and not view.slice.is_spatial


def _is_sparse(view: View) -> bool:
    return _is_family(view) and len(view.nodes[0]) < _FEWEST_FOR_A_MAP
