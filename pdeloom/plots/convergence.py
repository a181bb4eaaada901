"""How training went: the residual of each network that was tried, and the estimated error."""

from __future__ import annotations

import math
from itertools import cycle, groupby
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pdeloom.plots.sheet import FAINT, INK, PALETTE, Sheet, Style, add_key, style_curves

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution

_MOST_KEYS = 12


def convergence_sheet(solution: Solution) -> Sheet:
    report = solution.report
    caption = f"{report.reason} Residuals compare only within one network."
    sheet = Sheet(f"{solution.problem.name}: convergence", caption, 2, 2, 1.8)
    for column, measure in enumerate(("step", "seconds")):
        residuals, errors = (
            sheet.panel(0, column, "residual"),
            sheet.panel(1, column, "relative l2 error"),
        )
        _draw_residuals(residuals, solution, measure)
        _draw_errors(errors, solution, measure)
        for axes in (residuals, errors):
            style_curves(axes, measure, is_log=True)
            axes.set_xlim(0, 1.04 * max(getattr(solution.history[-1], measure), 1e-3))
            _show_whole_decades(axes)
            if measure == "step":
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    add_key(residuals, "parameters")
    add_key(errors)
    return sheet


def _draw_residuals(axes: Axes, solution: Solution, measure: str) -> None:
    attempts = [list(steps) for _, steps in groupby(solution.history, lambda step: step.attempt)]
    for number, (steps, colour) in enumerate(zip(attempts, cycle(PALETTE))):
        axes.plot(
            [getattr(step, measure) for step in steps],
            [step.residual for step in steps],
            ".-" if len(steps) < 20 else "-",
            color=colour,
            linewidth=1.4,
            label=f"{steps[0].parameters:,}" if len(attempts) - number <= _MOST_KEYS else None,
        )


def _draw_errors(axes: Axes, solution: Solution, measure: str) -> None:
    report, end = solution.report, getattr(solution.history[-1], measure)
    # The report's estimate may have been made after the last step.
    estimates = [(getattr(step, measure), step.estimated_error) for step in solution.history]
    estimates = [pair for pair in [*estimates, (end, report.estimated_error)] if pair[1] < math.inf]
    if estimates:
        style: Style = {
            "drawstyle": "steps-post",
            "marker": "o",
            "markersize": 4,
            "markevery": [-1],
        }
        axes.plot(*zip(*estimates, strict=True), color=INK, lw=1.4, label="estimated", **style)
    if report.relative_l2:
        axes.plot(end, report.relative_l2, "o", color=PALETTE[1], ms=9, mfc="none", label="true")
    axes.axhline(solution.settings.tol, color=FAINT, lw=1, dashes=(4, 2), label="tolerance")


def _show_whole_decades(axes: Axes) -> None:
    """Within less than a decade, a log axis would have no label."""
    low, high = axes.get_ylim()
    axes.set_ylim(10.0 ** math.floor(math.log10(low)), 10.0 ** math.ceil(math.log10(high)))
