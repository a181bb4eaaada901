"""`pdeloom solve`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pdeloom.cli.options import PATH, json_option, overwrite_option, recipe_options, set_option
from pdeloom.cli.outputs import output_folder, refuse_existing
from pdeloom.cli.pictures import draw_run, earlier_pictures
from pdeloom.cli.printing import print_json, print_notes
from pdeloom.cli.program import SHORT_OF_TOL
from pdeloom.cli.progress import training_display
from pdeloom.cli.verdict import print_verdict
from pdeloom.solvers.methods import METHODS
from pdeloom.solvers.report import SOLUTION_FILE
from pdeloom.solvers.settings import Settings

if TYPE_CHECKING:
    from pdeloom.solvers.solution import Solution

_RUN_FILES = (SOLUTION_FILE, "report.json")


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
@overwrite_option
@click.option("--no-score", is_flag=True, help="Skip the reference, the true error and VI.")
@click.option("--no-plots", is_flag=True, help="Skip the pictures.")
@json_option
def solve(
    source: str,
    overrides: dict[str, str],
    out: Path | None,
    overwrite: bool,
    no_score: bool,
    no_plots: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Train a network on a problem; score, draw and save it.

    Training stops when its own error estimate is below --tol. If a limit or Ctrl-C comes first,
    the best model so far is saved, and the exit status is 3.
    """
    from pdeloom import api
    from pdeloom.problems import load_problem
    from pdeloom.problems.structure import concerns

    settings = Settings(**choices)
    problem = load_problem(source, **overrides)
    with output_folder(out, Path("runs", problem.name)) as folder:
        files = [folder / name for name in _RUN_FILES]
        stale = earlier_pictures(folder)
        refuse_existing([*files, *stale], overwrite)
        print_notes(doubts := concerns(problem), "Concern")
        with training_display(settings.time_limit) as show:
            solution = api.solve(problem, **choices, score=False, on_progress=show)
        solution.save(folder)
    for picture in stale:
        picture.unlink(missing_ok=True)

    report = solution.report
    if report.status == "interrupted":
        report.notes.append("Nothing was scored or drawn: use `pdeloom score` and `pdeloom plot`.")
    else:
        files += _score_and_draw(solution, folder, score=not no_score, draw=not no_plots)
    solution.save(folder)
    if as_json:
        about = {"problem": problem.name, "concerns": doubts, "out": str(folder)}
        print_json(report.as_json() | about | {"files": list(map(str, files))})
    else:
        print_verdict(report, settings.tol, folder, files)
    if not report.converged:
        sys.exit(SHORT_OF_TOL)


def _score_and_draw(solution: Solution, folder: Path, *, score: bool, draw: bool) -> list[Path]:
    """The pictures. The run is already saved, so whatever goes wrong here is only a note."""
    from pdeloom.api import assess

    try:
        points = None
        if draw:
            from pdeloom.plots import picture_points

            points = picture_points(solution.problem)
        evidence = None
        if score:
            click.echo("Scoring…", err=True)
            evidence = assess(solution, points)
            solution.save(folder)
        return draw_run(solution, evidence, folder) if draw else []
    except KeyboardInterrupt:
        solution.report.notes.append("Drawing was interrupted.")
    except Exception as error:
        solution.report.notes.append(f"Drawing failed: {str(error) or type(error).__name__}")
    return []
