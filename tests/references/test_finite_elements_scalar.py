from itertools import islice

import numpy as np
import pytest

from pdeloom.errors import UnsupportedError
from pdeloom.metrics import relative_l2
from pdeloom.problems import Problem, evaluate, load_problem
from pdeloom.references import find_truth
from pdeloom.references.finite_elements import recognise, refinements
from pdeloom.references.finite_elements.mesh import build_mesh
from pdeloom.references.finite_elements.space import Sites
from pdeloom.references.finite_elements.steady import solve_steady
from pdeloom.references.finite_elements.system import System
from pdeloom.references.finite_elements.transient import march

from .checks import true_error

SQUARE = {"x": [0, 1], "y": [0, 1]}
WIDE = {"x": [-1, 1], "y": [-1, 1]}
DISC = WIDE | {"inside": {"center": [0, 0], "radius": 1}}
HOLE = {"hole": {"center": [0.2, 0.1], "radius": 0.3}}
TIME = {"t": [0, 1]}
HELD = {"boundary": "u = U"}
STARTED = {"initial": "u = U", "boundary": "u = U"}


def stated(equation, conditions, domain=SQUARE, holes=None, **parameters):
    """The keys of a problem. Its solution is the parameter U, where there is one."""
    keys = {"fields": ["u"], "equations": [equation], "conditions": conditions, "domain": domain}
    exact = {"u": "U"} if "U" in parameters else {}
    return keys | {"holes": holes or {}, "parameters": parameters, "exact": exact}


def layered(inside, W, domain=WIDE, holes=None):
    """W is zero on the interface, so W/k and its flux are both continuous."""
    k = f"where({inside}, 30, 1)"
    return stated("div(k*grad(u)) = lap(W)", HELD, domain, holes, k=k, W=W, U="W/k")


def solved(problem, tol):
    return find_truth(problem.without_exact(), tol, solver="finite-elements")


def uniform_system(problem, size):
    form = recognise(problem)
    return System(form, build_mesh(form.layout, lambda points: np.full(len(points), size), 10_000))


