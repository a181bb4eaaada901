import tomllib

import numpy as np
import pytest

from pdeloom.errors import InputError, UnsupportedError
from pdeloom.problems import Problem, catalog_names, load_problem
from pdeloom.references import cheap_truth, find_truth, fitting_solvers


def stated(equation, exact, domain, **conditions):
    conditions = {key.replace("left", "x = 0"): value for key, value in conditions.items()}
    return Problem(
        fields=["u"], equations=[equation], domain=domain, conditions=conditions, exact={"u": exact}
    )


def with_exact(problem, **exact):
    keys = tomllib.loads(problem.text)
    return Problem(**keys | {"exact": keys["exact"] | exact})


def test_every_shipped_closed_form_passes_and_fails_when_a_little_off(examples):
    problems = map(load_problem, [*catalog_names(), *sorted(examples.glob("*.toml"))])
    with_formulas = [problem for problem in problems if problem.exact]
    assert len(with_formulas) > 10
    for problem in with_formulas:
        truth = find_truth(problem)
        assert (truth.solver, truth.error_estimate < 1e-12) == ("closed-form", True), problem.name
        field, formula = next(iter(tomllib.loads(problem.text)["exact"].items()))
        with pytest.raises(InputError, match=r"\[exact\] does not satisfy"):
            find_truth(with_exact(problem, **{field: f"1.000001*({formula})"}))


LINE = {"x": [0, 1]}
STRIP = {"t": [0, 1], "x": [0, 1]}
RING = STRIP | {"periodic": ["x"]}
LAYER = "(1 - exp(-{}*x))"


@pytest.mark.parametrize(
    ("equation", "right", "wrong", "domain", "conditions", "failure"),
    [
        (
            "u_t = 1e-12*u_xx",
            "1e-30*exp(-pi^2*t)*sin(1e6*pi*x)",
            "1e-30*exp(-pi*t)*sin(1e6*pi*x)",
            {"t": [0, 1], "x": [0, 1e-6]},
            {"initial": "u = 1e-30*sin(1e6*pi*x)", "boundary": "u = 0"},
            "the equation 'u_t = 1e-12",
        ),
        (
            "u_tt = u_xx",
            "sin(pi*x)*cos(pi*t)",
            "sin(pi*x)*(cos(pi*t) + sin(pi*t))",
            STRIP,
            {"initial": ["u = sin(pi*x)", "u_t = 0"], "boundary": "u = 0"},
            "the condition 'u_t = 0' at 'initial'",
        ),
        (
            "u_xx = 0",
            "1 - x/2",
            "1 + 0*x",
            LINE,
            {"left": "u = 1", "boundary": "dn(u) = -u"},
            "at 'boundary'",
        ),
        (
            "1e-5*u_xx + u_x = 0",
            LAYER.format("1e5"),
            LAYER.format("2e5"),
            LINE,
            {"left": "u = 0", "boundary": "u = 1"},
            "the equation",
        ),
        (
            "-u_xx + u = 1",
            "1",
            "1 + cosh(x - 0.5)",
            LINE | {"periodic": ["x"]},
            {},
            "periodicity of u_x along x",
        ),
        (
            "u_xx = 0",
            "x",
            "where(x < 0.5, 0, 2*x - 1)",
            LINE,
            {"left": "u = 0", "boundary": "u = 1"},
            "continuity of the flux",
        ),
        (
            "u_xx = 0",
            "x",
            "where(x < 0.5, 0, 1)",
            LINE,
            {"left": "u = 0", "boundary": "u = 1"},
            "continuity of u,",
        ),
        (
            "diff(where(x < 0.5, 1, 3)*u_x, x) = 0",
            "where(x < 0.5, 1.5*x, 0.5 + x/2)",
            "x",
            LINE,
            {"left": "u = 0", "boundary": "u = 1"},
            "continuity of the flux",
        ),
        (
            "u_t + u*u_x = 0",
            "where(x < 0.2 + t/2, 1, 0)",
            "where(x < 0.2 + t/3, 1, 0)",
            STRIP,
            {"initial": "u = where(x < 0.2, 1, 0)", "left": "u = 1", "boundary": "u = 0"},
            "continuity of the flux",
        ),
    ],
    ids=["units", "velocity", "robin", "thin", "periodic", "kink", "step", "layers", "shock"],
)
def test_what_fails_is_named(equation, right, wrong, domain, conditions, failure):
    assert find_truth(stated(equation, right, domain, **conditions)).solver == "closed-form"
    with pytest.raises(InputError, match=failure) as raised:
        cheap_truth(stated(equation, wrong, domain, **conditions))
    assert not isinstance(raised.value, UnsupportedError)


