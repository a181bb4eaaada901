"""`pdeloom solve`."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pdeloom.cli.options import PATH, json_option, overwrite_option, recipe_options, set_option
from pdeloom.cli.outputs import last_folder, output_folder, refuse_existing
from pdeloom.cli.pictures import draw_run, earlier_pictures
from pdeloom.cli.printing import print_json, print_notes
from pdeloom.cli.program import SHORT_OF_TOL
from pdeloom.cli.progress import training_display
from pdeloom.cli.verdict import print_verdict
from pdeloom.solvers.methods import METHODS
from pdeloom.solvers.results.report import SOLUTION_FILE
from pdeloom.solvers.settings import Settings

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution

_RUN_FILES = (SOLUTION_FILE, "report.json")
_ALSO_NEEDED = {
    "interrupted": "",
    "time-limit": " and a higher --time-limit",
    "step-limit": " and a higher --max-steps",
}


@click.command()
@click.argument("source", metavar="PROBLEM")
@set_option
@click.option("--method", default=Settings.method, help=f"One of {', '.join(METHODS)}.")
@click.option("--tol", default=Settings.tol, help="The relative l2 error to stop at.")
@click.option("--time-limit", default=Settings.time_limit, help="Seconds of training.")
@click.option("--max-steps", type=int, help="Stop after this many steps.")
@click.option("--seed", default=Settings.seed, help="For the weights and the points.")
@click.option("--device", default=Settings.device, help="auto, cpu, cuda or cuda:N.")
@click.option("--rank", type=int, help="Products in each expert.  [default: chosen]")
@click.option("--experts", type=int, help="Experts under the router.  [default: chosen]")
@click.option("--init-from", metavar="RUN", help="Start from this 3d run, in any number of axes.")
@click.option("--extra-fields", is_flag=True, help="For pinn: make the gradients fields too.")
@recipe_options
@click.option("--out", type=PATH, metavar="DIR", help="The run's folder.  [default: runs/PROBLEM]")
@click.option("--resume", is_flag=True, help="Go on with the run in --out, or the latest one.")
@overwrite_option
@click.option("--no-score", is_flag=True, help="Skip the reference, the true error and VI.")
@click.option("--no-plots", is_flag=True, help="Skip the pictures.")
@json_option
def solve(
    source: str,
    overrides: dict[str, str],
    out: Path | None,
    resume: bool,
    overwrite: bool,
    no_score: bool,
    no_plots: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Train a network on a problem; score, draw and save it.

    Training stops when its own error estimate is below --tol. If a limit or Ctrl-C comes first,
    the best model so far is saved, and the exit status is 3. The run is also saved as it
    trains: after any ending, repeat the command with --resume to go on.
    """
    from pdeloom import api
    from pdeloom.problems import load_problem
    from pdeloom.problems.structure import concerns

    settings = Settings(**choices)
    problem = load_problem(source, **overrides)
    default = Path("runs", problem.name)
    with output_folder(out or (last_folder(default) if resume else None), default) as folder:
        files = [folder / name for name in _RUN_FILES]
        stale = earlier_pictures(folder)
        refuse_existing([*files, *stale], overwrite or resume)
        if resume and not files[0].exists():
            print_notes([f"{folder} holds no run yet, so training starts afresh."], "Note")
        print_notes(doubts := concerns(problem), "Concern")
        keeping: dict[str, Any] = {"out": folder, "resume": resume, "overwrite": overwrite}
        with _advice_if_interrupted(folder):
            with training_display(settings.time_limit) as show:
                solution = api.solve(problem, **choices, **keeping, score=False, on_progress=show)
            for picture in stale:
                picture.unlink(missing_ok=True)
            files += _finish(solution, folder, score=not no_score, draw=not no_plots)

    report = solution.report
    if as_json:
        about = {"problem": problem.name, "recipe": settings.recipe, "concerns": doubts}
        print_json(report.as_json() | about | {"out": str(folder), "files": list(map(str, files))})
    else:
        print_verdict(report, settings, folder, files)
    if not report.converged:
        sys.exit(SHORT_OF_TOL)


def _how_to_go_on(folder: Path, status: str = "interrupted") -> str:
    options = shlex.join(["--resume", "--out", str(folder)])
    return f"To go on, repeat the command with {options}{_ALSO_NEEDED[status]}."


@contextmanager
def _advice_if_interrupted(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if (folder / SOLUTION_FILE).exists():
            print_notes([f"{folder} holds the run as last saved. {_how_to_go_on(folder)}"], "Note")
        raise


def _finish(solution: Solution, folder: Path, *, score: bool, draw: bool) -> list[Path]:
    report, pictures = solution.report, []
    if report.status in _ALSO_NEEDED:
        report.notes.append(_how_to_go_on(folder, report.status))
    if report.status == "interrupted":
        report.notes.append("Nothing was scored or drawn: use `pdeloom score` and `pdeloom plot`.")
    else:
        pictures = _score_and_draw(solution, folder, score=score, draw=draw)
    solution.save(folder)
    return pictures


def _score_and_draw(solution: Solution, folder: Path, *, score: bool, draw: bool) -> list[Path]:
    """The pictures. The run is already saved, so whatever goes wrong here is only a note."""
    from pdeloom.api.assessment import SCORING_INTERRUPTED, assess

    try:
        points = None
        if draw:
            from pdeloom.plots import picture_points

            points = picture_points(solution.problem)
        evidence = None
        if score:
            click.echo("Scoring…", err=True)
            evidence = assess(solution, points)
            if SCORING_INTERRUPTED in solution.report.notes:
                solution.report.notes.append(_how_to_go_on(folder))
                return []
            solution.save(folder)
        return draw_run(solution, evidence, folder) if draw else []
    except KeyboardInterrupt:
        solution.report.notes.append(f"Drawing was interrupted. {_how_to_go_on(folder)}")
    except Exception as error:
        solution.report.notes.append(f"Drawing failed: {str(error) or type(error).__name__}")
    return []
