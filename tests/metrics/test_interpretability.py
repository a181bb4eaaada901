import numpy as np
import pytest
from scipy.linalg import subspace_angles

from pdeloom.errors import InputError
from pdeloom.metrics import subspace_alignment, svd_factors, variable_interpretability

X = np.linspace(0, 1, 40)


@pytest.mark.parametrize(("r", "s"), [(1, 1), (6, 2), (2, 5)])
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_agrees_with_scipy(r, s, imaginary):
    rng = np.random.default_rng(r)
    a, b = (rng.normal(size=(30, n)) + imaginary * rng.normal(size=(30, n)) for n in (r, s))
    expected = np.mean(np.cos(subspace_angles(a - a.mean(0), b - b.mean(0))) ** 2)
    scaled = (a + 7) * np.logspace(-200, 200, r)
    assert subspace_alignment(scaled, b) == pytest.approx((expected, r, s), rel=1e-10)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_constant_and_dependent_columns_add_nothing(dtype):
    noisy_one = np.sin(9 * X) ** 2 + np.cos(9 * X) ** 2
    learned = np.column_stack([X, 0 * X, 0 * X + 0.1, noisy_one, 3 * X + 1, X / 7 + 100])
    target = np.sin(5 * X)
    expected = np.corrcoef(X, target)[0, 1] ** 2
    found = subspace_alignment(learned.astype(dtype), target)
    assert found == pytest.approx((expected, 1, 1), rel=1e-5)


def test_a_large_offset_neither_hides_nor_invents_a_direction():
    learned = np.column_stack([1e10 + X, 3e10 - X])
    assert subspace_alignment(learned, X) == pytest.approx((1, 1, 1))


@pytest.mark.parametrize("constant", [0, 0.1])
def test_constants(constant):
    assert subspace_alignment(0 * X + constant, X) == (0, 0, 1)
    with pytest.raises(InputError, match="no variation"):
        variable_interpretability(X, 0 * X + constant)


@pytest.mark.parametrize(("learned", "message"), [(X[None], "rows"), (X * np.nan, "NaN")])
def test_bad_input_is_named(learned, message):
    with pytest.raises(InputError, match=message):
        variable_interpretability(learned, X)


def test_svd_factors_span_the_terms_that_hold_the_energy():
    t = np.linspace(0, 1, 25)
    terms = [(np.exp(3j * k * t), np.sin(k * np.pi * X)) for k in (1, 2, 3)]
    values = sum(size * np.outer(*term) for size, term in zip([1, 0.5, 1e-4], terms, strict=True))
    for axis, factor in enumerate(svd_factors(values)):
        leading = np.column_stack([term[axis] for term in terms[:2]])
        assert subspace_alignment(leading, factor) == pytest.approx((1, 2, 2), abs=1e-6)
    assert [factor.shape for factor in svd_factors(values, energy=1)] == [(25, 3), (40, 3)]
