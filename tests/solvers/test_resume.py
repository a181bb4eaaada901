"""A run that is stopped in any stage goes on from where it was, and a seed repeats a run."""

import shutil

import numpy as np
import pytest
import torch

import pdeloom
from pdeloom import InputError, Problem, load_solution
from pdeloom.solvers.methods.base import Start
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.methods.pinn import Pinn
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.paper import loss
from pdeloom.solvers.results import checkpoints

PAPER = {"recipe": "paper", "width": 6, "depth": 2, "points": 32, "adam_steps": 8, "lbfgs_steps": 8}
X = np.linspace(0, 1, 41)


def solve(problem, **choices):
    return pdeloom.solve(problem, score=False, device="cpu", **choices)


def rod(waves=1, **keys):
    equation = f"-u_xx = ({waves}*pi)^2*sin({waves}*pi*x)"
    known = {"domain": {"x": [0, 1]}, "conditions": {"boundary": "u = 0"}}
    return Problem(fields=["u"], equations=[equation], **known, **keys)


def swings():
    """Too many periods for one small network. The solution is cos(t)."""
    start = {"initial": ["u = 1", "u_t = 0"]}
    return Problem(fields=["u"], equations=["u_tt = -u"], domain={"t": [0, 80]}, conditions=start)


@pytest.fixture(scope="module")
def spring(tmp_path_factory):
    """Readings of sin(πx)/k with k = 2."""
    path = tmp_path_factory.mktemp("readings") / "u.csv"
    noise = np.random.default_rng(0).normal(0, 1e-3, len(X))
    np.savetxt(path, np.c_[X, np.sin(np.pi * X) / 2 + noise], header="x u")
    return Problem(
        fields=["u"],
        equations=["-k*u_xx = pi^2*sin(pi*x)"],
        domain={"x": [0, 1]},
        conditions={"boundary": "u = 0"},
        unknowns={"k": 7},
        data={"file": str(path)},
    )


