"""A cubic spline through points of the plane, and the curves that are stretches of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pdeloom.geometry.arrays import blocks, to_points
from pdeloom.geometry.curves import Curve, Projection, dot
from pdeloom.geometry.pieces import Sample

_SEARCH_NODES = 64
_CELLS_PER_KNOT = 8


class Cubic:
    """The not-a-knot spline z(t) through complex points, with t the length along their chords.

    SciPy has this too, but importing it would take half of the second that `check` may use.
    """

    def __init__(self, z: np.ndarray) -> None:
        step = np.abs(np.diff(z))
        slope = np.diff(z) / step
        inner = np.arange(1, len(z) - 1)
        system = np.zeros((len(z), len(z)))
        system[inner, inner - 1], system[inner, inner + 1] = step[:-1], step[1:]
        system[inner, inner] = 2 * (step[:-1] + step[1:])
        system[0, :3] = step[1], -step[0] - step[1], step[0]
        system[-1, -3:] = step[-1], -step[-2] - step[-1], step[-2]
        bend = np.linalg.solve(system, np.pad(6 * np.diff(slope), 1))
        self.knots = np.concatenate([[0], np.cumsum(step)])
        self._coefficients = (
            z[:-1],
            slope - step * (2 * bend[:-1] + bend[1:]) / 6,
            bend[:-1] / 2,
            np.diff(bend) / (6 * step),
        )

    def __call__(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """z, dz/dt and d²z/dt²."""
        cell = np.searchsorted(self.knots[1:-1], t)
        a, b, c, d = (coefficient[cell] for coefficient in self._coefficients)
        h = (t - self.knots[cell]).astype(complex)
        top = d * h
        middle = c + top
        return a + h * (b + h * middle), b + h * (2 * middle + top), 2 * middle + 4 * top


@dataclass(eq=False)
class Spline(Curve):
    """A cubic from t = `first` to `last`. It must not double back close to itself."""

    cubic: Cubic
    first: float
    last: float

    @cached_property
    def _nodes(self) -> np.ndarray:
        """Rising values of t that hold the knots, so that z is a polynomial between them."""
        low, high = sorted([self.first, self.last])
        knots = self.cubic.knots
        ends = np.concatenate([[low], knots[(low < knots) & (knots < high)], [high]])
        return _resample(ends, _CELLS_PER_KNOT * (len(ends) - 1) + 1)

    @cached_property
    def _quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        """z and dz at three Gauss points in each cell, which integrate the area exactly."""
        half = np.diff(self._nodes)[:, None] / 2
        z, velocity, _ = self.cubic(
            self._nodes[:-1, None] + half * (1 + np.sqrt(0.6) * np.array([-1, 0, 1]))
        )
        return z, velocity * half * np.array([5, 8, 5]) / 9

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(np.abs(self._quadrature[1]).sum(axis=1))])

    @property
    def _direction(self) -> int:
        return 1 if self.last > self.first else -1

    @property
    def measure(self) -> float:
        return float(self._lengths[-1])

    @property
    def probes(self) -> np.ndarray:
        return self._s_at(self._nodes[:: 2 * self._direction])

    @cached_property
    def bounds(self) -> np.ndarray:
        # From the outermost nodes, Newton's method finds where x or y turns.
        z = self.cubic(self._nodes)[0]
        t = self._nodes[[z.real.argmin(), z.real.argmax(), z.imag.argmin(), z.imag.argmax()]]
        axes = np.array([1, 1, 1j, 1j])
        found = [z]
        for _ in range(4):
            _, velocity, bend = self.cubic(t)
            curving = dot(bend, axes)
            step = np.divide(dot(velocity, axes), curving, out=np.zeros(4), where=curving != 0)
            t = np.clip(t - step, self._nodes[0], self._nodes[-1])
            found.append(self.cubic(t)[0])
        points = to_points(np.concatenate(found))
        return np.column_stack([points.min(axis=0), points.max(axis=0)])

    def moment(self, origin: np.ndarray) -> float:
        z, dz = self._quadrature
        return float(self._direction * dot(z - complex(*origin), -1j * dz).sum())

    def trace(self, s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z, velocity, _ = self.cubic(self._t_at(s))
        return z, self._normal(velocity)

    def project(self, z: np.ndarray) -> Projection:
        t = self.nearest(z)
        foot, velocity, _ = self.cubic(t)
        return Projection(self._s_at(t), z - foot, self._normal(velocity))

    def between(self, first: float, last: float) -> Self:
        return type(self)(self.cubic, *self._t_at(np.array([first, last])).tolist())

    @classmethod
    def draw(
        cls,
        pieces: Sequence[Self],
        which: np.ndarray,
        along: np.ndarray,
        rng: np.random.Generator,
        method: str,
    ) -> Sample:
        traces = [piece.trace(along[which == index]) for index, piece in enumerate(pieces)]
        z, normal = np.concatenate(traces, axis=1)
        return to_points(z), to_points(normal)

    def _normal(self, velocity: np.ndarray) -> np.ndarray:
        return velocity * (-1j * self._direction / np.abs(velocity))

    def _t_at(self, s: np.ndarray) -> np.ndarray:
        share = s if self._direction > 0 else 1 - s
        return np.interp(share * self.measure, self._lengths, self._nodes)

    def _s_at(self, t: np.ndarray) -> np.ndarray:
        share = np.interp(t, self._nodes, self._lengths) / self.measure
        return share if self._direction > 0 else 1 - share

    @cached_property
    def _search(self) -> tuple[np.ndarray, complex, np.ndarray]:
        """Nodes, an origin, and the matrix that takes (x, y, 1) to their squared distances.

        A point's own |z|² is left out, since it does not change which node is nearest.
        """
        t = _resample(self._nodes, _SEARCH_NODES)
        z = self.cubic(t)[0]
        relative = z - z[0]
        return t, z[0], np.array([-2 * relative.real, -2 * relative.imag, np.abs(relative) ** 2])

    def nearest(self, z: np.ndarray) -> np.ndarray:
        """The t of the nearest point: from the nearest node, Newton's method on (z(t) − z)·z'."""
        nodes, origin, matrix = self._search
        lifted = np.column_stack([z.real - origin.real, z.imag - origin.imag, np.ones(len(z))])
        node = np.empty(len(z), dtype=int)
        for rows in blocks(len(z), _SEARCH_NODES):
            node[rows] = (lifted[rows] @ matrix).argmin(axis=1)
        t = nodes[node]
        low, high = nodes.take(node - 1, mode="clip"), nodes.take(node + 1, mode="clip")
        moving = np.arange(len(z))
        for _ in range(30):
            before = t[moving]
            foot, velocity, bend = self.cubic(before)
            gap = foot - z[moving]
            # |z'| is about 1; the floor keeps the step downhill beyond a centre of curvature.
            slope = np.maximum(dot(velocity, velocity) + dot(gap, bend), 0.05)
            t[moving] = after = np.clip(
                before - dot(gap, velocity) / slope, low[moving], high[moving]
            )
            moving = moving[np.abs(after - before) > 1e-9 * self.cubic.knots[-1]]
            if not len(moving):
                break
        return t


def _resample(values: np.ndarray, count: int) -> np.ndarray:
    """`count` values, as dense in each place as the given ones are."""
    return np.interp(np.linspace(0, len(values) - 1, count), np.arange(len(values)), values)
