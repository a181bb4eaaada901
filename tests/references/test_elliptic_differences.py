import subprocess
import sys

import numpy as np
import pytest

from pdeloom.errors import UnsupportedError
from pdeloom.metrics import relative_l2
from pdeloom.problems import evaluate, load_problem
from pdeloom.references import find_truth
from pdeloom.references.finite_differences import extrapolation, refinements

from .checks import assert_honest, converged, make, true_error

SOLVER = "finite-differences"
SQUARE = {"x": [0, 1], "y": [0, 1]}
CENTRED = {"x": [-1, 1], "y": [-1, 1]}
NOTCH = {"notch": {"box": [[0, 1], [-1, 0]]}}
ANGLE = "(3*pi/4 + atan2(-x - y, y - x))"


def manufactured(operator, exact, domain, conditions, **tables):
    """Each operator on `@` takes the value that it has on the exact solution."""

    def stated(text):
        return f"{text.replace('@', 'u')} = {text.replace('@', 'U')}"

    conditions = {key: stated(text) for key, text in conditions.items()}
    return make(stated(operator), domain, conditions, exact, **tables)


def corner(notch, exact):
    return make("lap(u) = 0", CENTRED, {"notch": notch, "boundary": "u = U"}, exact, holes=NOTCH)


STAIRS = [[0, 0], [1, 0], [1, 0.3], [0.6, 0.3], [0.6, 0.7], [0.2, 0.7], [0.2, 1], [0, 1]]
PROBLEMS = {
    "every kind of term and wall": lambda: manufactured(
        "(2 + x)*diff(@, x, 2) + x*y*diff(diff(@, x), y) + diff(@, y, 2) + 3*diff(@, x) - y*@",
        "sin(3*x + y)*exp(y)",
        SQUARE,
        {"x = 0": "dn(@) + diff(@, y)/3", "y = 1": "dn(@) + (1 + x)*@", "boundary": "2*@"},
    ),
    "complex Helmholtz": lambda: manufactured(
        "lap(@) + 100*@", "exp(1j*(6*x + 8*y))", SQUARE, {"boundary": "dn(@) - 10j*@"}
    ),
    "periodic": lambda: manufactured(
        "lap(@) + diff(@, x)", "sin(2*pi*x + y)", {**SQUARE, "periodic": ["x"]}, {"boundary": "@"}
    ),
    "micrometres": lambda: manufactured(
        "lap(@)",
        "1e-9*sin(3e6*x)*exp(1e5*y)",
        {"x": [1e-5, 1.1e-5], "y": [0, 1e-5]},
        {"x = 1e-5": "dn(@)", "boundary": "@"},
    ),
    "Robin on a hole": lambda: manufactured(
        "div((1 + x^2)*grad(@))",
        "cos(2*x)*sin(y + 1)",
        CENTRED,
        {"duct": "dn(@) + @", "boundary": "@"},
        holes={"duct": {"box": [[-0.3, 0.1], [0.2, 0.7]]}},
    ),
    "staircase": lambda: manufactured(
        "lap(@)",
        "cos(2*x)*sin(y + 1)",
        {**SQUARE, "inside": {"polygon": STAIRS}},
        {"x = 0": "@", "boundary": "dn(@)"},
    ),
    "axis of a cylinder": lambda: make(
        "diff(x*u_x, x)/x + u_yy = (4*x^2 - 5)*U",
        SQUARE,
        {"x = 0": "u_x = 0", "boundary": "u = U"},
        "exp(-x^2)*cos(y)",
    ),
    "layers, with the equation scaled in each": lambda: make(
        "div(k*grad(u))/where(y < 0, 7, 1) = 0",
        {"x": [0, "pi"], "y": [-1, 1]},
        {"boundary": "u = U"},
        "sin(x)*(cosh(y) + sinh(y)/k)",
        parameters={"k": "where(y < 0, 1, 100)"},
    ),
    "a jump outside any flux": lambda: make(
        "where(x < 0.3, 1, 4)*u_xx = 2",
        {"x": [0, 1]},
        {"boundary": "u = U"},
        "(x - 0.3)^2*where(x < 0.3, 1, 0.25) + x",
    ),
    "re-entrant corner": lambda: corner("u = 0", f"(x^2 + y^2)^(1/3)*sin(2*{ANGLE}/3)"),
    "insulated re-entrant corner": lambda: corner(
        "dn(u) = 0", f"(x^2 + y^2)^(1/3)*cos(2*{ANGLE}/3)"
    ),
}


