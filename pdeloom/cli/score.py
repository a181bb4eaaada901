"""`pdeloom score`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pdeloom.cli.options import json_option, map_option, set_option
from pdeloom.cli.printing import print_json, print_notes, scientific
from pdeloom.errors import InputError

if TYPE_CHECKING:
    from pdeloom.api import Score

_HEADINGS = {
    "relative_l2": "relative l2",
    "max_error": "max error",
    "mae": "MAE",
    "mape": "MAPE",
    "wmape": "WMAPE",
}


@click.command()
@click.argument("answer", metavar="A")
@click.option("--against", required=True, metavar="B", help="A data file or a PROBLEM.")
@map_option
@set_option
@click.option("--tol", type=float, help="For a PROBLEM's reference.  [default: to suit A]")
@click.option("--time-limit", type=float, help="Seconds for a PROBLEM's reference.  [default: 60]")
@json_option
def score(
    answer: str,
    against: str,
    mapping: dict[str, str],
    overrides: dict[str, str],
    tol: float | None,
    time_limit: float | None,
    as_json: bool,
) -> None:
    """Measure the errors of a run, or of any solver's data file.

    A is the run or the file. Data files are pdeloom's HDF5, CSV, npz, .mat or COMSOL text.
    """
    from pdeloom import api
    from pdeloom.api.sources import names_problem
    from pdeloom.problems import load_problem

    if overrides and not names_problem(against):
        raise InputError(f"--set changes a problem, and {against} is a data file.")
    truth = load_problem(against, **overrides) if overrides else against
    result = api.score(answer, truth, mapping, tol=tol, time_limit=time_limit)
    if as_json:
        print_json(result.as_json())
    else:
        _print(result, against)
    print_notes(result.remarks)


def _print(result: Score, against: str) -> None:
    about = [result.solver] if result.solver else []
    if result.reference_error is not None:
        about.append(f"good to {scientific(result.reference_error)}")
    origin = f" ({', '.join(about)})" if about else ""
    click.echo(f"Against {against}{origin}, on {result.points:,} points:")
    margin = max(map(len, result.fields))
    click.secho(f"  {'':{margin}}" + "".join(f"{h:>13}" for h in _HEADINGS.values()), bold=True)
    for name, metrics in result.fields.items():
        cells = (
            "undefined" if metrics[key] is None else f"{metrics[key]:.3e}" for key in _HEADINGS
        )
        click.echo(f"  {name:{margin}}" + "".join(f"{cell:>13}" for cell in cells))
