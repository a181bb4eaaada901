"""The training points: where they go, and how much each residual counts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pdeloom.problems.density import FEW_AXES
from pdeloom.solvers.blocks import Batch, Block
from pdeloom.solvers.fast.scales import root_mean_square
from pdeloom.solvers.fast.system import System
from pdeloom.solvers.fast.tether import Tether
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.constants import Constants

_ROWS_PER_PARAMETER = 3
_FEWEST_POINTS = 400
_RENEWED_SHARE = 0.15
_CANDIDATES_PER_POINT = 8
_UNIFORM_FLOOR = 0.5
_BALANCE_SAMPLE = 128
_OUTLYING = 100
_CONDITION_WEIGHT = 0.1
_ENRICHED_CONDITION_WEIGHT = 1.0
"""Around small features, the equations' residuals are large and do little harm."""


class Collocation:
    """A batch of points for each block, and a factor for each of its equations."""

    def __init__(
        self,
        model: Model,
        blocks: Sequence[Block],
        rng: np.random.Generator,
        inside: int | None = None,
    ) -> None:
        self.model, self._rng = model, rng
        rows = _ROWS_PER_PARAMETER * sum(p.numel() for p in model.parameters() if p.requires_grad)
        inside = inside or max(rows // blocks[0].rows_per_point, _FEWEST_POINTS)
        counts = [inside, *(max(64, inside * min(b.dimension, 4) // 10) for b in blocks[1:])]
        self.batches = [b.batch(model, n, rng) for b, n in zip(blocks, counts, strict=True)]
        self.factors: list[Tensor] = []

    def system(self, tethers: Sequence[Tether] = ()) -> System:
        residual = self.residual() if tethers else 0.0
        extra = [(tether, tether.strengths * residual) for tether in tethers]
        return System(self.model, self.batches, self.factors, extra)

    def residual(self) -> float:
        return float(self.system().residuals().norm())

    def fresh_batches(self, times: int = 1) -> list[Batch]:
        """So many times the points that training uses, placed in the same way, but all unseen."""
        pairs = zip(self.batches, self.factors, strict=True)
        return [self._draw(batch, factor, times * len(batch)) for batch, factor in pairs]

    def renew(self) -> None:
        """Replace the oldest points. Replacing all at once would make the error jump about."""
        for number, (batch, factor) in enumerate(zip(self.batches, self.factors, strict=True)):
            if batch.block.dimension:
                count = max(1, int(_RENEWED_SHARE * len(batch)))
                self.batches[number] = self._draw(batch, factor, count) + batch[:-count]

    def balance(self) -> None:
        """Make all equations about equally sensitive to the weights, whatever their units."""
        factors = [self._inverse_sensitivity(batch) / len(batch) ** 0.5 for batch in self.batches]
        enrichment = self.model.built_in.enrichment
        is_enriched = enrichment.expressions or enrichment.frees_faces
        weight = _ENRICHED_CONDITION_WEIGHT if is_enriched else _CONDITION_WEIGHT
        factors[1:] = [factor * weight for factor in factors[1:]]
        if self.factors:
            # Move halfway, and keep the level of the first block, so that losses stay comparable.
            level = (self.factors[0] / factors[0]).log().mean().exp()
            pairs = zip(factors, self.factors, strict=True)
            factors = [old * (level * new / old).sqrt() for new, old in pairs]
        self.factors = factors
        if self.model.constants and self.model.fits_constants:
            self._rescale(self.model.constants)

    def _rescale(self, constants: Constants) -> None:
        """Give each constant a unit in which it matters as much as a typical weight does."""
        constants.settle(constants.values(), constants.units)
        samples = [batch[:_BALANCE_SAMPLE] for batch in self.batches]
        slabs = System(self.model, samples, self.factors).jacobian_slabs()
        columns = root_mean_square(torch.cat([slab for slab, _ in slabs]).T)
        count = len(constants.units)
        gains = (root_mean_square(columns[: -2 * count]) / columns[-count:]).nan_to_num(1, 1, 1)
        constants.settle(constants.anchors, 3 * gains * constants.units)

    def _inverse_sensitivity(self, batch: Batch) -> Tensor:
        sample = batch[self.model.tensor(self._rng.permutation(len(batch))[:_BALANCE_SAMPLE])]
        # An enrichment's terms are left out: they solve the equations and feel only conditions.
        width = sum(p.numel() for p in self.model.network.parameters() if p.requires_grad)
        system = System.of(self.model, sample)
        rows = system.per_equation(lambda slab: root_mean_square(slab[:, :width]))
        # A few points near a pole must not silence their whole equation.
        sensitivity, usual = root_mean_square(rows), _OUTLYING * rows.median(1).values
        sensitivity = sensitivity.minimum(usual.where(usual > 0, sensitivity))
        return sensitivity.reciprocal().where(sensitivity > 0, 1)

    def _draw(self, like: Batch, factor: Tensor, count: int) -> Batch:
        """Points in proportion to the residual plus a floor, weighted to keep the loss unbiased."""
        # A single point is drawn again too, since the data that are handed to it may have changed.
        if not 0 < like.block.dimension <= FEW_AXES:
            return like.block.batch(self.model, count, self._rng)
        pool = like.block.batch(self.model, _CANDIDATES_PER_POINT * count, self._rng)
        sizes = (pool.evaluate(self.model) * factor[:, None]).norm(dim=0).cpu().numpy()
        sizes = np.nan_to_num(sizes, posinf=0) + np.finfo(float).tiny
        chosen, chances = _priority_sample(sizes / sizes.mean() + _UNIFORM_FLOOR, count, self._rng)
        picked = pool[self.model.tensor(chosen)]
        weights = self.model.tensor(np.sqrt(count / len(pool) / chances))
        return replace(picked, weights=picked.weights * weights)


def _priority_sample(
    sizes: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Distinct indices in proportion to `sizes`, in random order, and the chance each one had."""
    priorities = sizes / (1 - rng.random(len(sizes)))
    ranked = np.argpartition(-priorities, count)
    chosen = rng.permutation(ranked[:count])
    return chosen, np.minimum(sizes[chosen] / priorities[ranked[count]], 1)
