import numpy as np
import pytest
from scipy.io import loadmat
from scipy.special import erf

from pdeloom.errors import UnsupportedError
from pdeloom.metrics import relative_l2, worst_relative_l2
from pdeloom.problems import Problem, load_problem
from pdeloom.references import find_truth, fitting_solvers, imex, spectral
from pdeloom.references.spectral import trajectory
from pdeloom.references.spectral.etdrk4 import ModalSystem


def periodic(equations, exact, end=1, x=(0, "2*pi"), y=None, rates=(), **parameters):
    """A problem that starts from its closed form."""
    space = {"x": list(x)} | ({"y": list(y)} if y else {})
    return Problem(
        fields=list(exact),
        equations=equations,
        parameters={f"{field}0": formula for field, formula in exact.items()} | parameters,
        domain={"t": [0, end], **space, "periodic": list(space)},
        conditions={
            "initial": [f"{field} = {field}0" for field in exact]
            + [f"{field}_t = diff({field}0, t)" for field in rates]
        },
        exact=exact,
    )


def from_initial(equation, initial, end=1):
    return Problem(
        fields=["u"],
        equations=[equation],
        domain={"t": [0, end], "x": [-1, 1], "periodic": ["x"]},
        conditions={"initial": f"u = {initial}"},
    )


def sample(problem, count=1000):
    return problem.sample(count, np.random.default_rng(1))


def on_published_grid(truth, path):
    data = loadmat(path)
    t, x = np.meshgrid(data["tt"][:, ::5], data["x"])
    (values,) = truth.evaluate(np.column_stack([t.ravel(), x.ravel()])).values()
    return relative_l2(values, data["uu"][:, ::5].ravel())


