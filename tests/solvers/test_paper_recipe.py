"""The paper recipe: its sizes, its loss, its two stages, and what it says of the result."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import pdeloom
from pdeloom.errors import InputError
from pdeloom.problems import catalog_names
from pdeloom.solvers.fitting import fit
from pdeloom.solvers.methods import load_method
from pdeloom.solvers.paper.conditions import paper_built_in
from pdeloom.solvers.paper.loss import Loss
from pdeloom.solvers.paper.plan import plan_for
from pdeloom.solvers.paper.schedules import Cosine
from pdeloom.solvers.settings import Settings

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "adam_step.py"))
SMALL = {"recipe": "paper", "width": 8, "points": 64, "boundary_points": 16, "initial_points": 16}


def rod(equation="-u_xx = pi^2*sin(pi*x)", **more):
    conditions = {"boundary": "u = 0"}
    return pdeloom.Problem(
        fields=["u"], equations=[equation], domain={"x": [0, 1]}, conditions=conditions, **more
    )


def untrained(name, method="3d", **choices):
    problem, settings = pdeloom.load_problem(name), Settings(method, recipe="paper", **choices)
    plan = plan_for(problem, settings)
    method = load_method(method)(problem, paper_built_in(problem, plan))
    model = method.paper_model(plan, settings, torch.Generator().manual_seed(0))
    model.to(getattr(torch, plan.dtype))
    return model, Loss(method, model, plan, np.random.default_rng(0))


def gradient(model):
    return torch.cat([each.grad.flatten() for each in model.parameters()])


@pytest.mark.parametrize(
    ("name", "method", "parameters", "points"),
    [
        ("poisson-5d", "3d", 4417, [8192, 2048]),
        ("poisson-5d", "pinn", 21249, [8192, 2048]),
        ("poisson-10d", "3d", 4677, [8192, 2048]),
        ("burgers", "3d", 23586, [10000, 256, 200]),
        ("burgers", "3d-unshared", 34114, [10000, 256, 200]),
    ],
)
def test_sizes_and_points_are_those_of_tables_2_3_and_8(name, method, parameters, points):
    model, loss = untrained(name, method)
    assert model.parameter_count == parameters
    assert [len(samples[0]) for samples in loss.samples] == points


@pytest.mark.parametrize(
    ("name", "points", "dtype", "rounding"),
    [
        ("poisson-5d", 100, "float64", 1e-12),
        ("burgers", 100, "float64", 1e-12),
        ("poisson-5d", 800, "float32", 2e-5),
        ("burgers", 800, "float32", 2e-5),
    ],
)
def test_loss_and_gradient_are_those_of_nested_autograd(name, points, dtype, rounding):
    """With 800 points the factors come from a table."""
    model, loss = untrained(name, width=16, points=points, boundary_points=50, dtype=dtype)
    assert (loss._table(model.network) is not None) == (points == 800)
    torch.set_default_dtype(getattr(torch, dtype))
    try:
        nested = BENCHMARK["Nested"](model.network)
    finally:
        torch.set_default_dtype(torch.float32)
    inside, *others = (samples[0].points[0].clone() for samples in loss.samples)
    expected = BENCHMARK["CASES"][name][0](nested, inside.requires_grad_(), *others)
    expected.backward()
    assert loss.backward().full == pytest.approx(expected.item(), rel=rounding)
    ours, theirs = model.network.experts.layers[1].weight.grad[0], nested.experts[0][2].weight.grad
    assert (ours - theirs).norm() < 10 * rounding * theirs.norm()


def test_factors_too_sharp_for_a_table_are_computed_at_each_point():
    model, loss = untrained("wave-1d", width=8, points=800)
    with torch.no_grad():
        model.network.experts.layers[0].weight.mul_(100)
    assert loss._table(model.network) is None


def test_the_ramp_weighs_the_equations_alone():
    assert [Cosine().ramp(at) for at in (0, 0.375, 0.75, 1)] == pytest.approx([0.01, 0.505, 1, 1])
    model, loss = untrained("burgers", width=8, points=50)
    equations = loss.samples[0][0].evaluate(model).square().mean().item()
    losses = loss.backward(0.25)
    assert losses.full - losses.minimised == pytest.approx(0.75 * equations, rel=1e-4)


def test_conditions_take_their_own_weights():
    model, loss = untrained("adr-traveling", width=8, points=50)
    squares = [samples[0].evaluate(model).square().mean().item() for samples in loss.samples]
    assert loss.backward().full == pytest.approx(np.dot([1, 100, 10, 50], squares), rel=1e-5)
    model, loss = untrained("allen-cahn", width=8, points=50, dtype="float64")
    squares = torch.cat(
        [each[0].evaluate(model).square().mean(1) for each in loss.samples]
    ).tolist()
    assert loss.backward().full == pytest.approx(np.dot([1, 0.01, 0.001], squares), rel=1e-12)


def test_the_gate_loss_is_added_only_when_it_has_a_weight():
    model, without = untrained("burgers", width=8, points=50, dtype="float64")
    weighted_model, weighted = untrained(
        "burgers", width=8, points=50, dtype="float64", gate_weight=3
    )
    imbalance = model.network.gate_loss(without.samples[0][0].points[0]).item()
    assert weighted.backward().full - without.backward().full == pytest.approx(3 * imbalance)
    assert not torch.allclose(gradient(model), gradient(weighted_model))


def test_l_shape_points_crowd_towards_the_corner():
    _, loss = untrained("poisson-lshape", width=8)
    points = loss.samples[0][0].points[0].double().numpy()
    assert not (points > 1e-6).all(1).any()
    assert np.median(np.abs(points)) == pytest.approx(0.5**2.5, rel=0.05)


@pytest.mark.parametrize("method", ["3d", "spinn", "pinn"])
def test_no_tensor_is_made_on_the_default_device(method):
    _, loss = untrained("allen-cahn", method, width=4, points=400, gate_weight=1)
    expected = loss.backward()
    with torch.device("meta"):
        assert loss.backward() == expected
        loss.draw(400)
        assert math.isfinite(loss.backward().full)


def test_both_stages_lower_the_error_and_the_estimate_is_honest():
    problem = rod(exact={"u": "sin(pi*x)"})
    choices = SMALL | {"rank": 1, "adam_steps": 60, "learning_rate": 0.02, "tol": 1e-2}
    rough = pdeloom.solve(problem, **choices, lbfgs_steps=0).report
    fine = pdeloom.solve(problem, **choices, lbfgs_steps=120).report
    assert (rough.status, rough.steps) == ("finished", 60)
    assert fine.status == "converged"
    assert fine.relative_l2 < min(1e-3, rough.relative_l2 / 30)
    for report in rough, fine:
        assert 1 / 3 < report.estimated_error / report.relative_l2 < 3


def test_l_bfgs_stops_once_the_loss_no_longer_changes():
    choices = SMALL | {"width": 2, "depth": 1, "adam_steps": 0, "score": False}
    solution = pdeloom.solve(rod(), "pinn", **choices)
    losses = [step.residual**2 for step in solution.history]
    assert 10 < len(losses) < 2000
    assert (np.diff(losses)[:-1] < 0).all()
    assert abs(losses[-1] - losses[-2]) < 1e-12


def test_the_learning_rate_follows_the_cosine():
    rates = []

    class Watched(torch.optim.Adam):
        def step(self, closure):
            rates.append(self.param_groups[0]["lr"])
            return super().step(closure)

    method = pdeloom.OwnMethod("watched", optimizer=Watched, base="pinn")
    pdeloom.solve(rod(), method, **SMALL, depth=1, adam_steps=6, lbfgs_steps=0, score=False)
    shares = [(1 + math.cos(math.pi * step / 6)) / 2 for step in range(6)]
    assert rates == pytest.approx([1e-6 + (1e-3 - 1e-6) * share for share in shares])


@pytest.mark.parametrize(("bad_calls", "status"), [({4}, "finished"), (range(4, 99), "diverged")])
def test_a_nan_rolls_back_to_the_best_state(bad_calls, status):
    calls = []

    class Spoiling(torch.optim.Adam):
        def step(self, closure):
            super().step(closure)
            calls.append(None)
            if len(calls) in bad_calls:
                self.param_groups[0]["params"][0].data.fill_(math.nan)

    method = pdeloom.OwnMethod("spoiling", optimizer=Spoiling)
    solution = pdeloom.solve(rod(), method, **SMALL, adam_steps=12, lbfgs_steps=0, score=False)
    assert solution.report.status == status
    assert any("went back to its best state" in note for note in solution.report.notes)
    assert np.isfinite(solution(x=0.3)["u"])
    assert solution.history[-1].residual < solution.history[0].residual


def test_an_equation_that_is_undefined_from_the_start_is_not_converged():
    problem = rod("-u_xx = log(u - 50)")
    report = pdeloom.solve(problem, **SMALL, rank=1, score=False).report
    assert (report.status, report.estimated_error) == ("diverged", math.inf)


def test_an_interruption_keeps_the_best_state():
    def interrupt(progress):
        if progress.step == 3:
            raise KeyboardInterrupt

    solution = pdeloom.solve(rod(), **SMALL, on_progress=interrupt)
    assert (solution.report.status, solution.report.steps) == ("interrupted", 3)


def test_a_run_with_a_built_in_start_saves_and_loads(tmp_path):
    solution = pdeloom.solve("allen-cahn", **SMALL, rank=2, max_steps=2, score=False)
    assert (solution.report.status, solution.report.steps) == ("step-limit", 2)
    solution.save(tmp_path)
    loaded, x = pdeloom.load_solution(tmp_path), np.linspace(-1, 1, 9)
    assert loaded.settings == solution.settings
    assert np.array_equal(loaded(t=0.4, x=x)["u"], solution(t=0.4, x=x)["u"])
    assert loaded(t=0, x=x)["u"] == pytest.approx(x**2 * np.cos(np.pi * x), abs=1e-15)


@pytest.mark.parametrize("choices", [{"method": "pinn"}, SMALL | {"rank": 1}])
def test_snapshots_change_nothing(choices):
    settings, seen = Settings(max_steps=4, **choices), []

    def look(solution):
        seen.append((solution.report.steps, solution(x=0.5)["u"]))

    watched, alone = fit(rod(), settings, on_snapshot=look), fit(rod(), settings)
    assert seen[0][0] == 1
    assert [step.residual for step in watched.history] == [step.residual for step in alone.history]
    assert watched(x=0.5) == alone(x=0.5)


def test_every_catalog_table_is_valid():
    plans = {name: plan_for(pdeloom.load_problem(name), Settings()) for name in catalog_names()}
    assert (plans["poisson-5d"].lbfgs_points, plans["battery"].adam_steps) == (20_000, 5_000)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"rnak": 2}, "Did you mean 'rank'"),
        ({"rank": 1.5}, "whole number"),
        ({"rank": True}, "not be true or false"),
        ({"learning_rate": "fast"}, "positive number"),
        ({"weights": {"boundry": 1}}, "Did you mean 'boundary'"),
        ({"weights": {"boundary": -1}}, "0 or more"),
        ({"build_in_start": True}, "first order in time"),
    ],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(InputError, match=rf"(?s)\[paper\].*{message}"):
        pdeloom.solve(rod(paper=table), recipe="paper")


def test_the_fast_recipe_reads_no_table_and_takes_no_paper_setting():
    assert pdeloom.solve(rod(paper={"rnak": 2}), max_steps=1, score=False).report.steps == 1
    with pytest.raises(InputError, match="setting of the paper recipe"):
        pdeloom.solve(rod(), adam_steps=5)
    with pytest.raises(InputError, match="Did you mean 'adam_steps'"):
        pdeloom.solve(rod(), recipe="paper", adam_step=5)
