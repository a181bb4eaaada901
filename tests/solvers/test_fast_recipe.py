import numpy as np
import pytest
import torch

import pdeloom
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.results.storage import load_solution

SINE = ("-u_xx = pi^2*sin(pi*x)", "x", "u = 0")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def solve(problem, method="auto", **choices):
    usual = {"tol": 1e-3, "max_steps": 60, "device": "cpu", "score": False}
    return pdeloom.solve(problem, method, **usual | choices)


def weights(solution):
    return torch.cat([each.flatten().cpu() for each in solution.model.state_dict().values()])


RING = {"t": [0, 0.1], "x": [0, 2], "periodic": ["x"]}
DISC = {"x": [-1, 1], "y": [-1, 1], "inside": {"center": [0, 0], "radius": 1}}
PIPE = {"holes": {"pipe": {"center": [0.5, 0.5], "radius": 0.25}}}
RATES = {"parameters": {"k": {"range": [1, 2]}}}
SOLVABLE = {
    "dirichlet": ("lap(u) = 2*exp(x + y)", "xy", "u = exp(x + y)", {"u": "exp(x + y)"}, {}),
    "neumann": ("u - u_xx = (1 + pi^2)*cos(pi*x)", "x", "dn(u) = 0", {"u": "cos(pi*x)"}, {}),
    "robin": ("u_xx = u", "x", "dn(u) + 2*u = (n_x + 2)*exp(x)", {"u": "exp(x)"}, {}),
    "periodic": (
        "u_t = u_xx",
        RING,
        {"initial": "u = sin(pi*x)"},
        {"u": "exp(-pi^2*t)*sin(pi*x)"},
        {},
    ),
    "system": (
        ["u_t = v", "v_t = -u"],
        "t",
        {"initial": ["u = 0", "v = 1"]},
        {"u": "sin(t)", "v": "cos(t)"},
        {},
    ),
    "complex": ("u_t = 3j*u", "t", {"initial": "u = 1"}, {"u": "exp(3j*t)"}, {}),
    "parameter": ("u_t = -k*u", "t", {"initial": "u = 1"}, {"u": "exp(-k*t)"}, RATES),
    "hole": (
        "lap(u) = 4",
        "xy",
        {"boundary": "u = x^2 + y^2", "pipe": "dn(u) = 2*(x*n_x + y*n_y)"},
        {"u": "x^2 + y^2"},
        PIPE,
    ),
    "ball": ("-lap(u) = 4", DISC, "u = 0", {"u": "1 - x^2 - y^2"}, {}),
    "undefined at zero": (
        "u_xx = -1/(4*u^3)",
        "x",
        {"x = 0": "u_x = 0.5", "x = 1": "u_x + u = 1.25*sqrt(2)"},
        {"u": "sqrt(1 + x)"},
        {},
    ),
    "undefined below zero": (
        "u_t = sqrt(u) - sqrt(t*exp(t)) + (1 + t)*exp(t)",
        "t",
        {"initial": "u = 0"},
        {"u": "t*exp(t)"},
        {},
    ),
}


@pytest.mark.parametrize("name", SOLVABLE)
def test_small_problems_converge_with_an_honest_estimate(state, true_error, name):
    equations, domain, conditions, exact, keys = SOLVABLE[name]
    solution = solve(state(equations, domain, conditions, exact, exact=exact, **keys))
    assert solution.report.status == "converged"
    assert true_error(solution) < 1e-3
    assert 1 / 3 < solution.report.estimated_error / true_error(solution) < 3


def test_only_the_seed_decides_the_weights(state):
    def trained(seed=1, **keys):
        return weights(solve(state(*SINE, **keys), max_steps=2, seed=seed))

    plain = trained()
    assert torch.equal(plain, trained(exact={"u": "sin(pi*x)"}, name="poisson-1d"))
    assert not torch.allclose(plain, trained(seed=2))


def test_units_do_not_matter(state, true_error):
    def error(length, value):
        problem = state(
            "-u_xx = U*(pi/L)^2*sin(pi*x/L)",
            {"x": [0, "L"]},
            {"x = 0": "u = 0", "x = L": "u + L*dn(u) = -pi*U"},
            parameters={"L": length, "U": value},
            exact={"u": "U*sin(pi*x/L)"},
        )
        return true_error(solve(problem, tol=1e-9, max_steps=8))

    assert error(1, 1) < 1e-2
    assert error(1e-6, 1e11) == pytest.approx(error(1, 1), rel=0.05)


def test_one_product_does_not_pass_for_two(state, true_error):
    exact = "sin(pi*x)*sin(pi*y) + sin(2*pi*x)*sin(2*pi*y)/100"
    problem = state(f"lap(u) = lap({exact})", "xy", "u = 0", exact={"u": exact})
    solution = solve(problem, "3d", rank=1, experts=1, max_steps=25)
    assert not solution.report.converged
    assert solution.report.estimated_error > true_error(solution) / 3 > 1e-3


def test_a_problem_with_no_solution_never_converges(examples):
    report = solve(examples / "no-solution.toml", tol=1e-2, max_steps=25).report
    assert not report.converged
    assert report.estimated_error > 0.1


CUBE = {"x": {"range": [0, 1], "count": 5}}
PATCH = "where(abs(x - 0.3) < 1e-6, 1, 0)"


