"""Whether a neural method can take a problem, and which one `auto` picks.

Importing this does not import torch.
"""

import numpy as np

from pdeloom.problems import Problem, symbol
from pdeloom.problems.calculus import has_kink
from pdeloom.problems.density import FEW_AXES, drivers, product_shapes
from pdeloom.problems.switches import jump_tests, switches
from pdeloom.solvers.enrichment.waves import has_short_free_waves

_MOST_UNSHARED_AXES = 32


def refusal(problem: Problem, recipe: str = "fast") -> str | None:
    """Why no neural method takes this problem under this recipe, if none does."""
    if recipe == "paper" and (problem.unknowns or problem.readings):
        return "The paper recipe does not fit [unknowns] or [data]; choose the fast recipe."
    unknowns = set(map(symbol, problem.unknowns))
    for equation in problem.all_equations if unknowns else ():
        if any(test.free_symbols & unknowns for test in jump_tests(equation.residual)):
            return (
                f'In "{equation.text}" an unknown constant decides where a jump lies, and no'
                " gradient leads there. Smooth the jump, as with tanh."
            )
    for equation in problem.equations:
        if recipe == "paper" and any(has_kink(flux) for _, flux in equation.fluxes):
            return (
                f'In "{equation.text}" a coefficient jumps inside a flux. The paper recipe'
                " would ignore the jump and give a wrong answer; choose the fast recipe."
            )
    return None


def choose_method(problem: Problem) -> str:
    """3D where solutions tend to be short sums of products, and a plain network elsewhere."""
    is_box = problem.region is None or problem.region.is_box
    if len(problem.axes) > FEW_AXES and (is_box or len(problem.axes) > _MOST_UNSHARED_AXES):
        return "3d-unshared" if _has_unlike_axes(problem) else "3d"
    if problem.unknowns or problem.readings or has_short_free_waves(problem):
        return "pinn"
    is_smooth = not switches(each.residual for each in problem.equations)
    return "3d" if is_box and is_smooth and problem.is_linear and len(problem.axes) > 1 else "pinn"


def _has_unlike_axes(problem: Problem) -> bool:
    """Whether the sources' factors differ from axis to axis by more than one MLP would hold."""
    if len(problem.axes) > _MOST_UNSHARED_AXES:
        return False
    shapes = product_shapes(problem, drivers(problem), bins=32)
    if not len(shapes):
        return False
    typical = np.median(shapes, axis=0)[[axis.kind == "space" for axis in problem.axes]]
    return bool(np.abs(typical - typical[0]).max(initial=0) > 0.1) if len(typical) else False
