"""The other files that a problem uses: tables, outlines and readings."""

from collections.abc import Collection, Mapping
from pathlib import Path

from pdeloom.datasets import Table, read_table, read_text
from pdeloom.errors import InputError


class Files:
    """Finds each file by the name that the problem gives it, and keeps the text of those used.

    A name in `typed` came from an override, so it is relative to the working directory. Any
    other is looked up in `stored`, then in `folder` if there is one.
    """

    def __init__(
        self,
        folder: Path | None,
        stored: Mapping[str, str] | None = None,
        typed: Collection[str] = (),
    ) -> None:
        self._folder = folder
        self._stored = stored or {}
        self._typed = typed
        self.used: dict[str, str] = {}

    def text(self, name: str) -> str:
        if name not in self.used:
            self.used[name] = self._find(name)
        return self.used[name]

    def table(self, name: str) -> Table:
        return read_table(self.text(name), name)

    def _find(self, name: str) -> str:
        if not name.isprintable():
            raise InputError(f"{name!r} is not the name of a file. Separate folders with '/'.")
        if name in self._typed:
            return read_text(name)
        if name in self._stored:
            return self._stored[name]
        if self._folder is None:
            raise InputError(f"the file '{name}' was not given with the problem's text.")
        return read_text(self._folder / name)
