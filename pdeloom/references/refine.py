"""The driver that all reference solvers share: refine, measure the change, stop in time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pdeloom.errors import UnsupportedError
from pdeloom.metrics import worst_relative_l2
from pdeloom.references.approximation import Approximation, Fields

ROUNDING = 1e-14
"""No error estimate is smaller than this."""

# A change that falls faster than this from one level to the next is taken for an accident.
FASTEST_RATE = 1 / 256
SLOWEST_RATE = 0.9
GRACE = 3.0
"""Seconds past the time limit that a level may run if there is no result yet."""


def refine(
    levels: Iterator[Approximation | None],
    probes: Sequence[np.ndarray],
    tol: float,
    time_limit: float,
) -> Approximation:
    """The finest level worth computing, with its error set: the worst over the sets of `probes`.

    A level that is not finite, as when a coarse time step blows up, is passed over. A level is
    not begun if it is predicted to end after the time limit, unless an estimate still needs it.
    A solver may also yield None in the midst of a level, which is dropped if time is up.
    """
    clock = _Clock(time_limit)
    points = np.concatenate(probes)
    owners = np.repeat(np.arange(len(probes)), list(map(len, probes)))
    # The other sets count a little in each, for a grid may meet the solution only at its zeros.
    weightings = [np.where(owners == index, 1, 1e-6) for index in range(len(probes))]
    best: Approximation | None = None
    previous: Fields | None = None
    changes: list[float] = []
    for level in levels:
        if level is None:
            if clock.is_up(grace=0 if best else GRACE):
                break
            continue
        with np.errstate(all="ignore"):
            values = level.evaluate(points) if level.error is None else None
            usable = all(np.isfinite(np.linalg.norm(field)) for field in (values or {}).values())
        if usable:
            if previous and values:
                changes.append(max(_change(previous, values, each) for each in weightings))
            previous = values
            error = level.error
            if error is None and changes:
                error = estimate_error(changes) + level.unseen
            if error is not None:
                best = replace(level, error=max(float(error), ROUNDING))
                trusted = level.error is not None or len(changes) >= 2
                if (trusted and error <= max(tol, ROUNDING)) or _has_stalled(changes, error):
                    break
        if not clock.allows_another() and (best is not None or not usable):
            break
    if best is None:
        raise UnsupportedError(
            "it found no finite solution whose error it could estimate: "
            "the solution may blow up, or need a longer time limit"
        )
    return best


def estimate_error(changes: Sequence[float]) -> float:
    """The error of the last level, from the changes between successive levels.

    Changes that shrink by a factor r leave r/(1 − r) times the last one still to come. The
    estimate is 1.5 times that, and at least a third of the last change, which keeps the true
    error within 3 times the estimate even if the convergence then slows to halving.
    """
    last = changes[-1]
    if len(changes) == 1:
        return 1.5 * last
    before = changes[-2]
    if max(last, before) <= 10 * ROUNDING:
        return last  # Rounding noise has no rate.
    rate = last / max(before, last / SLOWEST_RATE)
    return max(last, before * FASTEST_RATE) * max(1 / 3, 1.5 * rate / (1 - rate))


def _change(coarse: Fields, fine: Fields, weights: np.ndarray) -> float:
    if any(np.any(values) for values in fine.values()):
        return worst_relative_l2(coarse, fine, weights)
    return float(any(np.any(values) for values in coarse.values()))


def _has_stalled(changes: Sequence[float], error: float) -> bool:
    """Whether the changes, after falling to where rounding may matter, have ceased to fall."""
    return len(changes) >= 3 and error < 1e-9 and changes[-1] > changes[-3] / 2


class _Clock:
    """Predicts the time of the next level from the growth between the last two."""

    def __init__(self, limit: float) -> None:
        self._mark = time.monotonic()
        self._deadline = self._mark + limit
        self._last = 0.0

    def is_up(self, grace: float) -> bool:
        return time.monotonic() > self._deadline + grace

    def allows_another(self) -> bool:
        now = time.monotonic()
        spent = now - self._mark
        growth = min(max(spent / self._last, 2), 16) if self._last else 2
        self._mark, self._last = now, spent
        return now + growth * spent <= self._deadline
