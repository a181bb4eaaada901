import numpy as np
import pytest

import pdeloom
from pdeloom.errors import UnsupportedError
from pdeloom.solvers.enrichment.choice import enrich
from pdeloom.solvers.enrichment.interfaces import draw_across
from pdeloom.solvers.fast.windows import find_course

K = "where(x < 0.5, 1, 3)"
WALL = "where(x < 0.5, 1.5*x, 0.5 + x/2)"
CASES = {
    "a sign made of abs": ("diff((2 + abs(x - 0.5)/(x - 0.5))*u_x, x) = 0", "x", "u = x", WALL),
    "a jump at periodic ends": (
        "diff(where(0 < x < 0.5, 1, 3)*(u_x + 1), x) = 0",
        {"x": [0, 1], "periodic": ["x"]},
        {"x = 0.25": "u = 0.125"},
        f"{WALL} - x",
    ),
    "a smooth field inside a flux": (
        [f"diff({K}*(u_x - v), x) = 0", "v_xx = 0"],
        "x",
        {"boundary": "[u, v] = [x, x]"},
        "x^2/2 + where(x < 0.5, 0.75*x, 0.25 + x/4)",
        "uv",
    ),
    "a list of equations": (
        f"[diff({K}*u_x, x), diff({K}*v_x, x)] = 0",
        "x",
        {"boundary": "[u, v] = [x, x]"},
        WALL,
        "uv",
    ),
    "a jump inside a rate": (
        "diff(where(t < 0.5, 1, 2)*u, t) = 1",
        "t",
        {"initial": "u = 0"},
        "where(t < 0.5, t, t/2)",
    ),
    "a moving source with no diffusion": (
        "u_t = where(x < t, 1, 0)",
        "tx",
        {"initial": "u = 0"},
        "max(t - x, 0)",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_jump_gets_all_its_conditions(state, true_error, name):
    equations, domain, conditions, exact, *fields = CASES[name]
    problem = state(equations, domain, conditions, *fields, exact={"u": exact})
    solution = pdeloom.solve(problem, tol=1e-3, max_steps=60, device="cpu", score=False)
    assert solution.report.converged
    assert true_error(solution) < 2e-3


def test_an_interface_inside_a_hole_joins_nothing(state):
    holes = {"gap": {"box": [[0.4, 0.6]]}}
    problem = state(f"diff({K}*u_x, x) = 0", "x", "u = x", holes=holes)
    solution = pdeloom.solve(problem, tol=1e-3, max_steps=60, device="cpu", score=False)
    np.testing.assert_allclose(solution(x=[0.2, 0.8])["u"], [0.2, 0.8], atol=2e-3)


@pytest.mark.parametrize(
    ("test", "zeros"),
    [("(x - 0.3)^2 < 1e-12", [0.299999, 0.300001]), ("sin(40*pi*x) > 0", np.arange(1, 40) / 40)],
)
def test_every_interface_on_a_line_is_found(state, test, zeros):
    problem = state(f"diff(where({test}, 1e-6, 1)*u_x, x) = 0", "x", "u = x")
    points, *_ = draw_across(problem, enrich(problem).interfaces, 64, np.random.default_rng(0))
    np.testing.assert_allclose(np.sort(points[:, 0]), zeros, rtol=1e-9)


def test_a_switch_along_the_boundary_is_no_interface(state):
    holes = {"pin": {"center": [0.5, 0.5], "radius": 0.2}}
    equation = "div(where((x - 0.5)^2 + (y - 0.5)^2 < 0.04, 9, 1)*grad(u)) = 0"
    assert not enrich(state(equation, "xy", "u = x", holes=holes)).interfaces


def test_a_wave_through_a_moving_interface_is_refused(state):
    conditions = {"initial": ["u = x", "u_t = 0"], "boundary": "u = x"}
    with pytest.raises(UnsupportedError, match="moves"):
        enrich(state("u_tt = diff(where(x < 0.3 + t/3, 1, 2)*u_x, x)", "tx", conditions))


def test_windows_do_not_cross_a_jump_in_a_flux(state):
    assert (
        find_course(state(f"diff({K}*u_x, x) = -u", "x", {"x = 0": ["u = 0", "u_x = 1"]})) is None
    )


@pytest.mark.parametrize("rows", [0, 3, 41])
def test_a_narrow_change_of_a_coefficient_is_not_overlooked(state, tmp_path, rows):
    """Away from the change u = x fits exactly, and it is wrong by a tenth or more."""
    k = "1 - 0.99999*exp(-((x - 0.3)/1e-5)^2)"
    if rows:
        x, k = np.sort([*np.linspace(0, 1, rows), 0.5 + 1e-7]), {"file": str(tmp_path / "k.csv")}
        table = np.column_stack([x, np.where(x > 0.5, 3, 1)])
        np.savetxt(k["file"], table, delimiter=",", header="x,k", comments="")
    problem = state("diff(k*u_x, x) = 0", "x", "u = x", parameters={"k": k})
    assert not pdeloom.solve(problem, max_steps=5, device="cpu", score=False).report.converged
