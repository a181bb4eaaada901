import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch

from pdeloom.errors import InputError
from pdeloom.metrics import mae, mape, max_error, relative_l2, score_fields, wmape
from pdeloom.metrics import worst_relative_l2 as worst

METRICS = [relative_l2, max_error, mae, mape, wmape]
PREDICTED, TRUE = [4, -4, 9], [3, -4, 12]
BY_HAND = [10**0.5 / 13, 3, 4 / 3, 7 / 36, 4 / 19]


def scores(predicted, true, **options):
    return [metric(predicted, true, **options) for metric in METRICS]


@pytest.mark.parametrize(
    "convert",
    [
        list,
        np.int8,
        np.float32,
        lambda v: np.exp(0.7j) * np.array(v),
        lambda v: torch.tensor(v, dtype=torch.float32, requires_grad=True),
        lambda v: torch.tensor(v, dtype=torch.bfloat16),
        lambda v: (1j * torch.tensor(v)).conj(),
    ],
)
def test_every_kind_of_input_is_scored_in_float64(convert):
    assert scores(convert(PREDICTED), convert(TRUE)) == pytest.approx(BY_HAND, rel=1e-14)


def test_unsigned_integers_do_not_wrap():
    assert mae(np.uint8([1]), np.uint8([200])) == 199


@pytest.mark.parametrize("scale", [1e200, 1e-200, 1e307])
def test_extreme_values_neither_overflow_nor_underflow(scale):
    found = scores(scale * np.array(PREDICTED), scale * np.array(TRUE), weights=[scale] * 3)
    assert found / np.array([1, scale, scale, 1, 1]) == pytest.approx(BY_HAND, rel=1e-14)


def test_whole_weights_act_as_repeats_across_blocks():
    rng = np.random.default_rng(0)
    predicted, true = rng.normal(size=(2, 100_000)) * np.linspace(1, 50, 100_000)
    weights = np.sort(rng.integers(0, 5, 100_000))
    error, size = np.abs(np.repeat([predicted - true, true], weights, axis=1))
    plain = [np.sqrt(error @ error / (size @ size)), error.max(), error.mean()]
    plain += [(error / size).mean(), error.sum() / size.sum()]
    assert scores(predicted, true, weights=weights) == pytest.approx(plain, rel=1e-12)


def test_mask_hides_nan():
    found = scores([*PREDICTED, np.nan], [*TRUE, 0], mask=[True, True, True, False])
    assert found == pytest.approx(BY_HAND)


def test_memory_is_bounded_for_any_layout():
    true = np.ones((2000, 2000), dtype=np.float32)
    predicted = (2 * true).T
    tracemalloc.start()
    error = relative_l2(predicted, true)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error == 1
    assert peak < true.nbytes / 4


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("predicted", "options", "message"),
    [
        (np.ones((3, 1)), {}, r"\(3, 1\).*\(3,\)"),
        ([1, np.nan, 1], {}, "`predicted` holds NaN"),
        ([1, np.inf, 1], {}, "infinite"),
        (["a", "b", "c"], {}, "numbers"),
        ([], {}, "empty"),
        (np.ma.array(PREDICTED, mask=[0, 1, 0]), {}, "masked array"),
        (PREDICTED, {"weights": [1, -1, 1]}, "negative"),
        (PREDICTED, {"mask": [0, 1, 2]}, "boolean"),
        (PREDICTED, {"mask": [False] * 3}, "No point"),
    ],
)
def test_bad_input_is_named(metric, predicted, options, message):
    with pytest.raises(InputError, match=message):
        metric(predicted, TRUE, **options)


@pytest.mark.parametrize("metric", [relative_l2, mape, wmape])
def test_zero_reference_is_refused(metric):
    with pytest.raises(InputError, match="zero"):
        metric([1, 1], [0, 0])


@pytest.mark.parametrize("zero", [0, 1e-16])
def test_zero_field_is_measured_against_the_largest(zero):
    predicted, true = {"u": PREDICTED, "v": [0, 0, 6.5]}, {"u": TRUE, "v": [zero] * 3}
    table = score_fields(predicted, true)
    assert list(table["u"].values()) == pytest.approx(BY_HAND)
    assert table["v"]["relative_l2"] == worst(predicted, true) == pytest.approx(0.5)
    assert table["v"]["mape"] is None


def test_mape_is_none_at_another_tools_rounded_zero():
    assert score_fields({"u": [1, 0.1]}, {"u": [1, -4.7e-15]})["u"]["mape"] is None


def test_missing_field_is_named():
    with pytest.raises(InputError, match="Did you mean 'T'"):
        worst({"T": [1]}, {"t": [1]})


def test_import_needs_only_numpy():
    code = "import sys, pdeloom.metrics; print({'torch', 'scipy', 'sympy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
