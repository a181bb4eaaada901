import math

import numpy as np
import pytest

import pdeloom
from pdeloom.problems import evaluate
from pdeloom.solvers.ansatz.built_in import build_in
from pdeloom.solvers.model import lifted
from pdeloom.solvers.results.storage import load_solution

RING = {"t": [0, 1], "x": [0, 2], "periodic": ["x"]}
HEAT = "u_t = u_xx"


def on_face(model, text, **fixed):
    problem = model.problem
    points = problem.sample(12, np.random.default_rng(0), "uniform")
    for name, value in fixed.items():
        points[:, problem.axis_names.index(name)] = value
    formula = lifted(problem, model.built_in.lifts, [problem.expression(text)])
    return model.evaluate(formula, points)[0]


@pytest.mark.parametrize("method", ["3d", "3d-unshared", "pinn"])
@pytest.mark.parametrize(
    ("equation", "domain", "conditions", "zeros"),
    [
        (
            "u_tt = u_xx",
            {"t": [1, 2], "x": [0, 1]},
            {"initial": ["u_t = x*(1 - x)", "u = sin(pi*x)"], "boundary": "u = 0"},
            [("u_t - x*(1 - x)", "t", 1), ("u - sin(pi*x)", "t", 1), ("u", "x", 0), ("u", "x", 1)],
        ),
        (
            "u_xxxx = 1",
            {"x": [-1, 2]},
            {"x = -1": ["u = 1", "dn(u) = 2"], "x = 2": ["u = 3", "dn(u) = 4"]},
            [("u - 1", "x", -1), ("u_x + 2", "x", -1), ("u - 3", "x", 2), ("u_x - 4", "x", 2)],
        ),
        (
            "lap(u) = 0",
            "xyz",
            "2*u = exp(x*y + z)",
            [("2*u - exp(x*y + z)", axis, end) for axis in "xyz" for end in (0, 1)],
        ),
        ("1j*u_t = u_x", RING, {"initial": "u = exp(1j*pi*x)"}, [("u - exp(1j*pi*x)", "t", 0)]),
    ],
)
def test_conditions_hold_before_training(
    state, random_model, method, equation, domain, conditions, zeros
):
    model, blocks = random_model(state(equation, domain, conditions), method)
    assert len(blocks) == 1
    for text, axis, end in zeros:
        assert np.abs(on_face(model, text, **{axis: end})).max() < 1e-12
        assert np.abs(on_face(model, text)).max() > 1e-4


@pytest.mark.parametrize("method", ["3d", "pinn"])
def test_values_and_slopes_are_periodic_along_two_axes(state, random_model, method):
    domain = {"x": [0, 2], "y": [-1, 4], "periodic": ["x", "y"]}
    model, _ = random_model(state("u - lap(u) = sin(pi*x)", domain, {}), method)
    for axis in "xy":
        for text in "u", "u_x", "u_y":
            low, high = (on_face(model, text, **{axis: end}) for end in domain[axis])
            assert np.ptp(low) > 1e-5
            np.testing.assert_allclose(low, high, atol=1e-13)


@pytest.mark.parametrize(
    ("conditions", "left_over"),
    [
        ({"initial": "u = 1", "boundary": "u = 0"}, ["boundary"]),
        ({"initial": "u = min(x, 1 - x)", "boundary": "u = 0"}, ["initial"]),
        ({"initial": "u = tanh(200*(x - 0.5))", "boundary": "dn(u) = 0"}, ["initial", "boundary"]),
    ],
)
def test_data_that_disagree_or_are_rough_are_left_to_training(state, conditions, left_over):
    assert [each.key for each in build_in(state(HEAT, "tx", conditions)).left_over] == left_over


@pytest.mark.parametrize("start", ["x", "x*(2 - x)"])
def test_the_seam_layer_closes_a_jump_or_a_kink_across_periodic_ends(state, random_model, start):
    model, blocks = random_model(state("u_t = u_xx/1000", RING, {"initial": f"u = {start}"}))
    assert blocks[-1].across == 1
    assert np.abs(on_face(model, f"u - {start}", t=0)).max() < 1e-13
    with model.silenced():
        for text in "u", "u_x":
            np.testing.assert_allclose(*(on_face(model, text, x=end) for end in (0, 2)), atol=1e-12)
        slope = 0 if start == "x" else -2 / 1000
        np.testing.assert_allclose(on_face(model, "u_xx/1000 - u_t", x=0.02), slope, atol=1e-10)


