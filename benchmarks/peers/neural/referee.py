"""The one measure of error, and a peer's clock, which stands still while the peer is scored."""

import math
import time
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

_NUMPY = SimpleNamespace(**vars(np), erfc=np.vectorize(math.erfc))


class Key(NamedTuple):
    """The scoring points, their quadrature weights, and each true field at them."""

    points: np.ndarray
    weights: np.ndarray
    fields: np.ndarray

    def error(self, fields):
        """Relative l2, of the worst field."""
        # In a thousand dimensions the values are tiny, and only their ratios may be squared.
        sizes = np.abs(self.fields).max(1, keepdims=True)
        errors, true = (fields - self.fields) / sizes, self.fields / sizes
        return float(np.sqrt((errors**2 @ self.weights) / (true**2 @ self.weights)).max())


class Referee:
    def __init__(self, statement, key, target, limit, launched):
        self._statement, self._key, self._target, self._limit = statement, key, target, limit
        self._started = launched
        self.records = []
        """The seconds and the error, whenever that was the least so far."""
        self.seconds = 0.0

    @property
    def least_error(self):
        return self.records[-1][1] if self.records else math.inf

    @property
    def is_over(self):
        return self.least_error < self._target or self.seconds > self._limit

    def look(self, layers, input_scale):
        """Score a tanh network, given as (weights, bias) for each layer; say whether to stop."""
        self.seconds = time.time() - self._started

        def evaluate(points):
            values = input_scale * np.array(self._statement.inputs(_NUMPY, points.T))
            for number, (weights, bias) in enumerate(layers):
                values = weights @ (np.tanh(values) if number else values) + bias[:, None]
            return self._statement.fields(_NUMPY, points.T, values)

        error = self._key.error(self._statement.anchored(evaluate, self._key.points))
        if error < self.least_error:
            self.records.append((self.seconds, error))
        self._started = time.time() - self.seconds
        return self.is_over
