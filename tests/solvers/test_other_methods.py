"""SPINN, starting from an earlier run, and a user's own module or optimizer."""

import math

import numpy as np
import pytest
import torch
from torch import nn

import pdeloom
from pdeloom import OwnMethod
from pdeloom.errors import InputError, UnsupportedError
from pdeloom.solvers.blocks import strong_form
from pdeloom.solvers.methods.spinn import Spinn
from pdeloom.solvers.paper.conditions import paper_built_in
from pdeloom.solvers.paper.grids import Grids
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.settings import Settings

FEW = {"recipe": "paper", "points": 64, "boundary_points": 16, "initial_points": 16}
STILL = {"adam_steps": 0, "lbfgs_steps": 0, "score": False}
ROD = pdeloom.Problem(
    fields=["u"],
    equations=["-u_xx = pi^2*sin(pi*x)"],
    domain={"x": [0, 1]},
    conditions={"boundary": "u = 0"},
    exact={"u": "sin(pi*x)"},
)


def spinn_samples(name):
    problem = pdeloom.load_problem(name)
    method = Spinn(problem, paper_built_in(problem, Plan()))
    settings = Settings(recipe="paper", width=5, depth=1, rank=3)
    model = method.paper_model(Plan(), settings, torch.Generator().manual_seed(0))
    blocks, rng = strong_form(problem, method.built_in, is_plain=True), np.random.default_rng(0)
    return model, [method.paper_samples(block, model, 100, rng) for block in blocks]


@pytest.mark.parametrize("name", ["wave-2d", "poisson-5d", "schrodinger", "airfoil", "poisson-1d"])
def test_residuals_on_grids_are_those_at_the_same_scattered_points(name):
    model, by_block = spinn_samples(name)
    assert isinstance(by_block[0][0], Grids)
    for grids in (each for samples in by_block for each in samples if isinstance(each, Grids)):
        assert torch.allclose(grids.residuals(model), grids.batch.residuals(model), atol=1e-12)


def test_spinn_keeps_to_the_l_shape_and_covers_its_edges():
    _, (inside, boundary) = spinn_samples("poisson-lshape")
    assert not (inside[0].points[0] > 0).all(1).any()
    x, y = torch.cat([each.points[0] for each in boundary]).T
    outer = (x == -1) | (y == -1) | ((x == 1) & (y <= 0)) | ((y == 1) & (x <= 0))
    inner = torch.minimum(x, y).abs() < 1e-12
    assert (outer | inner).all()
    assert inner.double().mean() == pytest.approx(1 / 4, abs=0.1)


def test_spinn_solves_under_both_recipes(tmp_path):
    problem = pdeloom.load_problem("poisson-5d", d=2)
    choices = FEW | {"width": 8, "depth": 1, "rank": 2, "adam_steps": 0, "lbfgs_steps": 100}
    smooth = pdeloom.Problem.from_text(problem.text.replace("= 5000", "= 50"))
    assert pdeloom.solve(smooth, "spinn", **choices).report.relative_l2 < 0.05
    solution = pdeloom.solve(problem, "spinn", tol=1e-4)
    assert solution.report.converged
    assert solution.report.relative_l2 < 1e-4
    solution.save(tmp_path)
    points = problem.sample(5, np.random.default_rng(0))
    loaded = pdeloom.load_solution(tmp_path)
    assert np.array_equal(loaded.evaluate(points)["u"], solution.evaluate(points)["u"])


def test_spinn_refuses_with_the_reason():
    with pytest.raises(UnsupportedError, match="tensor grids"):
        pdeloom.solve("poisson-10d", "spinn", recipe="paper")
    with pytest.raises(UnsupportedError, match="no experts"):
        pdeloom.solve(ROD, "spinn", experts=2)