@pytest.mark.parametrize("tol", [1e-4, 1e-7])
@pytest.mark.parametrize("name", PROBLEMS)
def test_meets_the_tolerance_with_an_honest_estimate(name, tol):
    problem = PROBLEMS[name]()
    assert_honest(problem, tol, SOLVER)


def test_a_wall_that_changes_from_fixed_to_insulated():
    problem = make(
        "lap(u) = 0",
        {"x": [-1, 1], "y": [0, 1]},
        {"y = 0": "where(x > 0, u, dn(u)) = 0", "boundary": "u = U"},
        "(x^2 + y^2)^(1/4)*sin(atan2(y, x)/2)",
    )
    assert_honest(problem, 1e-5, SOLVER)


def test_values_that_disagree_at_a_corner():
    conditions = {"x = 0": "u = pi/2", "y = 0": "u = 0", "boundary": "u = U"}
    problem = make("lap(u) = 0", SQUARE, conditions, "atan2(y, x)")
    assert_honest(problem, 1e-5, SOLVER)


def test_three_dimensions():
    conditions = {"z = 0": "dn(@)", "boundary": "@"}
    problem = manufactured("lap(@)", "sin(2*x + y)*exp(z)", {**SQUARE, "z": [0, 1]}, conditions)
    assert_honest(problem, 1e-4, SOLVER)


def test_accurate_close_to_a_re_entrant_corner_and_on_the_walls():
    problem = PROBLEMS["insulated re-entrant corner"]()
    truth = converged(problem, 1e-8, SOLVER)
    directions = np.array([[1, 0], [1, 1], [0, 1], [-1, 0.3], [-0.2, -1], [0, -1]])
    for distance in (1e-4, 1e-2, 1):
        assert true_error(problem, truth.evaluate, distance * directions) < 1e-8 / distance**1.25


def test_l_shape():
    truth = converged(load_problem("poisson-lshape"), 5e-7, SOLVER)
    points = truth.problem.sample(2**15, np.random.default_rng(0))
    u = truth.evaluate(points)["u"]
    assert u.max() == pytest.approx(0.1494, abs=5e-5)
    # The energy ∫|∇u|² = ∫u, a benchmark of adaptive finite elements.
    assert 3 * u.mean() == pytest.approx(0.2140758, rel=2e-3)


def test_two_layer_wall(examples):
    problem = load_problem(examples / "two-layer-wall.toml")
    assert true_error(problem, converged(problem, 1e-10, SOLVER).evaluate) < 1e-10


def test_cooled_plate(examples):
    truth = converged(load_problem(examples / "cooled-plate.toml"), 1e-6, SOLVER)
    table = np.loadtxt(examples / "cooled-plate.csv", delimiter=",", skiprows=1)
    assert relative_l2(truth.evaluate(table[:, :2])["T"], table[:, 2]) < 3e-6


@pytest.mark.parametrize(("exponents", "order"), [((), 2), ((2,), 4)])
@pytest.mark.parametrize("name", ["every kind of term and wall", "re-entrant corner"])
def test_order_of_convergence(monkeypatch, name, exponents, order):
    """The grading restores, at the corner too, the orders that extrapolation relies on."""
    monkeypatch.setattr(extrapolation, "EXPONENTS", exponents)
    problem = PROBLEMS[name]()
    levels = refinements(problem, 1e-6)
    errors = [true_error(problem, next(levels).evaluate) for _ in range(5)]
    # Two levels halve the step.
    assert np.log2(errors[2] / errors[4]) == pytest.approx(order, abs=0.3)