KNOWN = {
    "anisotropic with advection": stated(
        "(2 + x)*u_xx + u_xy + exp(y)*u_yy + 3*u_x - u"
        " = (2 + x)*diff(U, x, 2) + diff(diff(U, x), y) + exp(y)*diff(U, y, 2) + 3*diff(U, x) - U",
        {"hole": "dn(u) + 2*u = dn(U) + 2*U"} | HELD,
        DISC,
        HOLE,
        U="sin(3*x + y)*exp(y)",
    ),
    "round inclusion": stated(
        "div(where(sqrt(s) < 0.5, 100, 1)*grad(u)) = 0",
        HELD,
        WIDE,
        s="x^2 + y^2",
        U="where(s < 0.25, 2*x/101, x - 99/404*x/s)",
    ),
    "slanted layer through a hole": layered("x + 2*y < 0.3", "sin(x + 2*y - 0.3)", DISC, HOLE),
    "wavy layer": layered("y < sin(4*x)/3", "(y - sin(4*x)/3)*exp(x)"),
    "checkerboard": layered("x*y > 0", "sin(2*x)*sin(y)"),
    "box inclusion": layered("max(abs(x), 2*abs(y)) < 0.5", "(4*x^2 - 1)*(16*y^2 - 1)*exp(x)"),
    "ellipse that touches the wall": layered("x^2 + 4*y^2 < 1", "(x^2 + 4*y^2 - 1)*exp(y)"),
    "gradient continuous outside div": stated(
        "where(x < 0.3, 5, 1)*lap(u) = 10", HELD, U="where(x < 0.3, 1, 5)*(x - 0.3)^2 + x*y"
    ),
    "condition that changes kind along a face": stated(
        "lap(u) = 0",
        {"y = 0": "where(x > 0, u, dn(u)) = 0"} | HELD,
        {"x": [-1, 1], "y": [0, 1]},
        U="(x^2 + y^2)^0.25*sin(atan2(y, x)/2)",
    ),
    "boundary value that jumps": stated(
        "lap(u) = 0", {"y = 0": "u = where(x < 0.3, 1, 0)"} | HELD, U="atan2(y, x - 0.3)/pi"
    ),
    "complex wave": stated(
        "lap(u) + 25*u = 0",
        {"boundary": "dn(u) - 5j*u = dn(U) - 5j*U"},
        DISC,
        HOLE,
        U="exp(3j*x + 4j*y)",
    ),
    "narrow source": stated(
        "lap(u) = lap(U)", HELD, U="1 + exp(-((x - 0.31)^2 + (y - 0.62)^2)/1e-4)"
    ),
    "nonlinear with radiation": stated(
        "div(sqrt(u)*grad(u)) - u^3 = div(sqrt(U)*grad(U)) - U^3",
        {"hole": "dn(u) + u^4 = dn(U) + U^4"} | HELD,
        DISC,
        HOLE,
        U="2 + sin(3*x*y)",
    ),
    "cooled by radiation alone": stated(
        "lap(u) + 1000 = 0",
        {"boundary": "-dn(u) = 500*(u/300)^4"},
        DISC,
        U="550 - 250*(x^2 + y^2)",
    ),
    "fixed at one point": stated(
        "lap(u) - u_x = lap(U) - diff(U, x)",
        {"boundary": "dn(u) = dn(U)", "x = -0.5, y = 0": "u = U"},
        DISC,
        HOLE,
        U="cos(2*x + y^2)",
    ),
    "micrometres, far from the origin": stated(
        "1e-9*lap(u) = 0",
        {"pin": "1e-9*dn(u) = 1e-9*dn(U)"} | HELD,
        {"x": [1, 1.000001], "y": [0, 1e-6]},
        {"pin": {"center": [1.0000005, 5e-7], "radius": 1e-7}},
        U="1e-12*log(1e12*((x - 1.0000005)^2 + (y - 5e-7)^2))",
    ),
    "kilometre by millimetre": stated(
        "lap(u) = lap(U)", HELD, {"x": [0, 1e3], "y": [0, 1e-3]}, U="sin(3e-3*x)*exp(1e3*y)"
    ),
    "axisymmetric": stated(
        "diff(x*u_x, x)/x + u_yy = (4*x^2 - 5)*U", {"x = 0": "u_x = 0"} | HELD, U="exp(-x^2)*cos(y)"
    ),
    "hole that touches the wall": stated(
        "lap(u) = 0", HELD, holes={"pin": {"center": [0.3, 0.2], "radius": 0.2}}, U="exp(x)*sin(y)"
    ),
    "heat with data that vary in time": stated(
        "u_t - lap(u) = diff(U, t) - lap(U)",
        {"hole": "dn(u) + (1 + t)*u = dn(U) + (1 + t)*U"} | STARTED,
        TIME | DISC,
        HOLE,
        U="sin(2*x + 3*t)*cos(y - t)",
    ),
    "source that switches off": stated(
        "u_t = lap(u)/pi^2 + where(t < 0.3, 2, 0)*W",
        {"initial": "u = 0", "boundary": "u = 0"},
        SQUARE | TIME,
        W="sin(pi*x)*sin(pi*y)",
        U="W*(exp(2*min(t, 0.3)) - 1)*exp(-2*t)",
    ),
    "pulse on the wall, late on the clock": stated(
        "u_t = lap(u)/1000",
        {"initial": "u = 0", "x = 0": "u = where(t > 1020 and t <= 1030, 1, 0)"}
        | {"boundary": "dn(u) = 0"},
        {"t": [1000, 1040], "x": [0, 1], "y": [0, 0.03]},
        on="where(t > 1020, 1 - erf(x/sqrt(0.004*(t - 1020))), 0)",
        off="where(t > 1030, 1 - erf(x/sqrt(0.004*(t - 1030))), 0)",
        U="on - off",
    ),
    "travelling front": stated(
        "u_t = lap(u) + u*(1 - u)",
        STARTED,
        {"t": [0, 2], "x": [-5, 5], "y": [0, 5]},
        U="(1 + exp((0.6*x + 0.8*y)/sqrt(6) - 5*t/6))^(-2)",
    ),
    "complex in time": stated("1j*u_t = -lap(u)", STARTED, TIME | DISC, U="exp(1j*(x + y - 2*t))"),
}


@pytest.mark.parametrize("name", KNOWN)
def test_meets_the_tolerance_and_states_its_error_honestly(name):
    problem = Problem(**KNOWN[name])
    truth = solved(problem, 2e-5)
    assert truth.error_estimate <= 2e-5
    assert true_error(problem, truth.evaluate) <= 3 * truth.error_estimate


def test_converges_at_fifth_order_on_a_curved_domain_and_on_its_boundary():
    problem = Problem(**KNOWN["anisotropic with advection"])
    rng = np.random.default_rng(0)
    on_boundary = np.vstack([part.sample(500, rng)[0] for part in problem.region.parts])
    counts, errors = [], []
    for size in (0.08, 0.025):
        system = uniform_system(problem, size)
        solution = solve_steady(system, None).evaluate
        counts.append(len(system.mesh.cells))
        errors.append([true_error(problem, solution, points) for points in (None, on_boundary)])
    orders = 2 * np.log(np.divide(*errors)) / np.log(counts[1] / counts[0])
    assert orders == pytest.approx(5, abs=0.5)


def test_converges_at_fifth_order_in_time():
    # The elements hold this solution exactly, so the whole error is the time steps'.
    equation = "u_t - lap(u) = diff(U, t)"
    problem = Problem(**stated(equation, STARTED, TIME | SQUARE, U="(1 + x*y)*exp(20j*t)"))
    system = uniform_system(problem, 0.5)
    steps, errors = [], []
    for tolerance in (1e-4, 1e-8):
        marching = march(system, tolerance)
        with pytest.raises(StopIteration) as end:
            while True:
                next(marching)
        steps.append(np.diff(end.value.value.times).max())
        errors.append(true_error(problem, end.value.value.evaluate))
    assert np.log(errors[0] / errors[1]) / np.log(steps[0] / steps[1]) == pytest.approx(5, abs=0.5)


