from itertools import islice

import numpy as np
import pytest

from pdeloom.errors import UnsupportedError
from pdeloom.problems import load_problem
from pdeloom.references import find_truth, ode

from .checks import assert_honest, make, true_error

UNIT = {"x": [0, 1]}


PROBLEMS = {
    "growth from a tiny seed": (
        "u_t = u*(1 - u)",
        {"t": [0, 40]},
        {"initial": "u = 1e-12"},
        "1/(1 + (1e12 - 1)*exp(-t))",
    ),
    "stiff": ("u_t = -1e6*(u - cos(t)) - sin(t)", {"t": [0, 5]}, {"initial": "u = 1"}, "cos(t)"),
    "nanoseconds and femtometres": (
        "u_tt = -1e18*u",
        {"t": [0, 5e-9]},
        {"initial": ["u = 0", "u_t = 1e-6"]},
        "1e-15*sin(1e9*t)",
    ),
    "stiff, with no complex derivative": (
        "u_t = 1j*exp(1j*t) - 1e5*(conj(u - exp(1j*t)) + 3*(u - exp(1j*t)))",
        {"t": [0, 2]},
        {"initial": "u = 1"},
        "exp(1j*t)",
    ),
    "coupled rates, from the far end": (
        ["u_t + v_t = v - u", "u_t - v_t = v + u"],
        {"t": [0, 5]},
        {"t = 5": ["u = sin(5)", "v = cos(5)"]},
        {"u": "sin(t)", "v": "cos(t)"},
    ),
    "Lane-Emden, from its singular point": (
        "u_rr + 2*u_r/r + u^5 = 0",
        {"r": [0, 5]},
        {"r = 0": ["u = 1", "u_r = 0"]},
        "1/sqrt(1 + r^2/3)",
    ),
    "a pulse shorter than any step": (
        "u_t = where((t - 0.3)^2 < 1e-10, 1, 0)",
        {"t": [0, 1]},
        {"initial": "u = 0"},
        "min(max(t - 0.3 + 1e-5, 0), 2e-5)",
    ),
    "marching across a jump in a flux": (
        "diff(where(x < 0.4, 1, 5)*u_x, x) = 0",
        UNIT,
        {"x = 0.7": ["u = 0", "u_x = 1"]},
        "where(x < 0.4, 5*x - 2.3, x - 0.7)",
    ),
    "nonlinear, between two ends": (
        "u_xx = 2*u^3",
        UNIT,
        {"boundary": "u = 1/(x + 0.2)"},
        "1/(x + 0.2)",
    ),
    "boundary layer": (
        "1e-4*u_xx + u_x = 0",
        UNIT,
        {"x = 0": "u = 0", "x = 1": "u = 1"},
        "1 - exp(-x/1e-4)",
    ),
    "stepped cantilever": (
        "diff(where(x < 0.5, 2, 1)*u_xx, x, 2) = 0",
        UNIT,
        {"x = 0": ["u = 0", "u_x = 0"], "x = 1": ["u_xx = 0", "u_xxx = -1"]},
        "where(x < 0.5, x^2/4 - x^3/12, x^2/2 - x^3/6 - 3*x/16 + 1/24)",
    ),
    "glass under copper": (
        "div(where(x < 0.5, 1.38, 400)*grad(u)) = 0",
        UNIT,
        {"x = 0": "u = 293.15", "x = 1": "400*dn(u) = 200"},
        "293.15 + where(x < 0.5, 200*x/1.38, 100/1.38 + (x - 0.5)/2)",
    ),
    "periodic": (
        "u + u^3 - u_xx = 2*sin(x) + sin(x)^3",
        {"x": [0, "2*pi"], "periodic": ["x"]},
        {},
        "sin(x)",
    ),
    "spherical pellet": (
        "diff(r^2*u_r, r)/r^2 = 9*u",
        {"r": [0, 1]},
        {"r = 0": "u_r = 0", "r = 1": "u = 1"},
        "sinh(3*r)/r/sinh(3)",
    ),
    "three points, and the normal at the low end": (
        "u_xxx = -cos(x)",
        {"x": [0, 2]},
        {"x = 0": "dn(u) + u = -1", "x = 1": "u = sin(1)", "x = 2": "u = sin(2)"},
        "sin(x)",
    ),
    "radiating end": (
        "u_xx = 0",
        {"x": [0, 0.1]},
        {"x = 0": "u = 1000", "x = 0.1": "-dn(u) = 5000*(u/500)^4"},
        "1000 - 5000*x",
    ),
    "tiny source": (
        "u_xx = -1e-20*sin(x)",
        {"x": [0, "pi"]},
        {"boundary": "u = 0"},
        "1e-20*sin(x)",
    ),
}


