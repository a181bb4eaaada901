"""Writing CSV that reads back exactly and is safe to open in a spreadsheet."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pdeloom.datasets.dataset import Dataset
from pdeloom.datasets.files import atomic_path
from pdeloom.datasets.names import split_complex
from pdeloom.datasets.spelling import UNSIGNED, is_number

_ROWS_AT_ONCE = 2**16
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^[#%/]')
_ONLY_DIGITS = re.compile(rf"(?:[+-]?{UNSIGNED}\n)*+")


def write_table(path: str | Path, columns: Mapping[str, np.ndarray | Sequence[str]]) -> None:
    """Write equally long columns of numbers or of text; a complex `h` becomes `h.re`, `h.im`.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    arrays = split_complex(
        {
            name: column if isinstance(column, np.ndarray) else np.array(column, dtype=object)
            for name, column in columns.items()
        }
    )
    length = max(map(len, arrays.values()))
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(map(_as_text, arrays)) + "\n")
        for start in range(0, length, _ROWS_AT_ONCE):
            cells = [_cells(column[start : start + _ROWS_AT_ONCE]) for column in arrays.values()]
            file.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")


def write_csv(dataset: Dataset, path: str | Path) -> None:
    """One row for each point: its coordinates, then the fields (`nan` outside the domain)."""
    coordinates, fields = dataset.points()
    write_table(path, coordinates | fields)


def _cells(column: np.ndarray) -> list[str]:
    # `str` of a float is the shortest text that reads back as the same float.
    cells = list(map(str, column.tolist()))
    if column.dtype.kind in "biuf":
        return cells
    lines = "\n".join(cells) + "\n"
    if lines.count("\n") == len(cells) and _ONLY_DIGITS.fullmatch(lines):
        return cells
    return list(map(_as_text, cells))


def _as_text(cell: str) -> str:
    if cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number(cell):
        cell = "'" + cell
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
