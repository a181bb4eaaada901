"""How every command ends: an exit status, and one message in place of a traceback."""

import atexit
import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from pdeloom.cli.printing import print_json
from pdeloom.errors import InputError

BAD_INPUT = 2
SHORT_OF_TOL = 3
INTERRUPTED = 130


class Program(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The process's entry point.

        Searching all of SymPy and torch for garbage, as they load and again at the end, would take
        a fifth of a short solve. Young garbage is collected as often as ever.
        """
        young, middle, _ = gc.get_threshold()
        gc.set_threshold(young, middle, 1000)
        atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of use, not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        try:
            with _terminate_as_interrupt():
                return super().invoke(ctx)
        except click.UsageError as error:
            if as_json:
                print_json({"error": error.format_message()})
            raise
        except InputError as error:
            _fail(str(error), BAD_INPUT, as_json)
        except BrokenPipeError:
            raise  # The reader has left, as `head` does; click ends quietly.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            _fail(f"{place}{error.strerror or error}.", BAD_INPUT, as_json)
        except MemoryError:
            _fail("There is not enough memory for this.", BAD_INPUT, as_json)
        except KeyboardInterrupt:
            _fail("Interrupted.", INTERRUPTED, as_json)


def _fail(message: str, status: int, as_json: bool) -> NoReturn:
    if as_json:
        print_json({"error": message})
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """A scheduler's SIGTERM acts as Ctrl-C: training keeps its best, and no part file is left."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
