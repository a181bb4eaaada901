"""Numbers as people and spreadsheets spell them."""

import re
from collections.abc import Iterable

# A pasted minus or dash is a minus; typographic spaces and apostrophes only group digits.
_TYPOGRAPHY = str.maketrans("−–", "--", "\u00a0\u202f\u2009'’")
_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        + _EXPONENT
    )
    for mark, group in (".,", ",.")
}
UNSIGNED = r"(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?"
_SPECIAL = re.compile(rf"[+-]?(?:nan|inf|infinity)|\(?(?:[+-]?{UNSIGNED})?[+-]?{UNSIGNED}[ij]\)?")
_ORDINARY = {
    None: re.compile(r"[+-]?\d+"),
    ".": re.compile(rf"[+-]?{UNSIGNED}"),
    ",": re.compile(rf"[+-]?{UNSIGNED}".replace(r"\.", ",")),
}
_MISSING = {"", "na", "n/a", "#n/a"}


def possible_marks(cell: str) -> str:
    """The decimal marks under which the cell is a number: both for `12` and for `1,234`."""
    cell = cell.translate(_TYPOGRAPHY)
    return "".join(mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell))


def is_number(cell: str) -> bool:
    return bool(possible_marks(cell) or _SPECIAL.fullmatch(cell.lower()))


def proven_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell can only be read with, as `0,5` proves the comma."""
    return {marks for marks in map(possible_marks, cells) if len(marks) == 1}


def respell(cell: str, file_mark: str | None) -> str | None:
    """The cell as Python spells numbers, or None if it is no number or could be two.

    `1,234` is a decimal where the file's other cells prove the decimal comma. It is never taken
    for a thousand, since one slip of the hand would then change a value by that factor.
    """
    plain = cell.translate(_TYPOGRAPHY).lower()
    if plain in _MISSING:
        return "nan"
    if _SPECIAL.fullmatch(plain):
        return re.sub(r"i(?=\)?$)", "j", plain)
    marks = possible_marks(plain)
    if len(marks) == 2 and ("," in plain or "." in plain):
        marks = file_mark if file_mark and file_mark in plain else ""
    return reading(plain, marks[0]) if marks else None


def respell_all(cells: list[str], file_mark: str | None) -> list[str] | None:
    """`respell` for a column, quick on ordinary cells; None if any cell has no reading."""
    is_ordinary = _ORDINARY[file_mark].fullmatch
    spelled = []
    for cell in cells:
        number = cell.replace(",", ".") if is_ordinary(cell) else respell(cell, file_mark)
        if number is None:
            return None
        spelled.append(number)
    return spelled


def reading(cell: str, mark: str) -> str:
    """The cell as Python spells numbers, given its decimal mark."""
    plain = cell.translate(_TYPOGRAPHY).replace("," if mark == "." else ".", "")
    return plain.replace(" ", "").replace(mark, ".").replace("d", "e")
