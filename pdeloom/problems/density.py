"""Points where a function's mass lies.

In d dimensions a product such as Π sin(πxⱼ) has nearly all of its L2 norm in a fraction of the
box that falls exponentially with d. Uniform points miss it, in training and in scoring alike.
"""

from collections.abc import Iterable

import numpy as np
import sympy

from pdeloom.problems.evaluation import evaluate
from pdeloom.problems.problem import Problem
from pdeloom.problems.structure import separate

FEW_AXES = 4
"""Up to this many axes, uniform points are good enough."""

_BINS = 256
_MOST_TERMS = 128


class Density:
    """A mixture of product densities, each shaped like the square of a term of `expressions`."""

    def __init__(self, problem: Problem, expressions: Iterable[sympy.Expr]) -> None:
        self.problem = problem
        self._shapes = np.empty((0, len(problem.axes), _BINS))
        if len(problem.axes) <= FEW_AXES or not (problem.region and problem.region.is_box):
            return
        terms = [
            factors
            for expression in expressions
            for _, factors in separate(expression, problem.axis_names)
            if len(factors) > FEW_AXES
        ]
        if terms:
            stride = -(-len(terms) // _MOST_TERMS)
            self._shapes = np.array([self._shape(factors) for factors in terms[::stride]])

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points, and weights w such that the mean of (w·f)² estimates the domain's mean of f²."""
        if not len(self._shapes):
            return self.problem.sample(count, rng, "lattice"), np.ones(count)
        terms, dimension, _ = self._shapes.shape
        # Shifted by its row number, every cumulative distribution joins one sorted array.
        rows = np.arange(terms * dimension).reshape(terms, dimension)
        cumulative = self._shapes.cumsum(-1) / _BINS + rows[..., None]
        drawn = rows[rng.integers(terms, size=count)]
        found = np.searchsorted(cumulative.ravel(), drawn + rng.random(drawn.shape))
        bins = np.clip(found - drawn * _BINS, 0, _BINS - 1)
        logs = [np.log(shape)[np.arange(dimension), bins].sum(1) for shape in self._shapes]
        log_density = np.logaddexp.reduce(logs) - np.log(terms)
        low, high = self.problem.bounds.T
        points = low + (high - low) * (bins + rng.random(bins.shape)) / _BINS
        return points, np.exp(-log_density / 2)

    def _shape(self, factors: dict[str, sympy.Expr]) -> np.ndarray:
        """Per axis, a piecewise constant density with mean 1."""
        shape = np.ones((len(self.problem.axes), _BINS))
        for row, axis in zip(shape, self.problem.axes, strict=True):
            if axis.name in factors:
                nodes = axis.low + (axis.high - axis.low) * (np.arange(_BINS) + 0.5) / _BINS
                size = np.abs(evaluate(factors[axis.name], {axis.symbol: nodes}))
                if np.isfinite(size).all() and size.any():
                    row[:] = (size / size.max()) ** 2
        # A uniform share bounds the weights; about one coordinate in two points comes from it.
        uniform = 0.5 / len(shape)
        return (1 - uniform) * shape / shape.mean(1, keepdims=True) + uniform


def mass_sample(
    problem: Problem, expressions: Iterable[sympy.Expr], count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One draw from the `Density` of these expressions."""
    return Density(problem, expressions).sample(count, rng)
