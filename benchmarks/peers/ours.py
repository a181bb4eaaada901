"""pdeloom's own references, run in the same way as the peers."""

from pdeloom.problems import load_problem
from pdeloom.references import solve_reference


def prepare(problem, tol, grid):
    def solve():
        dataset = solve_reference(load_problem(problem), tol=tol, grid=grid)
        return list(dataset.axes.values()), dataset.fields["u"]

    return solve
