"""Expressions against the same mathematics written in NumPy, and against finite differences."""

import math
import pickle
import warnings

import numpy as np
import pytest
import sympy
from scipy.special import erf

from pdeloom.problems import (
    NUMPY,
    Problem,
    derivative,
    evaluate,
    normal,
    partial,
    partials,
    substitute_fields,
    symbol,
    total_derivative,
)

POINTS = np.random.default_rng(0).uniform(0.05, 0.95, (50, 2))
x, y = POINTS.T


def plane(fields=("u",), **parameters):
    return Problem(
        fields=fields,
        equations=[f"lap({field}) = 0" for field in fields],
        parameters=parameters,
        domain={"x": [0, 1], "y": [0, 1]},
        conditions={"boundary": [f"{field} = 0" for field in fields]},
    )


REAL, COMPLEX = plane(), plane(z="x + 1j*y")


def values(expr, points=POINTS):
    return evaluate(expr, REAL.bind(points)) + np.zeros(len(points))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2 + 2^-y", -(x**2) + 2**-y),
        ("2^x^2", 2 ** (x**2)),
        ("x/y/2*3 - x - y", x / y / 2 * 3 - x - y),
        ("x**0.37 + x^-2.5 + y^7 + y^40", x**0.37 + x**-2.5 + y**7 + y**40),
        ("tan(x + pi/2) + sech(y)", -1 / np.tan(x) + 1 / np.cosh(y)),
        ("sinh(x)*cosh(y) + tanh(x)", np.sinh(x) * np.cosh(y) + np.tanh(x)),
        ("log(x)*sqrt(y) + erf(x) + erf(1)", np.log(x) * np.sqrt(y) + erf(x) + erf(1)),
        ("atan2(y - 0.5, x - 0.5)", np.arctan2(y - 0.5, x - 0.5)),
        ("min(x, y, 0.4) + max([x, y])", np.minimum(np.minimum(x, y), 0.4) + np.maximum(x, y)),
        ("abs(log(2*x))", np.abs(np.log(2 * x))),
        ("where(0.2 < x <= 0.6 or y > 0.8 and x >= 0.7, 1, 0)",
         ((x > 0.2) & (x <= 0.6)) | ((y > 0.8) & (x >= 0.7))),
        ("where(where(x < y, x, y) < 0.5, 1, 0)", np.minimum(x, y) < 0.5),
        ("where(0 > 1, 1/0, x)", x),
        ("sum([1, 2]*[x, y]^2) + prod(1 + [x, y])", x**2 + 2 * y**2 + (1 + x) * (1 + y)),
        ("lap(x^3*y^2)", 6 * x * y**2 + 2 * x**3),
        ("div(x*grad(x*y))", y),
        ("diff(sin(2*x), x, 4)", 16 * np.sin(2 * x)),
        ("diff(abs(x - 0.5), x, 2) + diff(where(x < 0.5, 1, 7), x)", 0 * x),
        ("−2 × x² · π + y⁻¹", -2 * x**2 * np.pi + 1 / y),
        ("007 + .5 + 1.e1", 17.5 + 0 * x),
        ("exp(-1000*(x - 1)^2 + 1e-100)", np.exp(-1000 * (x - 1) ** 2)),
    ],
)  # fmt: skip
def test_values(text, expected):
    np.testing.assert_allclose(values(REAL.expression(text)), expected, rtol=1e-12, atol=1e-14)


def test_complex_values():
    z = x + 1j * y
    expr = COMPLEX.expression("abs(z) + re(z^2)*conj(z) + im(exp(z)) + sqrt(-4) + erf(1j*x)")
    expected = abs(z) + (z**2).real * z.conj() + np.exp(z).imag + 2j + erf(1j * x)
    np.testing.assert_allclose(values(expr), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("problem", "text"),
    [
        *((REAL, text) for text in [
            "u*u_y^2/(2 + u)",
            "abs(u)*u + abs(u)^2",
            "re(u)*conj(u) + im(u)",
            "max(u, 0.2*y, 0.1)*min(u, where(x < y, x, 0.3))",
            "where(u > 0, u^2, -u)",
            "sech(u) + erf(u) + atan2(u, y) + (2 + u)^x + tan(u)",
        ]),
        *((COMPLEX, text) for text in ["abs(u)^2*u", "abs(u*z)", "re(u^2) + im(u)*conj(u)"]),
    ],
)  # fmt: skip
def test_total_derivative_against_finite_differences(problem, text):
    field = {"u": problem.expression("sin(5*x + y)" + " + 1j*x*y" * problem.is_complex)}
    expr = problem.expression(text)
    whole, step = substitute_fields(expr, field), np.array([1e-6, 0])
    expected = (values(whole, POINTS + step) - values(whole, POINTS - step)) / 2e-6
    slope = substitute_fields(total_derivative(expr, "x"), field)
    np.testing.assert_allclose(values(slope), expected, atol=1e-6)


