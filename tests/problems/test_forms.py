"""Linear forms and separated forms add up to the expression that they came from."""

import math

import numpy as np
import pytest

from pdeloom.problems import Problem, evaluate, load_problem, partial, symbol
from pdeloom.problems.structure import free_constants, linear_form, separate, solve_for

CUBE = Problem(
    fields="u",
    equations="lap(u) = a",
    unknowns={"a": 1},
    domain={name: [0, 1] for name in "xyz"},
    conditions={"boundary": "u = 1j"},
)
read = CUBE.expression


def test_linear_form():
    coefficients, rest = linear_form(read("diff(x*u_x, x)/y + where(x < 1, 2*u + 1, 0) - sin(x)"))
    assert coefficients == {
        partial("u", "x", "x"): read("x/y"),
        partial("u", "x"): read("1/y"),
        partial("u"): read("where(x < 1, 2, 0)"),
    }
    assert rest == read("where(x < 1, 1, 0) - sin(x)")


@pytest.mark.parametrize(
    "text", ["u*u_x", "u^2", "1/u", "sin(u)", "conj(u)", "abs(u)", "where(re(u) < 0, u, 0)"]
)
def test_nonlinear(text):
    assert linear_form(read(f"u_xx + {text}")) is None


def test_solve_for():
    residual = read("2*u*u_x + u_y^2")
    assert solve_for(residual, partial("u", "x")) == read("-u_y^2/(2*u)")
    assert solve_for(residual, partial("u", "y")) is None
    assert solve_for(residual, partial("u", "z")) is None


@pytest.mark.parametrize(
    ("text", "count", "is_full"),
    [
        ("0", 0, True),
        ("pi", 1, True),
        ("1 + x + x^2", 1, True),
        ("3*sin(x)*(1 + y)/cosh(z)", 1, True),
        ("exp(-(x^2 + y^2)/3 + 1j*z + 1)", 1, True),
        ("2^(x + y)", 1, True),
        ("(x^2 + y^2 + z^2)*exp(x + y)", 3, True),
        ("(x + y)^2*z", 4, True),
        ("z*sin(x*y)", 1, False),
        ("exp(x*y + z)", 1, False),
        ("a*x*exp(a*y + z)", 1, False),
        ("(x + y + z)^7", 1, False),
    ],
)
def test_separate(text, count, is_full):
    terms = separate(read(text), CUBE.axis_names)
    assert len(terms) == count
    assert all(remainder.is_number for remainder, _ in terms) == is_full
    for _, factors in terms:
        assert all(factor.free_symbols == {symbol(name)} for name, factor in factors.items())
    bound = CUBE.bind(np.random.default_rng(0).random((10, 3))) | {symbol("a"): 1.5}
    total = sum(math.prod(evaluate(e, bound) for e in (r, *fs.values())) for r, fs in terms)
    np.testing.assert_allclose(total, evaluate(read(text), bound), rtol=1e-13)


def test_a_product_of_many_sums_is_not_multiplied_out():
    problem = load_problem("poisson-5d", d=60)
    ((remainder, factors),) = separate(problem.expression("prod(1 + x)"), problem.axis_names)
    assert (remainder, len(factors)) == (1, 60)
    assert len(separate(problem.expression("prod(x1*x2 + x)"), problem.axis_names)) == 1


def test_free_constants(examples):
    cavity = load_problem(examples / "cavity.toml")
    assert free_constants(cavity) == []
    assert free_constants(Problem.from_text(cavity.text.partition('"x = 0, y = 0"')[0])) == ["p"]
