import numpy as np
import pytest
from scipy.optimize import curve_fit

import pdeloom
from pdeloom.errors import UnsupportedError

TIMES = np.linspace(0.05, 1, 20)


@pytest.fixture
def fitted(state, tmp_path):
    def fit(equation, initial, unknowns, readings, **data):
        path = tmp_path / "readings.csv"
        np.savetxt(
            path, np.column_stack([TIMES, readings]), delimiter=",", header="t,u", comments=""
        )
        keys = {"unknowns": unknowns, "data": {"file": str(path), **data}}
        problem = state(equation, "t", {"initial": initial}, **keys)
        return pdeloom.solve(problem, max_steps=400, device="cpu")

    return fit


def decay(t, start, rate):
    return start * np.exp(-rate * t)


def noisy(values, sigma=0.02):
    return values + np.random.default_rng(0).normal(0, sigma, len(values))


@pytest.mark.parametrize(
    ("guesses", "data"),
    [({"A": 1e-4, "k": 1e5}, {"sigma": 0.02}), ({"A": 300, "k": -1e-3}, {})],
)
def test_constants_and_errors_are_those_of_least_squares(fitted, tmp_path, guesses, data):
    """A is only in a condition, where a cached value would freeze it."""
    readings = noisy(decay(TIMES, 3, 2))
    solution = fitted("u_t = -k*u", "u = A", guesses, readings, **data)
    best, covariance = curve_fit(
        decay, TIMES, readings, [3, 2], np.full(20, 0.02), absolute_sigma=bool(data)
    )
    report, errors = solution.report, np.sqrt(covariance.diagonal())
    assert report.converged
    assert report.relative_l2 < 3e-5
    for name, value, error in zip("Ak", best, errors, strict=True):
        assert report.unknowns[name]["value"] == pytest.approx(value, abs=error / 10)
        assert report.unknowns[name]["std"] == pytest.approx(error, rel=0.02)
    solution.save(tmp_path / "run")
    rate = pdeloom.load_solution(tmp_path / "run").evaluate([[0.5]], {"k": "k"})["k"]
    assert rate == pytest.approx(report.unknowns["k"]["value"])


def test_constants_that_the_readings_cannot_tell_apart_are_named(fitted):
    unknowns = {"A": 1, "C": 1, "k": 1}
    report = fitted("C*u_t = -k*u", "u = A", unknowns, noisy(decay(TIMES, 3, 2))).report
    assert report.status == "unidentifiable"
    assert any("cannot tell C, k apart" in note for note in report.notes)
    assert [report.unknowns[name]["std"] is None for name in unknowns] == [False, True, True]


def test_an_understated_sigma_widens_the_errors(fitted):
    readings = noisy(decay(TIMES, 3, 2))
    report = fitted("u_t = -k*u", "u = 3", {"k": 1}, readings, sigma=1e-4).report
    assert abs(report.unknowns["k"]["value"] - 2) < 3 * report.unknowns["k"]["std"] < 0.1
    assert any("times sigma" in note for note in report.notes)


def test_an_extra_condition_fixes_a_constant_with_no_readings(state):
    problem = state(
        "u_xx = f", "x", {"x = 0": ["u = 0", "u_x = 0"], "x = 1": "u = 3"}, unknowns={"f": 1}
    )
    report = pdeloom.solve(problem, max_steps=100, device="cpu", score=False).report
    assert report.unknowns["f"]["value"] == pytest.approx(6, rel=1e-4)


def test_one_reading_for_one_constant_shows_no_noise(state, tmp_path):
    (path := tmp_path / "reading.csv").write_text("t,u\n1,0.5\n")
    keys = {"unknowns": {"k": 1}, "data": {"file": str(path)}}
    problem = state("u_t = -k*u", "t", {"initial": "u = 1"}, **keys)
    found = pdeloom.solve(problem, tol=1e-3, max_steps=400, device="cpu", score=False).report
    assert found.unknowns["k"] == {"value": pytest.approx(np.log(2), rel=1e-2), "std": None}


def test_an_unknown_that_places_a_jump_is_refused(fitted):
    with pytest.raises(UnsupportedError, match="where a jump lies"):
        fitted("u_t = where(t < s, 1, 0)", "u = 0", {"s": 0.5}, np.minimum(TIMES, 0.3))
