"""Coefficients given as a table, interpolated linearly, as SymPy functions of the axes."""

import hashlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy

from pdeloom.datasets import Table, match_names
from pdeloom.errors import InputError
from pdeloom.problems.places import listed
from pdeloom.problems.symbols import symbol


class Grid(sympy.Atom):
    """Values on a tensor grid. Along the axes numbered in `slopes` it gives the slope instead."""

    name: str
    nodes: tuple[np.ndarray, ...]
    values: np.ndarray
    slopes: tuple[int, ...]
    digest: str

    def __new__(
        cls,
        name: str,
        nodes: tuple[np.ndarray, ...],
        values: np.ndarray,
        slopes: tuple[int, ...] = (),
    ) -> "Grid":
        self = super().__new__(cls)
        self.name, self.nodes, self.values, self.slopes = name, nodes, values, slopes
        self.digest = hashlib.sha256(b"|".join(a.tobytes() for a in (*nodes, values))).hexdigest()
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.name, self.nodes, self.values, self.slopes)

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, self.digest, self.slopes)

    def _sympystr(self, printer: object) -> str:
        return self.name + "'" * len(self.slopes)

    def interpolate(self, *coordinates: Any) -> np.ndarray:
        ends = []  # per axis: the index and the weight of each end of the cell
        for axis, (nodes, position) in enumerate(zip(self.nodes, coordinates, strict=True)):
            cell = np.clip(np.searchsorted(nodes, position, side="right") - 1, 0, len(nodes) - 2)
            width = nodes[cell + 1] - nodes[cell]
            if axis in self.slopes:
                ends.append([(cell, -1 / width), (cell + 1, 1 / width)])
            else:
                share = (position - nodes[cell]) / width
                ends.append([(cell, 1 - share), (cell + 1, share)])
        total: Any = 0.0
        for corner in itertools.product(*ends):
            term = self.values[tuple(index for index, _ in corner)]
            for _, weight in corner:
                term = term * weight
            total = total + term
        return total


class Tabulated(sympy.Function):
    """`Tabulated(grid, x, y)` is the grid's interpolant at (x, y)."""

    is_real = True
    is_commutative = True

    @classmethod
    def eval(cls, grid: Grid, *coordinates: sympy.Expr) -> sympy.Expr | None:
        if all(coordinate.is_number for coordinate in coordinates):
            return sympy.Float(float(grid.interpolate(*map(float, coordinates))))
        return None

    @classmethod
    def _should_evalf(cls, arg: sympy.Basic) -> int:
        return -1

    def _eval_evalf(self, precision: int) -> None:
        return None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        grid, *coordinates = self.args
        axis = argindex - 2  # SymPy counts from 1, and the grid comes first
        if axis in grid.slopes:
            return sympy.S.Zero
        slopes = tuple(sorted((*grid.slopes, axis)))
        return Tabulated(Grid(grid.name, grid.nodes, grid.values, slopes), *coordinates)

    def _eval_derivative(self, variable: sympy.Symbol) -> sympy.Expr:
        coordinates = enumerate(self.args[1:], start=2)
        return sympy.Add(*(self.fdiff(index) * arg.diff(variable) for index, arg in coordinates))

    def _sympystr(self, printer: Any) -> str:
        grid, *coordinates = map(printer.doprint, self.args)
        return f"{grid}({', '.join(coordinates)})"


def tabulated(name: str, table: Table, axis_names: Sequence[str]) -> Tabulated:
    """The parameter `name`, from a table with one column per axis and one of values."""
    named = match_names([*axis_names, name], table.columns)
    axes = [axis for axis in axis_names if axis in named]
    rest = [column for column in table.columns if column not in named.values()]
    if not axes or (name not in named and len(rest) != 1):
        raise InputError(
            f"the table needs columns named by axis ({listed(axis_names)}) and a column "
            f"'{name}' of values; it has {listed(list(table.columns))}."
        )
    columns = [table.column(named[axis]) for axis in axes]
    values = table.column(named[name] if name in named else rest[0])

    nodes, indices = zip(*(np.unique(c, return_inverse=True) for c in columns), strict=True)
    shape = tuple(map(len, nodes))
    if len(set(zip(*indices, strict=True))) < len(values):
        raise InputError(
            f"two rows of the table have the same {listed(axes)}. State a jump with where(...)."
        )
    if min(shape) < 2 or np.prod(shape, dtype=float) != len(values):
        raise InputError(
            f"the table's rows must fill a grid in {listed(axes)}, with two or more values of each."
        )
    on_grid = np.empty(shape)
    on_grid[indices] = values
    return Tabulated(Grid(name, nodes, on_grid), *map(symbol, axes))
