from itertools import islice

import numpy as np
import pytest

from pdeloom.errors import UnsupportedError
from pdeloom.metrics import relative_l2, worst_relative_l2
from pdeloom.problems import load_problem
from pdeloom.references import find_truth
from pdeloom.references.finite_differences import refinements
from pdeloom.references.finite_differences.evolution_form import as_evolution
from pdeloom.references.finite_differences.lines import Equations, Lines

from .checks import assert_honest, converged, make, true_error

SOLVER = "finite-differences"
UNIT = {"t": [0, 1], "x": [0, 1]}

PROBLEMS = {
    "a radiating end, and a value that varies": (
        "u_t = u_xx",
        UNIT,
        {
            "initial": "u = exp(x)",
            "x = 0": "u = exp(t)",
            "x = 1": "dn(u) + u^4 = exp(1 + t) + exp(4 + 4*t)",
        },
        "exp(x + t)",
    ),
    "data that disagree": (
        "u_t = 0.005*u_xx",
        UNIT,
        {"initial": "u = 0", "x = 0": "u = 1", "x = 1": "u = 0"},
        "1 - erf(x/sqrt(0.02*t))",
    ),
    "a step in the initial value": (
        "u_t = 0.001*u_xx",
        UNIT,
        {"initial": "u = where(x < 0.47, -1, 1)", "boundary": "u_x = 0"},
        "erf((x - 0.47)/sqrt(0.004*t))",
    ),
    "inflow": (
        "u_t + u_x = 0",
        UNIT,
        {"initial": "u = sin(9*x)", "x = 0": "u = -sin(9*t)"},
        "sin(9*(x - t))",
    ),
    "complex soliton": (
        "1j*u_t + u_xx/2 + abs(u)^2*u = 0",
        {"t": [0, 1], "x": [-3, 3]},
        {"initial": "u = sech(x)", "boundary": "u = sech(x)*exp(0.5j*t)"},
        "sech(x)*exp(0.5j*t)",
    ),
    "first-order system": (
        ["u_t + v_x = 0", "v_t + u_x = 0"],
        UNIT,
        {"initial": ["u = sin(pi*x)", "v = 0"], "boundary": "u = 0"},
        {"u": "sin(pi*x)*cos(pi*t)", "v": "-cos(pi*x)*sin(pi*t)"},
    ),
    "a field that does not diffuse, and time as the last axis": (
        ["u_t = u_xx - v", "v_t = u - v"],
        {"x": [0, "pi"], "t": [0, 3]},
        {"initial": ["u = sin(x)", "v = 0"], "boundary": "u = 0"},
        {"u": "sin(x)*exp(-t)*cos(t)", "v": "sin(x)*exp(-t)*sin(t)"},
    ),
    "beam": (
        "u_tt + u_xxxx = 0",
        UNIT,
        {"initial": ["u = sin(pi*x)", "u_t = 0"], "boundary": ["u = 0", "u_xx = 0"]},
        "sin(pi*x)*cos(pi^2*t)",
    ),
    "absorbing end": (
        "u_tt = u_xx",
        UNIT,
        {
            "initial": ["u = sin(5*x)", "u_t = -5*cos(5*x)"],
            "x = 0": "u = -sin(5*t)",
            "x = 1": "u_t + u_x = 0",
        },
        "sin(5*(x - t))",
    ),
    "two layers": (
        "u_t = diff(where(x < 0, 1, 4)*u_x, x)",
        {"t": [0, 1], "x": [-1, 1]},
        {"initial": "u = shape", "boundary": "u = shape*exp(-4*t)"},
        "shape*exp(-4*t)",
        {"shape": "where(x < 0, 2*sin(2*x) + cos(2*x), sin(x) + cos(x))"},
    ),
    "periodic, of even order": (
        "u_t + u_x = 0.1*u_xx",
        {**UNIT, "periodic": ["x"]},
        {"initial": "u = sin(2*pi*x)"},
        "sin(2*pi*(x - t))*exp(-0.4*pi^2*t)",
    ),
    "periodic, of odd order": (
        "u_t + u_xxx = 0",
        {"t": [0, 1], "x": [0, "2*pi"], "periodic": ["x"]},
        {"initial": "u = sin(x)"},
        "sin(x + t)",
    ),
    "a source that is switched off": (
        "u_t = u_xx + where(t < 0.3, sin(x), 0)",
        {"t": [0, 1], "x": [0, "pi"]},
        {"initial": "u = 0", "boundary": "u = 0"},
        "sin(x)*where(t < 0.3, 1 - exp(-t), (exp(0.3) - 1)*exp(-t))",
    ),
    "micrometres and milliseconds": (
        "u_t = 1e-9*u_xx",
        {"t": [0, 1e-3], "x": [0, 1e-6]},
        {"initial": "u = 1e-12*cos(1e6*pi*x)", "boundary": "dn(u) = 0"},
        "1e-12*cos(1e6*pi*x)*exp(-1e3*pi^2*t)",
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_meets_the_tolerance_with_an_honest_estimate(name):
    problem = make(*PROBLEMS[name])
    assert_honest(problem, 1e-6, SOLVER)


@pytest.mark.parametrize(
    ("name", "tol"), [("wave-1d", 1e-8), ("adr-traveling", 1e-3), ("string.toml", 1e-7)]
)
def test_catalog_and_examples(examples, name, tol):
    problem = load_problem(examples / name if name.endswith(".toml") else name)
    assert_honest(problem, tol, SOLVER)


def test_burgers_agrees_with_cole_hopf():
    problem = load_problem("burgers", nu=0.02)
    truth = converged(problem, 1e-5, SOLVER)
    points = problem.sample(2000, np.random.default_rng(7))
    exact = find_truth(problem, 1e-9, solver="cole-hopf").evaluate(points)
    assert worst_relative_l2(truth.evaluate(points), exact) <= 3 * truth.error_estimate


def test_battery_particle(examples):
    truth = converged(load_problem(examples / "battery-particle.toml"), 1e-8, SOLVER)
    table = np.loadtxt(examples / "battery-particle.csv", delimiter=",", skiprows=1)
    assert relative_l2(truth.evaluate(table[:, :2])["c"], table[:, 2]) < 3e-8


def test_the_start_shows_the_initial_value_where_the_data_disagree():
    truth = converged(make(*PROBLEMS["data that disagree"]), 1e-3, SOLVER)
    points = np.array([[0, 0], [0, 1e-6], [0.5, 0]])
    assert truth.evaluate(points)["u"] == pytest.approx([0, 0, 1], abs=1e-12)


def test_order_of_convergence_in_space():
    """Each level halves the cells. So little time passes that its steps add no error."""
    conditions = {"initial": "u = sin(12*x)", "x = 0": "u = -sin(12*t)"}
    problem = make("u_t + u_x = 0", {"t": [0, 0.01], "x": [0, 1]}, conditions, "sin(12*(x - t))")
    levels = filter(None, refinements(problem, 1e-12))
    errors = np.array([true_error(problem, level.evaluate) for level in islice(levels, 3)])
    assert np.log2(errors[:-1] / errors[1:]) == pytest.approx(8, abs=0.7)


@pytest.mark.parametrize(
    "name", ["a radiating end, and a value that varies", "complex soliton", "absorbing end"]
)
def test_the_sparse_jacobian_is_that_of_the_rates(name):
    problem = make(*PROBLEMS[name])
    lines = Lines(Equations(as_evolution(problem, problem.time)), 24)
    values = lines.initial().ravel()[lines.free]
    change = 1e-6 * np.random.default_rng(0).normal(size=values.shape)
    expected = (lines.rates(0.1, values + change) - lines.rates(0.1, values - change)) / 2
    assert relative_l2(lines.jacobian(0.1, values) @ change, expected) < 1e-7


@pytest.mark.parametrize(
    ("equation", "conditions", "reason"),
    [
        ("u_t + u_x = 0", {"x = 1": "u = 0"}, "x = 0 needs a condition"),
        ("u_t + u_x = 0", {"boundary": "u = 0"}, "only where it flows in"),
        ("u_t = u_xx + u_txx", {"boundary": "u = 0"}, "both time and space"),
        ("u_t = diff(where(x < t, 1, 2)*u_x, x)", {"boundary": "u = 0"}, "fixed values of x"),
        ("u_t + diff(where(x < 0.5, 1, 2)*u, x) = 0", {"x = 0": "u = 0"}, "even order"),
        ("u_t = u_xx", {"x = 0": "u_t = u_x", "x = 1": "u = 0"}, "only for a wave equation"),
        ("u_t = u_xx + sqrt(u - 2)", {"boundary": "u = 0"}, "undefined at t = 0"),
    ],
)
def test_refusals_give_the_reason(equation, conditions, reason):
    with pytest.raises(UnsupportedError, match=reason):
        converged(make(equation, UNIT, {"initial": "u = sin(pi*x)", **conditions}), 1e-6, SOLVER)
