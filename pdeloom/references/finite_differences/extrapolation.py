"""Richardson extrapolation of the elliptic scheme over a sequence of graded grids."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from scipy.interpolate import NdBSpline, make_interp_spline

from pdeloom.references.approximation import Approximation, Fields
from pdeloom.references.finite_differences.elliptic_form import EllipticForm
from pdeloom.references.finite_differences.elliptic_scheme import solve_on_grid
from pdeloom.references.finite_differences.graded_axis import GradedAxis
from pdeloom.references.finite_differences.patchwork import Block, Patchwork
from pdeloom.references.piecewise import inset, rounding

# The powers of h to cancel. The grading turns a re-entrant corner's 4/3, 8/3, … into 16/3, 32/3, ….
EXPONENTS = (2, 4, 6)
DEGREE = 7
# By dimension: the first grid has four times this many cells across the largest block.
COARSEST = {1: 8, 2: 2, 3: 1}
# The sparse factors then stay below about 1 GB.
MAX_CELLS = {1: 500_000, 2: 600_000, 3: 120_000}

Level = tuple[list[GradedAxis], np.ndarray]


def refinements(form: EllipticForm) -> Iterator[Approximation]:
    blocks, problem = form.blocks, form.problem
    unseen = sum(map(rounding, problem.axes, blocks.edges))
    levels: list[Level] = []
    for finished, axes in enumerate(_grids(form), start=1):
        levels = [*levels, (axes, solve_on_grid(form, axes))][-len(EXPONENTS) - 1 :]
        # The coarsest grids could all miss a narrow source, and so agree.
        if finished < 3:
            continue
        patches = {
            block: partial(_evaluate_patch, axes, block, _extrapolate(levels, block))
            for block in map(tuple, np.argwhere(blocks.inside).tolist())
        }
        patchwork = Patchwork(blocks.edges, patches, 1, levels[-1][1].dtype)
        yield Approximation(partial(_evaluate, patchwork, problem.fields[0]), unseen=unseen)


def _grids(form: EllipticForm) -> Iterator[list[GradedAxis]]:
    """Densities in the ratio 2, 3, 4, 6, 8, …, until memory or rounding forbids a finer grid."""
    inside, stated = form.blocks.inside, form.problem.axes
    for power, start in ((power, start) for power in count() for start in (2, 3)):
        density = start * 2**power * COARSEST[inside.ndim]
        axes = [
            GradedAxis(edges, axis.periodic, density, inside.size == 1)
            for edges, axis in zip(form.blocks.edges, stated, strict=True)
        ]
        cells = np.prod(np.meshgrid(*[axis.counts for axis in axes], indexing="ij"), axis=0)
        thinnest = np.array([np.diff(axis.nodes()).min() for axis in axes])
        if cells[inside].sum() > MAX_CELLS[inside.ndim] or any(thinnest < list(map(inset, stated))):
            return
        yield axes


def _extrapolate(levels: Sequence[Level], block: Block) -> Any:
    """The spline of the extrapolated solution in one block, in the evenly spaced coordinates.

    Only differences from the finest level are interpolated from the coarser grids. They are
    small, so the error of interpolating them is small twice over.
    """
    *coarser, finest = [
        values[tuple(axis.nodes_of(piece) for axis, piece in zip(axes, block, strict=True))]
        for axes, values in levels
    ]
    steps = np.array([levels[-1][0][0].density / axes[0].density for axes, _ in levels])
    powers = np.array([0, *EXPONENTS])[: len(levels), None]
    weights = np.linalg.solve(steps**powers, np.eye(len(levels))[0])
    result = finest
    for weight, values in zip(weights[:-1], coarser, strict=True):
        result = result + weight * _resample(values - _resample(finest, values.shape), finest.shape)
    knots, degrees = [], []
    for axis in range(result.ndim):
        spline = _spline(result, axis)
        result = np.moveaxis(spline.c, 0, axis)
        knots.append(spline.t)
        degrees.append(spline.k)
    return NdBSpline(tuple(knots), result, degrees)


def _spline(values: np.ndarray, axis: int) -> Any:
    size = values.shape[axis]
    return make_interp_spline(np.linspace(0, 1, size), values, min(DEGREE, size - 1), axis=axis)


def _resample(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    for axis, size in enumerate(shape):
        values = _spline(values, axis)(np.linspace(0, 1, size))
    return values


def _evaluate_patch(
    axes: Sequence[GradedAxis], block: Block, spline: Any, points: np.ndarray
) -> np.ndarray:
    even = [axis.even_coordinate(k, x) for axis, k, x in zip(axes, block, points.T, strict=True)]
    return spline(np.stack(even, axis=1))[:, None]


def _evaluate(patchwork: Patchwork, field: str, points: np.ndarray) -> Fields:
    return {field: patchwork(points)[:, 0]}
