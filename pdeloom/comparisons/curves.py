"""The true error of a problem's runs, against steps and against time."""

import math
from collections.abc import Sequence
from itertools import cycle, product

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pdeloom.comparisons.rows import Row
from pdeloom.comparisons.table import one_line
from pdeloom.plots.sheet import PALETTE, Sheet, Style, label_powers, style_curves

_CAPTION = "A line for each seed follows the model in training. Its dot is the run's result."


def error_sheet(rows: Sequence[Row]) -> Sheet:
    """`rows` are of one problem, and each has a run with a curve."""
    looks = cycle(product(("-", "--", ":"), PALETTE))
    styles: list[Style] = [
        {"linestyle": dashes, "color": colour, "linewidth": 1.3}
        for _, (dashes, colour) in zip(rows, looks, strict=False)
    ]
    legend: dict[str, Artist] = {
        one_line(row.entrant.label): Line2D([], [], **style)
        for row, style in zip(rows, styles, strict=True)
    }
    sheet = Sheet(f"{one_line(rows[0].problem)}: true error", _CAPTION, 1, 2, legend=legend)
    for column, measure in enumerate(("steps", "seconds")):
        axes = sheet.panel(0, column, f"relative l2 error against {measure}")
        style_curves(axes, measure, is_log=True)
        axes.set_xscale("log", nonpositive="mask")
        label_powers(axes.xaxis)
        across, errors = [], []
        for row, style in zip(rows, styles, strict=True):
            for curve in (run.curve for run in row.finished if run.curve):
                x, y = [point[column] for point in curve], [point[2] for point in curve]
                axes.plot(x, y, marker="o", markersize=4, markevery=[-1], alpha=0.85, **style)
                across += x
                errors += y
        _frame(axes, across, errors)
    return sheet


def _frame(axes: Axes, across: list[float], errors: list[float]) -> None:
    """Whole decades, since within less than one a log axis would have no label."""
    for values, set_limits in ((across, axes.set_xlim), (errors, axes.set_ylim)):
        powers = [math.log10(value) for value in values if value > 0] or [0]
        set_limits(10.0 ** math.floor(min(powers)), 10.0 ** math.floor(max(powers) + 1))