FIXED = {"boundary": "u = 0"}


@pytest.mark.parametrize(
    ("equation", "conditions", "holes", "reason"),
    [
        ("-lap(u) = 1", {"boundary": "dn(u) = 0"}, {}, "no solution or there are many"),
        (
            "-lap(u) = 1",
            {"x = 0": "u = 0", "boundary": "dn(u) = 0"},
            {"gap": {"box": [[0.4, 0.6], [0, 1]]}},
            "a part of the domain",
        ),
        ("lap(u) = u^2", FIXED, {}, "linear"),
        ("u_xx - u_yy = 1", FIXED, {}, "not elliptic"),
        ("lap(u) = 1", FIXED, {"pin": {"center": 0.5, "radius": 0.1}}, "parallel to the axes"),
        ("div(where(x < y, 1, 2)*grad(u)) = 1", FIXED, {}, "where one axis is constant"),
        ("div(where(x < 0.5, 1, 2)*grad(u)) + u_xy = 1", FIXED, {}, "no mixed derivatives"),
        (
            "lap(u) = 1",
            FIXED,
            {"a": {"box": [[0, 0.5], [0, 0.5]]}, "b": {"box": [[0.5, 1], [0.5, 1]]}},
            "touch at a corner",
        ),
    ],
)
def test_refusals_give_the_reason(equation, conditions, holes, reason):
    with pytest.raises(UnsupportedError, match=reason):
        converged(make(equation, SQUARE, conditions, holes=holes), 1e-6, SOLVER)


def test_a_coefficient_that_is_not_periodic_is_refused():
    problem = make("(1 + x)*u_xx + u_yy = 1", {**SQUARE, "periodic": ["x"]}, FIXED)
    with pytest.raises(UnsupportedError, match="periodic ends of x"):
        converged(problem, 1e-6, SOLVER)


def test_recognising_loads_no_heavy_library(examples):
    script = f"""
import sys
from pdeloom.problems import load_problem
from pdeloom.references import finite_differences, ode
finite_differences.recognise(load_problem("poisson-lshape"))
finite_differences.recognise(load_problem("burgers"))
ode.recognise(load_problem({str(examples / "dielectric.toml")!r}))
print(sorted({{"scipy", "findiff"}} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "[]\n", result.stderr


@pytest.mark.parametrize(
    ("domain", "exact", "conditions"),
    [
        ({"x": [0, 1]}, "exp(x)", {"boundary": "dn(@)", "x = 0.3": "@"}),
        (SQUARE, "exp(x)*sin(2*y)", {"boundary": "dn(@)", "x = 0.3, y = 0.7": "@"}),
        (SQUARE | {"periodic": ["x", "y"]}, "3 + sin(2*pi*(x + y))", {"x = 0.3, y = 0.7": "@"}),
    ],
)
def test_a_value_at_one_point_fixes_the_free_constant(domain, exact, conditions):
    problem = manufactured("lap(@) + diff(@, x)", exact, domain, conditions)
    truth = find_truth(problem.without_exact(), 1e-6, solver="finite-differences")
    points = problem.sample(2000, np.random.default_rng(1))
    true = evaluate(problem.exact["u"], problem.bind(points))
    assert relative_l2(truth.evaluate(points)["u"], true) <= 3 * truth.error_estimate <= 3e-6


def test_a_small_source_with_no_way_out_is_refused():
    conditions = {"boundary": "dn(u) = 0", "x = 0, y = 0": "u = 0"}
    problem = make("lap(u) = 1e-5 + cos(pi*x)", SQUARE, conditions).without_exact()
    with pytest.raises(UnsupportedError, match="what enters and what leaves"):
        find_truth(problem, 1e-6, solver="finite-differences")
