import numpy as np
import pytest
import sympy
import torch

from pdeloom.problems import symbol
from pdeloom.solvers.expression_jets import expression_jets
from pdeloom.solvers.jets import Basis

x, y = AXES = symbol("x"), symbol("y")
Z = sympy.Add(x, sympy.I * y, evaluate=False)
FORMULAS = [
    (each, each)
    for each in (
        sympy.sin(x * y) / (2 + sympy.cos(x)) + sympy.tan(x / 2) * sympy.tanh(y),
        sympy.exp(-x * y) * sympy.log(x + y) + sympy.sinh(x) / sympy.cosh(y),
        sympy.erf(x / sympy.sqrt(y)) + x**y + 2**x + sympy.atan2(y, x),
    )
] + [
    (sympy.Max(x, 2 * y + 3) * sympy.Abs(x - 5), (2 * y + 3) * (5 - x)),
    (
        sympy.im(sympy.Pow(Z, 2 / 3, evaluate=False), evaluate=False),
        (x**2 + y**2) ** (1 / 3) * sympy.sin(2 * sympy.atan2(y, x) / 3),
    ),
]


@pytest.mark.parametrize(("formula", "smooth_twin"), FORMULAS)
def test_jets_of_formulas_match_symbolic_derivatives(formula, smooth_twin):
    basis = Basis.holding([(0, 0, 0, 0), (0, 1, 1)], [((0, 1.0), (1, -3.0))])
    points = np.random.default_rng(0).uniform(0.5, 1.5, (5, 2))
    wanted = [
        smooth_twin.diff(*(AXES[a] for a in d)) if d else smooth_twin for d in basis.derivatives
    ]
    wanted.append(smooth_twin.diff(x, 2) - 3 * smooth_twin.diff(y, 2))
    true = [sympy.lambdify(AXES, each, "scipy")(*points.T) + 0 * points[:, 0] for each in wanted]
    found = expression_jets([formula], AXES, basis, torch.tensor(points))[:, 0]
    np.testing.assert_allclose(found, true, rtol=1e-10, atol=1e-10)
