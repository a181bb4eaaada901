"""Values on a plane, as colours."""

import numpy as np
from matplotlib import patches, path
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import Collection, LineCollection
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage

from pdeloom.plots.sheet import INK
from pdeloom.plots.views import View


def draw_map(
    axes: Axes, view: View, values: np.ndarray, colours: str, norm: Normalize
) -> ScalarMappable:
    frame(axes, view)
    painted = (_paint_grid if view.is_grid else _paint_points)(axes, view, values)
    painted.set_cmap(colours)
    painted.set_norm(norm)
    if view.outlines:
        painted.set_clip_path(region_patch(axes, view.outlines))
        axes.add_collection(LineCollection(view.outlines, colors=INK, lw=0.6, clip_on=False))
        axes.spines[:].set_visible(False)
    return painted


def frame(axes: Axes, view: View, margin: float = 0) -> None:
    """Label a plane and fix its limits. `margin` is a share of its size, added all round."""
    widths = np.ptp(view.limits, axis=1)
    pads = margin * (np.full(2, np.sqrt(widths.prod())) if view.shape else widths)
    across, up = (
        (low - pad, high + pad) for (low, high), pad in zip(view.limits, pads, strict=True)
    )
    axes.set(xlabel=view.slice.names[0], ylabel=view.slice.names[1], xlim=across, ylim=up)
    axes.set_aspect("equal" if view.shape else "auto")


def region_patch(axes: Axes, outlines: list[np.ndarray]) -> patches.PathPatch:
    """What directed outlines enclose, in whatever order they come.

    Each is closed through one common point, and the spokes cancel in the winding number.
    """
    hub = outlines[0][:1]
    vertices = np.concatenate([part for line in outlines for part in (hub, line)] + [hub])
    return patches.PathPatch(path.Path(vertices), transform=axes.transData, lw=0, snap=False)


def _paint_grid(axes: Axes, view: View, values: np.ndarray) -> AxesImage | Collection:
    if view.outlines and view.inside is not None:
        values = _grown(values, view.inside)
    steps = [np.diff(nodes) for nodes in view.nodes]
    if any(np.ptp(step) > 1e-3 * step.min() for step in steps):
        return axes.pcolormesh(*view.nodes, values.T, shading="nearest")
    (left, right), (bottom, top) = (
        (nodes[0] - step[0] / 2, nodes[-1] + step[0] / 2)
        for nodes, step in zip(view.nodes, steps, strict=True)
    )
    return axes.imshow(
        values.T,
        origin="lower",
        extent=(left, right, bottom, top),
        aspect=axes.get_aspect(),
        interpolation="bilinear",
        interpolation_stage="rgba",
    )


def _paint_points(axes: Axes, view: View, values: np.ndarray) -> Collection:
    """Triangles where the outlines can cut them to shape; otherwise dots, which fill no hole."""
    known = np.isfinite(values)
    across, up = (nodes[known] for nodes in view.nodes)
    if view.outlines and np.linalg.matrix_rank(np.c_[across - across[:1], up - up[:1]]) == 2:
        return axes.tripcolor(across, up, values[known], shading="gouraud")
    areas = _dot_areas(axes, np.c_[across, up])
    order = np.argsort(-areas, kind="stable")
    return axes.scatter(across[order], up[order], areas[order], values[known][order], linewidths=0)


def _dot_areas(axes: Axes, points: np.ndarray) -> np.ndarray:
    """Dots that about meet their neighbours, however unevenly the points are spread."""
    from scipy.spatial import KDTree

    axes.apply_aspect()
    on_paper = axes.transData.transform(points) * 72 / axes.figure.dpi
    gaps = KDTree(on_paper).query(on_paper, [5])[0][:, 0]
    return np.clip(1.5 * gaps, 1.5, 10) ** 2


def _grown(values: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Copy values two cells past the domain, so that the outline is the edge, not a staircase."""
    values = np.pad(values, 1, constant_values=np.nan)
    inner = values[1:-1, 1:-1]
    for _ in range(2):
        for neighbour in (values[:-2, 1:-1], values[2:, 1:-1], values[1:-1, :-2], values[1:-1, 2:]):
            inner[...] = np.where(np.isnan(inner) & ~inside, neighbour, inner)
    return inner