def test_copes_with_initial_and_boundary_values_that_disagree():
    conditions = {"initial": "u = 0", "x = 0": "u = 1", "x = 1": "u = U", "boundary": "dn(u) = 0"}
    keys = stated("u_t = lap(u)/4", conditions, TIME | SQUARE, U="1 - erf(x/sqrt(t))")
    problem = Problem(**keys)
    truth = solved(problem, 5e-4)
    assert true_error(problem, truth.evaluate) <= 3 * truth.error_estimate <= 1.5e-3
    line = np.column_stack([np.full(50, 0.003), np.linspace(0, 0.2, 50), np.full(50, 0.4)])
    assert true_error(problem, truth.evaluate, line) < 1e-4
    assert not truth.evaluate(line * [0, 1, 1])["u"].any()


def test_two_layer_wall_is_exact(examples):
    problem = load_problem(examples / "two-layer-wall.toml")
    points = problem.sample(500, np.random.default_rng(0))
    exact = evaluate(problem.exact["T"], problem.bind(points))
    assert relative_l2(solved(problem, 1e-10).evaluate(points)["T"], exact) < 1e-12


def test_cooled_plate_matches_its_table(examples):
    table = np.loadtxt(examples / "cooled-plate.csv", delimiter=",", skiprows=1)
    truth = solved(load_problem(examples / "cooled-plate.toml"), 1e-7)
    assert relative_l2(truth.evaluate(table[:, :2])["T"], table[:, 2]) < 1e-7


def test_four_holes_matches_comsol_to_that_file_s_own_error(examples, published):
    table = np.loadtxt(published / "pinnacle" / "poisson1_cg_data.dat", comments="%")
    truth = solved(load_problem(examples / "four-holes.toml"), 5e-7)
    assert truth.error_estimate <= 5e-7
    assert relative_l2(truth.evaluate(table[:, :2])["u"], table[:, 2]) < 3e-5


def test_graded_elements_confirm_finite_differences_on_the_l_shape():
    problem = load_problem("poisson-lshape")
    elements = solved(problem, 1e-7)
    differences = find_truth(problem, 5e-7, solver="finite-differences")
    points = problem.sample(4096, np.random.default_rng(1))
    assert elements.error_estimate < 1e-7
    assert relative_l2(differences.evaluate(points)["u"], elements.evaluate(points)["u"]) < 5e-7


def test_battery_matches_an_independent_solve():
    problem = load_problem("battery")
    _, second = islice(filter(None, refinements(problem, 1e-4)), 2)
    rng = np.random.default_rng(0)
    walls = np.vstack([part.sample(2000, rng)[0] for part in problem.region.parts])
    rule = Sites.in_cells(uniform_system(problem, 0.03).mesh)
    inside, on_walls = (
        second.evaluate(np.column_stack([np.ones(len(points)), points]))["T"]
        for points in (rule.mesh.points(rule.cells, rule.reference), walls)
    )
    assert np.average(inside, weights=rule.weights) == pytest.approx(0.7296, abs=2e-4)
    assert on_walls.max() == pytest.approx(2.449, abs=1e-3)


ZERO = {"boundary": "u = 0"}
AT_REST = {"initial": "u = 0"} | ZERO
REFUSED = {
    "constant free in u": stated("lap(u) = 1", {"boundary": "dn(u) = 0"}),
    "no steady solution: what enters": stated(
        "lap(u) = 1", {"boundary": "dn(u) = 0.2501", "x = 0, y = 0": "u = 0"}
    ),
    "singular": stated("diff(u_x - u, x) + u_yy = 1", {"boundary": "dn(u) = n_x*u"}),
    "one too many": stated("lap(u) = 1", ZERO | {"x = 0.5, y = 0.5": "u = 1"}),
    "on 'x = 0', it needs one condition": stated(
        "lap(u) = 1", {"x = 0": ["u = 0", "u_x = 0"]} | ZERO
    ),
    "not elliptic": stated("u_xx = u_yy", ZERO),
    "not u_tt": stated("u_tt = lap(u)", {"initial": ["u = 0", "u_t = 1"]} | ZERO, TIME | SQUARE),
    "backward in time": stated("u_t + lap(u) = 1", AT_REST, TIME | SQUARE),
    "moves in time": stated("u_t = lap(u) + where(x < t, 1, 0)", AT_REST, TIME | SQUARE),
    "cannot follow the curve": stated("lap(u) = where(x^4 + y^4 < 0.5, 1, 0)", ZERO),
    "which flux is continuous": stated(
        "diff(where(y < 0.5, 1, 9)*u_x, x) + k*u_yy = 1", ZERO, k="where(y < 0.5, 1, 9)"
    ),
    "Newton's method finds no": stated("-lap(u) = 10*exp(u)", ZERO),
    "periodic": stated("lap(u) = 1", ZERO, SQUARE | {"periodic": ["x"]}),
    "two space dimensions": stated("lap(u) = 1", ZERO, {"x": [0, 1]}),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refuses_with_the_reason(reason):
    with pytest.raises(UnsupportedError, match=reason):
        solved(Problem(**REFUSED[reason]), 1e-4)
