"""Points where a function's mass lies.

In d dimensions a product such as Π sin(πxⱼ) has nearly all of its L2 norm in a fraction of the
box that falls exponentially with d. Uniform points miss it, in training and in scoring alike.
"""

from collections.abc import Iterable

import numpy as np
import sympy

from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.problem import Problem
from pdeloom.problems.structure import initial_values, separate
from pdeloom.problems.symbols import partials

FEW_AXES = 4
"""Up to this many axes, uniform points are good enough."""

_BINS = 256
_MOST_TERMS = 128


def drivers(problem: Problem) -> list[sympy.Expr]:
    """The sources and initial values. They hint at the solution's shape without knowing it."""
    terms = [term for each in problem.equations for term in sympy.Add.make_args(each.residual)]
    return [*(term for term in terms if not partials(term)), *initial_values(problem).values()]


def product_shapes(problem: Problem, expressions: Iterable[sympy.Expr], bins: int) -> np.ndarray:
    """The factors of each long product among the terms, with a mean square of 1.

    They are taken at the middles of equal bins, and shaped (product, axis, bin).
    """
    if len(problem.axes) <= FEW_AXES:
        return np.empty((0, len(problem.axes), bins))
    products = [
        factors
        for expression in expressions
        for _, factors in separate(expression, problem.axis_names)
        if len(factors) > FEW_AXES
    ]
    products = products[:: 1 + len(products) // _MOST_TERMS]
    shapes = np.ones((len(products), len(problem.axes), bins))
    for number, (axis, nodes) in enumerate(
        zip(problem.axes, middles(problem, bins).T, strict=True)
    ):
        for shape, factors in zip(shapes, products, strict=True):
            values = np.real(evaluate(factors.get(axis.name, sympy.S.One), {axis.symbol: nodes}))
            if np.isfinite(values).all() and np.any(values):
                shape[number] = values / np.abs(values).max()
    return shapes / np.sqrt(np.mean(shapes**2, -1, keepdims=True))


def middles(problem: Problem, bins: int) -> np.ndarray:
    """Of equal bins along each axis, shaped (bin, axis)."""
    low, high = problem.bounds.T
    return low + (high - low) * (np.arange(bins)[:, None] + 0.5) / bins


class Density:
    """A mixture of product densities, each shaped like the square of a term of `expressions`."""

    def __init__(self, problem: Problem, expressions: Iterable[sympy.Expr]) -> None:
        self.problem = problem
        is_box = problem.region is None or problem.region.is_box
        shapes = product_shapes(problem, expressions if is_box else (), _BINS)
        # A uniform share bounds the weights; about one coordinate in two points comes from it.
        uniform = 0.5 / len(problem.axes)
        self._densities = (1 - uniform) * shapes**2 + uniform

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points, and weights w such that the mean of (w·f)² estimates the domain's mean of f²."""
        terms, dimension, _ = self._densities.shape
        if not terms:
            return self.problem.sample(count, rng, "lattice"), np.ones(count)
        # Shifted by its row number, every cumulative distribution joins one sorted array.
        rows = np.arange(terms * dimension).reshape(terms, dimension)
        cumulative = self._densities.cumsum(-1) / _BINS + rows[..., None]
        drawn = rows[rng.integers(terms, size=count)]
        found = np.searchsorted(cumulative.ravel(), drawn + rng.random(drawn.shape))
        bins = np.clip(found - drawn * _BINS, 0, _BINS - 1)
        logs = [np.log(each)[np.arange(dimension), bins].sum(1) for each in self._densities]
        log_density = np.logaddexp.reduce(logs) - np.log(terms)
        low, high = self.problem.bounds.T
        points = low + (high - low) * (bins + rng.random(bins.shape)) / _BINS
        return points, np.exp(-log_density / 2)


def mass_sample(
    problem: Problem, expressions: Iterable[sympy.Expr], count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One draw from the `Density` of these expressions."""
    return Density(problem, expressions).sample(count, rng)
