"""Puts the place of a mistake in front of its message."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pdeloom.errors import InputError, suggest


class PlacedError(InputError):
    """An error that already names its place, which the places around it leave alone."""


@contextmanager
def at(place: str, text: object = None) -> Iterator[None]:
    """Name the table and key, and quote the text, in any InputError raised inside."""
    if isinstance(text, str):
        place = f'{place}, in "{shortened(text)}"'
    try:
        yield
    except PlacedError:
        raise
    except InputError as error:
        raise PlacedError(f"{place}: {error}") from None
    except RecursionError:
        raise PlacedError(f"{place}: this is nested too deeply.") from None


@contextmanager
def in_source(source: str) -> Iterator[None]:
    """Name the file in any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def shortened(text: str, width: int = 100) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def listed(names: Sequence[str], most: int = 6) -> str:
    """Names for a message, cut short where a problem has hundreds."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def check_keys(
    table: Mapping[str, Any], required: Sequence[str], optional: Sequence[str] = ()
) -> None:
    valid = [*required, *optional]
    for key in table:
        if key not in valid:
            raise InputError(f"unknown key '{key}'. {suggest(key, valid)}")
    for key in required:
        if key not in table:
            raise InputError(f"the key '{key}' is missing.")
