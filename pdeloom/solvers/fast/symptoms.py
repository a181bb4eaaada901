"""What the residuals of a stalled network say about why it stalled."""

import torch

from pdeloom.solvers.fast.collocation import Collocation

_MARGIN = 0.94
"""Beyond this, a coordinate scaled to [−1, 1] is near an end."""

_MOST_IN_CORNERS, _MOST_AT_FACES = 0.06, 0.6


def suffers_at_the_edges(points: Collocation) -> bool:
    """Whether the residual gathers in corners or along the boundary, as singular terms make it."""
    model, (batch, *_) = points.model, points.fresh_batches()
    squares = (batch.evaluate(model) * points.factors[0][:, None]).square().sum(0)
    is_near = model.network.frame.centred(batch.points[0]).abs() > _MARGIN
    is_space = is_near.new_tensor([axis.kind == "space" for axis in model.problem.axes])
    in_corners, at_faces = (
        float(squares[chosen].sum() / squares.sum())
        for chosen in (is_near.sum(0) > 1, torch.any(is_near[is_space], 0))
    )
    return in_corners > _MOST_IN_CORNERS or at_faces > _MOST_AT_FACES
