import numpy as np
import pytest
import torch

from pdeloom import Problem
from pdeloom.problems import evaluate
from pdeloom.solvers.methods import load_method
from pdeloom.solvers.networks.base import Architecture


@pytest.fixture(scope="session")
def state():
    """A problem on the unit cube of the `domain`'s letters, or on a domain given in full."""

    def problem(equations, domain, conditions, fields="u", **keys):
        return Problem(
            fields=list(fields),
            equations=[equations] if isinstance(equations, str) else equations,
            domain={name: [0, 1] for name in domain} if isinstance(domain, str) else domain,
            conditions={"boundary": conditions} if isinstance(conditions, str) else conditions,
            **keys,
        )

    return problem


@pytest.fixture(scope="session")
def random_model():
    """A small model with random weights, and its blocks of residuals."""

    def build(problem, method="3d"):
        chosen = load_method(method)(problem)
        model = chosen.model(Architecture(3, 2, 2, experts=2, router_width=3, router_depth=1))
        model.network.randomise(torch.Generator().manual_seed(0))
        return model, chosen.blocks

    return build


@pytest.fixture(scope="session")
def true_error():
    """The worst field's relative l2 distance from the closed form."""

    def error(solution):
        problem = solution.problem
        points = problem.sample(2048, np.random.default_rng(9))
        found, bound = solution.evaluate(points), problem.bind(points)
        truths = {field: evaluate(each, bound) for field, each in problem.exact.items()}
        return max(np.linalg.norm(found[f] - v) / np.linalg.norm(v) for f, v in truths.items())

    return error
