"""A function made of one spline per block of a tensor grid of blocks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

Block = tuple[int, ...]

# A point this far outside a block, relative to the domain, still counts as on its boundary.
REACH = 1e-7


@dataclass(frozen=True)
class Patchwork:
    """`patches` map points (N, d) of their block to values (N, fields). A hole has no patch."""

    edges: Sequence[np.ndarray]
    patches: Mapping[Block, Callable[[np.ndarray], np.ndarray]]
    field_count: int
    dtype: np.dtype

    def __call__(self, points: np.ndarray) -> np.ndarray:
        values = np.full((len(points), self.field_count), np.nan, self.dtype)
        pending = np.arange(len(points))
        reach = REACH * np.array([edges[-1] - edges[0] for edges in self.edges])
        # A point on the wall of a hole may fall in the hole's block; then look around it.
        for shift in product((0, -1, 1), repeat=len(self.edges)):
            shifted = (points[pending] + reach * shift).T
            found = [np.searchsorted(e[1:-1], x) for e, x in zip(self.edges, shifted, strict=True)]
            shape = [len(edges) - 1 for edges in self.edges]
            numbers = np.ravel_multi_index(found, shape)
            placed = np.zeros(len(pending), bool)
            for number in np.unique(numbers):
                block = tuple(map(int, np.unravel_index(number, shape)))
                if block in self.patches:
                    here = numbers == number
                    values[pending[here]] = self.patches[block](points[pending[here]])
                    placed |= here
            pending = pending[~placed]
        return values
