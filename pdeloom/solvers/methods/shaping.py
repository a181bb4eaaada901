"""Starts the factors of a long product in the rough shape of the problem's sources.

A product of many factors has no useful gradient unless every factor is roughly right, signs
included. The sources and initial values are the best guess that the problem offers.
"""

import numpy as np
import torch

from pdeloom.problems.density import drivers, middles, product_shapes
from pdeloom.solvers.model import Model
from pdeloom.solvers.networks.layers import Tape
from pdeloom.solvers.networks.mixture import Mixture

_NODES = 48


@torch.no_grad()
def shape_like_sources(model: Model, mixture: Mixture) -> None:
    problem, architecture = model.problem, mixture.architecture
    shapes = product_shapes(problem, drivers(problem), _NODES)
    if not len(shapes):
        return
    if len(shapes) > architecture.rank:
        shapes = np.median(shapes, axis=0, keepdims=True)
    shapes = np.resize(shapes, (architecture.rank, *shapes.shape[1:]))
    nodes = model.tensor(middles(problem, _NODES))

    # Both are shaped (axis, rank, output, node).
    multipliers = mixture.frame.multipliers(nodes, 0)[0, :, None]
    targets = model.tensor(shapes).transpose(0, 1)[:, :, None]
    targets, multipliers = torch.broadcast_tensors(targets, multipliers)
    # The sources say little about time and parameters, so those factors start flat.
    is_space = model.tensor(np.array([axis.kind == "space" for axis in problem.axes]))
    targets = targets.where(is_space[:, None, None, None], multipliers)

    tape: Tape = []
    mixture.factors(nodes, 0, tape)
    last = tape[-1]
    random_part = last.layer.weight.clone()
    layout = (-1, *last.output.shape[2:])
    repeated = (architecture.experts, 1, 1, 1)
    last.fit(*(each.repeat(repeated).reshape(layout) for each in (targets, multipliers)))
    if architecture.rank * architecture.experts > len(np.unique(shapes, axis=0)):
        last.layer.weight.add_(random_part)  # Equal products would stay equal for ever.
