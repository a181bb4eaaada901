import numpy as np
import pytest
import torch

import pdeloom
from pdeloom.errors import UnsupportedError
from pdeloom.problems import evaluate, partial, substitute_fields
from pdeloom.solvers.enrichment.choice import enrich
from pdeloom.solvers.enrichment.foci import FocusedDensity
from pdeloom.solvers.enrichment.interfaces import continuous_across
from pdeloom.solvers.expression_jets import expression_jets
from pdeloom.solvers.jets import Basis

SQUARE = {"x": [-1, 1], "y": [-1, 1]}
NOTCH = {"holes": {"notch": {"box": [[0, 1], [-1, 0]]}}}
WEDGE = "(x^2 + y^2)^(1/3)*sin(2*(atan2(-x - y, y - x) + 3*pi/4)/3)"
PIN = {"holes": {"pin": {"center": [0.2, 0], "radius": 0.01}}}
RING = "log((x - 0.2)^2 + y^2)"
STEP = "erf((x - 0.5)/sqrt(0.04*t))"
WALL = "where(x < 0.3, x, 0.3 + (x - 0.3)/100)"
BEAM = "where(x < 0.5, x^2/2, x/2 - 1/8 + (x - 0.5)^2/8)"
CASES = {
    "re-entrant corner": ("lap(u) = 0", SQUARE, f"u = {WEDGE}", WEDGE, NOTCH),
    "tiny hole": ("lap(u) = 0", SQUARE, f"u = {RING}", RING, PIN),
    "data that disagree": (
        "u_t = u_xx/100",
        "tx",
        {"initial": "u = 0", "x = 0": "u = 1", "x = 1": "u_x = 0"},
        "1 - erf(x/sqrt(0.04*t))",
        {},
    ),
    "a step at the start": (
        "u_t = u_xx/100",
        {"t": [0, 0.2], "x": [0, 1]},
        {"initial": "u = where(x < 0.5, -1, 1)", "boundary": "u_x = 0"},
        STEP,
        {},
    ),
    "thin layer": (
        "u_x = 1e-5*u_xx + 1",
        "x",
        "u = 0",
        "x - exp((x - 1)/1e-5)",
        {},
    ),
    "jump in a flux": (
        "diff(where(x < 0.3, 1, 100)*u_x, x) = 0",
        "x",
        {"x = 0": "u = 0", "x = 1": "u = 0.307"},
        WALL,
        {},
    ),
    "jump in a beam": (
        "diff(where(x < 0.5, 1, 4)*u_xx, x, 2) = 0",
        "x",
        {"x = 0": ["u = 0", "u_x = 0"], "x = 1": ["4*u_xx = 1", "u_xxx = 0"]},
        BEAM,
        {},
    ),
    "short waves": (
        "u_xx + 80^2*u = 0",
        "x",
        {"x = 0": "u = 0", "x = 1": "u = sin(80)"},
        "sin(80*x)",
        {},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_singular_problems_converge_and_are_saved_whole(state, true_error, tmp_path, name):
    equation, domain, conditions, exact, keys = CASES[name]
    problem = state(equation, domain, conditions, exact={"u": exact}, **keys)
    solution = pdeloom.solve(problem, tol=1e-3, max_steps=90, device="cpu", score=False)
    assert solution.report.converged
    assert true_error(solution) < 2e-3
    solution.save(tmp_path)
    points = problem.sample(64, np.random.default_rng(0))
    loaded = pdeloom.load_solution(tmp_path, "cpu").evaluate(points)["u"]
    np.testing.assert_allclose(loaded, solution.evaluate(points)["u"], rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize(
    "hole",
    [
        {"box": [[-0.3, 0.3], [-0.2, 0.2]]},
        {"polygon": [[-0.6, -0.05], [0.6, -0.1], [0.5, 0.1], [-0.6, 0.05]]},
        {"airfoil": "naca4412"},
    ],
)
def test_no_branch_cut_crosses_the_domain(state, hole):
    problem = state("lap(u) + u_xy = 1", {"x": [-1, 2], "y": [-1, 1]}, "u = 0", holes={"h": hole})
    formulas, axes = enrich(problem).expressions, [axis.symbol for axis in problem.axes]
    angles = np.linspace(0, 2 * np.pi, 4001)
    loop = torch.tensor(np.column_stack([0.25 + 0.95 * np.cos(angles), 0.5 * np.sin(angles)]))
    value, *gradient = expression_jets(formulas, axes, Basis.holding([(0,), (1,)]), loop)
    slopes = sum(
        (g[:, 1:] + g[:, :-1]) / 2 * d for g, d in zip(gradient, loop.diff(dim=0).T, strict=True)
    )
    assert len(formulas) > 2
    assert (value.diff() - slopes).abs().max() < 1e-4 * value.abs().max()


def test_corner_terms_solve_an_anisotropic_equation(state):
    problem = state("3*u_xx + u_xy + u_yy = 0", SQUARE, "u = x", **NOTCH)
    first = enrich(problem).terms["u"][0]
    points = torch.tensor(problem.sample(32, np.random.default_rng(0)))
    basis = Basis.holding([(0, 0), (0, 1), (1, 1)])
    jet = expression_jets([first], [axis.symbol for axis in problem.axes], basis, points)[:, 0]
    xx, xy, yy = (jet[basis.channel[each]] for each in ((0, 0), (0, 1), (1, 1)))
    assert (3 * xx + xy + yy).abs().max() < 1e-10 * xx.abs().max()


@pytest.mark.parametrize("name", ["poisson-lshape", "battery"])
def test_crowded_points_still_integrate_evenly(name):
    problem, rng = pdeloom.load_problem(name), np.random.default_rng(0)
    points, weights = FocusedDensity(problem, enrich(problem).foci).sample(20_000, rng)
    even = problem.sample(20_000, rng)
    assert weights.min() < 0.3
    for function in (lambda p: 1 + 0 * p[:, 0], lambda p: np.exp(p[:, 0]) * p[:, -1] ** 2):
        assert np.mean(weights**2 * function(points)) == pytest.approx(
            function(even).mean(), rel=0.04
        )


def test_the_normal_flux_is_what_crosses_a_curved_interface(state):
    k = {"k": "where(x^2 + y^2 < 0.25, 9, 1)"}
    problem = state("-diff(k*u_x, x) = diff(2*k*u_y, y)", SQUARE, "u = x", parameters=k)
    (level,) = enrich(problem).interfaces
    flux, value = continuous_across(problem, level)
    x, y = (axis.symbol for axis in problem.axes)
    inside = evaluate(substitute_fields(flux, {"u": x + y}), {x: 0.3 - 1e-9, y: 0.4})
    assert value == partial("u")
    assert abs(inside) in (pytest.approx(9 * 2.2), pytest.approx(9 * 1.1))


@pytest.mark.parametrize(
    ("equation", "cause"),
    [
        ("diff(where(u < 0.5, 1, 9)*u_x, x) = 0", "depend on the solution"),
        ("diff(where(x < 0.5, 1, 9)*u_x, x) + u_yy = 0", "which flux"),
    ],
)
def test_a_jump_that_cannot_be_followed_is_refused(state, equation, cause):
    with pytest.raises(UnsupportedError, match=cause):
        pdeloom.solve(state(equation, "xy", "u = x"), max_steps=1, score=False)


def test_an_offset_leaves_the_absolute_error(state):
    errors = []
    for offset in (0, 1e7):
        conditions = f"dn(u) + u = {offset} + (n_x + 1)*exp(x)"
        problem = state(f"u_xx = u - {offset}", "x", conditions)
        solution, x = pdeloom.solve(problem, device="cpu", score=False), np.linspace(0, 1, 50)
        errors.append(np.abs(solution(x=x)["u"] - offset - np.exp(x)).max())
    assert max(errors) < 2e-5


def test_a_ball_in_many_dimensions_is_read_through_its_radius(true_error):
    solution = pdeloom.solve(pdeloom.load_problem("heat-10d", d=6), max_steps=30, score=False)
    assert (solution.report.status, solution.report.method) == ("converged", "pinn")
    assert true_error(solution) < 1e-5


def test_a_complex_ode_takes_a_parameter_axis(state, true_error):
    keys = {"parameters": {"w": {"range": [1, 2]}}, "exact": {"u": "exp(1j*w*t)"}}
    problem = state("u_t = 1j*w*u", "t", {"initial": "u = 1"}, **keys)
    assert true_error(pdeloom.solve(problem, tol=1e-3, max_steps=60, score=False)) < 2e-3