@pytest.mark.parametrize("tol", [1e-4, 1e-9])
@pytest.mark.parametrize("name", PROBLEMS)
def test_meets_the_tolerance_with_an_honest_estimate(name, tol):
    assert_honest(make(*PROBLEMS[name]), tol, "ode")


@pytest.mark.parametrize("name", ["oscillator", "dielectric"])
def test_examples_reach_1e_9(examples, name):
    assert_honest(load_problem(examples / f"{name}.toml"), 1e-9, "ode")


def test_a_tabulated_conductivity_kinks_at_its_rows(tmp_path):
    (tmp_path / "k.csv").write_text("x,k\n0,1\n0.3,1\n1,8\n")
    problem = make(
        "diff(k*u_x, x) = 0",
        UNIT,
        {"x = 0": "u = 0", "x = 1": "k*u_x = 1"},
        "where(x < 0.3, x, 0.3 + log(max(10*x - 2, 1))/10)",
        parameters={"k": {"file": str(tmp_path / "k.csv")}},
    )
    assert_honest(problem, 1e-9, "ode")


@pytest.mark.parametrize(
    ("conditions", "order"),
    [({"x = 0": ["u = 0", "u_x = 20"]}, 8), ({"x = 0": "u = 0", "x = 1": "u = sin(20)"}, 4)],
)
def test_order_of_convergence(conditions, order):
    """Each level halves the step."""
    problem = make("u_xx + 400*u = 0", UNIT, conditions, "sin(20*x)")
    levels = filter(None, ode.refinements(problem, 1e-3))
    errors = np.array([true_error(problem, level.evaluate) for level in islice(levels, 3)])
    assert np.log2(errors[:-1] / errors[1:]) == pytest.approx(order, abs=0.5)


@pytest.mark.parametrize(
    ("equation", "domain", "conditions", "reason"),
    [
        ("u_t = u^2", {"t": [0, 2]}, {"initial": "u = 1"}, r"blows up .* t = (0\.99|1)"),
        ("u_xx + pi^2*u = 1", UNIT, {"boundary": "u = 0"}, "resonance"),
        ("u_xx + 5*exp(u) = 0", UNIT, {"boundary": "u = 0"}, "no solution"),
        ("u_xx = 1", UNIT, {"boundary": "u_x = 0"}, "only derivatives of u"),
        ("u_x = u", UNIT, {"boundary": "u = 1"}, "need 1 condition"),
        ("u_xx^2 = 1", UNIT, {"boundary": "u = 0"}, "linear in u_xx"),
        ("u_xx + u_x/x = u/x^2", UNIT, {"x = 0": ["u = 0", "u_x = 1"]}, "infinite at x = 0"),
        ("u_xx + diff(where(x < 0.5, 1, 2)*u, x) = 1", UNIT, {"boundary": "u = 0"}, "whole flux"),
        ("lap(u) = 1", {**UNIT, "y": [0, 1]}, {"boundary": "u = 0"}, "one axis"),
    ],
)
def test_refusals_give_the_reason(equation, domain, conditions, reason):
    with pytest.raises(UnsupportedError, match=reason):
        find_truth(make(equation, domain, conditions), solver="ode")
