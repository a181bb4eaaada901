"""The `pdeloom` command. Each subcommand imports what it needs only when it runs."""

import click

from pdeloom.cli.check import check
from pdeloom.cli.compare import compare
from pdeloom.cli.export import export
from pdeloom.cli.listing import listing
from pdeloom.cli.plot import plot
from pdeloom.cli.predict import predict
from pdeloom.cli.program import Program
from pdeloom.cli.reference import reference
from pdeloom.cli.reproduce import reproduce
from pdeloom.cli.score import score
from pdeloom.cli.solve import solve


@click.group(
    cls=Program,
    commands=[listing, check, solve, predict, reference, score, compare, reproduce, plot, export],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="pdeloom")
def main() -> None:
    """Solve PDEs with neural networks, and know how right the answer is.

    A PROBLEM is a name from `pdeloom list` or a TOML file. Start with `pdeloom solve burgers`.

    Exit status: 0 done; 2 bad input; 3 ended short of --tol, with the best result saved.
    """
