"""hc, hc-3d and the PINN with extra fields: training, the published ansatz, and stored runs."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch

import pdeloom
from pdeloom import load_problem, load_solution
from pdeloom.errors import UnsupportedError
from pdeloom.plots import plot_run
from pdeloom.problems import partial
from pdeloom.solvers.expression_jets import Jet
from pdeloom.solvers.fitting import fit
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.methods.making import make_method
from pdeloom.solvers.model import lifted
from pdeloom.solvers.paper.conditions import paper_built_in
from pdeloom.solvers.paper.plan import plan_for
from pdeloom.solvers.settings import Settings

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def wave(state):
    """A complex field, with a value at one end and a radiation condition at the other."""
    conditions = {"x = 0": "u = 1", "x = 1": "dn(u) = 3j*u"}
    return state("u_xx + 9*u = 0", "x", conditions, exact={"u": "exp(3j*x)"})


@pytest.mark.parametrize(
    "choice", [{"method": "hc"}, {"method": "hc-3d"}, {"method": "pinn", "extra_fields": True}]
)
def test_a_run_converges_shows_only_its_own_fields_and_opens_again(
    choice, wave, true_error, tmp_path
):
    solution = fit(wave, Settings(tol=1e-4, max_steps=80, **choice))
    assert solution.report.converged
    assert true_error(solution) < 1e-4
    solution.save(tmp_path)
    before, after = (each(x=[0, 0.4, 1]) for each in (solution, load_solution(tmp_path)))
    assert list(after) == ["u"]
    assert np.array_equal(before["u"], after["u"])


@pytest.fixture(scope="module")
def ring(state):
    problem = state(
        "lap(u) = 0",
        {"x": [-2, 2], "y": [-2, 2], "inside": {"center": [0, 0], "radius": 2}},
        {"inside": "u = 5*x/4", "rod": "dn(u) = 0"},
        holes={"rod": {"center": [0, 0], "radius": 1}},
        exact={"u": "x + x/(x^2 + y^2)"},
    )
    return fit(problem, Settings("hc", tol=3e-3, max_steps=60))


def test_flow_round_a_rod_converges_and_reports_the_error_of_the_true_slope(ring, true_error):
    assert ring.report.converged
    assert true_error(ring) < 3e-3
    angles, step = np.linspace(0, 2 * np.pi, 200, endpoint=False), 1e-6
    on, off = (ring(x=r * np.cos(angles), y=r * np.sin(angles))["u"] for r in (1, 1 + step))
    # On the rod the gradient is 2 sin θ, which is more than inside.
    error = np.sqrt(np.mean(((off - on) / step) ** 2) / 2)
    assert ring.report.as_json()["slope_errors"] == {"rod": pytest.approx(error, rel=0.05)}
    assert "In the true slopes" in ring.report.notes[-1]


def test_a_run_is_plotted(ring, tmp_path):
    assert [path.stem for path in plot_run(ring, tmp_path)] == ["solution", "convergence"]


def test_a_jump_in_a_source_is_carried_and_one_in_a_flux_is_refused(state, true_error):
    exact = {"u": "where(x < 0.5, x^2 - 0.75*x, (x - 1)/4)"}
    heated = state("u_xx = where(x < 0.5, 2, 0)", "x", "u = 0", exact=exact)
    assert true_error(fit(heated, Settings("hc", tol=1e-4, max_steps=60))) < 1e-4
    layered = state("diff(where(x < 0.5, 1, 9)*u_x, x) = 1", "x", "u = 0")
    with pytest.raises(UnsupportedError, match="the gradient jumps"):
        fit(layered, Settings("hc"))


def test_too_many_fields_are_refused():
    with pytest.raises(UnsupportedError, match="this problem has 61"):
        fit(load_problem("heat-10d", d=60), Settings("hc"))


def published(problem, method="hc", **choices):
    settings = Settings(method, recipe="paper", **choices)
    plan = plan_for(problem, settings)
    made = make_method(method, problem, paper_built_in(problem, plan), settings)
    return made, made.paper_model(plan, settings, torch.Generator().manual_seed(0))


def weights_in(*widths):
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


@pytest.mark.parametrize(
    ("name", "choices", "count"),
    [
        ("battery", {}, weights_in(3, *[50] * 4, 3) + 18 * weights_in(3, 20, 20, 20, 3)),
        ("heat-10d", {}, weights_in(11, *[50] * 4, 11) + weights_in(11, 20, 20, 20, 10)),
        ("poisson-1d", {"method": "pinn", "extra_fields": True}, weights_in(1, 50, 50, 50, 2)),
        ("schrodinger", {"method": "pinn", "extra_fields": True}, weights_in(2, 50, 50, 50, 4)),
    ],
)
def test_the_paper_recipe_has_the_published_sizes(name, choices, count):
    assert published(load_problem(name), **choices)[1].parameter_count == count


def test_the_paper_recipe_has_the_published_ansatz(state):
    conditions = {"initial": "u = sin(x)", "x = 0": "u = t", "x = 2": "3*u + 4*dn(u) = 10"}
    method, model = published(state("u_t = u_xx", {"t": [0, 1], "x": [0, 2]}, conditions))
    points = np.random.default_rng(0).uniform(0, [1, 2], (20, 2))
    outputs = model.free_outputs(Basis(), torch.tensor(points), None, None)[0].detach().numpy()
    (t, x), main, on_part, unit = points.T, outputs[:2], outputs[2:], np.array([[0.6], [0.8]])
    soft_min = -np.log(np.exp(-4 * x) + np.exp(-4 * (2 - x))) / 4
    robin = (np.eye(2) - unit @ unit.T) @ on_part + unit * 2
    u, p = main * [soft_min, 2 - x] + np.exp(-2.5 * (2 - x)) * robin
    u = (u + np.exp(-2.5 * x) * t) * (1 - np.exp(-10 * t)) + np.sin(x) * np.exp(-10 * t)
    twin = method.system.problem
    formula = lifted(
        twin, method.system.lifts(method.built_in.lifts), [partial(f) for f in twin.fields]
    )
    assert model.evaluate(formula, points) == pytest.approx(np.array([u, p]), abs=1e-12)
    assert [block.name for block in method.paper_blocks(method.plan)] == ["equations"]


def test_the_distance_to_an_airfoil_is_fitted_and_kept_with_the_run(tmp_path):
    problem, sizes = load_problem("airfoil"), {"width": 4, "depth": 1, "points": 50}
    solution = pdeloom.solve(
        problem, method="hc", recipe="paper", adam_steps=40, lbfgs_steps=0, score=False, **sizes
    )
    solution.save(tmp_path)
    points = problem.sample(200, np.random.default_rng(0))
    opened = load_solution(tmp_path)
    assert np.array_equal(opened.evaluate(points)["v"], solution.evaluate(points)["v"])
    (distance,) = opened.model.distances.values()
    fitted = distance(Jet(Basis(), torch.tensor(points.T[None]))).value.numpy()
    assert np.corrcoef(fitted, problem.region.parts[-1].distance(points))[0, 1] > 0.9


IN_THE_PLANE = [[0.1, 0.9, 0.1], [0.5, -0.4, 0.2], [0.9, 1.3, 0.3]]
IN_SPACE = [[0.4, 0.2, 0.5], [0.1, 0.5, 0.3], [0.7, 0.6, 0.6]]


@pytest.mark.parametrize(
    ("name", "points", "values"),
    [
        ("hc", IN_THE_PLANE, [0.8499324420481146, -0.2773596288376038, 0.5223458627079766]),
        ("hc-in-space", IN_SPACE, [0.10791286428409891, 0.1444439203651691, 0.35442300475000976]),
        ("hc-paper", IN_THE_PLANE, [0.37550824391476556, -0.0294062081140010, 0.0064807134809577]),
    ],
)
def test_a_stored_run_gives_the_values_it_gave_when_it_was_saved(name, points, values):
    """Between them they have every kind of wall, whose formulas are part of the file format."""
    found = load_solution(STORED / f"{name}.h5").evaluate(points)["u"]
    assert found == pytest.approx(values, rel=1e-9)
