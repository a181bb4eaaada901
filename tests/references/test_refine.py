import time
from itertools import count

import numpy as np
import pytest

from pdeloom.errors import UnsupportedError
from pdeloom.references.approximation import Approximation
from pdeloom.references.refine import ROUNDING, refine

POINTS = np.linspace(0, 1, 50)[:, None]


def off_by(error, **known):
    return Approximation(lambda points: {"u": np.full(len(points), 1.0 + error)}, **known)


def refined(levels, tol, time_limit=60.0):
    best = refine(iter(levels), [POINTS], tol, time_limit)
    return abs(best.evaluate(POINTS)["u"][0] - 1), best.error


@pytest.mark.parametrize("rate", [0.8, 0.5, 0.25, 1 / 16, -0.25, 1e-3])
def test_the_estimate_is_honest_at_any_rate(rate):
    true, stated = refined((off_by(0.1 * rate**k) for k in count()), 1e-7)
    assert true <= 1.01 * stated <= 1.01e-7


@pytest.mark.parametrize("hidden", 10.0 ** np.arange(-8, -2, 0.5))
def test_the_estimate_survives_a_slower_error_taking_over(hidden):
    true, stated = refined((off_by(0.1 / 16**k + hidden / 2**k) for k in count()), 1e-6)
    assert true <= 3 * stated


@pytest.mark.parametrize("errors", [[0.1, 0.1, 0.02], [0.4, 0.1, 0.1]])
def test_two_levels_that_agree_by_accident_do_not_stop_it(errors):
    true, _ = refined(map(off_by, errors + [0.01 / 4**k for k in range(20)]), 1e-6)
    assert true < 1e-6


def test_levels_that_blow_up_are_passed_over():
    errors = [np.nan, np.inf, 1e200] + [0.01 / 4**k for k in range(20)]
    true, stated = refined(map(off_by, errors), 1e-6)
    assert true <= stated <= 1e-6
    with pytest.raises(UnsupportedError, match="no finite solution"):
        refined(map(off_by, errors[:3]), 1e-6)


def test_a_missed_tolerance_shows_in_the_estimate():
    true, stated = refined(map(off_by, [0.16, 0.04, 0.01]), 1e-6)
    assert true <= stated <= 3 * true


def test_an_error_that_all_levels_share_is_counted():
    true, stated = refined([off_by(1e-3, unseen=1e-3)] * 3, 1e-6)
    assert stated == pytest.approx(true)


def test_it_stops_at_rounding_and_claims_no_less():
    noise = np.random.default_rng(0)
    assert refined((off_by(0.0) for _ in count()), 1e-20)[1] == ROUNDING
    assert refined((off_by(1e-12 * noise.normal()) for _ in count()), 1e-20)[1] < 1e-10


def test_the_worst_set_of_probes_decides():
    def wrong_at_zero(error):
        return Approximation(lambda points: {"u": 1 + error * (points[:, 0] == 0)})

    levels = (wrong_at_zero(0.1 / 4**k) for k in count())
    best = refine(levels, [POINTS[1:], POINTS[:1]], 1e-6, 60.0)
    assert best.evaluate(POINTS)["u"][0] - 1 <= best.error <= 1e-6


def test_time_limit(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def fourfold_dearer():
        for k in count():
            now[0] += 4**k
            yield off_by(0.1 / 4**k)

    def never_finishing():
        yield from map(off_by, [0.1, 0.025])
        while True:
            now[0] += 1
            yield None

    refined(fourfold_dearer(), 1e-12, time_limit=300)
    assert now[0] == 1 + 4 + 16 + 64
    assert refined(never_finishing(), 1e-12, time_limit=10)[0] == pytest.approx(0.025)