CLOSED_FORMS = {
    "ten laps": lambda: periodic(["u_t + u_x = 0"], {"u": "exp(sin(x - t))"}, end="20*pi"),
    "KdV soliton": lambda: periodic(
        ["u_t + 6*u*u_x + u_xxx = 0"], {"u": "sech((x - t)/2)^2/2"}, end=2, x=(-35, 35)
    ),
    "NLS soliton": lambda: periodic(
        ["1j*u_t + u_xx/2 + abs(u)^2*u = 0"], {"u": "sech(x - t)*exp(1j*x)"}, x=(-32, 32)
    ),
    "sine-Gordon breather": lambda: periodic(
        ["u_tt = u_xx - sin(u)"],
        {"u": "4*atan2(4*sin(0.6*t)*sech(0.8*x), 3)"},
        end=3,
        x=(-40, 40),
        rates="u",
    ),
    "light in SI units": lambda: periodic(
        ["E_t = -9e16*B_x", "B_t = -E_x"],
        {"E": "3e8*exp(cos(1e6*(x - 3e8*t)))", "B": "exp(cos(1e6*(x - 3e8*t)))"},
        end=1e-13,
        x=(0, "2e-6*pi"),
    ),
    "defective coupling": lambda: periodic(
        ["u_t = u_xx + v", "v_t = v_xx"], {"u": "t*exp(-t)*sin(x)", "v": "exp(-t)*sin(x)"}
    ),
    "variable diffusivity from rest": lambda: periodic(
        ["u_t - diff(k*u_x, x) = diff(u0, t) - diff(k*diff(u0, x), x)"],
        {"u": "sin(3*t)^2*exp(cos(x))"},
        k="1 + sin(x)/2",
    ),
    "one high wave": lambda: periodic(["u_t = -u^3"], {"u": "sin(8*x)/sqrt(1 + 2*t*sin(8*x)^2)"}),
    "2-D wave": lambda: periodic(
        ["u_tt = lap(u)"], {"u": "1/(2 + cos(3*x + 4*y - 5*t))"}, y=(0, "pi/2"), rates="u"
    ),
    "2-D reaction": lambda: periodic(
        ["u_t - lap(u)/10 + u^2 = diff(u0, t) - lap(u0)/10 + u0^2"],
        {"u": "sin(x - t)*cos(pi*y) + t"},
        y=(-1, 1),
    ),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_against_a_closed_form(name):
    problem = CLOSED_FORMS[name]()
    truth, exact = find_truth(problem, 1e-6, solver="spectral"), find_truth(problem)
    scattered = sample(problem)
    at_the_end = scattered.copy()
    at_the_end[:, 0] = problem.time.high
    assert truth.error_estimate <= 1e-6
    for points, slack in (scattered, 3), (at_the_end, 10):
        error = worst_relative_l2(truth.evaluate(points), exact.evaluate(points))
        assert error <= slack * truth.error_estimate


def test_steps_and_the_solution_within_them_are_of_fourth_order():
    problem = CLOSED_FORMS["NLS soliton"]()
    equations = spectral.recognise(problem)
    system = ModalSystem(equations, (512,), {})
    points = sample(problem, 500)
    exact = find_truth(problem).evaluate(points)
    errors = []
    for count in (32, 64):
        path, state = (
            trajectory.Trajectory(equations, 1e-14),
            system.grid.project(equations.initial_state),
        )
        for t in np.arange(count) / count:
            path.record(t, 1 / count, system, state)
            state = system.step(t, state, 1 / count).end
        errors.append(worst_relative_l2(path.evaluate(points), exact))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(4, abs=0.3)


def test_a_kink_across_the_ends_costs_no_accuracy():
    problem = from_initial("u_t = 1e-3*u_xx", "x^2")
    truth = find_truth(problem, 1e-9)
    points = sample(problem, 500)
    t, x = points.T[..., None]
    k = np.pi * np.arange(1, 4000)
    exact = 1 / 3 + (4 * np.cos(k) / k**2 * np.exp(-1e-3 * k**2 * t) * np.cos(k * x)).sum(axis=1)
    assert relative_l2(truth.evaluate(points)["u"], exact) <= 3 * truth.error_estimate <= 3e-9
    assert np.array_equal(truth.evaluate(points * [0, 1])["u"], points[:, 1] ** 2)


def test_a_jump_in_the_initial_value():
    problem = from_initial("u_t = 1e-3*u_xx", "where(abs(x) < 0.3, 1, 0)")
    truth, points = find_truth(problem, 1e-4), sample(problem)
    t, x = points.T
    exact = (erf((0.3 - x) / np.sqrt(4e-3 * t)) + erf((0.3 + x) / np.sqrt(4e-3 * t))) / 2
    assert relative_l2(truth.evaluate(points)["u"], exact) <= 3 * truth.error_estimate <= 3e-4


def test_a_jump_in_the_source():
    problem = from_initial("u_t = u_xx + where(abs(x) < 0.3, 1, 0)", "0")
    truth = find_truth(problem, 1e-2, solver="spectral")
    points = sample(problem, 500)
    t, x = points.T[..., None]
    k = np.pi * np.arange(1, 1000)
    waves = 2 * np.sin(0.3 * k) / k**3 * -np.expm1(-(k**2) * t) * np.cos(k * x)
    exact = 0.3 * points[:, 0] + waves.sum(axis=1)
    assert relative_l2(truth.evaluate(points)["u"], exact) <= 3 * truth.error_estimate


def test_a_shock_forms_as_cole_hopf_says():
    problem = from_initial("u_t + u*u_x = 0.01*u_xx", "0.5 - sin(pi*x)")
    truth, points = find_truth(problem, 1e-5, solver="spectral"), sample(problem)
    exact = find_truth(problem, 1e-10, solver="cole-hopf").evaluate(points)
    assert worst_relative_l2(truth.evaluate(points), exact) <= 3 * truth.error_estimate <= 3e-5


def test_thinning_the_stored_states_changes_nothing(monkeypatch):
    problem = load_problem("allen-cahn")
    points = sample(problem, 30)
    whole = find_truth(problem, 1e-3).evaluate(points)["u"]
    monkeypatch.setattr(trajectory, "MEMORY", 2**14)
    assert np.array_equal(find_truth(problem, 1e-3).evaluate(points)["u"], whole)


def test_a_blow_up_is_reported_with_its_time():
    with pytest.raises(UnsupportedError, match=r"blows up .* near t = 0\.(5|49)"):
        find_truth(from_initial("u_t = u_xx + u^2", "2"), solver="spectral")


def test_allen_cahn_against_published_data(published):
    truth = find_truth(load_problem("allen-cahn", gamma1=1e-4), 1e-8)
    assert truth.error_estimate <= 1e-8
    assert on_published_grid(truth, published / "raissi-pinns" / "AC.mat") < 2e-5


def test_schrodinger_against_published_data(published):
    truth = find_truth(load_problem("schrodinger"), 1e-5)
    assert on_published_grid(truth, published / "raissi-pinns" / "NLS.mat") < 4e-5


@pytest.mark.parametrize(
    ("equation", "reason"),
    [
        ("u_t = diff(where(x < 0, 1, 2)*u_x, x)", "no jump"),
        ("u_t - u_txx + u*u_x = 0", "derivative in space of a rate"),
    ],
)
def test_refusals(equation, reason):
    assert reason in fitting_solvers(from_initial(equation, "sin(pi*x)"))["spectral"]


def test_imex_is_of_first_order_and_owns_up_to_its_error():
    problem = load_problem("allen-cahn")
    points = sample(problem)
    exact = find_truth(problem, 1e-5).evaluate(points)
    papers = find_truth(problem, solver="imex")
    error = worst_relative_l2(papers.evaluate(points), exact)
    assert error == pytest.approx(6.6e-3, rel=0.05)
    assert papers.error_estimate == pytest.approx(error, rel=0.05)
    halved = worst_relative_l2(imex.integrate(imex.recognise(problem), 400)(points), exact)
    assert np.log2(error / halved) == pytest.approx(1, abs=0.05)


def test_an_instability_grows_from_a_seed_far_below_the_tolerance():
    problem = from_initial("u_t = 1e-4*u_xx + 25*(u - 1)", "1 + 1e-10*cos(20*pi*x)")
    truth, points = find_truth(problem, 1e-4), sample(problem)
    t, x = points.T
    exact = 1 + 1e-10 * np.exp((25 - 0.04 * np.pi**2) * t) * np.cos(20 * np.pi * x)
    assert relative_l2(truth.evaluate(points)["u"], exact) <= 1e-4
