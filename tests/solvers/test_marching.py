import numpy as np
import pytest
from scipy.special import ellipj

import pdeloom
from pdeloom.solvers.fast.windows import find_course


def solve(problem, **choices):
    return pdeloom.solve(problem, **{"tol": 1e-3, "device": "cpu", "score": False} | choices)


def test_windows_run_both_ways_from_an_interior_start_and_are_saved(state, tmp_path):
    problem = state("y_xx + y^3 = 0", {"x": [-14, 20]}, {"x = 0": ["y = 1", "y_x = 0"]}, "y")
    solution, x = solve(problem, time_limit=1e6), np.linspace(-14, 20, 901)
    true = ellipj(x, 0.5)[1]
    error = np.linalg.norm(solution(x=x)["y"] - true) / np.linalg.norm(true)
    assert solution.report.converged
    assert len(solution.later) > 1
    assert error / 3 < solution.report.estimated_error < 1e-3
    solution.save(tmp_path)
    np.testing.assert_allclose(
        pdeloom.load_solution(tmp_path)(x=x)["y"], solution(x=x)["y"], atol=1e-12
    )


def test_a_field_grows_over_six_decades(state):
    problem = state(
        "u_t = 14*u + u_xx/1000",
        {"t": [0, 1], "x": [0, 1]},
        {"initial": "u = sin(pi*x)", "boundary": "u = 0"},
    )
    solution, t = solve(problem, time_limit=1e6), np.linspace(0, 1, 11)
    assert solution.report.converged
    true = np.exp((14 - np.pi**2 / 1000) * t)
    np.testing.assert_allclose(solution(t=t, x=0.5)["u"], true, rtol=5e-3)


def test_an_error_that_grows_out_of_rounding_is_never_called_small(state):
    """Every other solution leaves sin(t) like exp(t), which no residual shows."""
    problem = state("u_t = u - sin(t) + cos(t)", {"t": [0, 45]}, {"initial": "u = 0"})
    solution, t = solve(problem, max_steps=260, time_limit=1e6), np.linspace(0, 45, 500)
    error = np.linalg.norm(solution(t=t)["u"] - np.sin(t)) / np.linalg.norm(np.sin(t))
    assert not solution.report.converged or error < 1e-2


@pytest.mark.parametrize(
    ("conditions", "origin"),
    [
        ({"x = 1": ["u = 0", "u_x = 1"]}, 1),
        ({"x = 0.5": ["u = 0", "u_x = 1"]}, 0.5),
        ({"x = 0": "u = 0", "x = 1": "u = 1"}, None),
    ],
)
def test_only_conditions_at_one_place_allow_windows(state, conditions, origin):
    course = find_course(state("u_xx = u", "x", conditions))
    assert (course and course.origin) == origin


def test_the_estimate_holds_the_error_that_windows_inherit(state):
    """Each window alone is solved far better than the whole, whose errors grow like exp(t)."""
    problem = state("u_t = u - sin(30*t) + 30*cos(30*t)", {"t": [0, 4]}, {"initial": "u = 0"})
    solution, t = solve(problem, time_limit=1e6), np.linspace(0, 4, 2000)
    error = np.linalg.norm(solution(t=t)["u"] - np.sin(30 * t)) / np.linalg.norm(np.sin(30 * t))
    assert solution.later
    assert 1 / 3 < solution.report.estimated_error / error < 3
