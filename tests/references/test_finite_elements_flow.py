from itertools import islice

import numpy as np
import pytest

from pdeloom.errors import UnsupportedError
from pdeloom.metrics import relative_l2
from pdeloom.problems import Problem, load_problem
from pdeloom.references import find_truth
from pdeloom.references.finite_elements import recognise, refinements
from pdeloom.references.finite_elements.mesh import build_mesh
from pdeloom.references.finite_elements.steady import solve_steady
from pdeloom.references.finite_elements.system import System

from .checks import assert_honest, beside_exact, true_error

SHEAR = "2*n_x*n_y*(diff({v}, y) - diff({u}, x)) + (n_x^2 - n_y^2)*(diff({u}, y) + diff({v}, x))"
SLIP = ["n_x*u + n_y*v = 0", f"{SHEAR.format(u='u', v='v')} = {SHEAR.format(u='U', v='V')}"]
CYLINDER = {"center": [0, 0], "radius": 0.4}


def around_a_cylinder(conditions, hole=CYLINDER):
    """A flow that slips along the cylinder, with the force that it needs."""
    momentum = "{a}*diff({w}, x) + {b}*diff({w}, y) + diff({q}, {axis}) - lap({w})/10"
    return Problem(
        fields=["u", "v", "p"],
        equations=[
            momentum.format(a="u", b="v", q="p", w=w, axis=axis)
            + " = "
            + momentum.format(a="U", b="V", q="P", w=w.upper(), axis=axis)
            for w, axis in ("ux", "vy")
        ]
        + ["u_x + v_y = 0"],
        parameters={
            "stream": "(x^2 + y^2 - 0.16)*sin(x + y + 1)",
            "U": "diff(stream, y)",
            "V": "-diff(stream, x)",
            "P": "y*cos(2*x)",
        },
        domain={"x": [-1, 1], "y": [-1, 1]},
        holes={"wall": hole},
        conditions={"wall": SLIP, "boundary": ["u = U", "v = V"]} | conditions,
        exact={"u": "U", "v": "V", "p": "P"},
    )


def test_kovasznay(examples):
    assert_honest(load_problem(examples / "kovasznay.toml"), 5e-5, "finite-elements")


@pytest.mark.parametrize(
    "conditions",
    [
        {"x = 1": ["p = P", "u_y + v_x = diff(U, y) + diff(V, x)"]},
        {"x = 1": ["p = P", "v = V"]},
        {"x = 1": ["u_x/10 - p = diff(U, x)/10 - P", "dn(v) = dn(V)"]},
        {"x = 1": ["u = U", "v_x = diff(V, x)"], "x = 0.5, y = 0.5": "p = P"},
    ],
    ids=["pressure and shear", "pressure and tangential velocity", "traction", "closed"],
)
def test_slip_wall_with_each_kind_of_outlet(conditions):
    assert_honest(around_a_cylinder(conditions), 1e-4, "finite-elements")


def test_a_field_that_is_zero_does_not_stop_convergence():
    porous_channel = Problem(
        fields=["u", "v", "p"],
        equations=["p_x = lap(u) - 9*u", "p_y = lap(v) - 9*v", "u_x + v_y = 0"],
        parameters={"U": "1 - cosh(3*y)/cosh(3)"},
        domain={"x": [0, 2], "y": [-1, 1]},
        conditions={"x = 2": ["p = 0", "v = 0"], "boundary": ["u = U", "v = 0"]},
        exact={"u": "U", "v": "0", "p": "18 - 9*x"},
    )
    assert_honest(porous_channel, 1e-4, "finite-elements")


