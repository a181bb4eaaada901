"""Pulses and spots that every coarse level could miss, and so agree on a wrong answer."""

import numpy as np
import pytest
from scipy.special import erf, exp1

from pdeloom.metrics import relative_l2
from pdeloom.problems import Problem
from pdeloom.references import find_truth
from pdeloom.references.steepness import steep_stretches

WIDTH, CENTRE = 1e-3, 0.3712
PULSE = f"exp(-((t - {CENTRE})/{WIDTH})^2)/{WIDTH}"
SWITCH = "where(0.37 < t < 0.372, 500, 0)"
AMPLITUDES = {
    PULSE: lambda t: (
        np.exp(CENTRE + WIDTH**2 / 4) * np.pi**0.5 / 2 * (1 + erf((t - CENTRE) / WIDTH - WIDTH / 2))
    ),
    SWITCH: lambda t: 500 * (np.exp(t.clip(0.37, 0.372)) - np.exp(0.37)),
}
"""For a' = −a + source and a(0) = 0: exp(t) times a."""


def assert_honest(problem, solver, tol, exact):
    truth = find_truth(problem, tol, solver=solver)
    points = problem.sample(2000, np.random.default_rng(3), "uniform")
    assert truth.error_estimate <= tol
    assert relative_l2(truth.evaluate(points)["u"], exact(*points.T)) <= 3 * truth.error_estimate


@pytest.mark.parametrize(
    ("solver", "source", "domain", "conditions"),
    [
        ("spectral", SWITCH, {"x": [0, "2*pi"], "periodic": ["x"]}, {}),
        ("finite-differences", PULSE, {"x": [0, "pi"]}, {"boundary": "u = 0"}),
        (
            "finite-elements",
            PULSE,
            {"x": [0, "pi"], "y": [0, 3]},
            {"x = 0": "u = 0", "x = pi": "u = 0", "boundary": "dn(u) = 0"},
        ),
    ],
)
def test_a_short_pulse_is_not_stepped_over(solver, source, domain, conditions):
    problem = Problem(
        fields=["u"],
        equations=[f"u_t = lap(u) + sin(x)*{source}"],
        domain={"t": [0, 1], **domain},
        conditions={"initial": "u = sin(x)", **conditions},
    )
    amplitude = AMPLITUDES[source]
    assert_honest(
        problem, solver, 1e-3, lambda t, x, *_: np.sin(x) * (1 + amplitude(t)) / np.exp(t)
    )


def test_a_small_heater_is_meshed():
    problem = Problem(
        fields=["u"],
        equations=["-lap(u) = 4*exp(-R/w^2)/w^2 + 2*sin(x)*sin(y)"],
        parameters={"R": "(x - 0.3)^2 + (y - 0.2)^2", "w": 5e-4},
        domain={"x": [-1, 1], "y": [-1, 1]},
        conditions={"boundary": "u = sin(x)*sin(y) - log(R)"},
    )

    def exact(x, y):
        square = (x - 0.3) ** 2 + (y - 0.2) ** 2
        return np.sin(x) * np.sin(y) - np.log(square) - exp1(square / 5e-4**2)

    assert_honest(problem, "finite-elements", 1e-3, exact)


@pytest.mark.parametrize(
    ("source", "count"),
    [(PULSE, 2), ("tanh(1e3*(t - 0.5))", 1), ("sin(900*t)", 0), ("sqrt(t)", 0), (SWITCH, 0)],
)
def test_only_short_steep_stretches_inside_the_axis_are_marked(source, count):
    problem = Problem(
        fields=["u"],
        equations=[f"u_t = {source}"],
        domain={"t": [0, 1]},
        conditions={"initial": "u = 0"},
    )
    assert len(steep_stretches(problem.time, [problem.equations[0].residual])) == count


def test_rounding_may_leave_a_sliver_of_a_step_before_the_end():
    problem = Problem(
        fields=["u"],
        equations=["2700*900*u_t = 200*u_zz"],
        domain={"t": [0, 1e-7], "z": [0, 5e-6]},
        conditions={
            "initial": "u = 300 + 2*cos(pi*z/1e-5)",
            "z = 0": "u_z = 0",
            "z = 5e-6": "u = 300",
        },
    )
    k = np.pi / 1e-5
    assert_honest(
        problem,
        "finite-differences",
        1e-9,
        lambda t, z: 300 + 2 * np.cos(k * z) * np.exp(-t * k**2 / 12150),
    )
