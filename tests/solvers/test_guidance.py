"""What the fast recipe reads off a problem's structure before it trains."""

import numpy as np
import pytest

import pdeloom
from pdeloom.problems import Problem, evaluate, load_problem
from pdeloom.solvers.ansatz.evolution import amplification
from pdeloom.solvers.methods.choice import choose_method


@pytest.mark.parametrize(
    ("name", "method"),
    [("poisson-10d", "3d"), ("wave-2d", "3d"), ("burgers", "pinn"), ("poisson-lshape", "pinn")],
)
def test_auto_follows_the_documented_rule(name, method):
    assert choose_method(load_problem(name)) == method


def test_axes_that_differ_do_not_share_a_network(examples):
    assert choose_method(load_problem(examples / "poisson-anisotropic.toml")) == "3d-unshared"


def test_a_long_product_whose_factors_change_sign_is_found():
    problem = Problem.from_text(load_problem("poisson-10d").text.replace("[0, 1]", "[0, 2]"))
    report = pdeloom.solve(problem, method="3d", tol=1e-4, max_steps=30).report
    assert report.converged
    assert report.relative_l2 < 1e-4


@pytest.mark.parametrize(("rate", "e_folds"), [(3, 0.7 * 3), (-3, 0), (50, 0.7 * 6)])
def test_early_residuals_count_for_more_only_where_errors_grow(rate, e_folds):
    problem = Problem(
        fields=["u"],
        equations=[f"u_t = {rate}*u"],
        domain={"t": [0, 1]},
        conditions={"initial": "u = 1"},
    )
    weights = np.ones(2) * evaluate(amplification(problem), problem.bind([[0.0], [1.0]]))
    assert np.log(weights[0] / weights[1]) == pytest.approx(e_folds)
