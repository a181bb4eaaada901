"""Layers on views, as a sheet of curves or maps."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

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
    """A panel for each layer in each view. With one view, `columns` layers go in a row."""
    caption = f"{caption} {held_axes([view.slice for view in views])}".strip()
    if len(views) > 1:
        return _series(title, caption, views, layers)
    view = views[0]
    shape = view.shape or CURVE_SHAPE
    painters: list[Callable[..., None]] = [_draw]
    if not columns and layers[0].kind == "field" and _is_family(view) and not _is_sparse(view):
        painters, columns = [_draw, _draw_profiles], 2
    elif not columns:
        columns = 1 if shape > _WIDE else 2 if len(layers) == 4 else min(len(layers), 3)
    panels = [(layer, paint) for layer in layers for paint in painters]
    sheet = Sheet(title, caption, math.ceil(len(panels) / columns), columns, shape, bars=True)
    for place, (layer, paint) in enumerate(panels):
        paint(sheet, sheet.panel(*divmod(place, columns), layer.label), view, layer, 0, True)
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
        values, scale = layer.values[index], layer.scale
        # A log scale would leave an error of exactly zero blank, as if it were a hole.
        values = np.maximum(values, scale.low) if layer.is_log else values
        norm = (LogNorm if layer.is_log else Normalize)(scale.low, scale.high)
        painted = draw_map(axes, view, values, scale.colours, norm)
        if has_key:
            sheet.colour_bar(axes, painted, scale.beyond, is_log=layer.is_log)


def _draw_curve(axes: Axes, view: View, layer: Layer, values: np.ndarray) -> None:
    style_curves(axes, view.slice.names[0], is_log=layer.is_log)
    if layer.is_log:
        axes.set_ylim(layer.scale.low / 3, layer.scale.high * 3)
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
    labels = numbers(members[chosen])
    for member, label, share in zip(chosen, labels, np.linspace(0, 1, len(chosen)), strict=True):
        # Later curves are thinner, so that one that repeats an earlier one does not hide it.
        style = {"color": colormaps["plasma"](0.85 * share), "linewidth": 2.6 - 1.6 * share}
        axes.plot(along, layer.values[index][member], label=label, **style)
    style_curves(axes, view.slice.names[1])
    if has_key:
        add_key(axes, view.slice.names[0])


def _is_family(view: View) -> bool:
    """Whether the view is of curves that change with time or with a parameter."""
    return view.is_grid and len(view.nodes) == 2 and not view.slice.is_spatial


def _is_sparse(view: View) -> bool:
    return _is_family(view) and len(view.nodes[0]) < _FEWEST_FOR_A_MAP
