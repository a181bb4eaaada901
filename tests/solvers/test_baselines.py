"""The second paper's schedule and baselines, each by the property that defines it."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch

import pdeloom
from pdeloom.errors import InputError, UnsupportedError
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.journal import Journal
from pdeloom.solvers.methods.making import make_method
from pdeloom.solvers.paper.conditions import paper_built_in
from pdeloom.solvers.paper.plan import plan_for
from pdeloom.solvers.paper.schedules import Plateau
from pdeloom.solvers.settings import Settings

SMALL = {"width": 6, "depth": 2, "points": 64, "boundary_points": 16, "initial_points": 16}
HEAT = (
    "2*u_t = diff((1 + x)*u_x, x) - u^3 + t",
    {"t": [0, 1], "x": [0, 2]},
    {"initial": "u = cos(x)", "x = 0": "u_x = 1", "x = 2": "dn(u) = 5 - u"},
)
PLATE = ("-lap(u) = 2*sin(x)*cos(y)", {"x": [0, 3], "y": [0, 2]}, "u = sin(x)*cos(y)")


def untrained(problem, name, **choices):
    problem = pdeloom.load_problem(problem) if isinstance(problem, str) else problem
    settings = Settings(name, recipe="paper", dtype="float64", **choices)
    plan = plan_for(problem, settings)
    method = make_method(name, problem, paper_built_in(problem, plan), settings)
    model = method.paper_model(plan, settings, torch.Generator().manual_seed(0))
    return model, method.paper_loss(model, plan, np.random.default_rng(0))


def gradient(model, value=None):
    weights = list(model.parameters())
    if value is None:
        return torch.cat([each.grad.flatten() for each in weights])
    found = torch.autograd.grad(value, weights, materialize_grads=True, retain_graph=True)
    return torch.cat([each.flatten() for each in found])


def count(*widths):
    return sum((a + 1) * b for a, b in pairwise(widths))


@pytest.mark.parametrize(
    ("problem", "method", "parameters"),
    [
        ("battery", "pinn-la", count(3, *[50] * 4, 1)),
        ("battery", "pfnn2", 24 * count(3, *[30] * 3, 1)),
        ("airfoil", "pinn", count(2, *[50] * 6, 3)),
        ("airfoil", "xpinn", 18 * count(2, *[30] * 4, 3)),
        ("heat-10d", "pfnn", count(11, *[50] * 4, 1)),
    ],
)
def test_sizes_are_those_of_the_appendix(problem, method, parameters):
    assert untrained(problem, method, points=8, boundary_points=8)[0].parameter_count == parameters


def test_the_plateau_schedule_is_torchs():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1e-4)
    theirs = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "min", 0.75, 100, min_lr=1e-5)
    ours, rng = Plateau(), np.random.default_rng(0)
    for loss in 1 + rng.random(2000) + np.exp(-np.arange(2000) / 100):
        theirs.step(loss)
        ours.observe(loss)
        assert ours.rate(1e-4, 0) == pytest.approx(optimizer.param_groups[0]["lr"], rel=1e-3)
    assert (ours.rate(1e-4, 0), ours.ramp(0)) == (1e-5, 1)


@pytest.mark.parametrize(("method", "size"), [("pinn-la", torch.max), ("pinn-la2", torch.mean)])
def test_annealed_weights_follow_the_rule_and_freeze(state, method, size):
    model, loss = untrained(state(*HEAT), method, **SMALL)
    terms = [samples[0].residuals(model).square().mean() for samples in loss.samples]
    inside, *others = (gradient(model, term).abs() for term in terms)
    weights = [1.0] * 3
    for _ in range(2):
        loss.backward()
        pairs = zip(weights, others, strict=True)
        weights = [0.9 * w + 0.1 * float(size(inside) / (w * g).mean()) for w, g in pairs]
    loss.settle()
    losses = loss.backward()
    assert loss.multipliers.tolist() == pytest.approx([1, *weights])
    total = sum(w * term for w, term in zip([1, *weights], terms, strict=True))
    assert (losses.minimised, losses.full) == pytest.approx((total.item(), sum(terms).item()))
    assert losses.gradient == pytest.approx(inside.mean().item())
    torch.testing.assert_close(gradient(model), gradient(model, total))


def test_fbpinn_is_a_sum_of_local_networks_under_sigmoid_windows():
    model, _ = untrained("battery", "fbpinn", **SMALL)
    points = torch.tensor(model.problem.sample(200, np.random.default_rng(0)))
    middles = torch.cartesian_prod(torch.arange(-6.0, 7, 4), torch.arange(-10.0, 11, 4)).double()
    offsets = points[:, 1:] - middles[:, None]
    low, high = ((offsets + 2) / 0.4).sigmoid(), ((2 - offsets) / 0.4).sigmoid()
    ends = torch.tensor([6, 10])
    low, high = low.where(middles[:, None] > -ends, 1), high.where(middles[:, None] < ends, 1)
    windows = model.network.windows(Basis(), points)[0]
    assert (windows - (low * high).prod(2)).abs().max() < 0.03
    torch.testing.assert_close(windows.sum(0), torch.ones(200).double())
    assert (windows > 0).double().mean() < 0.2

    values = torch.cat([(2 * points[:, :1] - 1).expand(24, -1, -1), offsets / 2], 2)
    for number, layer in enumerate(model.network.mlp.layers):
        values = (values.tanh() if number else values) @ layer.weight.mT + layer.bias[:, None]
    expected = (windows * values[..., 0]).sum(0)
    for tape in (None, []):
        torch.testing.assert_close(model.network(Basis(), points, tape)[0, 0], expected)


def test_the_derivatives_of_fbpinn_are_those_of_its_values(state):
    model, _ = untrained(state(*PLATE), "fbpinn", **SMALL)
    points = torch.tensor(model.problem.sample(300, np.random.default_rng(0)))
    basis = Basis.holding([(0, 0), (0, 1)])
    jet = model.network(basis, points)
    for lower, axis in [((), 0), ((), 1), ((0,), 0), ((0,), 1)]:
        step = 1e-6 * torch.eye(2).double()[axis]
        change = model.network(basis, points + step) - model.network(basis, points - step)
        expected = change[basis.channel[lower]] / 2e-6
        torch.testing.assert_close(jet[basis.channel[(*lower, axis)]], expected, atol=1e-5, rtol=0)


def test_xpinn_has_one_network_in_each_cell_and_penalises_their_jumps(state):
    problem = state("u_xx = u", {"x": [0, 3]}, "u = 0", paper={"cells": {"x": 3}})
    model, loss = untrained(problem, "xpinn", **SMALL)
    with torch.no_grad():
        last = model.network.mlp.layers[-1]
        last.weight.zero_()
        last.bias[:, 0] = torch.tensor([1.0, 2.0, 5.0])
    values = model.network(Basis(), torch.tensor([[0], [0.99], [1.01], [2.5], [3]]).double())
    assert values.flatten().tolist() == [1, 1, 2, 5, 5]
    # Each side is 1/2 or 3/2 from the mean, and the residuals, −u, differ by 1 and by 3.
    on_values, on_residuals = loss.samples[-1][0].evaluate(model).square().tolist()
    assert on_values == pytest.approx([2 * 0.5**2, 2 * 1.5**2])
    assert on_residuals == pytest.approx([1, 9])


def test_the_estimate_sees_the_kinks_that_the_published_xpinn_lets_pass(state):
    problem = state("u_xx = 0", {"x": [0, 3]}, "u = 0", paper={"cells": {"x": 3}})
    model, loss = untrained(problem, "xpinn", width=1, depth=1, points=8)
    first, last = model.network.mlp.layers
    with torch.no_grad():  # So nearly linear that it is x, then 1, then 3 − x.
        first.weight.fill_(1e-5)
        last.weight[:, 0, 0] = torch.tensor([0.5, 0, -0.5]) / 1e-5
        last.bias[:, 0] = torch.tensor([0.5, 1, 0.5])
    assert loss.value() < 1e-12
    joints = loss._method.blocks[-1].batch(model, 8, np.random.default_rng(0))
    assert joints.evaluate(model)[1].tolist() == pytest.approx([-1, -1])


@pytest.mark.parametrize("method", ["fbpinn", "xpinn"])
def test_subdomains_converge_under_the_fast_recipe(method, true_error):
    solution = pdeloom.solve("poisson-1d", method, tol=1e-4, max_steps=60, score=False)
    assert (solution.settings.recipe, solution.report.status) == ("fast", "converged")
    assert true_error(solution) < 1e-4


def test_pfnn_descends_the_ritz_energy_with_the_rate_held_fixed(state):
    model, loss = untrained(state(*HEAT), "pfnn", **SMALL)
    basis = Basis.holding([(0,), (1,)])

    def field(batch):
        t, x = batch.points[0].T
        value, rate, slope = model.network(basis, batch.points[0])[:, 0]
        return t, x, x.cos() + value, rate, slope - x.sin()

    def over_time(t, density):
        return ((-3 * t).exp() * density).mean()

    t, x, u, u_t, u_x = field(loss.inside)
    (t0, _, left, *_), (t2, _, right, *_) = (field(batch) for batch, _ in loss.boundaries)
    energy = 2 * over_time(t, (1 + x) * u_x**2 / 2 + u**4 / 4 - t * u)
    energy = energy + over_time(t0, left) + 3 * over_time(t2, right**2 / 2 - 5 * right)
    assert 2 * loss.backward().minimised == pytest.approx(energy.item())
    expected = gradient(model, energy + 2 * over_time(t, 2 * u_t.detach() * u))
    torch.testing.assert_close(2 * gradient(model), expected)

    # For a line search, the value must change as the gradient says.
    loss.settle()
    loss.backward()
    expected = 2 * gradient(model)
    before, step = loss.backward().minimised, 1e-6 * torch.ones_like(expected)
    weights = torch.nn.utils.parameters_to_vector(model.parameters())
    torch.nn.utils.vector_to_parameters(weights + step, model.parameters())
    assert 2 * (loss.backward().minimised - before) == pytest.approx(
        float(expected @ step), rel=1e-3
    )


def test_pfnn_meets_values_exactly_and_learns_a_flux(state, true_error):
    conditions = {"x = 0": "u = 1", "x = 1": "u_x + u = 2*exp(1)"}
    problem = state("u_xx = u", "x", conditions, exact={"u": "exp(x)"})
    solution = pdeloom.solve(problem, "pfnn", adam_steps=20, lbfgs_steps=40, score=False, **SMALL)
    assert solution(x=0)["u"] == pytest.approx(1, abs=1e-12)
    assert true_error(solution) < 2e-3


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        ("airfoil", "one real field"),
        ("wave-1d", "holds u_tt"),
        ("burgers", "not linear in the derivatives"),
        ("poisson-lshape", "fixes a value"),
        (("u_t + u_x = u_xx", *HEAT[1:]), "advection"),
        (("u_xx + 2*u_yy = u", "xy", "dn(u) + u_y/2 = 1"), "other than the equation's flux"),
        (("u_xx = cos(pi*x)", "x", "u_x = 0"), "free constant"),
    ],
)
def test_pfnn_refuses_what_has_no_energy(state, problem, reason):
    with pytest.raises(UnsupportedError, match=reason):
        pdeloom.solve(problem if isinstance(problem, str) else state(*problem), "pfnn")


@pytest.mark.parametrize("method", ["pinn-la", "pinn-la2", "pfnn", "pfnn2"])
def test_a_method_with_no_gauss_newton_has_the_paper_recipe_only(state, method):
    assert Settings(method).recipe == "paper"
    with pytest.raises(UnsupportedError, match="Adam and L-BFGS only"):
        pdeloom.solve(state(*HEAT), method, recipe="fast")


@pytest.mark.parametrize("method", ["pinn-la", "fbpinn", "xpinn", "pfnn2"])
def test_a_limit_is_shared_with_lbfgs_and_the_run_is_saved(state, method, tmp_path):
    problem = state(*HEAT, paper={"lbfgs_points": 64, "cells": {"x": 2}})
    solution = pdeloom.solve(problem, method, recipe="paper", max_steps=6, score=False, **SMALL)
    assert solution.report.notes[:2] == [
        *("Adam took 2 of 5,000 steps.", "L-BFGS took 4 of 15,000 steps.")
    ]
    solution.save(tmp_path)
    points = problem.sample(20, np.random.default_rng(0))
    again = pdeloom.load_solution(tmp_path).evaluate(points)["u"]
    np.testing.assert_allclose(again, solution.evaluate(points)["u"], rtol=1e-13)


def test_adam_has_a_third_of_the_time_unless_its_steps_are_given(state, monkeypatch):
    monkeypatch.setattr(Journal, "seconds", property(lambda self: float(len(self.history))))
    for more, note in [
        ({"time_limit": 12}, "Adam took 4 of 20 steps."),
        ({"time_limit": 12, "adam_steps": 7}, "Adam took 7 of 7 steps."),
        ({"time_limit": math.inf}, "Adam took 20 of 20 steps."),
    ]:
        problem = state(*PLATE, paper={"adam_steps": 20, "lbfgs_steps": 1})
        assert note in pdeloom.solve(problem, "pinn-la", score=False, **SMALL, **more).report.notes


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"cells": {"z": 2}}, "there is no axis 'z'"),
        ({"cells": [2, 2]}, "a table by axis"),
        ({"cells": {"x": 0}}, "whole number from 1"),
        ({"schedule": "platau"}, "Did you mean 'plateau'"),
    ],
)
def test_a_bad_key_of_the_paper_table_is_named(state, table, message):
    with pytest.raises(InputError, match=message):
        plan_for(state(*PLATE, paper=table), Settings("fbpinn", recipe="paper"))


def test_only_pinn_takes_extra_fields():
    with pytest.raises(UnsupportedError, match="Only pinn takes extra_fields"):
        pdeloom.solve("poisson-1d", "xpinn", extra_fields=True)
