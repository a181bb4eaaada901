"""What `compare` and `reproduce` share."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pdeloom.cli.printing import print_json
from pdeloom.cli.program import BAD_INPUT

if TYPE_CHECKING:
    from pdeloom.comparisons import Comparison
    from pdeloom.comparisons.papers import Reproduction

_ALL_FAILED = 1

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Send the runs to this Dask scheduler."
)
rerun_option = click.option(
    "--overwrite", is_flag=True, help="Make again the runs that DIR holds, and replace its reports."
)


class Several(click.ParamType):
    """Values of one type, between commas."""

    def __init__(self, each: click.ParamType) -> None:
        self._each = each
        self.name = f"{'|'.join(getattr(each, 'choices', [each.name]))},…"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name if isinstance(self._each, click.Choice) else self.name.upper()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return [self._each.convert(text.strip(), param, ctx) for text in str(value).split(",")]


def say(line: str) -> None:
    click.echo(line, err=True)


def print_results(results: Comparison | Reproduction, out: Path, as_json: bool) -> None:
    """Exits with an error unless some run finished."""
    if as_json:
        print_json(results.as_json() | {"out": str(out), "files": list(map(str, results.files))})
    else:
        click.echo(results)
        click.echo(f"Saved in {out}: {', '.join(path.name for path in results.files)}")
    if not any(row.finished for row in results.rows):
        is_refused = all(row.status == "refused" for row in results.rows)
        sys.exit(BAD_INPUT if is_refused else _ALL_FAILED)
