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
    rows: list[list[float]] = []
    stray = ""
    for number, line in enumerate(text.splitlines(), start=1):
        cells = _cells(line.partition("#")[0])
        are_numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
        if are_numbers == [True, True]:
            if stray:
                raise InputError(stray)
            rows.append([float(cell) for cell in cells])
        elif cells and rows and not stray:
            stray = f"Line {number} of the airfoil, '{line.strip()}', is not two numbers, x and y."
            if are_numbers[0]:
                raise InputError(stray)
    if not rows:
        raise InputError("The airfoil has no points: each needs a line of two numbers, x and y.")
    return np.array(rows)


def _cells(line: str) -> list[str]:
    line = line.replace("−", "-").replace('"', " ").strip("\ufeff")
    cells = [cell for cell in re.split(r"[\s;]+", line) if cell.strip(",")]
    if len(cells) == 2 and all(cell == cell.strip(",") for cell in cells):
        # Something else parts the two numbers, so a comma within one is a decimal mark.
        return [cell.replace(",", ".") for cell in cells]
    return [cell for cell in re.split(r"[\s;,]+", line) if cell]
