"""`list`, `check`, `reference` and `score`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pdeloom
from pdeloom.problems import catalog_names


def test_the_light_commands_never_import_torch():
    script = """
import sys
from pdeloom.cli import main

def run(line):
    main(line.split(), standalone_mode=False)
    return {"torch", "sympy", "scipy", "matplotlib"} & sys.modules.keys()

assert run("--help") == run("solve --help") == set()
assert run("list") == run("check burgers") == {"sympy"}
run("reference wave-1d --grid t=5,x=5 --out a.h5")
run("score a.h5 --against wave-1d")
assert "torch" not in run("score a.h5 --against a.h5")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_list_names_the_catalog_and_the_methods(cli):
    listed, text = cli.json("list"), cli("list").stdout
    assert list(listed["problems"]) == catalog_names()
    assert all(name in text for name in [*listed["problems"], "auto", "3d", "pinn", "cole-hopf"])


def test_check_says_what_fits_and_where_conditions_apply(cli):
    found = cli.json("check", "burgers")
    assert found["solvers"]["cole-hopf"] == {"fits": True, "reason": None}
    assert "periodic" in found["solvers"]["spectral"]["reason"]
    assert [c["where"] for c in found["conditions"]] == [["t = 0"], ["x = -1", "x = 1"]]
    assert f"picks {found['method']}" in cli("check", "burgers").stdout


def test_check_takes_overrides_and_shortens_long_lists(cli):
    text = cli("check", "poisson-5d", "--set", "d=40").stdout
    assert "x40 (40 in all)" in text
    assert "x17" not in text


def test_check_reports_concerns_and_a_refusal(cli, examples, refused_problem):
    assert "only in derivatives" in cli("check", examples / "no-solution.toml").stdout
    found = cli.json("check", refused_problem)
    assert (found["method"], "jump" in found["method_refusal"]) == (None, True)


def test_check_fails_on_a_wrong_closed_form(cli, rod):
    assert "[exact]    satisfies" in cli("check", rod()).stdout
    found = cli.json("check", rod("x*(2 - x)"), status=2)
    assert "'u = 0' at 'boundary'" in found["exact_check"]["reason"]
    assert not found["solvers"]["closed-form"]["fits"]


def test_a_users_text_is_not_markup(cli, rod):
    path = rod().rename("[bold]rod[red].toml")
    assert cli("check", path).stdout.startswith("[bold]rod[red]\n")
    assert "'[/nothing]'" in cli.error("check", "[/nothing]")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["check", "burger"], "Did you mean 'burgers'"),
        (["check"], "PROBLEM"),
        (["reference", "burgers", "--grid", "x=many"], "whole number"),
        (["reference", "burgers", "--grid", "z=3"], "no axis"),
        (["reference", "burgers", "--sweep", "nu=a,b"], "takes numbers"),
        (["reference", "burgers", "--sweep", "nu=1,2", "--set", "nu=3"], "both"),
        (["reference", "burgers", "--solver", "spectral"], "cannot take"),
        (["reference", "burgers", "--out", "a.csv"], ".h5"),
        (["score", "a.csv", "--against", "burger"], "Did you mean 'burgers'"),
        (["score", "a.csv", "--against", "burgers"], "no such file"),
        (["score", "a.csv", "--against", "b.csv", "--set", "nu=1"], "is a data file"),
        (["score", "a.csv", "--against", "b.csv", "--tol", "1"], "only when"),
    ],
)
def test_bad_input_is_one_message_and_status_2(cli, arguments, expected):
    assert expected in cli.error(*arguments)
    assert expected in cli.json(*arguments, status=2)["error"]
    assert not list(Path().iterdir())


def test_reference_writes_to_datasets_by_default(cli):
    result = cli.json("reference", "wave-1d", "--set", "c=3", "--grid", "t=7", "--grid", "x=9")
    assert (result["status"], result["shape"]) == ("converged", [7, 9])
    (t, x), (u,) = (each.values() for each in pdeloom.load_dataset("datasets/wave-1d.h5").points())
    np.testing.assert_allclose(u, np.sin(np.pi * x) * np.cos(3 * np.pi * t), atol=1e-14)


def test_a_reference_short_of_its_tolerance_is_saved_with_status_3(cli):
    result = cli("reference", "poisson-1d", "--tol", "1e-20", "--out", "a.h5", status=3)
    assert result.stdout.startswith("Short of the tolerance")
    assert pdeloom.load_dataset("a.h5").error_estimate > 1e-20


def test_a_sweep_has_a_dimension_for_its_parameter(cli, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    result = cli.json("reference", "wave-1d", "--sweep", "c=1,2.5", "--grid", "t=4,x=5")
    assert [member["parameters"] for member in result["members"]] == [{"c": 1}, {"c": 2.5}]
    member = ["score", result["out"], "--map", "c=2.5", "--against", "wave-1d"]
    assert cli.json(*member, "--set", "c=2.5")["u"]["relative_l2"] < 1e-14
    assert cli.json(*member)["u"]["relative_l2"] > 0.1


def test_score_prints_a_table_or_json_by_field(cli, rod):
    Path("mine.csv").write_text("pos,val\n0,0\n0.5,0.3\n2,1\n")
    arguments = ["score", "mine.csv", "--against", rod(), "--map", "x=pos,u=val"]
    (scores,) = cli.json(*arguments).values()
    assert (scores["relative_l2"], scores["mae"]) == pytest.approx((0.2, 0.025))
    assert (scores["mape"], scores["points"], scores["skipped"]) == (None, 2, 1)
    result = cli(*arguments)
    assert result.stdout.split()[-5:-1] == ["2.000e-01", "5.000e-02", "2.500e-02", "undefined"]
    assert "1 of 3 points as outside" in result.stderr


def test_scoring_a_run_repeats_its_report(cli, wave_run):
    stated = pdeloom.load_solution(wave_run).report.relative_l2
    scores = cli.json("score", wave_run / "solution.h5", "--against", "wave-1d")["u"]
    assert scores["relative_l2"] == pytest.approx(stated, rel=1e-9)
    assert scores["same_problem"]
    other = cli("score", wave_run, "--against", "wave-1d", "--set", "c=3")
    assert "different problems" in other.stderr
