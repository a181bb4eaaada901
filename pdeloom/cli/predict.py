"""`pdeloom predict`."""

from pathlib import Path

import click

from pdeloom.cli.options import PATH, json_option, overwrite_option
from pdeloom.cli.outputs import check_file
from pdeloom.cli.printing import print_json, print_notes, shortened
from pdeloom.errors import InputError
from pdeloom.solvers.settings import Settings


@click.command()
@click.argument("run", type=PATH)
@click.argument("points", type=PATH, metavar="POINTS.csv")
@click.option("--out", type=PATH, required=True, metavar="F.csv", help="The table to write.")
@click.option(
    "--expr", multiple=True, metavar='"flux=-k*u_x"', help="One more column. May be repeated."
)
@click.option("--device", default=Settings.device, help="auto, cpu, cuda or cuda:N.")
@overwrite_option
@json_option
def predict(
    run: Path,
    points: Path,
    out: Path,
    expr: tuple[str, ...],
    device: str,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Evaluate a run at the points of a table.

    The table needs a column for each axis. The result has its columns, then one for each field,
    with NaN outside the domain.
    """
    from pdeloom.api.sources import open_run
    from pdeloom.api.tabulation import at_rows
    from pdeloom.datasets import read_table, read_text, write_table

    check_file(out, overwrite)
    expressions = _named(expr)
    table = read_table(read_text(points), str(points))
    found = at_rows(open_run(run, device), table, expressions)
    write_table(out, found.columns)

    print_notes(f"The table's column {old} is kept as {new}." for old, new in found.renamed.items())
    rows, outside = len(found.inside), int((~found.inside).sum())
    if outside:
        print_notes([f"{outside:,} of {rows:,} points lie outside the domain, and get NaN."])
    if as_json:
        columns = {"columns": list(found.columns), "renamed": found.renamed}
        print_json({"out": str(out), "points": rows, "outside": outside} | columns)
    else:
        click.echo(f"Wrote {out}: {shortened(list(found.columns))} at {rows:,} points.")


def _named(texts: tuple[str, ...]) -> dict[str, str]:
    """An expression that is given no name is its own heading."""
    expressions: dict[str, str] = {}
    for text in texts:
        name, equals, formula = (part.strip() for part in text.partition("="))
        if not equals or name.endswith(("<", ">")):
            name = formula = text.strip()
        if not name or not formula:
            raise InputError(f"--expr: '{text}' is not of the form flux=-k*u_x.")
        if name in expressions:
            raise InputError(f"--expr gives '{name}' twice.")
        expressions[name] = formula
    return expressions
