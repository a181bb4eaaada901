"""What each expert has learned along each axis, beside what it should have."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pdeloom.plots.sheet import GREY, INK, PALETTE, Sheet, Style, style_curves
from pdeloom.plots.slices import spread

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution

Targets = tuple[np.ndarray, Mapping[str, Mapping[str, np.ndarray]]]

_MOST_AXES, _MOST_ROWS, _MOST_TARGETS, _MOST_LEARNED = 5, 6, 3, 8
_NODES = 401
# As in the VI metric: weaker directions of the span are rounding.
_RANK_CUTOFF = 1e-8
_TARGET: Style = {"linewidth": 4.5, "alpha": 0.3, "solid_capstyle": "butt"}
_FIT: Style = {"linewidth": 1.3, "dashes": (4, 2)}
_LEARNED: Style = {"linewidth": 0.7, "color": GREY, "alpha": 0.7}


def factor_sheet(solution: Solution, experts: Sequence[int], targets: Targets | None) -> Sheet:
    """A row for each field and each of these experts, and a column for each of a few axes."""
    problem = solution.problem
    low, high = problem.bounds.T
    nodes, wanted = targets or (np.linspace(low, high, _NODES), {})
    factors = solution.factors(nodes)
    rows = list(product(problem.fields, experts))
    columns = spread(np.arange(len(problem.axes)), _MOST_AXES)
    caption = "Each factor is scaled to a height of 1."
    if len(columns) < len(problem.axes):
        caption += f" These are {len(columns)} of the {len(problem.axes)} axes."
    if len(rows) > _MOST_ROWS:
        caption += f" These are the first {_MOST_ROWS} of {len(rows)} pairs of field and expert."
    rows = rows[:_MOST_ROWS]
    legend: dict[str, Artist] = {}
    if any(wanted.values()):
        legend = {
            "target": Line2D([], [], color=INK, **_TARGET),
            "its best fit by the learned factors and a constant": Line2D([], [], color=INK, **_FIT),
            "learned factor": Line2D([], [], **_LEARNED),
        }
    sheet = Sheet(f"{problem.name}: factors", caption, len(rows), len(columns), 1.3, legend=legend)
    for (row, (field, expert)), (column, axis) in product(enumerate(rows), enumerate(columns)):
        name = problem.axis_names[axis]
        owner = f"{field}, expert {expert + 1}" if len(experts) > 1 else field
        axes = sheet.panel(row, column, f"{owner} along {name}")
        style_curves(axes, name)
        order = np.argsort(nodes[:, axis])
        target = wanted.get(field, {}).get(name)
        learned = factors[field][axis, expert][order]
        _draw(axes, nodes[order, axis], learned, None if target is None else target[order])
    return sheet


def _draw(axes: Axes, nodes: np.ndarray, learned: np.ndarray, target: np.ndarray | None) -> None:
    largest = _scaled(learned[:, np.argsort(-np.ptp(learned, axis=0))[:_MOST_LEARNED]])
    if target is None:
        axes.set_prop_cycle(color=PALETTE)
        axes.plot(nodes, largest, linewidth=1.2, label="learned")
        return
    axes.plot(nodes, largest, label="learned", **_LEARNED)
    target = target.reshape(len(nodes), -1)
    if np.iscomplexobj(target):
        target = np.stack([target.real, target.imag], -1).reshape(len(nodes), -1)
    target = _scaled(target[:, target.any(0)][:, :_MOST_TARGETS])
    span = np.c_[_scaled(learned), np.ones(len(nodes))]
    fits = span @ np.linalg.lstsq(span, target, rcond=_RANK_CUTOFF)[0]
    for wanted, fit, colour in zip(target.T, fits.T, PALETTE, strict=False):
        axes.plot(nodes, wanted, color=colour, label="target", **_TARGET)
        axes.plot(nodes, fit, color=colour, label="fit", **_FIT)


def _scaled(columns: np.ndarray) -> np.ndarray:
    heights = np.abs(columns).max(0)
    return columns / np.where(heights > 0, heights, 1)
