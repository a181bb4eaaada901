"""Pictures, put into a folder without replacing any unasked."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from pdeloom.cli.outputs import refuse_existing

if TYPE_CHECKING:
    from pdeloom.api import Evidence
    from pdeloom.solvers.solution import Solution


def draw_run(
    solution: Solution, evidence: Evidence | None, folder: Path, overwrite: bool
) -> list[Path]:
    """`evidence` must have been gathered at `plots.picture_points`."""
    from pdeloom.plots import plot_run

    truth = (lambda _: evidence.extra) if evidence else None
    found = evidence and evidence.targets
    targets = (found.nodes, found.factors) if found else None
    return draw_into(folder, lambda draft: plot_run(solution, draft, truth, targets), overwrite)


def draw_into(folder: Path, draw: Callable[[Path], list[Path]], overwrite: bool) -> list[Path]:
    """The pictures' names are known only once they are drawn, so they are drawn elsewhere first."""
    from pdeloom.datasets import atomic_path

    with tempfile.TemporaryDirectory() as draft:
        places = {picture: folder / picture.name for picture in draw(Path(draft))}
        refuse_existing(places.values(), overwrite)
        for picture, place in places.items():
            with atomic_path(place) as temporary:
                shutil.copyfile(picture, temporary)
    return list(places.values())
