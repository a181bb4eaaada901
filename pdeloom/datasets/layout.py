"""Where a text table's header and rows are, and what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pdeloom.datasets.names import UNIT
from pdeloom.datasets.spelling import is_number
from pdeloom.errors import InputError

SPACES = " "
_DELIMITERS = (",", "\t", ";", "|", SPACES)
_COMMENT_MARKS = ("#", "%", "//")
_SAMPLE_ROWS = 60
_BLANK = re.compile(r'[\s,;|"]*')
# Between spaces, a heading still owns its unit and COMSOL's "@ t=0.1, Re=100".
_HEADING = re.compile(rf'"[^"]*"|\S+(?: (?:{UNIT}))?(?: @ (?:\d+: )?(?:\S+[,;] )*\S+)?')
# A cell of a row of units beneath the names.
_UNIT_CELL = re.compile(
    rf"{UNIT}|[-–%]?|.*[/^°²³].*|[nuµμmckMG]?(m|s|g|K|C|A|V|W|J|N|Pa|Hz|mol|bar|min|h|rad|deg)"
)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    headings: list[str] | None
    start: int  # index of the first line after the header
    width: int
    numeric_share: float

    @property
    def plausibility(self) -> tuple[float, ...]:
        # Blank headings betray tabs that only align the columns.
        is_named = bool(self.headings and all(self.headings))
        share = self.numeric_share
        return (share == 1, bool(self.headings), share, self.width > 1, is_named, self.width)


def rows_of(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """(line index, cells) for each row from `start` on that is neither empty nor a comment."""
    kept = [index for index in range(start, len(lines)) if not _is_comment(lines[index])]
    reader = csv.reader(
        (_prepared(lines[index], delimiter) for index in kept),
        delimiter=delimiter,
        skipinitialspace=True,
    )
    for row in reader:
        index = kept[reader.line_num - 1]
        cells = [cell.strip() for cell in row]
        if not _BLANK.fullmatch("".join(cells)):
            yield index, cells


def has_cells(line: str) -> bool:
    return not (_BLANK.fullmatch(line) or _is_comment(line))


def find_layout(lines: list[str], source: str) -> Layout:
    """Try each delimiter on the first rows and keep the one that makes the most sense of them."""
    content = (index for index, line in enumerate(lines) if has_cells(line))
    head = lines[: max(islice(content, _SAMPLE_ROWS), default=-1) + 1]
    layouts = [layout for mark in _DELIMITERS if (layout := _layout_with(mark, head))]
    if not layouts:
        raise InputError(f"{source} holds no rows of numbers.")
    return max(layouts, key=lambda layout: layout.plausibility)


def _layout_with(delimiter: str, lines: list[str]) -> Layout | None:
    rows = dict(rows_of(lines, 0, delimiter))
    kinds = {i: tuple(map(is_number, _trimmed(cells))) for i, cells in rows.items()}
    # Titles may hold numbers too, so the data are the commonest kind of row; the last on a tie.
    counts = Counter(kind for kind in reversed(kinds.values()) if any(kind))
    if not counts:
        return None
    typical = counts.most_common(1)[0][0]
    first = next(i for i, kind in kinds.items() if kind == typical)
    words = [i for i, kind in kinds.items() if i < first and not any(kind)]
    start = words[-1] + 1 if words else 0
    width = len(typical)

    if len(words) > 1 and all(map(_UNIT_CELL.fullmatch, rows[words[-1]])):
        words.pop()
    comments = [i for i in range(first) if _is_comment(lines[i])]
    for index in words[-1:] + comments[-1:]:
        if headings := _headings(lines[index], delimiter, width):
            width = len(headings)
            break
    else:
        headings = None
    # `1,2` is one decimal, not two cells, only under a single name.
    if width == 1 and "," in rows[first][0] and (not headings or "," in headings[0]):
        return None
    return Layout(delimiter, headings, start, width, sum(typical) / sum(map(bool, rows[first])))


def _headings(line: str, delimiter: str, width: int) -> list[str] | None:
    """The line as the names of `width` columns, if it can be that."""
    commented = _is_comment(line)
    line = line.lstrip("#%/ ") if commented else line
    if delimiter != SPACES:
        cells = [cell.strip() for cell in _trimmed(_split(line, delimiter))]
        # Rows may leave out a last column of remarks.
        if len(cells) == width or (len(cells) > width and not commented):
            return cells
    if delimiter == SPACES or commented:
        line = line.strip()
        for cells in (re.split(r"\s{2,}|\t", line), _HEADING.findall(line), line.split(",")):
            if len(cells) == width and not any(map(is_number, cells)):
                return [cell.strip('" ') for cell in cells]
    return None


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _prepared(line: str, delimiter: str) -> str:
    return line.strip().replace("\t", " ") if delimiter == SPACES else line


def _is_comment(line: str) -> bool:
    # A spreadsheet's error values, such as #N/A, are cells.
    line = line.lstrip()
    return line.startswith(_COMMENT_MARKS) and not re.match(r"#(N/A|[A-Z/0]+[!?])", line)


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]
