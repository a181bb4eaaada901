"""Reads the two formats in which airfoil coordinates are published.

Selig: a title, then points from the trailing edge around the nose and back.
Lednicer: a title, the two sides' counts, then each side from the nose to the trailing edge.
"""

import re

import numpy as np

from pdeloom.errors import InputError

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def read_coordinates(text: str) -> np.ndarray:
    """The points of either format, (N, 2), in Selig's order."""
    rows = _number_rows(text)
    first, rest = rows[0], rows[1:]
    # Counts are whole numbers that lie far from the outline, unlike a trailing edge at (100, 2).
    are_counts = (first >= 2).all() and (first % 1 == 0).all()
    if are_counts and len(rest) and (first.sum() == len(rest) or first[1] > rest[:, 1].max()):
        if first.sum() != len(rest):
            raise InputError(
                f"The airfoil's count line promises {first[0]:g} + {first[1]:g} points,"
                f" but {len(rest)} follow."
            )
        upper, lower = np.split(rest, [int(first[0])])
        return np.concatenate([upper[::-1], lower])
    return rows


def _number_rows(text: str) -> np.ndarray:
    """The lines of two numbers. Words may come before and after them, but not among them."""
    lines = text.splitlines()
    filled = [(index, cells) for index, line in enumerate(lines) if (cells := _cells(line))]
    places = [place for place, (_, cells) in enumerate(filled) if _is_point(cells)]
    if not places:
        raise InputError("The airfoil has no points: each needs a line of two numbers, x and y.")
    first, last = places[0], places[-1]
    # A short line with a decimal in it, next to the points, is a damaged point and not a remark.
    for place in range(max(first - 1, 1), min(last + 2, len(filled))):
        index, cells = filled[place]
        has_decimal = any("." in cell and _NUMBER.fullmatch(cell) for cell in cells)
        if not _is_point(cells) and (first < place < last or (has_decimal and len(cells) <= 3)):
            raise InputError(
                f"Line {index + 1} of the airfoil, '{lines[index].strip()}',"
                " is not two numbers, x and y."
            )
    rows = np.array([filled[place][1][:2] for place in places], dtype=float)
    is_swapped = first > 0 and [cell.lower() for cell in filled[first - 1][1]] == ["y", "x"]
    return rows[:, ::-1] if is_swapped else rows


def _is_point(cells: list[str]) -> bool:
    """Whether the cells are x and y, perhaps with the z = 0 that CAD programs add."""
    are_numbers = all(_NUMBER.fullmatch(cell) for cell in cells)
    return are_numbers and (len(cells) == 2 or (len(cells) == 3 and float(cells[2]) == 0))


def _cells(line: str) -> list[str]:
    line = line.partition("# ")[0].replace("−", "-").replace('"', " ").strip("\ufeff")
    # Where something else parts the numbers, a comma between digits is a decimal mark.
    cells = re.findall(r"[^\s;]+", re.sub(r"(?<=\d),(?=\d)", ".", line))
    return cells if _is_point(cells) else re.findall(r"[^\s;,]+", line)
