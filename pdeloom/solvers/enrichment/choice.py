"""Which enrichments a problem gets. Importing this does not import torch."""

from dataclasses import replace

from pdeloom.problems import Problem
from pdeloom.problems.density import FEW_AXES
from pdeloom.solvers.ansatz.levels import field_levels
from pdeloom.solvers.enrichment.corners import at_corners, find_corners
from pdeloom.solvers.enrichment.dispersion import seam_ripples
from pdeloom.solvers.enrichment.holes import near_holes
from pdeloom.solvers.enrichment.interfaces import across_interfaces
from pdeloom.solvers.enrichment.layers import thin_layers
from pdeloom.solvers.enrichment.parts import Enrichment
from pdeloom.solvers.enrichment.start import start_layers
from pdeloom.solvers.enrichment.waves import has_short_free_waves


def enrich(problem: Problem, *, is_thorough: bool = False) -> Enrichment:
    """What is surely needed, and if `is_thorough`, what may be.

    The corners of a box are often harmless, and fitting its faces costs digits. So they wait until
    training has shown that they are not, or until the faces must be fitted anyway.
    """
    found = near_holes(problem) + across_interfaces(problem)
    if len(problem.axes) > FEW_AXES:
        return replace(found, foci=())
    if any(condition.kind == "initial" for condition in problem.conditions):
        found += start_layers(problem, everywhere=is_thorough) + seam_ripples(problem)
    if has_short_free_waves(problem):
        found += Enrichment(frees_faces=True)  # A wave times a multiplier is no longer free.
    if problem.is_linear or is_thorough:
        found += thin_layers(problem, field_levels(problem))
    corners = find_corners(problem)
    is_fitted = problem.region is not None and problem.region.inside is not None
    if is_thorough or is_fitted or any(corner.is_sharp for corner in corners):
        is_steady = len(problem.axes) == 2
        found += at_corners(problem, [each for each in corners if each.is_sharp or is_steady])
    return found
