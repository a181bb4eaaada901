"""The second paper's figures: the loss in training, and the steadiness of its gradient."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pdeloom.comparisons.papers.steadiness import WINDOW, Trace, variation
from pdeloom.plots.sheet import GREY, PALETTE, Sheet, style_curves


def loss_sheet(problem: str, traces: Sequence[Trace]) -> Sheet:
    caption = "The sum of the mean squared residuals, without any learned weights."
    colours = list(zip(traces, cycle(PALETTE)))
    legend: dict[str, Artist] = {trace.label: Line2D([], [], color=c) for trace, c in colours}
    sheet = Sheet(f"{problem}: the loss in training", caption, 1, 1, legend=legend)
    axes = sheet.panel(0, 0)
    for trace, colour in colours:
        axes.plot(np.arange(len(trace.losses)) + 1, trace.losses, color=colour, linewidth=1)
    _finish(axes)
    return sheet


def gradient_sheet(problem: str, traces: Sequence[Trace]) -> Sheet:
    caption = (
        "Of the mean absolute gradient of the equations' loss. Where the ratio is above 1, extra"
        f" fields are the steadier. It needs runs of {2 * WINDOW:,} steps."
    )
    colours = list(zip(traces, cycle(PALETTE)))
    legend: dict[str, Artist] = {trace.label: Patch(color=c) for trace, c in colours}
    sheet = Sheet(f"{problem}: extra fields and the gradient", caption, 1, 2, legend=legend)
    ratios = sheet.panel(0, 0, "moving variance: without, over with extra fields")
    bars = sheet.panel(0, 1, "coefficient of variation")
    ratios.axhline(1, color=GREY, linewidth=1)
    for place, (trace, colour) in enumerate(colours):
        steps = np.arange(len(trace.ratios)) + 2 * WINDOW - 1
        ratios.plot(steps, trace.ratios, color=colour, linewidth=1.3)
        bars.bar(place, variation(trace.gradients) or 0, color=colour)
    _finish(ratios)
    style_curves(bars, "")
    bars.set_xticks([])
    return sheet


def _finish(axes: Axes) -> None:
    """Whole decades, since within less than one a log axis would have no label."""
    style_curves(axes, "steps", is_log=True)
    low, high = np.log10(axes.get_ylim())
    axes.set_ylim(10 ** np.floor(low), 10 ** np.ceil(high))
