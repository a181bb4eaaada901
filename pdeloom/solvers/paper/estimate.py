"""The error of a large network, estimated in bounded time and memory."""

import numpy as np

from pdeloom.solvers.fast.collocation import Collocation
from pdeloom.solvers.fast.estimate import estimate_error
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.layers import MLP, Dense

_MOST_PARAMETERS = 2500
_DAMPING = 1e-7


def estimate_by_outer_layers(
    method: Method, model: Model, rng: np.random.Generator
) -> float | None:
    """The usual estimate, with the last layers free, and as many small ones as fit.

    The others are left frozen. None if the last layers are too large or are not ours.
    """
    perceptrons = [each for each in model.modules() if isinstance(each, MLP)]
    free = [each.layers[-1] for each in perceptrons]
    if not free or _size(*free) > _MOST_PARAMETERS:
        return None
    for layer in sorted((layer for each in perceptrons for layer in each.layers[:-1]), key=_size):
        if _size(*free, layer) <= _MOST_PARAMETERS:
            free.append(layer)
    model.requires_grad_(False)
    for layer in free:
        layer.requires_grad_(True)
    points = Collocation(model, method.blocks, rng)
    points.balance()
    return estimate_error(points, _DAMPING).error


def _size(*layers: Dense) -> int:
    return sum(layer.weight.numel() + layer.bias.numel() for layer in layers)
