"""Short waves, which a network finds only if its first layer starts with waves as short."""

import math

import numpy as np

from pdeloom.problems import Problem, evaluate
from pdeloom.problems.density import FEW_AXES, drivers
from pdeloom.solvers.enrichment.local import characteristic_roots

SHORT = 10.0
"""Waves are short if they turn through this many radians in half an axis."""

_PROBES = 32
_LINE_POINTS = 1024


def free_waves(problem: Problem) -> np.ndarray:
    """The steady equations' undamped waves, in radians per half axis, shaped (place, axis)."""
    found = np.zeros((_PROBES, len(problem.axes)))
    if problem.time or len(problem.axes) > FEW_AXES:
        return found
    points = problem.sample(_PROBES, np.random.default_rng(0), "lattice")
    for axis in problem.space:
        column = found[:, problem.axes.index(axis)]
        for roots in characteristic_roots(problem, axis, points, {}, feels_the_box=False):
            free = np.abs(roots.imag) * (np.abs(roots.imag) >= 3 * np.abs(roots.real))
            column[:] = np.maximum(
                column, np.resize(free.max(1), _PROBES) * (axis.high - axis.low) / 2
            )
    return found


def has_short_free_waves(problem: Problem) -> bool:
    return bool(free_waves(problem).max() >= SHORT)


def driven_waves(problem: Problem) -> np.ndarray:
    """The same for the sources and initial values, from their changes of sign, shaped (axis,)."""
    found = np.zeros(len(problem.axes))
    if len(problem.axes) > FEW_AXES:
        return found
    point = problem.sample(1, np.random.default_rng(0), "uniform")
    for axis in problem.space:
        number, line = problem.axes.index(axis), np.repeat(point, _LINE_POINTS, 0)
        line[:, number] = np.linspace(axis.low, axis.high, _LINE_POINTS)
        for each in (each for each in drivers(problem) if axis.symbol in each.free_symbols):
            values = np.real(evaluate(each, problem.bind(line)))
            signs = np.sign(values[np.abs(values) > np.abs(values).max() / 10])
            found[number] = max(found[number], np.count_nonzero(np.diff(signs)) * math.pi / 2)
    return found


def shortest_waves(problem: Problem) -> float:
    return float(max(np.linalg.norm(free_waves(problem), axis=1).max(), *driven_waves(problem)))


def wavevectors(problem: Problem, count: int, rng: np.random.Generator) -> np.ndarray:
    """Shaped (count, axis): free waves in all directions, and some of every longer length."""
    free, driven = free_waves(problem), driven_waves(problem)
    directions = rng.normal(size=(count, len(driven))) * free.any(0)
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-300)
    vectors = free[rng.integers(len(free), size=count)] * directions
    others = count if free.max() < SHORT else count // (2 if driven.max() >= SHORT else 4)
    reach = np.maximum(np.maximum(free.max(0), driven), 2)
    vectors[:others] = rng.uniform(-1.1, 1.1, (others, len(reach))) * reach
    return vectors + rng.normal(scale=0.3, size=vectors.shape)
