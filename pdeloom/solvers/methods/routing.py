"""Gives the experts of a new mixture their first regions.

Started at random, a router tends to act as one more hidden layer, with gates that stay near 0 or
1 everywhere. So the experts first fit a rough solution under equal gates, and the router is then
pointed at that solution's steepest front, where training keeps and sharpens the divide.
"""

import numpy as np
import torch

from pdeloom.problems import partial
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.model import Model, lifted
from pdeloom.solvers.networks.layers import Tape
from pdeloom.solvers.networks.mixture import Mixture

SCOUTING_STEPS = 12
SETTLING_STEPS = 6

_POINTS = 2000
_LOGIT_RANGE = 4.0


@torch.no_grad()
def level_gates(mixture: Mixture) -> None:
    assert mixture.router is not None
    for values in mixture.router.layers[-1].parameters():
        values.zero_()


@torch.no_grad()
def divide_at_fronts(model: Model, mixture: Mixture, rng: np.random.Generator) -> None:
    """Fit the router's last layer to bands of the first field, split where it is steepest."""
    assert mixture.router is not None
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
    features = np.vstack([tape[-1].input[0, 0, 0].cpu().numpy(), np.ones(len(points))])
    weighted = features * (steepness / steepness.mean() + 0.3)
    ridge = weighted @ features.T + np.eye(len(features))
    fit = np.linalg.solve(ridge, weighted @ (logits - logits.mean(1, keepdims=True)))
    last = mixture.router.layers[-1]
    last.weight[0], last.bias[0] = model.tensor(fit[:-1].T), model.tensor(fit[-1])