@pytest.fixture(scope="module")
def run_in_5d(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    pdeloom.solve("poisson-5d", tol=1e-3, score=False).save(folder)
    return folder


def test_the_fast_recipe_carries_its_mlp_to_10_and_15_dimensions(run_in_5d, tmp_path):
    origin = run_in_5d
    for dimension in 10, 15:
        problem = pdeloom.load_problem("poisson-5d", d=dimension)
        solution = pdeloom.solve(problem, init_from=origin, max_steps=0)
        assert solution.report.relative_l2 < 0.02
        solution.save(origin := tmp_path / str(dimension))


def test_the_paper_recipe_carries_its_mlp_with_the_same_indices(tmp_path):
    small = pdeloom.solve("poisson-5d", **FEW, width=6, rank=2, max_steps=3, score=False)
    small.save(tmp_path)
    large = pdeloom.solve("poisson-10d", **FEW, **STILL, init_from=tmp_path, seed=1)
    nodes = np.random.default_rng(0).random((7, 10))
    assert large.factors(nodes)["u"][:5] == pytest.approx(small.factors(nodes[:, :5])["u"])


@pytest.mark.parametrize(
    ("problem", "choices", "message"),
    [
        ("poisson-10d", {"recipe": "paper"}, "trained by the fast recipe"),
        ("poisson-10d", {"rank": 7}, "rank = 1, not 7"),
        ("poisson-10d", {"method": "pinn"}, "Only 3d"),
        ("schrodinger", {}, "number of fields"),
    ],
)
def test_a_run_that_does_not_fit_is_refused(run_in_5d, problem, choices, message):
    with pytest.raises(UnsupportedError, match=message):
        pdeloom.solve(problem, init_from=run_in_5d, **choices)


def perceptron(inputs, outputs, activation=nn.Tanh):
    return nn.Sequential(nn.Linear(inputs, 10), activation(), nn.Linear(10, outputs))


def test_an_own_module_trains_saves_and_loads(tmp_path):
    method, state = OwnMethod("mine", perceptron), torch.get_rng_state()
    solution = pdeloom.solve(ROD, method, **FEW, adam_steps=10, lbfgs_steps=80, tol=0.5)
    report = solution.report
    assert torch.get_rng_state().equal(state)
    assert (report.method, report.trainable_parameters) == ("mine", 31)
    assert report.relative_l2 < 1e-2
    assert (report.status, report.estimated_error) == ("finished", math.inf)
    solution.save(tmp_path)
    with pytest.raises(InputError, match="own module"):
        pdeloom.load_solution(tmp_path)
    loaded = pdeloom.load_solution(tmp_path, method=method)
    assert loaded(x=0.3) == solution(x=0.3)
    assert loaded.evaluate([[0.0]], {"slope": "u_x"})["slope"] == pytest.approx(np.pi, rel=0.05)


def test_an_own_module_has_the_derivatives_of_its_formula():
    class Product(nn.Module):
        def __init__(self, inputs, outputs):
            super().__init__()
            self.size = nn.Parameter(torch.tensor(1.0))

        def forward(self, z):
            return self.size * ((z + 1) / 2).prod(1, keepdim=True) ** 3

    solution = pdeloom.solve("wave-2d", OwnMethod("cube", Product), **FEW, **STILL)
    t, x, y = point = 0.9, 0.5, 0.7
    found = solution.evaluate([point], {"mixed": "u_txx", "sum": "u_xx + 2*u_yy"})
    assert found["mixed"] == pytest.approx(18 * t**2 * x * y**3)
    assert found["sum"] == pytest.approx(6 * t**3 * x * y * (y**2 + 2 * x**2))


def test_the_seed_sets_an_own_module():
    method = OwnMethod("mine", perceptron)
    first, again, other = (
        pdeloom.solve(ROD, method, **FEW, **STILL, seed=seed)(x=0.3) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_run_of_an_own_optimizer_loads_without_it(tmp_path):
    method = OwnMethod("rms", optimizer=torch.optim.RMSprop, base="pinn")
    solution = pdeloom.solve(ROD, method, **FEW, width=4, depth=1, max_steps=3, score=False)
    solution.save(tmp_path)
    assert pdeloom.load_solution(tmp_path)(x=0.3) == solution(x=0.3)


@pytest.mark.parametrize(
    ("parts", "recipe", "message"),
    [
        ({"module": perceptron}, "fast", "Adam and L-BFGS only"),
        ({"optimizer": torch.optim.SGD}, "fast", "paper recipe"),
        ({"module": lambda *sizes: perceptron(*sizes, nn.ReLU)}, "paper", "ReLU"),
        ({"module": lambda inputs, _: perceptron(inputs, 2)}, "paper", r"shape \(N, 1\)"),
        ({"module": perceptron(1, 1)}, "paper", "a class or a function"),
        ({"optimizer": lambda _: None}, "paper", "a torch optimizer is needed"),
    ],
)
def test_an_own_method_that_cannot_work_is_refused(parts, recipe, message):
    with pytest.raises(InputError, match=message):
        pdeloom.solve(ROD, OwnMethod("mine", **parts), recipe=recipe)
