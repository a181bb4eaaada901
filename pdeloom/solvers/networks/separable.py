"""SPINN's network, which on a tensor grid runs once for each node and not for each point."""

from collections.abc import Collection, Sequence
from functools import reduce

import torch
from torch import Tensor

from pdeloom.solvers.jets import Basis, Derivative
from pdeloom.solvers.networks.mixture import UnsharedMixture


class Separable(UnsharedMixture):
    """u(x) = Σᵢ Πⱼ fⱼ⁽ⁱ⁾(xⱼ)"""

    averages = False

    def on_grids(
        self, basis: Basis, wanted: Collection[int], nodes: Tensor, sizes: Sequence[int]
    ) -> Tensor:
        """Jets (channel, output, point) on several grids, with zeros in the channels not wanted.

        A grid's nodes along axis j are the first `sizes[j]` of `nodes[grid, :, j]`. Its points
        run with the last axis fastest.
        """
        factors = self.factors(nodes.flatten(0, 1), basis.axis_order)[:, :, 0]
        # Shaped (output, grid, rank, node), by order and axis.
        by_order = factors.unflatten(-1, nodes.shape[:2]).permute(0, 1, 3, 4, 2, 5)
        along = [
            [factor[..., :size] for factor, size in zip(by_axis, sizes, strict=True)]
            for by_axis in by_order
        ]

        def product(derivative: Derivative) -> Tensor:
            chosen = [along[derivative.count(axis)][axis] for axis in range(len(sizes))]
            half = len(chosen) // 2
            ones = torch.ones_like(chosen[0][..., :1])
            return (_outer(ones, chosen[:half]).mT @ _outer(ones, chosen[half:])).flatten(1)

        sums = [[(each, 1.0)] for each in basis.derivatives]
        sums += [[((axis, axis), weight) for axis, weight in each] for each in basis.laplacians]
        found = {
            channel: reduce(torch.add, (weight * product(each) for each, weight in sums[channel]))
            for channel in wanted
        }
        zero = torch.zeros_like(next(iter(found.values())))
        return torch.stack([found.get(channel, zero) for channel in range(len(basis))])


def _outer(result: Tensor, factors: Sequence[Tensor]) -> Tensor:
    """All products of one entry from the last dimension of each."""
    for factor in factors:
        result = (result[..., None] * factor[..., None, :]).flatten(-2)
    return result
