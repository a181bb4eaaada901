"""Results as plain text or JSON. Nothing here reads markup, so a user's text is shown as it is."""

import json
import math
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import click

_MOST_NAMES = 8


def print_json(result: dict[str, Any]) -> None:
    click.echo(json.dumps(_finite(result), indent=2, allow_nan=False))


def print_heading(text: str, colour: str | None = None) -> None:
    click.secho(text, bold=True, fg=colour)


def print_rows(rows: Sequence[tuple[str, str]]) -> None:
    """Labels in one column and wrapped text in the next. A label that repeats is shown once."""
    margin = 4 + max(len(label) for label, _ in rows)
    width = max(shutil.get_terminal_size((100, 24)).columns - margin, 40)
    previous = None
    for label, text in rows:
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        shown = "" if label == previous else label
        click.echo(f"  {shown}".ljust(margin) + f"\n{' ' * margin}".join(lines))
        previous = label


def print_notes(notes: Iterable[str], label: str = "Note") -> None:
    for note in notes:
        click.echo(f"{click.style(f'{label}:', fg='yellow')} {note}", err=True)


def scientific(value: float | None) -> str:
    return "unknown" if value is None or not math.isfinite(value) else f"{value:.1e}"


def shortened(items: Sequence[str], separator: str = ", ") -> str:
    """A list in words, with its middle left out if it is long."""
    if len(items) <= _MOST_NAMES:
        return separator.join(items)
    return separator.join([*items[:3], "…", f"{items[-1]} ({len(items)} in all)"])


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
