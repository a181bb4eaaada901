"""The problems as a skilled user would give them to a peer, with every condition built in exactly.
So time is one more axis to them.

`m` has the elementary functions of one array library. `z` holds the coordinates and `n` the
network's outputs, each as a sequence. `d(field, *axes)` is a field or one of its derivatives.
"""

from math import exp, pi, prod, sinh, sqrt

import numpy as np
from scipy.stats import qmc


class Statement:
    bounds: tuple[tuple[float, float], ...]
    field_count = 1

    def points(self, count, seed):
        return qmc.scale(
            qmc.Sobol(len(self.bounds), rng=seed).random(count), *np.array(self.bounds).T
        )

    def inputs(self, m, z):
        ranges = zip(z, self.bounds, strict=True)
        return [(2 * x - low - high) / (high - low) for x, (low, high) in ranges]

    def anchored(self, evaluate, points):
        """The answer at these points, with any free constant fixed."""
        return evaluate(points)


class Burgers(Statement):
    """The peers are told where the shock forms: points crowd there, and each counts for less."""

    bounds = ((0, 1), (-1, 1))
    crowding = 4

    def points(self, count, seed):
        t, x = super().points(count, seed).T
        return np.c_[t, np.sinh(self.crowding * x) / sinh(self.crowding)]

    def fields(self, m, z, n):
        t, x = z
        return [-m.sin(pi * x) + t * (1 - x**2) * n[0]]

    def residuals(self, m, z, d):
        spacing = self.crowding * m.sqrt(z[1] ** 2 + sinh(self.crowding) ** -2)
        return [spacing * (d(0, 0) + d(0) * d(0, 1) - 0.01 / pi * d(0, 1, 1))]


class AllenCahn(Statement):
    """The initial value has a kink across the periodic ends, which "initial value + t × periodic
    network" would keep for ever. So the peers are given the heat equation's rounding of it."""

    bounds = ((0, 1), (-1, 1))
    diffusivity = 1e-3

    def start(self, m, z):
        t, x = z
        width = 2 * m.sqrt(self.diffusivity * t + 1e-30)
        s = (1 - abs(x)) / width
        return x**2 * m.cos(pi * x) + 2 * width * (m.exp(-(s**2)) / sqrt(pi) - s * m.erfc(s))

    def inputs(self, m, z):
        t, x = z
        return [2 * t - 1, m.cos(pi * x), m.sin(pi * x), self.start(m, z)]

    def fields(self, m, z, n):
        return [self.start(m, z) + z[0] * n[0]]

    def residuals(self, m, z, d):
        return [d(0, 0) - self.diffusivity * d(0, 1, 1) + 5 * (d(0) ** 3 - d(0))]


class Poisson(Statement):
    bounds = ((0, 1),) * 5

    def fields(self, m, z, n):
        return [prod(4 * x * (1 - x) for x in z) * n[0]]

    def residuals(self, m, z, d):
        source = len(z) * pi**2 * prod(m.sin(pi * x) for x in z)
        return [sum(d(0, axis, axis) for axis in range(len(z))) + source]


class Wave(Statement):
    bounds = ((0, 1), (0, 1))
    speed = 5

    def fields(self, m, z, n):
        t, x = z
        # A bounded ramp: under t², the network would have to span two orders of magnitude.
        ramp = m.tanh(2 * self.speed * t) ** 2
        return [m.sin(pi * x) + ramp * 4 * x * (1 - x) * n[0]]

    def residuals(self, m, z, d):
        return [d(0, 0, 0) / self.speed**2 - d(0, 1, 1)]


class Kovasznay(Statement):
    bounds = ((-0.5, 1), (-0.5, 1.5))
    field_count = 3
    reynolds = 20
    decay = reynolds / 2 - sqrt(reynolds**2 / 4 + 4 * pi**2)

    def fields(self, m, z, n):
        """Coons's blend of the four sides. At the top and bottom, u = 1 + exp(λx) and v = 0."""
        (left, right), _ = self.bounds
        (x, y), (a, b) = z, self.inputs(m, z)
        chord = ((1 - a) * exp(self.decay * left) + (1 + a) * exp(self.decay * right)) / 2
        u = 1 + m.exp(self.decay * x) - chord * (1 + m.cos(2 * pi * y))
        v = self.decay / (2 * pi) * chord * m.sin(2 * pi * y)
        bubble = (1 - a**2) * (1 - b**2)
        return [u + bubble * n[0], v + bubble * n[1], n[2]]

    def residuals(self, m, z, d):
        def momentum(i):
            viscous = (d(i, 0, 0) + d(i, 1, 1)) / self.reynolds
            return d(0) * d(i, 0) + d(1) * d(i, 1) + d(2, i) - viscous

        return [momentum(0), momentum(1), d(0, 0) + d(1, 1)]

    def anchored(self, evaluate, points):
        u, v, p = evaluate(points)
        return [u, v, p - evaluate(0 * points[:1])[2]]


STATEMENTS = {
    "burgers": Burgers(),
    "allen-cahn": AllenCahn(),
    "poisson-5d": Poisson(),
    "wave, c = 5": Wave(),
    "kovasznay": Kovasznay(),
}