@pytest.mark.parametrize(
    ("equation", "domain", "conditions", "note"),
    [
        ("-u_xx = pi^2*u", "x", "u = 0", "one solution of many"),
        ("-lap(u) = 2*pi^2*u", "xy", "u = 0", "one solution of many"),
        ("u_t + u_x = 0", "tx", {"initial": "u = 0"}, "one solution of many"),
        ("lap(u) = where(x1 > 1 - 1e-7, 1, 0)", CUBE, "u = 0", "equations near x1 = 1"),
        (f"-u_xx = {PATCH}", "x", "u = 0", "equations near x = 0.3"),
        ("-u_xx = 1 + 1e7*exp(-1e14*(x - 0.3)^2)", "x", "u = 0", "equations near x = 0.3"),
        ("u_t = u_xx", "tx", {"initial": f"u = {PATCH}", "boundary": "u = 0"}, "'initial' near"),
        ("lap(u) = 0", "xy", {"y = 1": f"u = {PATCH}", "boundary": "u = 0"}, "'y = 1' near"),
    ],
)
def test_what_the_estimate_cannot_see_is_doubted(state, equation, domain, conditions, note):
    report = solve(state(equation, domain, conditions)).report
    assert report.status == "doubtful"
    assert note in report.notes[0]


@pytest.mark.parametrize(("data", "middle"), [("0", 0), ("1 + 2*x", 2)])
def test_lifts_that_solve_the_problem_need_no_step(state, data, middle):
    solution = solve(state("lap(u) = 0", "xy", f"u = {data}"), tol=1e-12)
    assert (solution.report.status, solution.report.steps) == ("converged", 0)
    assert solution(x=0.5, y=0.3)["u"] == middle


def test_a_trivial_solution_of_a_nonlinear_problem_is_pointed_out(state):
    assert "Zero solves" in solve(state("-u_xx = 20*(u - u^3)", "x", "u = 0")).report.notes[0]


def test_an_equation_that_stays_undefined_is_pointed_out(state):
    report = solve(state("-u_xx = log(u - 5) + u", "x", "dn(u) = 7"), max_steps=1).report
    assert not report.converged
    assert "undefined" in " ".join(report.notes)


def test_each_limit_gives_its_status_and_keeps_a_model(state, true_error):
    def interrupt(progress):
        if progress.step == 4:
            raise KeyboardInterrupt

    problem = state(*SINE, exact={"u": "sin(pi*x)"})
    for choices, status, steps in [
        ({"time_limit": 1e-9}, "time-limit", 0),
        ({"max_steps": 3}, "step-limit", 3),
        ({"on_progress": interrupt}, "interrupted", 4),
    ]:
        solution = solve(problem, tol=1e-12, **choices)
        assert (solution.report.status, solution.report.steps) == (status, steps)
        assert true_error(solution) < (0.2 if steps else np.inf)


def test_the_router_divides_the_domain_at_a_moving_front(state):
    start = {"initial": "u = tanh(10*(x - 0.25))", "x = 0": "u = tanh(-10*(t/2 + 0.25))"}
    solution = solve(state("u_t + u_x/2 = 0", "tx", start), "3d", experts=2, max_steps=30)
    times = np.linspace(0, 1, 9)
    behind, ahead = (
        solution.gates(np.stack([times, 0.25 + times / 2 + side], 1)).argmax(0)
        for side in (-0.2, 0.2)
    )
    assert len(set(behind)) == len(set(ahead)) == 1
    assert behind[0] != ahead[0]


def device_cases(state):
    """Between them: a router, tethers, shaping, kinks, complex fields and the last checks."""
    yield state("1j*u_t = where(t < 2, u, 1)", "t", {"initial": "u = 1"}), {"max_steps": 3}
    yield state("-u_xx = exp(x)", "x", "u = 0"), {"experts": 2, "tol": 1e-9, "max_steps": 19}
    yield state("-u_xx = exp(x)", "x", "u = 0"), {}
    yield state("u_t = 1/u", "t", {"initial": "u = 1"}), {"max_steps": 1}
    yield pdeloom.load_problem("poisson-5d"), {"max_steps": 1}


def test_no_tensor_is_made_on_the_default_device(state, monkeypatch):
    """Networks are built on the CPU and then moved. Any other stray tensor has no values here."""
    build = Method.model

    def on_the_cpu(method, architecture):
        with torch.device("cpu"):
            return build(method, architecture)

    monkeypatch.setattr(Method, "model", on_the_cpu)
    for problem, choices in device_cases(state):
        with torch.device("meta"):
            solution = solve(problem, **choices)
            values = solution.evaluate(problem.sample(4, np.random.default_rng(0)))["u"]
        assert np.isfinite([*values, solution.report.estimated_error]).all()


@needs_cuda
def test_the_cpu_and_the_gpu_agree(state, tmp_path):
    for number, (problem, choices) in enumerate(device_cases(state)):
        points = problem.sample(64, np.random.default_rng(0))
        cpu, gpu = (solve(problem, **choices, device=device) for device in ("cpu", "cuda"))
        values = gpu.evaluate(points)["u"]
        np.testing.assert_allclose(values, cpu.evaluate(points)["u"], atol=1e-3 * abs(values).max())
        (folder := tmp_path / str(number)).mkdir()
        gpu.save(folder)
        np.testing.assert_allclose(load_solution(folder, "cpu").evaluate(points)["u"], values)


def test_a_network_does_not_start_across_a_pole(state):
    """A large dose calls for a large scale, and the pole is at u = −1."""
    problem = state("u_t = 900*exp(-3*t) - 400*u/(1 + u)", {"t": [0, 0.5]}, {"initial": "u = 0"})
    for seed in range(3):
        solution = solve(problem, max_steps=0, seed=seed)
        assert solution(t=np.linspace(0, 0.5, 200))["u"].min() > -1
        assert solution.report.estimated_error > 0.1
