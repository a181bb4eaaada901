"""A run's pictures."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pdeloom.api import Evidence
    from pdeloom.solvers.results.solution import Solution


def earlier_pictures(folder: Path) -> list[Path]:
    """Those of a run that are in this folder already."""
    found = sorted(folder.glob("*.png"))
    if not found:  # Most folders have none, and then matplotlib need not be imported.
        return []
    from pdeloom.plots.run import PICTURES

    return [path for path in found if path.stem in PICTURES]


def draw_run(solution: Solution, evidence: Evidence | None, folder: Path) -> list[Path]:
    """`evidence` must have been gathered at `plots.picture_points`."""
    from pdeloom.plots import plot_run

    if evidence is None:
        return plot_run(solution, folder)
    targets = (evidence.targets.nodes, evidence.targets.factors) if evidence.targets else None
    return plot_run(solution, folder, lambda _: evidence.extra, targets)