def test_recognises_flow_under_other_names_signs_and_units():
    pipe = Problem(
        fields=["suction", "b", "a"],
        equations=[
            "2*(a_r + b_z) = 0",
            "1e-3*(2*b_zz + b_rr + a_rz) + suction_z = 1000*(a*b_r + b*b_z)",
            "diff(a*a, r) + diff(a*b, z) = suction_r/1000 + 1e-6*lap(a)",
        ],
        parameters={"B": "4e6*r*(1e-4 - r)"},
        domain={"r": [0, 1e-4], "z": [0, 1e-3]},
        conditions={
            "z = 0": ["a = 0", "b = B"],
            "z = 1e-3": ["suction = -100", "a = 0"],
            "boundary": ["a = 0", "b = 0"],
        },
        exact={"a": "0", "b": "B", "suction": "-100 - 8e3*(1e-3 - z)"},
    )
    assert true_error(pipe, next(refinements(pipe, 1e-6)).evaluate) < 1e-10


def test_velocity_converges_at_fifth_order_and_pressure_at_fourth():
    problem = around_a_cylinder({"x = 1": ["p = P", "v = V"]})
    form = recognise(problem)
    counts, errors = [], []
    for size in (0.1, 0.05):
        mesh = build_mesh(form.layout, lambda points, size=size: np.full(len(points), size), 10_000)
        found, exact = beside_exact(problem, solve_steady(System(form, mesh), None).evaluate)
        counts.append(len(mesh.cells))
        errors.append([relative_l2(found[field], exact[field]) for field in "uvp"])
    orders = 2 * np.log(np.divide(*errors)) / np.log(counts[1] / counts[0])
    assert orders == pytest.approx([5, 5, 4], abs=0.6)


@pytest.fixture(scope="module")
def cavity(examples):
    grid = np.mgrid[0:1:21j, 0:1:21j].reshape(2, -1).T
    problem = load_problem(examples / "cavity.toml")
    return find_truth(problem, 5e-5, solver="finite-elements", points=grid)


def test_cavity_converges_on_a_grid_that_holds_its_singular_corners(cavity):
    assert cavity.error_estimate <= 5e-5


def test_cavity_matches_comsol(cavity, published):
    table = np.loadtxt(published / "pinnacle" / "lid_driven_a4.dat", comments="%")
    # The true pressure is infinite at the lid's two ends.
    table = table[(table[:, 1] < 1) | (table[:, 0] % 1 > 0)]
    found = cavity.evaluate(table[:, :2])
    errors = [relative_l2(found[field], table[:, 2 + index]) for index, field in enumerate("uvp")]
    assert np.less(errors, [3e-4, 3e-4, 3e-3]).all()


def test_airfoil_is_near_comsol_away_from_the_trailing_edge(published):
    folder = published / "hard-constraint"
    table = np.loadtxt(folder / "case2_airfoil.txt", comments="%")
    table = table[np.hypot(table[:, 0] - 1, table[:, 1]) > 0.02]
    problem = load_problem("airfoil", profile=str(folder / "w1015.dat"))
    _, second = islice(refinements(problem, 1e-3), 2)
    found = second.evaluate(table[:, :2])
    errors = [relative_l2(found[field], table[:, 2 + index]) for index, field in enumerate("uvp")]
    assert np.less(errors, [0.02, 0.07, 0.01]).all()


@pytest.mark.parametrize(
    ("conditions", "reason"),
    [
        ({}, "constant free in p"),
        ({"x = 1": "p = P"}, "on 'x = 1', it needs two conditions"),
        ({"x = 1": ["u_x = 0", "v_x = 0"]}, "do not decide the force"),
        ({"x = 1": ["p = P", "u = U"]}, "do not decide the force"),
        ({"x = 1": ["u = U + 0.01", "v = V"], "x = 0.5, y = 0.5": "p = P"}, "what enters"),
    ],
)
def test_refuses_conditions_that_are_not_well_posed(conditions, reason):
    with pytest.raises(UnsupportedError, match=reason):
        find_truth(around_a_cylinder(conditions), 1e-4, solver="finite-elements")


def test_refuses_a_knife_edge_on_a_slip_wall():
    wedge = {"polygon": [[-0.5, -0.1], [0.5, 0], [-0.5, 0.1]]}
    with pytest.raises(UnsupportedError, match=r"corner of 349° at \(0.5, 0\)"):
        recognise(around_a_cylinder({"x = 1": ["p = P", "v = V"]}, wedge))