def test_a_layered_wall_is_not_a_straight_line(examples):
    wall = load_problem(examples / "two-layer-wall.toml")
    with pytest.raises(InputError, match="continuity of the flux"):
        find_truth(with_exact(wall, T="293.15 + y/2"))


def test_many_dimensions():
    problem = load_problem("poisson-10d", d=100)
    assert find_truth(problem).error_estimate < 1e-12
    for wrong in "1.000001*prod(sin(pi*x))", "prod(sin(pi*x))*(1 + 1e-6*x77)":
        with pytest.raises(InputError, match="the equation"):
            find_truth(with_exact(problem, u=wrong))


def test_mixed_derivatives_among_many_axes():
    def problem(factor):
        exact, domain = "prod(exp(x))*exp(x3 + 2*x7)", {"x": {"range": [0, 1], "count": 20}}
        return stated(f"u_x3x3x7 + u_x7x7 = {factor}*u", exact, domain, boundary=f"u = {exact}")

    assert find_truth(problem(2 * 2 * 3 + 3 * 3)).solver == "closed-form"
    with pytest.raises(InputError, match="the equation"):
        find_truth(problem(2 * 3 * 3 + 3 * 3))


def test_one_wrong_face_among_many():
    def problem(exact):
        return stated("lap(u) = 0", exact, {"x": {"range": [0, 1], "count": 40}}, **conditions)

    conditions = {"boundary": "u = sum(x)", "x17 = 1": "dn(u) = 1"}
    assert find_truth(problem("sum(x)")).solver == "closed-form"
    conditions["x17 = 1"] = "dn(u) = -1"
    with pytest.raises(InputError, match="at 'x17 = 1'"):
        find_truth(problem("sum(x)"))


def test_zero_over_zero_takes_its_limit():
    problem = stated(
        "u_t = u_xx + 2*u_x/x",
        "exp(-pi^2*t)*sin(pi*x)/x",
        STRIP,
        initial="u = sin(pi*x)/x",
        left="u_x = 0",
        boundary="u = 0",
    )
    values = find_truth(problem).evaluate(np.array([[0.0, 0.0], [0.1, 0.0]]))["u"]
    assert values == pytest.approx(np.pi * np.exp([0, -0.1 * np.pi**2]), rel=1e-7)


def test_a_partial_table_is_refused_with_the_missing_field(examples):
    keys = tomllib.loads((examples / "kovasznay.toml").read_text())
    del keys["exact"]["p"]
    assert fitting_solvers(Problem(**keys))["closed-form"] == "[exact] has no formula for p"


def test_tails_that_the_domain_cuts_off_show_in_the_estimate():
    def soliton(half_width):
        domain = {"t": [0, 1], "x": [-half_width, half_width], "periodic": ["x"]}
        equation = "u_t + 6*u*u_x + u_xxx = 0"
        return stated(equation, "2*sech(x - 4*t)^2", domain, initial="u = 2*sech(x)^2")

    assert 1 / np.cosh(15 - 4) ** 2 < find_truth(soliton(15)).error_estimate < 1e-7
    with pytest.raises(InputError, match="periodicity"):
        find_truth(soliton(10))