def interrupt_at(step):
    def interrupt(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    return interrupt


def outcome(solution):
    models = (solution.model, *solution.later)
    weights = [each.tolist() for model in models for each in model.state_dict().values()]
    history = [step._replace(seconds=0) for step in solution.history]
    return weights, history, solution.report.status, solution.report.unknowns


@pytest.fixture
def every_step(monkeypatch):
    monkeypatch.setattr(checkpoints, "_LEAST_GAP", 0)
    monkeypatch.setattr(checkpoints, "_MOST_COST", np.inf)


@pytest.fixture(scope="module")
def marched():
    return solve(swings(), tol=1e-3)


def test_a_seed_repeats_a_run_with_checkpoints_or_without(tmp_path, every_step):
    for number, choices in enumerate([{"tol": 1e-3}, {"max_steps": 3}, PAPER]):
        alone = outcome(solve(rod(), **choices))
        assert outcome(solve(rod(), **choices, out=tmp_path / str(number))) == alone
    assert outcome(solve(rod(), **PAPER, seed=1)) != alone


def test_windows_repeat_and_those_that_are_finished_are_kept(marched, tmp_path):
    assert marched.report.converged
    assert len(marched.later) >= 2
    stop = marched.report.steps - 3
    first = solve(swings(), tol=1e-3, out=tmp_path, on_progress=interrupt_at(stop))
    assert first.report.status == "interrupted"
    finished = len(marched.later) * len(marched.model.state_dict())
    assert outcome(first)[0][:finished] == outcome(marched)[0][:finished]

    resumed = solve(swings(), tol=1e-3, out=tmp_path, resume=True)
    assert resumed.report.converged
    assert resumed.report.steps - stop < 30
    t = np.linspace(0, 80, 999)
    assert np.abs(resumed(t=t)["u"] - np.cos(t)).max() < 3e-3


def test_a_resumed_run_that_gets_no_farther_keeps_its_best(marched, tmp_path):
    marched.save(tmp_path)
    steps = marched.report.steps + 2
    resumed = solve(swings(), tol=1e-9, max_steps=steps, out=tmp_path, resume=True)
    assert (resumed.report.status, resumed.report.steps) == ("step-limit", steps)
    assert outcome(load_solution(tmp_path))[0] == outcome(marched)[0]


def test_a_grown_network_goes_on_to_a_finer_tolerance(tmp_path, monkeypatch):
    monkeypatch.setattr(Pinn, "starts", lambda *_: [Start(Architecture(2, 2), patience=20)])
    problem, truth, choices = rod(2), np.sin(2 * np.pi * X), {"method": "pinn", "out": tmp_path}
    first = solve(problem, tol=1e-6, **choices)
    assert first.report.converged
    assert first.history[-1].parameters > first.history[0].parameters
    assert outcome(solve(problem, tol=1e-6, resume=True, **choices)) == outcome(first)

    finer = solve(problem, tol=first.report.estimated_error / 5, resume=True, **choices)
    last, following = finer.history[first.report.steps - 1 :][:2]
    assert finer.history[: last.step - 1] == first.history[:-1]
    assert following.seconds > first.report.seconds
    assert following.parameters >= last.parameters
    assert following.residual < 10 * last.residual
    errors = [np.linalg.norm(each(x=X)["u"] - truth) for each in (first, finer)]
    assert errors[1] < errors[0] / 2


def test_a_mixture_goes_on_from_each_phase_of_its_opening(tmp_path):
    choices = {"method": "3d", "experts": 2, "tol": 1e-14, "out": tmp_path, "resume": True}
    for steps in (5, 14, 38):
        solution = solve(rod(), max_steps=steps, **choices)
    assert {step.attempt for step in solution.history} == {1}
    assert all(each.requires_grad for each in solution.model.parameters())
    assert solution(x=X)["u"] == pytest.approx(np.sin(np.pi * X), abs=1e-5)


def test_a_fit_repeats_and_its_constants_are_kept_from_any_step(spring, tmp_path):
    whole = solve(spring, method="3d")
    assert outcome(solve(spring, method="3d")) == outcome(whole)
    for stop in (10, whole.report.steps - 8, whole.report.steps - 1):
        choices = {"method": "3d", "out": tmp_path / str(stop)}
        solve(spring, on_progress=interrupt_at(stop), **choices)
        first = load_solution(choices["out"]).report
        assert (first.status, first.steps) == ("interrupted", stop)
        assert first.unknowns["k"]["value"] == pytest.approx(2, rel=0.2)
        resumed = solve(spring, resume=True, **choices).report
        assert resumed.status == whole.report.status
        assert resumed.steps < whole.report.steps + 15
        assert resumed.unknowns["k"] == pytest.approx(whole.report.unknowns["k"], rel=1e-3)


@pytest.mark.parametrize(
    "choices",
    [
        {"method": "3d", "rank": 2},
        {"method": "pinn-la"},
        {"method": OwnMethod("sgd", optimizer=lambda p: torch.optim.SGD(p, 1e-5, momentum=0.9))},
    ],
    ids=lambda choices: str(choices["method"]),
)
def test_adam_and_lbfgs_go_on_exactly(choices, tmp_path, every_step):
    problem = rod(paper={"renew_points": True, "lbfgs_points": 40})

    def keep(progress):
        if progress.step in (3, 8, 12):
            shutil.copytree(tmp_path / "whole", tmp_path / "killed" / str(progress.step))

    whole = solve(problem, **PAPER, **choices, out=tmp_path / "whole", on_progress=keep)
    assert whole.report.steps == 16
    for folder in (tmp_path / "killed").iterdir():
        resumed = solve(problem, **PAPER, **choices, out=folder, resume=True)
        assert outcome(resumed)[0] == outcome(whole)[0]
        assert resumed.report.notes[-2:] == whole.report.notes[-2:]


@pytest.mark.parametrize("evaluations", [11, 16])
def test_an_interruption_within_a_line_search_costs_nothing(evaluations, tmp_path, monkeypatch):
    whole, calls = solve(rod(), **PAPER), iter(range(1, 1000))

    def backward(*arguments, backward=loss.Loss.backward):
        if next(calls) == evaluations:
            raise KeyboardInterrupt
        return backward(*arguments)

    monkeypatch.setattr(loss.Loss, "backward", backward)
    assert solve(rod(), **PAPER, out=tmp_path).report.steps in range(8, 16)
    assert outcome(solve(rod(), **PAPER, out=tmp_path, resume=True))[0] == outcome(whole)[0]


def test_what_cannot_be_resumed_is_refused_with_the_cause(tmp_path):
    solution = solve(rod(), max_steps=1, out=tmp_path)
    before = (tmp_path / "solution.h5").read_bytes()
    for problem, choices, cause in [
        (rod(2), {}, "now differs in equations"),
        (rod(), {"seed": 7}, "trained with seed = 1234, and now has seed = 7"),
        (rod(), {"rank": 2}, "trained with no rank"),
        (rod(), {"overwrite": True}, "Choose one"),
        (rod(), {"resume": False}, "holds a run"),
        (rod(), {"out": None}, "Give the folder"),
        (rod(), {"out": tmp_path / "solution.h5" / "run"}, "Cannot write"),
    ]:
        with pytest.raises(InputError, match=cause):
            solve(problem, on_progress=pytest.fail, **{"out": tmp_path, "resume": True} | choices)
    assert (tmp_path / "solution.h5").read_bytes() == before

    corrected = rod(exact={"u": "sin(pi*x)"})
    assert solve(corrected, max_steps=2, out=tmp_path, resume=True).report.steps == 2
    for solution.checkpoint, cause in [({}, "no checkpoint"), ({"version": "0.0"}, "pdeloom 0.0")]:
        solution.save(tmp_path)
        with pytest.raises(InputError, match=cause):
            solve(rod(), out=tmp_path, resume=True)
