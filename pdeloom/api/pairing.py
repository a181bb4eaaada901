"""Two datasets brought onto the same points."""

import math
from dataclasses import dataclass

import numpy as np

from pdeloom.api.comparison import has_values
from pdeloom.datasets import Dataset
from pdeloom.datasets.dataset import Arrays
from pdeloom.errors import InputError
from pdeloom.metrics import worst_relative_l2

_SAME_PLACE = 1e-6
"""Relative to an axis's length. It allows for coordinates saved in single precision."""
_ON_A_NODE = 1e-12


@dataclass
class Pair:
    """Both sides' fields at `coordinates`."""

    coordinates: Arrays
    predicted: Arrays
    true: Arrays
    note: str | None = None


def pair_up(answer: Dataset, against: Dataset) -> Pair:
    """On their shared points, or else on one's points, if the other is a pdeloom grid."""
    (ours, predicted), (theirs, true) = answer.points(), against.points()
    if all(np.array_equal(ours[name], theirs[name]) for name in theirs):
        return Pair(theirs, predicted, true)
    if smooth := [each for each in (against, answer) if each.solver and _is_smooth(each)]:
        finest = max(smooth, key=lambda each: math.inf if each.evaluator else math.prod(each.shape))
        at = ours if finest is against else theirs
        values = finest(**at)
        pair = Pair(at, predicted, values) if finest is against else Pair(at, values, true)
        if change := _change_on_half_the_grid(finest, at, values):
            pair.note = (
                f"The points differ, so the {'reference' if finest is against else 'scored'} data "
                "were interpolated from their grid, and the score includes that error. It is "
                f"likely to be below {change:.0e}, which is what leaving out every other node adds."
            )
        return pair
    if (rows := _rows_of(theirs, among=ours)) is not None:
        return Pair(theirs, {name: values[rows] for name, values in predicted.items()}, true)
    if (rows := _rows_of(ours, among=theirs)) is not None:
        return Pair(ours, predicted, {name: values[rows] for name, values in true.items()})
    raise InputError(
        "The two sets of data lie on different points, and neither is a pdeloom dataset on a grid,"
        " which could be interpolated. Score each against the problem instead."
    )


def _is_smooth(dataset: Dataset) -> bool:
    return dataset.is_grid or dataset.evaluator is not None


def _change_on_half_the_grid(dataset: Dataset, at: Arrays, values: Arrays) -> float:
    """A generous bound on the error of interpolation; zero if there was none to do."""
    if dataset.evaluator:
        return 0.0
    between = np.any([_is_between(at[name], nodes) for name, nodes in dataset.axes.items()], 0)
    if not (between & has_values(values)).any():
        return 0.0
    kept = {name: np.unique([*range(0, len(x), 2), len(x) - 1]) for name, x in dataset.axes.items()}
    coarse = Dataset(
        {name: nodes[kept[name]] for name, nodes in dataset.axes.items()},
        {name: field[np.ix_(*kept.values())] for name, field in dataset.fields.items()},
        is_grid=True,
    )(**at)
    usable = has_values(coarse) & has_values(values)
    if not usable.any():
        return 1.0
    return worst_relative_l2(
        {name: np.where(between, coarse[name], values[name])[usable] for name in values},
        {name: values[name][usable] for name in values},
    )


def _is_between(coordinates: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    place = np.interp(coordinates, np.sort(nodes), np.arange(len(nodes)))
    return np.abs(place - place.round()) > _ON_A_NODE * len(nodes)


def _rows_of(points: Arrays, among: Arrays) -> np.ndarray | None:
    """Where each point is found among the others, or None unless all of them are."""
    from scipy.spatial import KDTree

    wanted, held = (np.column_stack([each[name] for name in points]) for each in (points, among))
    lengths = np.ptp(held, axis=0)
    lengths = np.where(lengths > 0, lengths, np.abs(held[0]) + (held[0] == 0))
    distances, rows = KDTree(held / lengths).query(
        wanted / lengths, p=np.inf, distance_upper_bound=_SAME_PLACE
    )
    return rows if np.isfinite(distances).all() else None
