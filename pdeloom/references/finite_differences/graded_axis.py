"""One axis of a grid whose nodes crowd toward the edges of the blocks.

Within a piece, x is a polynomial in an evenly spaced ξ, with x − edge ∝ ξ^q. A corner's r^λ is
then as smooth as ξ^(qλ), and the error h^(2λ) that it spreads over an even grid becomes h^(2qλ).
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

# The power q. The corners of a plain box are mild. Once there are several blocks, a jump may
# meet an outer wall, and the worst singularities, re-entrant corners, lie on inner edges.
BOX_GRADING = 2
OUTER_GRADING = 3
INNER_GRADING = 4


@dataclass(frozen=True)
class GradedAxis:
    edges: np.ndarray
    periodic: bool
    density: int
    is_one_block: bool

    @property
    def counts(self) -> np.ndarray:
        """The cells in each piece. Every count is in proportion to `density`."""
        lengths = np.diff(self.edges)
        return self.density * np.clip(np.round(2 * lengths / lengths.max()), 1, 2).astype(int)

    def nodes(self) -> np.ndarray:
        from scipy.special import betainc

        pieces = [
            low + (high - low) * betainc(*self._powers(k), np.arange(count) / count)
            for k, ((low, high), count) in enumerate(
                zip(pairwise(self.edges), self.counts, strict=True)
            )
        ]
        return np.concatenate([*pieces, self.edges[-1:]])

    def nodes_of(self, piece: int) -> slice:
        return slice(self.counts[:piece].sum(), self.counts[: piece + 1].sum() + 1)

    def even_coordinate(self, piece: int, x: np.ndarray) -> np.ndarray:
        """ξ, from 0 to 1."""
        from scipy.special import betaincinv

        low, high = self.edges[piece : piece + 2]
        distinct, back = np.unique(x, return_inverse=True)
        return betaincinv(*self._powers(piece), np.clip((distinct - low) / (high - low), 0, 1))[
            back
        ]

    def _powers(self, piece: int) -> tuple[int, int]:
        outer = OUTER_GRADING
        if self.is_one_block:
            outer = 1 if self.periodic else BOX_GRADING
        powers = [outer, *[INNER_GRADING] * (len(self.edges) - 2), outer]
        return powers[piece], powers[piece + 1]
