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
_UNSIGNED = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_SPECIAL = re.compile(rf"[+-]?(?:nan|inf|infinity)|\(?(?:[+-]?{_UNSIGNED})?[+-]?{_UNSIGNED}[ij]\)?")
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


def respell(cell: str, mark: str | None) -> str | None:
    """The cell as Python spells numbers, or None if it is no number under this decimal mark.

    A `mark` of None means that the file does not settle it, so `1,234` has no reading.
    """
    plain = cell.translate(_TYPOGRAPHY).lower()
    if plain in _MISSING:
        return "nan"
    if _SPECIAL.fullmatch(plain):
        return re.sub(r"i(?=\)?$)", "j", plain)
    marks = possible_marks(plain)
    if mark is None and len(marks) == 2 and ("," in plain or "." in plain):
        return None
    mark = mark or marks[:1]
    if not mark or mark not in marks:
        return None
    group = "," if mark == "." else "."
    return plain.replace(group, "").replace(" ", "").replace(mark, ".").replace("d", "e")