UP_TO_PI = {"x": [0, math.pi], "y": [0, 1]}
PIPE = {"holes": {"pipe": {"center": [0.5, 0.5], "radius": 0.25}}}
CUBE = {"x": {"range": [0, 1], "count": 6}}


@pytest.mark.parametrize(
    ("equation", "domain", "conditions", "term", "keys"),
    [
        (HEAT, "tx", {"initial": "u = sin(pi*x) + g", "boundary": "u = 0"}, "t*exp(x)", {}),
        (HEAT, "tx", {"initial": "u = sin(pi*x) + g", "boundary": "u = 0"}, "abs(t*x)", {}),
        ("lap(u) = 1", "xy", "u = x*y + g", "sin(pi*x)*sin(pi*y)", {}),
        ("lap(u) = 1", "xy", "u = x*y + g", "abs(x*(1 - x)*y*(1 - y))", {}),
        ("lap(u) = 1", "xy", "u = x*y + g", "where(0 < x < 1 and 0 < y < 1, 5, 0)", {}),
        ("lap(u) = 1", "xy", "u = g", "sin(x + y)^2 + cos(x + y)^2 - 1", {}),
        ("lap(u) = 1", UP_TO_PI, "u = g", "sin(x)*y*(1 - y)*abs(y - 0.5)", {}),
        ("lap(u) = u", "xy", "dn(u) = 1 + g", "sin(pi*x)*sin(pi*y)", {}),
        ("lap(u) = 1", "xy", "dn(u) + u = 1 + g", "sin(pi*x)*sin(pi*y)", {}),
        (
            "lap(u) = 1",
            "xy",
            {"boundary": "u = 0", "pipe": "u = 1 + g"},
            "(x - 0.5)^2 + (y - 0.5)^2 - 0.0625",
            PIPE,
        ),
        ("lap(u) = prod(sin(pi*x))", CUBE, "u = g", "prod(sin(pi*x))", {}),
        ("lap(u) = 12", CUBE, "u = sum(x^2) + g", "prod(x*(1 - x))", {}),
    ],
)
def test_data_are_read_only_where_they_apply(
    state, random_model, equation, domain, conditions, term, keys
):
    def seen_by_training(g):
        problem = state(equation, domain, conditions, parameters={"g": g}, **keys)
        (model, blocks), rng = random_model(problem), np.random.default_rng(0)
        return np.hstack([block.batch(model, 16, rng).evaluate(model) for block in blocks])

    np.testing.assert_allclose(seen_by_training(term), seen_by_training(0), atol=1e-12)


def test_data_that_are_merely_small_are_kept(state):
    problem = state("u_xx = 0", "x", {"x = 0": "u = 0", "x = 1": "u = exp(-100*x)"})
    end = evaluate(build_in(problem).lifts["u"], problem.bind([[1.0]]))
    assert end / math.exp(-100) == pytest.approx(1)


@pytest.mark.parametrize(
    ("equation", "domain", "conditions"),
    [
        (HEAT, RING, {"initial": "u = x^2"}),
        ("1j*u_t = u_xx", RING, {"initial": "u = exp(1j*pi*x)"}),
        ("u_tt = u_x", "tx", {"initial": ["u = sech(x)*erf(x)", "u_t = atan2(x, 2)*2^x"]}),
        ("lap(u) = 0", "xy", "u = sqrt(2 + x)*log(2 + y)/3"),
    ],
)
def test_a_saved_run_keeps_its_lift(state, tmp_path, equation, domain, conditions):
    problem = state(equation, domain, conditions)
    solution = pdeloom.solve(problem, "pinn", max_steps=0, score=False)
    assert solution.model.built_in.lifts["u"].free_symbols
    solution.save(tmp_path)
    points, wanted = problem.sample(16, np.random.default_rng(0)), {"u": "u", "slope": "u_x"}
    loaded = load_solution(tmp_path).evaluate(points, wanted)
    for name, values in solution.evaluate(points, wanted).items():
        assert np.isfinite(values).all()
        np.testing.assert_allclose(loaded[name], values, rtol=1e-12, atol=1e-14)
