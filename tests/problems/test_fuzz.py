"""Whatever is typed, the result is a problem or an InputError."""

import contextlib
import copy
import tomllib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pdeloom.errors import InputError
from pdeloom.problems import Problem, derivative, evaluate, load_problem, partials
from pdeloom.problems.expressions import FUNCTIONS
from pdeloom.problems.structure import concerns, describe

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

LEAVES = ["x", "y", "t", "u", "u_x", "k", "pi", "0", "1", "2", "-1", "0.3", "1e300", "1j", "[x, y]"]
TOKENS = [*LEAVES, *FUNCTIONS, *"+-*/^()[],=<>.'\"_²−π \n", "**", "<=", " and ", "lambda", "n_x"]


def grow(parts):
    unary = st.sampled_from([name for name, counts in FUNCTIONS.items() if counts == (1,)])
    test = st.builds("{} {} {}".format, parts, st.sampled_from(["<", ">="]), parts)
    return st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from("+-*/^"), parts),
        st.builds("{}({})".format, unary, parts),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max", "atan2"]), parts, parts),
        st.builds("where({}, {}, {})".format, test, parts, parts),
        st.builds("where({} or {}, {}, 0)".format, test, test, parts),
        st.builds("diff({}, x)".format, parts),
    )


expressions = st.recursive(st.sampled_from(LEAVES), grow, max_leaves=8)
soups = st.lists(st.sampled_from(TOKENS), max_size=10).map("".join) | st.text(max_size=20)
words = st.sampled_from(
    [
        "x",
        "t",
        "u",
        "range",
        "count",
        "file",
        "center",
        "radius",
        "box",
        "polygon",
        "airfoil",
        "naca0012",
        "inside",
        "periodic",
    ]
)
values = st.recursive(
    st.one_of(st.integers(-3, 3), st.floats(), st.booleans(), words, soups),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(words, parts, max_size=2),
    max_leaves=5,
)


def check_sound(problem):
    """What was accepted can be described, rebuilt, evaluated and differentiated."""
    assert describe(problem)["fields"] == list(problem.fields)
    assert all(isinstance(concern, str) for concern in concerns(problem))
    assert Problem.from_text(problem.text, problem.files) == problem
    bound = problem.bind(problem.sample(3, np.random.default_rng(0), "uniform"))
    residual = problem.equations[0].residual
    bound |= {found: np.full(3, 0.7) for found in partials(residual)}
    for expr in [residual, *(derivative(residual, found) for found in partials(residual))]:
        assert np.shape(evaluate(expr, bound)) in [(), (3,)]


def try_equation(equation):
    try:
        problem = Problem(
            fields=["u"],
            equations=[equation],
            parameters={"k": "where(x < y, 1, 2)"},
            domain={"t": [0, 1], "x": [0, 1], "y": [0, 1]},
            conditions={"initial": "u = x", "boundary": "u = 0"},
        )
    except InputError:
        return
    check_sound(problem)


@seeded
@given(expressions)
def test_well_formed_expressions(text):
    try_equation(f"u_t - lap(u) = {text}")


@seeded
@given(soups, soups)
def test_any_text_as_an_equation(left, right):
    try_equation(f"u_t + {left} = {right}")
    try_equation(left)


def paths(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths(value[key], (*path, key))


STATEMENTS = [
    tomllib.loads(load_problem(name).text)
    for name in ("burgers", "poisson-lshape", "poisson-5d", "heat-10d", "allen-cahn", "airfoil")
]
PLACES = [(index, path) for index, each in enumerate(STATEMENTS) for path in paths(each)]


@seeded
@given(st.sampled_from(PLACES), values, st.none() | words | soups)
def test_any_value_or_key_anywhere(place, value, new_key):
    index, (*path, key) = place
    parent = statement = copy.deepcopy(STATEMENTS[index])
    for step in path:
        parent = parent[step]
    if new_key is not None and isinstance(parent, dict):
        parent[new_key] = parent.pop(key)
    else:
        parent[key] = value
    try:
        problem = Problem(**statement)
    except InputError:
        return
    check_sound(problem)


@seeded
@given(st.integers(0, 300), st.integers(0, 10), soups)
def test_any_edit_of_a_file(start, length, inserted):
    text = load_problem("burgers").text
    with contextlib.suppress(InputError):
        assert Problem.from_text(text[:start] + inserted + text[start + length :]).fields


@seeded
@given(soups)
def test_any_override_or_name(text):
    with contextlib.suppress(InputError):
        assert load_problem("burgers", nu=text).fields == ("u",)
    with contextlib.suppress(InputError):
        assert load_problem(text).fields
