"""Gives the experts of a new mixture their first regions.

Started at random, a router tends to act as one more hidden layer, with gates that stay near 0 or
1 everywhere. So the experts first fit a rough solution under equal gates, and the router is then
pointed at that solution's steepest front, where training keeps and sharpens the divide.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from pdeloom.problems import partial
from pdeloom.solvers.fast.tether import Tether
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.methods.base import Phase
from pdeloom.solvers.model import Model, lifted
from pdeloom.solvers.networks.layers import Tape
from pdeloom.solvers.networks.mixture import Mixture

_POINTS = 2000
_LOGIT_RANGE = 4.0
_TETHER_POINTS = 200
_TETHER_STRENGTH = 1.5


def divide_the_domain(model: Model, mixture: Mixture, rng: np.random.Generator) -> Iterator[Phase]:
    assert mixture.router is not None
    mixture.router.requires_grad_(False)
    for values in mixture.router.layers[-1].parameters():
        values.zero_()
    yield Phase(12)
    _point_router_at_fronts(model, mixture, rng)
    yield Phase(4)
    mixture.router.requires_grad_(True)
    yield Phase(20, [_hold_regions(model, mixture, rng)])


def _hold_regions(model: Model, mixture: Mixture, rng: np.random.Generator) -> Tether:
    """Keeps one expert from taking the whole domain while the front is still blunt."""
    points = model.tensor(model.problem.sample(_TETHER_POINTS, rng, "lattice"))

    def gates(_: Model, tape: Tape | None) -> Tensor:
        return mixture.gates(Basis(), points, tape)[0]

    shares = gates(model, None).detach()
    crisp = (3 * shares.log()).softmax(0)
    return Tether(
        gates, crisp, shares.new_full([len(shares)], _TETHER_STRENGTH / shares.numel() ** 0.5)
    )


@torch.no_grad()
def _point_router_at_fronts(model: Model, mixture: Mixture, rng: np.random.Generator) -> None:
    """Fit the router's last layer to bands of the first field, split where it is steepest."""
    problem, experts = model.problem, mixture.architecture.experts
    points = problem.sample(_POINTS, rng, "lattice")
    field = problem.fields[0]
    slopes = [partial(field, axis.name) * (axis.high - axis.low) for axis in problem.axes]
    formula = lifted(problem, model.built_in.lifts, [partial(field), *slopes])
    values, *gradient = model.evaluate(formula, points).real
    steepness = np.linalg.norm(gradient, axis=0)
    if not (np.isfinite(steepness).all() and values.std() > 0):
        return
    shares = np.arange(1, experts) / experts
    levels = np.quantile(values, shares, weights=steepness**2, method="inverted_cdf")
    above = _LOGIT_RANGE * np.tanh(2 * (values[:, None] - levels) / values.std())
    logits = np.pad(above.cumsum(1), [(0, 0), (1, 0)])

    tape: Tape = []
    mixture.gates(Basis(), model.tensor(points), tape)
    emphasis = np.sqrt(steepness / steepness.mean() + 0.3)
    targets = (logits - logits.mean(1, keepdims=True)).T * emphasis
    tape[-1].fit(model.tensor(targets)[None, None], model.tensor(emphasis), ridge=5e-4)
