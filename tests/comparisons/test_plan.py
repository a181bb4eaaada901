"""What is run, and what may be kept from before. Nothing is trained here."""

import dataclasses
import sys
import threading

import numpy as np
import pytest
from click.testing import CliRunner

import pdeloom
from pdeloom import InputError, Problem
from pdeloom.cli import main
from pdeloom.comparisons import Outcome, jobs
from pdeloom.comparisons.answer_key import find_answer_key
from pdeloom.comparisons.jobs import Job, Store
from pdeloom.comparisons.plan import plan
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.settings import Settings


def test_a_method_is_swept_only_over_the_settings_that_it_has(rod):
    entrants = plan(rod, ["3d", "spinn", "pinn"], [1, 2, 1], {"rank": [1, 4], "experts": [1, 2]})
    assert [entrant.label for entrant in entrants] == [
        *(f"3d (rank={rank}, experts={experts})" for rank in (1, 4) for experts in (1, 2)),
        *("spinn (rank=1)", "spinn (rank=4)", "pinn"),
    ]
    assert [(run.rank, run.experts, run.seed) for run in entrants[2].runs] == [(4, 1, 1), (4, 1, 2)]

    entrants = plan(rod, "pinn", 1, {"recipe": ["fast", "paper"], "adam_steps": [8, 16]})
    assert [entrant.runs[0].adam_steps for entrant in entrants] == [None, 8, 16]
    (own,) = plan(rod, OwnMethod("mine", module=max), 1, {"recipe": "paper", "width": [8, 16]})
    assert own.runs[0].width is None


def test_problems_of_one_name_stay_apart(rod):
    entrants = plan([rod, rod.with_parameters(k=2), rod], "pinn", 1, {})
    assert [entrant.problem_name for entrant in entrants] == ["rod", "rod (2)"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["pin"]}, "Did you mean 'pinn'"),
        ({"methods": []}, "methods is empty"),
        ({"rnak": 2}, "Did you mean 'rank'"),
        ({"rank": [1, 0]}, "rank must be"),
        ({"methods": "pinn", "rank": 2}, "None of the methods"),
        ({"time_limit": [1, 2]}, "same budget"),
        ({"accuracies": [0.1, -1]}, "positive"),
        ({"scheduler": "127.0.0.1"}, "missing port"),
        ({"init_from": "nowhere"}, "no run at nowhere"),
        ({"methods": [OwnMethod("a"), OwnMethod("a", base="pinn")]}, "Two methods"),
        ({"methods": OwnMethod("a", threading.Lock().acquire)}, "cannot be sent"),
    ],
)
def test_bad_input_is_refused_before_any_run(rod, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        pdeloom.compare(rod, out=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_gives_the_install_command(rod, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"clone of pdeloom, run: pip install"):
        pdeloom.compare(rod, scheduler="never-dialled")


def test_the_command_takes_every_setting():
    options = {option.name for option in main.commands["compare"].params}
    settings = {field.name for field in dataclasses.fields(Settings)}
    assert settings - options == {"method", "seed"}
    result = CliRunner().invoke(main, ["compare", "burgers", "--rank", "1,x"])
    assert result.exit_code == 2
    assert "'x' is not a valid integer" in result.stderr


def test_no_change_is_served_from_an_old_result(rod, tmp_path, monkeypatch):
    key, _ = find_answer_key(rod, Settings())
    store, outcome = Store(tmp_path), Outcome("converged", relative_l2=0.5)

    def job(problem=rod, key=key, start=b"", **settings):
        return Job(problem, Settings(**settings), key, start, is_drawn=False)

    store.save(job(), outcome)
    assert store.load(job()) == outcome
    assert store.load(job(Problem.from_text(f"# A comment.\n{rod.text}", name="bar"))) == outcome
    other_truth = dataclasses.replace(key, fields={"u": 2 * key.fields["u"]})
    for changed in (
        job(rod.with_parameters(k=2)),
        job(key=other_truth),
        job(start=b"other weights"),
        *(job(method="pinn"), job(seed=1), job(tol=1e-6), job(time_limit=9), job(recipe="paper")),
    ):
        assert store.load(changed) is None
    with monkeypatch.context() as patch:
        edited = jobs.versions() | {"code": "edited"}
        patch.setattr(jobs, "versions", lambda: edited)
        assert store.load(job()) is None

    (path,) = tmp_path.iterdir()
    path.write_text(path.read_text()[:20])
    assert store.load(job()) is None
    store.save(job(seed=5), Outcome("failed", "out of memory"))
    store.save(job(method=OwnMethod("mine")), outcome)
    assert list(tmp_path.iterdir()) == [path]


def test_the_answer_key_scores_every_point_or_none(rod):
    key, _ = find_answer_key(rod, Settings())
    values = 1.01 * np.sin(np.pi * key.points[:, 0])
    assert key.score({"u": values}).relative_l2 == pytest.approx(0.01)
    values[7] = np.nan
    assert key.score({"u": values}) is None


def test_a_wrong_closed_form_is_not_the_truth(rod):
    wrong = Problem.from_text(rod.text.replace('"k*sin(pi*x)"', '"2*sin(pi*x)"'))
    key, origin = find_answer_key(wrong, Settings(tol=1e-3))
    assert "It was not used" in origin
    assert key.fields["u"] == pytest.approx(np.sin(np.pi * key.points[:, 0]), abs=1e-4)


def test_each_method_has_its_own_recipe_and_the_paper_recipes_settings_go_to_its_rows(rod):
    choices = {"adam_steps": 5, "extra_fields": True}
    entrants = plan(rod, ["hc", "pinn", "pfnn"], 1, choices)
    assert [each.label for each in entrants] == ["hc", "pinn", "pfnn (recipe=paper)"]
    runs = [each.runs[0] for each in entrants]
    assert [(run.recipe, run.adam_steps, run.extra_fields) for run in runs] == [
        *(("fast", None, False), ("fast", None, True), ("paper", 5, False))
    ]
    for name, value in choices.items():
        with pytest.raises(InputError, match=name):
            plan(rod, "hc", 1, {name: value})
