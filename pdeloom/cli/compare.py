"""`pdeloom compare`."""

import copy
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from pdeloom.cli.options import PATH, json_option, set_option
from pdeloom.cli.outputs import output_folder
from pdeloom.cli.printing import print_json, print_notes
from pdeloom.cli.program import BAD_INPUT
from pdeloom.cli.solve import solve
from pdeloom.solvers.methods import METHODS
from pdeloom.solvers.settings import Settings

_ALL_FAILED = 1
_SINGLE = ("tol", "time_limit", "max_steps", "device", "init_from")


class _Several(click.ParamType):
    """Values of one type, between commas."""

    def __init__(self, each: click.ParamType) -> None:
        self._each = each
        self.name = f"{'|'.join(getattr(each, 'choices', [each.name]))},…"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name if isinstance(self._each, click.Choice) else self.name.upper()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return [self._each.convert(text.strip(), param, ctx) for text in str(value).split(",")]


def _options_of_solve() -> list[click.Parameter]:
    """Those that are settings. Each takes a list, but for the budget and the names of files."""
    names = {field.name for field in fields(Settings)} - {"method", "seed"}
    options = [copy.copy(option) for option in solve.params if option.name in names]
    for option in options:
        if option.name not in _SINGLE:
            option.type = _Several(option.type)
    return options


@click.command(params=_options_of_solve())
@click.argument("sources", metavar="PROBLEM...", nargs=-1, required=True)
@set_option
@click.option(
    "--methods",
    "--method",
    type=_Several(click.STRING),
    default="3d,spinn,pinn",
    help=f"Any of {', '.join(METHODS)}.",
)
@click.option(
    "--seeds", "--seed", type=_Several(click.INT), default=Settings.seed, help="A run for each."
)
@click.option(
    "--accuracies",
    type=_Several(click.FLOAT),
    default="1e-2,1e-3,1e-4",
    help="The true errors to give the time to.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to this Dask scheduler.")
@click.option(
    "--out", type=PATH, metavar="DIR", default="runs/comparison", help="For reports and runs."
)
@click.option("--overwrite", is_flag=True, help="Make again the runs that DIR holds already.")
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
        comparison = comparisons.compare(
            problems, out=out, on_progress=lambda line: click.echo(line, err=True), **choices
        )
    if as_json:
        files = list(map(str, comparison.files))
        print_json(comparison.as_json() | {"out": str(out), "files": files})
    else:
        click.echo(comparison)
        click.echo(f"Saved in {out}: {', '.join(path.name for path in comparison.files)}")
    if not any(row.finished for row in comparison.rows):
        is_refused = all(row.status == "refused" for row in comparison.rows)
        sys.exit(BAD_INPUT if is_refused else _ALL_FAILED)
