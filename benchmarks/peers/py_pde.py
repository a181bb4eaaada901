"""Allen-Cahn and Burgers by py-pde, whose differences are of second order."""

import numpy as np
import pde
from scipy import sparse

RATES = {
    "allen-cahn": "1e-3 * laplace(u) - 5 * u * (u * u - 1)",
    # The conservative form has a third of the error of u * d_dx(u).
    "burgers": f"{0.01 / np.pi} * laplace(u) - d_dx(u * u) / 2",
}


def prepare(problem, size, method, backend, tolerance):
    """A function that solves on `size` cells. Only `runge-kutta` compiles anew at each call."""
    is_periodic = problem == "allen-cahn"
    grid = pde.CartesianGrid([[-1, 1]], size, periodic=is_periodic)
    (x,) = grid.axes_coords
    start = pde.ScalarField(grid, x**2 * np.cos(np.pi * x) if is_periodic else -np.sin(np.pi * x))
    equation = pde.PDE({"u": RATES[problem]}, bc="periodic" if is_periodic else {"value": 0})
    pattern = sparse.diags([1.0] * 5, [1 - size, -1, 0, 1, size - 1], (size, size))
    implicit = {"solver": "scipy", "method": method, "rtol": tolerance, "atol": tolerance}
    options = {
        "LSODA": implicit | {"lband": 1, "uband": 1},
        "BDF": implicit | {"jac_sparsity": pattern},
        "runge-kutta": {"solver": method, "adaptive": True, "tolerance": tolerance},
    }[method]

    def solve():
        storage = pde.MemoryStorage()
        equation.solve(start, 1, backend=backend, tracker=storage.tracker(0.1), **options)
        return [np.array(storage.times), x], np.array(storage.data)

    return solve
