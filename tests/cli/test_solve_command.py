import json
import signal
from pathlib import Path

import pytest

import pdeloom
from pdeloom.cli import progress

BRIEF = ("wave-1d", "--max-steps", 1, "--no-score", "--no-plots")


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def stored_report(folder):
    return json.loads(Path(folder, "report.json").read_text())


def test_a_run_holds_its_report_and_pictures(wave_run):
    report = stored_report(wave_run)
    assert report["status"] == "converged"
    assert report["relative_l2"] < 1e-3
    assert report["interpretability"]["mean"] > 0.99
    assert pdeloom.load_solution(wave_run).report.relative_l2 == report["relative_l2"]
    assert {"solution.png", "error.png", "factors.png"} <= {p.name for p in wave_run.iterdir()}


def test_the_verdict_names_the_errors_and_the_folder(cli, rod):
    result = cli("solve", rod(), "--tol", "1e-3", "--no-plots")
    assert result.stdout.startswith("Converged.")
    assert (
        f"{stored_report('runs/rod')['relative_l2']:.1e} against the closed form" in result.stdout
    )
    assert str(Path("runs/rod")) in result.stdout
    assert "step 1" in result.stderr


def test_a_limit_gives_status_3_and_keeps_the_run(cli):
    report = cli.json("solve", *BRIEF, status=3)
    assert (report["status"], report["steps"], report["relative_l2"]) == ("step-limit", 1, None)
    assert {"method", "estimated_error", "seconds", "trainable_parameters", "unknowns"} <= {*report}
    assert names_in(report["out"]) == ["report.json", "solution.h5"]


def test_default_folders_are_numbered(cli):
    folders = [cli.json("solve", *BRIEF, status=3)["out"] for _ in range(3)]
    assert [Path(each).name for each in folders] == ["wave-1d", "wave-1d-2", "wave-1d-3"]


def test_an_earlier_run_is_replaced_only_when_asked_and_then_wholly(cli):
    cli("solve", *BRIEF, "--out", "run", status=3)
    for name in ("gates.png", "mine.png"):
        Path("run", name).touch()
    before = Path("run/solution.h5").read_bytes()
    assert "--overwrite" in cli.error("solve", *BRIEF, "--out", "run", "--seed", 7)
    assert Path("run/solution.h5").read_bytes() == before

    cli("solve", *BRIEF, "--out", "run", "--seed", 7, "--overwrite", status=3)
    assert pdeloom.load_solution("run").settings.seed == 7
    assert names_in("run") == ["mine.png", "report.json", "solution.h5"]


def test_an_unwritable_folder_is_refused_before_training(cli):
    Path("file").touch()
    message = cli.error("solve", "wave-1d", "--out", "file/run")
    assert "Cannot write" in message
    assert "step" not in message


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--method", "3e"], "Did you mean '3d'"),
        (["--tol", "nan"], "positive"),
        (["--device", "abacus"], "no device 'abacus'"),
        (["--set", "cc=3"], "Did you mean 'c'"),
        (["--set", "c"], "not of the form"),
    ],
)
def test_bad_options_leave_no_run(cli, options, expected):
    assert expected in cli.error("solve", "wave-1d", *options)
    assert not list(Path().glob("runs/*"))


def test_sigterm_keeps_the_best_model(cli, monkeypatch):
    def terminate_at_step_2(_, step):
        if step.step == 2:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(progress._SparseLines, "__call__", terminate_at_step_2)
    handler = signal.getsignal(signal.SIGTERM)
    report = cli.json("solve", "wave-1d", "--tol", "1e-12", status=3)
    assert report["status"] == "interrupted"
    assert pdeloom.load_solution(report["out"]).report.steps == 2
    assert signal.getsignal(signal.SIGTERM) == handler


@pytest.mark.parametrize("failure", [RuntimeError("no ink"), KeyboardInterrupt()])
def test_a_failure_to_draw_keeps_the_scored_run(cli, rod, monkeypatch, failure):
    def fail(*_):
        raise failure

    monkeypatch.setattr("pdeloom.plots.plot_run", fail)
    cli("solve", rod(), "--tol", "1e-3", "--out", "run")
    report = stored_report("run")
    assert report["relative_l2"] < 1e-3
    assert report["notes"][-1].startswith("Drawing")


def test_a_terminal_gets_a_live_line(cli, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    result = cli("solve", *BRIEF, "--json", status=3)
    assert "\x1b[" in result.stderr
    assert "step 1" in result.stderr
    assert json.loads(result.stdout)["steps"] == 1
