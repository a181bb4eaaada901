"""Whether a neural method can take a problem, and which one `auto` picks.

Importing this does not import torch.
"""

from pdeloom.problems import Problem
from pdeloom.problems.calculus import has_kink
from pdeloom.problems.density import FEW_AXES


def refusal(problem: Problem) -> str | None:
    """Why no neural method takes this problem, if none does."""
    if problem.unknowns or problem.readings:
        return "The neural methods do not fit [unknowns] or [data]."
    for equation in problem.equations:
        if any(has_kink(flux) for _, flux in equation.fluxes):
            return (
                f'In "{equation.text}" a coefficient jumps inside a flux. A smooth network would'
                " ignore the jump and give a wrong answer; try `pdeloom reference`."
            )
    return None


def choose_method(problem: Problem) -> str:
    """3D where solutions tend to be short sums of products, and a plain network elsewhere."""
    if len(problem.axes) > FEW_AXES:
        return "3d"
    is_box = problem.region is None or problem.region.is_box
    return "3d" if is_box and problem.is_linear and len(problem.axes) > 1 else "pinn"
