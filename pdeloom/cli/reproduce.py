"""`pdeloom reproduce`."""

from pathlib import Path
from typing import Any

import click

from pdeloom.cli.options import PATH, json_option, recipe_options, set_option
from pdeloom.cli.outputs import output_folder
from pdeloom.cli.printing import print_json
from pdeloom.cli.ranking import Several, print_results, rerun_option, say, scheduler_option
from pdeloom.cli.solve import solve
from pdeloom.solvers.settings import Settings


@click.command(
    params=[each for each in solve.params if each.name in ("tol", "max_steps", "device")]
)
@click.argument("name")
@click.option(
    "--time-limit",
    type=float,
    help=f"Seconds for each run.  [default: {Settings.time_limit:g}; none for the paper recipe]",
)
@click.option(
    "--seeds", "--seed", type=Several(click.INT), help="A run for each.  [default: the paper's]"
)
@click.option("--rows", type=Several(click.STRING), help="Only these, as in burgers,adr-*/k2.")
@set_option
@click.option("--against", type=PATH, metavar="FILE", help="Data to score the airfoil against.")
@click.option("--dry-run", is_flag=True, help="Show the rows and count the runs, then stop.")
@recipe_options
@scheduler_option
@click.option(
    "--out", type=PATH, metavar="DIR", default="runs/reproduce", help="For reports and runs."
)
@rerun_option
@json_option
def reproduce(name: str, out: Path, dry_run: bool, as_json: bool, **choices: Any) -> None:
    """Make a paper's table or figure again, with its values beside ours.

    \b
    NAME is one of:
      3d-table1 to 3d-table7
      3d-lshape
      3d-figure2 to 3d-figure13
      hc-table1 to hc-table6
      hc-methods
      hc-figure4, hc-figureA2, hc-figureA3

    Runs that DIR holds already, from this table or another, are not made again.
    """
    from pdeloom.comparisons import papers

    with output_folder(out, out):
        results = papers.reproduce(name, out=out, dry_run=dry_run, on_progress=say, **choices)
    if not dry_run:
        print_results(results, out, as_json)
    elif as_json:
        print_json(results.as_json())
    else:
        click.echo(f"{results}\n{results.forecast}")
