from itertools import islice

import mpmath
import numpy as np
import pytest
from scipy.io import loadmat

from pdeloom.metrics import relative_l2
from pdeloom.problems import Problem, load_problem
from pdeloom.references import cole_hopf, find_truth, fitting_solvers


def burgers(equation, initial, x=(-1, 1), t=(0, 1), periodic=False, boundary="u = 0"):
    return Problem(
        fields=["u"],
        equations=[equation],
        domain={"t": list(t), "x": list(x), "periodic": ["x"] if periodic else []},
        conditions={"initial": f"u = {initial}"} | ({} if periodic else {"boundary": boundary}),
    )


def sample(problem, count=500):
    return problem.sample(count, np.random.default_rng(1))


def wood(t, x, nu):
    """Wood's solution: the transform of 1.1 + exp(−νπ²t) cos πx."""
    decay = np.exp(-nu * np.pi**2 * t)
    return 2 * nu * np.pi * decay * np.sin(np.pi * x) / (1.1 + decay * np.cos(np.pi * x))


WOOD = "0.2*pi*sin(pi*x)/(1.1 + cos(pi*x))"


@pytest.mark.parametrize(
    ("problem", "exact"),
    [
        (burgers("u_t + u*u_x = 0.1*u_xx", WOOD, x=(0, 1)), lambda t, x: wood(t, x, 0.1)),
        (burgers("u_t + u*u_x = 0.1*u_xx", WOOD, t=(0, 60)), lambda t, x: wood(t, x, 0.1)),
        (
            burgers("2*u_t = diff(0.2*u_x + 3*u^2, x)", f"-{WOOD}/3", x=(1, 4), t=(5, 7)),
            lambda t, x: -wood(t - 5, x, 0.1) / 3,
        ),
        (
            burgers("u_t + (u + 2)*u_x = 0.1*u_xx", f"0.7 + {WOOD}", x=(0.3, 2.3), periodic=True),
            lambda t, x: 0.7 + wood(t, x - 2.7 * t, 0.1),
        ),
        (
            burgers("u_t + 1e-6*u*u_x = 1e-13*u_xx", WOOD.replace("x", "x*1e6"), x=(0, 1e-6)),
            lambda t, x: wood(t, x * 1e6, 0.1),
        ),
    ],
    ids=["zero ends", "long", "conservative", "periodic with a mean", "micrometres"],
)
def test_against_a_closed_form(problem, exact):
    truth = find_truth(problem, 1e-12)
    points = sample(problem)
    low, high = problem.bounds[0]
    points[:41, 0] = low + (high - low) * np.append(0, np.logspace(-300, 0, 40))
    points[41:80, 0] = low + (high - low) * np.logspace(-30, 0, 39)
    assert truth.solver == "cole-hopf"
    error = relative_l2(truth.evaluate(points)["u"], exact(*points.T))
    assert error <= 3 * truth.error_estimate <= 3e-12


def test_convergence_is_faster_than_any_power():
    problem = load_problem("burgers")
    points = sample(problem)
    *coarse, fine = (
        level.evaluate(points)["u"] for level in islice(cole_hopf.refinements(problem, 1e-12), 6)
    )
    errors = [relative_l2(values, fine) for values in coarse[:3]]
    orders = -np.diff(np.log(errors)) / np.diff(np.log(cole_hopf.NODE_COUNTS[:3]))
    assert 12 < orders[0] < orders[1]


def test_least_viscosity_against_quadrature_in_high_precision():
    nu = 1e-4
    truth = find_truth(load_problem("burgers", nu=nu), 1e-12)
    points = np.array([[0.3, 0.01], [0.7, 2e-4], [1.0, -0.6]])

    def exact(t, x):
        ys = [mpmath.mpf(k) / 400 for k in range(-800, 801)]
        weights = [
            mpmath.exp(-((x - y) ** 2) / (4 * nu * t) - mpmath.cospi(y) / (2 * nu * mpmath.pi))
            for y in ys
        ]
        return float(-mpmath.fdot(weights, map(mpmath.sinpi, ys)) / mpmath.fsum(weights))

    with mpmath.workdps(30):
        expected = [exact(*map(mpmath.mpf, point)) for point in points]
    with np.errstate(over="raise", invalid="raise"):
        assert truth.evaluate(points)["u"] == pytest.approx(expected, rel=1e-12, abs=0)
    assert truth.error_estimate <= 1e-12


def test_a_step_becomes_the_travelling_front():
    problem = burgers("u_t + u*u_x = 0.01*u_xx", "where(x < 0.1, 1, 0)", (-6, 6), (0, 3), True)
    x = np.linspace(1.4, 1.8, 50)
    values = find_truth(problem, 1e-8).evaluate(np.column_stack([3 + 0 * x, x]))["u"]
    assert relative_l2(values, (1 - np.tanh((x - 1.6) / 0.04)) / 2) < 1e-8


def test_against_published_data(published):
    data = loadmat(published / "raissi-pinns" / "burgers_shock.mat")
    t, x = np.meshgrid(data["t"], data["x"])
    truth = find_truth(load_problem("burgers"), 1e-12)
    values = truth.evaluate(np.column_stack([t.ravel(), x.ravel()]))["u"]
    assert relative_l2(values, data["usol"].ravel()) < 1e-10


@pytest.mark.parametrize(
    ("equation", "boundary", "reason"),
    [
        ("u_t + u*u_x = 0.1*u_xx + 1", "u = 0", "only viscous Burgers"),
        ("u_t + u*u_x = -0.1*u_xx", "u = 0", "only viscous Burgers"),
        ("u_t + x*u*u_x = 0.1*u_xx", "u = 0", "only viscous Burgers"),
        ("u_t + u*u_x = 0.1*u_xx", "u = t", "at both ends"),
        ("u_t + u*u_x = 0.1*u_xx", "u_x = 0", "at both ends"),
        ("u_t + (u + 1)*u_x = 0.1*u_xx", "u = 0", "no constant drift"),
    ],
)
def test_near_misses_are_refused(equation, boundary, reason):
    problem = burgers(equation, "sin(pi*x)", boundary=boundary)
    assert reason in fitting_solvers(problem)["cole-hopf"]
