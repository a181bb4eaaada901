"""Richardson extrapolation of the elliptic scheme over a sequence of graded grids."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import NdBSpline, make_interp_spline

from pdeloom.references.approximation import Approximation, Fields
from pdeloom.references.finite_differences.elliptic_form import EllipticForm
from pdeloom.references.finite_differences.elliptic_scheme import solve_on_grid
from pdeloom.references.finite_differences.graded_axis import GradedAxis
from pdeloom.references.finite_differences.patchwork import Block, Patchwork
from pdeloom.references.gauge import check_balance
from pdeloom.references.piecewise import inset, rounding

# The powers of h to cancel. The grading turns a re-entrant corner's 4/3, 8/3, … into 16/3, 32/3, ….
EXPONENTS = (2, 4, 6)
DEGREE = 7
# By dimension: the first grid has four times this many cells across the largest block.
COARSEST = {1: 8, 2: 2, 3: 1}
# Memory then stays near 1.5 GB. A complex problem gets half as many.
MAX_CELLS = {1: 500_000, 2: 600_000, 3: 120_000}


class Level(NamedTuple):
    axes: list[GradedAxis]
    values: np.ndarray
    imbalance: complex


def refinements(form: EllipticForm) -> Iterator[Approximation]:
    edges, problem = form.blocks.edges, form.problem
    blocks = list(map(tuple, np.argwhere(form.blocks.inside).tolist()))
    levels: list[Level] = []
    current: dict[Block, np.ndarray] = {}
    imbalance = 0.0
    for finished, axes in enumerate(_grids(form), start=1):
        levels = [*levels, Level(axes, *solve_on_grid(form, axes))][-len(EXPONENTS) - 1 :]
        previous, current = current, {block: _extrapolate(levels, block) for block in blocks}
        patches = {b: partial(_evaluate_patch, axes, b, _tensor_spline(current[b])) for b in blocks}
        patchwork = Patchwork(edges, patches, 1, levels[-1].values.dtype)
        shift = form.gauge.value - patchwork(form.gauge.point)[0, 0] if form.gauge else 0
        current = {block: values + shift for block, values in current.items()}
        before, imbalance = imbalance, abs(_weights(levels) @ [each.imbalance for each in levels])
        # The coarsest grids could all miss a narrow source, and so agree.
        if finished < 3:
            continue
        check_balance(before, imbalance)
        # Evenly spread probes can miss an error that sits at a corner; the graded cells cannot.
        unseen = _change(axes, previous, current) / 3 + sum(map(rounding, problem.axes, edges))
        yield Approximation(
            partial(_evaluate, patchwork, shift, problem.fields[0]), unseen=unseen + imbalance
        )


def _grids(form: EllipticForm) -> Iterator[list[GradedAxis]]:
    """Densities in the ratio 2, 3, 4, 6, 8, …, until memory or rounding forbids a finer grid."""
    inside, stated = form.blocks.inside, form.problem.axes
    max_cells = MAX_CELLS[inside.ndim] // (1 + form.problem.is_complex)
    for power, start in ((power, start) for power in count() for start in (2, 3)):
        density = start * 2**power * COARSEST[inside.ndim]
        axes = [
            GradedAxis(edges, axis.periodic, density, inside.size == 1)
            for edges, axis in zip(form.blocks.edges, stated, strict=True)
        ]
        cells = np.prod(np.meshgrid(*[axis.counts for axis in axes], indexing="ij"), axis=0)
        thinnest = np.array([np.diff(axis.nodes()).min() for axis in axes])
        if cells[inside].sum() > max_cells or any(thinnest < list(map(inset, stated))):
            return
        yield axes


def _extrapolate(levels: Sequence[Level], block: Block) -> np.ndarray:
    """The extrapolated solution at the finest level's nodes in one block.

    Only differences from the finest level are interpolated from the coarser grids. They are
    small, so the error of interpolating them is small twice over.
    """
    *coarser, finest = [
        values[tuple(axis.nodes_of(piece) for axis, piece in zip(axes, block, strict=True))]
        for axes, values, _ in levels
    ]
    result = finest
    for weight, values in zip(_weights(levels)[:-1], coarser, strict=True):
        difference = values - _resample(finest, _even_nodes(values))
        result = result + weight * _resample(difference, _even_nodes(finest))
    return result


def _weights(levels: Sequence[Level]) -> np.ndarray:
    densities = np.array([level.axes[0].density for level in levels])
    powers = np.array([0, *EXPONENTS])[: len(levels), None]
    return np.linalg.solve((densities[-1] / densities) ** powers, np.eye(len(levels))[0])


def _change(
    axes: Sequence[GradedAxis], previous: dict[Block, np.ndarray], current: dict[Block, np.ndarray]
) -> float:
    """The relative l2 difference of two solutions, by the midpoint rule on the current cells."""
    samples = []
    for block, values in current.items():
        middles = [(even[1:] + even[:-1]) / 2 for even in _even_nodes(values)]
        widths = [np.diff(a.nodes()[a.nodes_of(k)]) for a, k in zip(axes, block, strict=True)]
        weights = np.sqrt(reduce(np.multiply.outer, widths))
        samples.append(
            [(weights * _resample(v, middles)).ravel() for v in (previous[block], values)]
        )
    before, after = np.hstack(samples)
    return float(np.linalg.norm(after - before) / (np.linalg.norm(after) or 1))


def _even_nodes(values: np.ndarray) -> list[np.ndarray]:
    return [np.linspace(0, 1, size) for size in values.shape]


def _spline(values: np.ndarray, axis: int) -> Any:
    nodes = _even_nodes(values)[axis]
    return make_interp_spline(nodes, values, min(DEGREE, len(nodes) - 1), axis=axis)


def _resample(values: np.ndarray, positions: Sequence[np.ndarray]) -> np.ndarray:
    for axis, even in enumerate(positions):
        values = _spline(values, axis)(even)
    return values


def _tensor_spline(values: np.ndarray) -> Any:
    """The interpolant of a block's nodal values, in the evenly spaced coordinates."""
    splines = []
    for axis in range(values.ndim):
        splines.append(_spline(values, axis))
        values = np.moveaxis(splines[-1].c, 0, axis)
    return NdBSpline(tuple(each.t for each in splines), values, [each.k for each in splines])


def _evaluate_patch(
    axes: Sequence[GradedAxis], block: Block, spline: Any, points: np.ndarray
) -> np.ndarray:
    even = [axis.even_coordinate(k, x) for axis, k, x in zip(axes, block, points.T, strict=True)]
    return spline(np.stack(even, axis=1))[:, None]


def _evaluate(patchwork: Patchwork, shift: complex, field: str, points: np.ndarray) -> Fields:
    return {field: patchwork(points)[:, 0] + shift}
