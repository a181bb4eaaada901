"""Training as it goes, on standard error: one live line on a terminal, else a line now and then."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from pdeloom.cli.printing import scientific
from pdeloom.solvers.results.report import Progress

_LONGEST_SILENCE = 30.0


@contextmanager
def training_display(time_limit: float) -> Iterator[Callable[[Progress], None]]:
    """Yield the function that shows a step."""
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console = Console(stderr=True)
    if not console.is_interactive:
        yield _SparseLines(time_limit)
        return
    spinner = Spinner("dots", Text("starting"))
    with Live(spinner, console=console, transient=True, redirect_stdout=False):
        yield lambda progress: spinner.update(text=Text(_line(progress, time_limit)))


class _SparseLines:
    """The gaps between lines double, up to a limit, so that a log stays short."""

    def __init__(self, time_limit: float) -> None:
        self._time_limit = time_limit
        self._due = 0.0

    def __call__(self, progress: Progress) -> None:
        if progress.seconds >= self._due:
            click.echo(_line(progress, self._time_limit), err=True)
            self._due = progress.seconds + min(max(progress.seconds, 2), _LONGEST_SILENCE)


def _line(progress: Progress, time_limit: float) -> str:
    return (
        f"step {progress.step}  {progress.seconds:.0f}/{time_limit:g} s  "
        f"residual {scientific(progress.residual)}  "
        f"est. error {scientific(progress.estimated_error)}  {progress.parameters:,} parameters"
    )
