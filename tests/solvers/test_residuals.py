import numpy as np
import pytest
import sympy
import torch

from pdeloom import Problem
from pdeloom.problems import evaluate, partial, substitute_fields
from pdeloom.problems.density import mass_sample
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.blocks import strong_form
from pdeloom.solvers.formula import Formula


def from_closed_form(formula, text, points, normals=None):
    """The formula's values, when it is fed the jets of this closed form for u."""
    problem, names = formula.problem, formula.problem.axis_names
    form, bound = {"u": problem.expression(text)}, problem.bind(points)

    def along(*axes):
        found = substitute_fields(partial("u", *(names[axis] for axis in axes)), form)
        return evaluate(found, bound) + np.zeros(len(points), formula.number_type)

    jets = [along(*each) for each in formula.basis.derivatives]
    jets += [sum(w * along(axis, axis) for axis, w in each) for each in formula.basis.laplacians]
    fixed = torch.tensor(formula.fixed_values(points, normals))
    return formula(torch.tensor(np.stack(jets))[:, None], fixed).numpy()


@pytest.mark.parametrize(
    ("equation", "field", "expected"),
    [
        ("u_xx + 3*u_yy = x", "x^3*y^2", lambda x, y: 6 * x * y**2 + 6 * x**3 - x),
        ("div(u*grad(u)) = 0", "x*y", lambda x, y: x**2 + y**2),
        ("u_xxyy + y*u_xy = 0", "x^2*y^2", lambda x, y: 4 + 4 * x * y**2),
        ("lap(u) = max(u, 0.3)", "x*y", lambda x, y: -np.maximum(x * y, 0.3)),
        ("lap(u) = where(x < 0.5, u, 0.1)", "y", lambda x, y: -np.where(x < 0.5, y, 0.1)),
        ("1j*u_xx + u_yy = abs(u)^2", "exp(2j*x)", lambda x, y: -4j * np.exp(2j * x) - 1),
    ],
)
def test_residuals_match_those_worked_by_hand(state, equation, field, expected):
    problem = state(equation, "xy", "u = 0")
    points = np.random.default_rng(0).random((20, 2))
    (found,) = from_closed_form(Formula(problem, [problem.equations[0].residual]), field, points)
    np.testing.assert_allclose(found, expected(*points.T), atol=1e-13)


def test_the_normal_of_a_robin_condition_points_into_the_hole(state):
    holes = {"pipe": {"center": [0.5, 0.5], "radius": 0.25}}
    problem = state("lap(u) = 4", "xy", {"boundary": "u = 0", "pipe": "dn(u) + u = 0"}, holes=holes)
    bare = BuiltIn(
        {"u": sympy.S.Zero}, np.zeros((1, 2, 2), int), (False, False), problem.conditions
    )
    (block,) = (each for each in strong_form(problem, bare) if "pipe" in each.name)
    points, normals, _ = block.draw(20, np.random.default_rng(0))
    found = from_closed_form(block.formula, "(x - 0.5)^2 + (y - 0.5)^2", points, normals)
    np.testing.assert_allclose(found, -2 * 0.25 + 0.25**2)


@pytest.mark.parametrize(
    ("text", "mean_square"),
    [
        ("prod(sin(pi*x))", 2.0**-100),
        ("prod(sqrt(3)*x) + prod(sqrt(3)*(1 - x))", 2 + 2 * 2.0**-100),
    ],
)
def test_weighted_points_integrate_long_products_in_100_dimensions(text, mean_square):
    problem = Problem(
        fields=["u"], equations=["u = 1"], domain={"x": {"range": [0, 1], "count": 100}}
    )
    function = problem.expression(text)
    points, weights = mass_sample(problem, [function], 4000, np.random.default_rng(0))
    squares = (weights * evaluate(function, problem.bind(points))) ** 2
    assert squares.mean() / mean_square == pytest.approx(1, rel=0.05)
