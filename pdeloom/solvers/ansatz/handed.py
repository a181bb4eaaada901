"""Data in an equation that come from a Python function, and not from a formula."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy

from pdeloom.problems.tables import Tabulated


def handed(function: Callable[[np.ndarray], np.ndarray], axes: Sequence[sympy.Symbol]) -> "Handed":
    """An expression whose values at points (N, axes) are the function's. It has no derivative."""
    return Handed(_Function(function, len(axes)), *axes)


class Handed(Tabulated):
    is_real: Any = None

    @classmethod
    def eval(cls, *arguments: Any) -> None:
        return None


class _Function(sympy.Atom):
    """Stands where a table's grid would."""

    function: Callable[[np.ndarray], np.ndarray]
    nodes: tuple[np.ndarray, ...]

    def __new__(cls, function: Callable[[np.ndarray], np.ndarray], axes: int) -> "_Function":
        self = super().__new__(cls)
        self.function, self.nodes = function, (np.empty(0),) * axes
        return self

    def _hashable_content(self) -> tuple[Any, ...]:
        return (id(self.function),)

    def _sympystr(self, printer: object) -> str:
        return "data"

    def interpolate(self, *coordinates: Any) -> np.ndarray:
        return self.function(np.column_stack(np.broadcast_arrays(*coordinates)))
