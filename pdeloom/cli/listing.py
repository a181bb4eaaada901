"""`pdeloom list`."""

import click

from pdeloom.cli.options import json_option
from pdeloom.cli.printing import print_heading, print_json, print_rows
from pdeloom.solvers.methods import METHODS


@click.command("list")
@json_option
def listing(as_json: bool) -> None:
    """List the catalog, the methods and the reference solvers."""
    from pdeloom.problems import catalog_summaries
    from pdeloom.references import SOLVERS

    problems = catalog_summaries()
    methods = {name: entry.summary for name, entry in METHODS.items()}
    if as_json:
        print_json({"problems": problems, "methods": methods, "solvers": list(SOLVERS)})
        return
    print_heading("Problems")
    print_rows(list(problems.items()))
    print_heading("\nMethods, for solve --method")
    print_rows(list(methods.items()))
    print_heading("\nReference solvers, for reference --solver")
    click.echo(f"  {', '.join(SOLVERS)}")
