"""`pdeloom compare`."""

import copy
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from pdeloom.cli.options import PATH, json_option, set_option
from pdeloom.cli.outputs import output_folder
from pdeloom.cli.printing import print_notes
from pdeloom.cli.ranking import Several, print_results, rerun_option, say, scheduler_option
from pdeloom.cli.solve import solve
from pdeloom.solvers.methods import METHODS
from pdeloom.solvers.settings import Settings

_SINGLE = ("tol", "time_limit", "max_steps", "device", "init_from", "extra_fields")


def _options_of_solve() -> list[click.Parameter]:
    """Those that are settings. Each takes a list, but for the budget and the names of files."""
    names = {field.name for field in fields(Settings)} - {"method", "seed"}
    options = [copy.copy(option) for option in solve.params if option.name in names]
    for option in options:
        if option.name not in _SINGLE:
            option.type = Several(option.type)
    return options


@click.command(params=_options_of_solve())
@click.argument("sources", metavar="PROBLEM...", nargs=-1, required=True)
@set_option
@click.option(
    "--methods",
    "--method",
    type=Several(click.STRING),
    default="3d,spinn,pinn",
    help=f"Any of {', '.join(METHODS)}.",
)
@click.option(
    "--seeds", "--seed", type=Several(click.INT), default=Settings.seed, help="A run for each."
)
@click.option(
    "--accuracies",
    type=Several(click.FLOAT),
    default="1e-2,1e-3,1e-4",
    help="The true errors to give the time to.",
)
@scheduler_option
@click.option(
    "--out", type=PATH, metavar="DIR", default="runs/comparison", help="For reports and runs."
)
@rerun_option
@json_option
def compare(
    sources: tuple[str, ...], overrides: dict[str, str], out: Path, as_json: bool, **choices: Any
) -> None:
    """Rank methods on problems, under one budget.

    A list, as in --rank 1,4,16, gives a row for each value. Run it again after a kill, and it makes
    only the runs that are missing. The exit status is 0 if any run finished.
    """
    from pdeloom import comparisons
    from pdeloom.problems import load_problem
    from pdeloom.problems.structure import concerns

    problems = [load_problem(source, **overrides) for source in sources]
    for problem in problems:
        print_notes(concerns(problem), f"Concern about {problem.name}")
    with output_folder(out, out):
        comparison = comparisons.compare(problems, out=out, on_progress=say, **choices)
    print_results(comparison, out, as_json)