def test_derivative_with_respect_to_a_field():
    u, bound = partial("u"), {partial("u"): np.array([-2.0, 3.0])}
    expr = REAL.expression("abs(u)*u")
    for slope in derivative(expr, u), expr.diff(u):
        np.testing.assert_allclose(evaluate(slope, bound), [4, 6])


def test_squared_modulus_is_smooth_at_zero():
    slope = total_derivative(COMPLEX.expression("abs(u)^2"), "x")
    assert evaluate(slope, {partial("u"): np.zeros(1, complex), partial("u", "x"): 1.0}) == 0


def test_numbers_keep_every_digit():
    for number in [0.1, 1 / 3, 293.15, 1e-14, 6.02214076e23, 5e-324, 1.7e308, math.pi]:
        assert evaluate(REAL.expression(repr(number)), {}) == number
        assert evaluate(plane(a=number).expression("a"), {}) == number


@pytest.mark.parametrize("text", ["sin(-y) + sin(y)", "cos(x + pi) + cos(x)", "log(exp(y)) - y"])
def test_functions_of_one_axis_are_simplified(text):
    assert REAL.expression(text) == 0


def test_zeros_at_the_ends_are_exact():
    problem = Problem(fields="u", equations="u_x = 0", domain={"x": [0.1, "2*pi"]},
                      conditions={"x = 0.1": "u = 0"})  # fmt: skip
    (axis,) = problem.axes
    assert problem.expression("sin(10*pi*x)").subs(axis.symbol, axis.ends[0]) == 0
    assert problem.expression("sin(x)").subs(axis.symbol, axis.ends[1]) == 0


@pytest.mark.parametrize(
    "name",
    [
        "E",
        "I",
        "S",
        "N",
        "gamma",
        "lambda",
        "in",
        "if",
        "not",
        "True",
        "None",
        "re",
        "sum",
        "µ",
        "ν",
        "u_x",
        "n_x",
        "__class__",
    ],
)
def test_any_other_name_is_the_users(name):
    assert plane(**{name: 3}).expression(f"2*{name} + sum([1])") == 7


def test_derivatives_of_several_long_named_fields():
    problem = plane(fields=["rho", "rho_e", "n"])
    assert problem.expression("rho_xy - rho_yx") == 0
    assert problem.expression("rho_e_x") == partial("rho_e", "x")
    assert problem.expression("n_x") == partial("n", "x") != normal("x")
    assert problem.expression("lap(rho_e)") == sum(partial("rho_e", a, a) for a in "xy")


def test_suffixes_of_a_vector():
    problem = Problem(fields="u", equations="lap(u) = 0", conditions={"boundary": "u = 0"},
                      domain={"x": {"range": [0, 1], "count": 12}})  # fmt: skip
    assert problem.expression("u_x11x1").axes == ("x1", "x11")
    assert problem.expression("sum(diff(u, x, 2)) - lap(u)") == 0


def test_partials_survive_pickling():
    expr = pickle.loads(pickle.dumps(REAL.expression("u*u_yx")))
    assert {(p.field, p.axes) for p in partials(expr)} == {("u", ()), ("u", ("x", "y"))}


def test_the_untaken_branch_is_silent():
    with warnings.catch_warnings(action="error"):
        result = evaluate(
            REAL.expression("where(x > 0, log(x), 0)"), {symbol("x"): np.array([-1, 0, 1])}
        )
    assert result.tolist() == [0, 0, 0]


def test_integers_and_scalars_as_values():
    expr = REAL.expression("x^-20")
    assert evaluate(expr, {symbol("x"): np.array([2])}) == 2.0**-20
    assert evaluate(expr, {symbol("x"): 0}) == math.inf
    assert type(evaluate(sympy.pi, {})) is float


def test_a_shared_part_is_computed_once():
    calls = []
    counting = {**NUMPY, "tanh": lambda v: calls.append(v) or np.tanh(v)}
    result = evaluate(REAL.expression("diff(tanh(x), x, 2) + tanh(1)"), {symbol("x"): x}, counting)
    np.testing.assert_allclose(result, np.tanh(1) - 2 * np.tanh(x) / np.cosh(x) ** 2)
    assert len(calls) == 1
