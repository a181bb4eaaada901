"""Tables of numbers as people, spreadsheets and other solvers save them."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from itertools import chain

import numpy as np

from pdeloom.datasets.layout import SPACES, find_layout, has_cells, rows_of
from pdeloom.datasets.names import find_name, without_unit
from pdeloom.datasets.spelling import is_number, proven_marks, reading, respell, respell_all
from pdeloom.errors import InputError, suggest

_TOTAL = re.compile(r'(?:^|[,;\t])"?(totals?|sum|mean|average):?"?[,;\t]', re.IGNORECASE)


class Table:
    """Columns in file order, named without their units; "1", "2", … where there is no header.

    `columns` holds numbers (NaN for an empty cell) or, if any cell is no number, text. A column
    of remarks is thus no error; `column` and `values` explain a bad cell once it is needed.
    """

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self._lines = io.StringIO(text.removeprefix("\ufeff"), newline=None).readlines()
        self._layout = find_layout(self._lines, source)
        self.has_header = self._layout.headings is not None
        self._headings = self._layout.headings or [""] * self._layout.width
        last = self._body[-1]
        # A label that other rows carry too names a series, not a spreadsheet's summary.
        if (total := _TOTAL.search(last)) and "".join(self._body).count(total[1]) == 1:
            raise InputError(f"{source}: the last row, '{total[1]}', is not data. Remove it.")
        plain = self._plain_columns()
        self._needs_respelling = not (plain and self._point_is_decimal)
        arrays = plain or [self._parse(cells) for cells in self._cell_columns]
        names = _distinct([without_unit(heading) for heading in self._headings], self._headings)
        self.columns: dict[str, np.ndarray] = dict(zip(names, arrays, strict=True))

    def column(self, name: str) -> np.ndarray:
        """A column in which every cell must be a finite real number."""
        name = self._find(name)
        values = self.values(name)
        if (bad := ~np.isfinite(values) | (values.imag != 0)).any():
            raise self._bad_cell(name, int(bad.argmax()))
        return values.real

    def values(self, name: str) -> np.ndarray:
        """A column of numbers that may be complex, infinite or missing."""
        name = self._find(name)
        if self.columns[name].dtype == object:
            cells = enumerate(self.columns[name])
            raise self._bad_cell(name, next(k for k, c in cells if not respell(c, self._mark)))
        return self.columns[name]

    def cells(self) -> dict[str, list[str]]:
        """The text under each full heading, to copy to another table: `007` stays `007`.

        Only numbers that another program could misread, such as `0,5`, are spelled anew.
        """
        copies = []
        for cells, values in zip(self._cell_columns, self.columns.values(), strict=True):
            is_odd = self._needs_respelling and values.dtype != object
            if is_odd and (spelled := respell_all(cells, self._mark)):
                cells = [cell and number for cell, number in zip(cells, spelled, strict=True)]
            copies.append(cells)
        return dict(zip(_distinct(self._headings, self._headings), copies, strict=True))

    def _find(self, name: str) -> str:
        if found := find_name(name, self.columns):
            return found
        if not self.has_header:
            raise InputError(
                f"{self.source} has no column '{name}': no line above its rows names "
                f"{len(self.columns)} columns, which is how many the rows have."
            )
        raise InputError(f"{self.source} has no column '{name}'. {suggest(name, self.columns)}")

    def _plain_columns(self) -> list[np.ndarray] | None:
        """The common case, nothing but numbers, at the speed of NumPy's C reader."""
        if self._point_is_decimal:
            return self._load(self._body, float)
        has_decimal_commas = self._sampled_marks == {","} and self._layout.delimiter != ","
        if has_decimal_commas and not self._body_holds("."):
            return self._load([line.replace(",", ".") for line in self._body], float)
        return None

    def _load(self, lines: list[str], dtype: type) -> list[np.ndarray] | None:
        separator = None if self._layout.delimiter == SPACES else self._layout.delimiter
        with suppress(ValueError):
            rows: np.ndarray = np.loadtxt(
                lines, dtype, comments=None, delimiter=separator, quotechar='"', ndmin=2
            )
            if rows.shape[1] == self._layout.width:
                return list(np.ascontiguousarray(rows.T))
        return None

    @cached_property
    def _body(self) -> list[str]:
        lines = self._lines[self._layout.start :]
        return [line for line in lines if line[0].isdigit() or has_cells(line)]

    def _body_holds(self, character: str) -> bool:
        return character in "".join(self._body)

    @cached_property
    def _sampled_marks(self) -> set[str]:
        start = self._layout.start
        rows = rows_of(self._lines[: start + 200], start, self._layout.delimiter)
        return proven_marks(chain.from_iterable(cells for _, cells in rows))

    @cached_property
    def _point_is_decimal(self) -> bool:
        """Whether `1.234` needs no second look: it may mean 1234 only beside decimal commas."""
        delimiter = self._layout.delimiter
        if self._sampled_marks:
            return self._sampled_marks == {"."}
        return delimiter == "," or (delimiter != ";" and not self._body_holds(","))

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark, or None if the cells show both or neither."""
        if self._point_is_decimal:
            return "."
        marks = self._sampled_marks or proven_marks(set().union(*self._cell_columns))
        return next(iter(marks)) if len(marks) == 1 else None

    @cached_property
    def _rows(self) -> list[tuple[int, list[str]]]:
        layout = self._layout
        rows = list(rows_of(self._lines, layout.start, layout.delimiter))
        for index, cells in rows:
            if len(cells) == layout.width:
                continue
            # Between spaces, a short row does not show which of its cells is missing.
            if any(cells[layout.width :]) or layout.delimiter == SPACES:
                raise InputError(
                    f"{self.source}, line {index + 1}: expected {layout.width} cells but found "
                    f"{len(cells)} in '{self._lines[index].strip()[:80]}'."
                )
            cells[:] = (cells + [""] * layout.width)[: layout.width]
        return rows

    @cached_property
    def _cell_columns(self) -> list[list[str]]:
        if not self._body_holds('"') and (loaded := self._load(self._body, object)):
            return [[cell.strip() for cell in cells] for cells in loaded]
        return [[cells[k] for _, cells in self._rows] for k in range(self._layout.width)]

    def _parse(self, cells: list[str]) -> np.ndarray:
        if (spelled := respell_all(cells, self._mark)) is None:
            return np.array(cells, dtype=object)
        return np.array(spelled, dtype=complex if "j" in "".join(spelled) else float)

    def _bad_cell(self, name: str, row: int) -> InputError:
        index, cells = self._rows[row]
        cell = cells[list(self.columns).index(name)]
        if not cell:
            cause = "the cell is empty"
        elif respell(cell, self._mark):
            cause = f"'{cell}' is not a finite real number"
        elif is_number(cell):
            cause = (
                f"'{cell}' could be {reading(cell, '.')} or {reading(cell, ',')}. "
                "Save the file with decimal points, commas between cells and no thousands marks"
            )
        else:
            cause = f"'{cell}' is not a number"
        return InputError(f"{self.source}, line {index + 1}, column '{name}': {cause}.")


def read_table(text: str, source: str) -> Table:
    """Read delimited text. `source` names it in messages."""
    try:
        return Table(text, source)
    except csv.Error as error:
        raise InputError(f"{source} is not a table, or has an unclosed quote: {error}.") from error


def _distinct(names: list[str], headings: list[str]) -> list[str]:
    """Tell repeated names apart by their full headings, else by their positions."""
    counts = Counter(names)
    names = [n if counts[n] == 1 else heading for n, heading in zip(names, headings, strict=True)]
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else f"{name} #{position}" if name else str(position)
        for position, name in enumerate(names, start=1)
    ]
