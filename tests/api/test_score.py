from dataclasses import replace

import numpy as np
import pytest

import pdeloom
from pdeloom import Dataset, InputError
from pdeloom.api.sameness import difference
from pdeloom.datasets import write_table
from pdeloom.metrics import relative_l2


def wave(t, x):
    return np.sin(np.pi * x) * np.cos(2 * np.pi * t)


def scattered(count, seed=0, factor=1.0):
    t, x = np.random.default_rng(seed).random((2, count))
    return Dataset({"t": t, "x": x}, {"u": factor * wave(t, x)}, is_grid=False)


@pytest.fixture(scope="module")
def stored():
    return replace(pdeloom.reference("wave-1d", grid={"t": 65, "x": 65}), evaluator=None)


@pytest.fixture(scope="module")
def solution():
    return pdeloom.solve("wave-1d", max_steps=2, score=False)


def test_a_solution_is_scored_unweighted_on_the_files_points(solution, tmp_path):
    t, x = np.array([0.1, 0.2, 0.9, 5.0, 0.3]), np.array([0.3, 0.31, 0.5, 0.5, 0.3])
    true = np.append(wave(t, x)[:4], np.nan)
    write_table(tmp_path / "data.csv", {"x": x, "uu": true, "tt": t})
    score = pdeloom.score(solution, tmp_path / "data.csv", {"u": "uu", "t": "tt"})
    expected = relative_l2(solution(t=t[:3], x=x[:3])["u"], true[:3])
    assert score["u"]["relative_l2"] == pytest.approx(expected)
    assert (score.points, score.skipped, score.same_problem) == (3, 2, None)
    assert ["outside" in score.notes[0], "missing" in score.notes[1]] == [True, True]


def test_a_dataset_of_another_problem_is_flagged(solution, stored):
    assert pdeloom.score(solution, stored).same_problem is True
    other = pdeloom.reference(pdeloom.load_problem("wave-1d", c=3), grid={"t": 5, "x": 5})
    score = pdeloom.score(solution, other)
    assert score.same_problem is False
    assert "c = 2 against 3" in score.notes[0]


def test_a_problem_is_the_same_however_it_is_written():
    def disc(equation="-lap(u) = k", k=1, radius=0.25, conditions=None):
        return pdeloom.Problem(
            fields=["u"],
            equations=[equation],
            parameters={"k": k},
            domain={"x": [0, 1], "y": [0, 1]},
            holes={"disc": {"center": 0.5, "radius": radius}},
            conditions=conditions or {"boundary": "u = 0"},
        )

    by_parts = {"boundary": "u = 0", "disc": "0 = u"}
    assert difference(disc(), disc("u_xx + u_yy = -k", "2/2", "1/4", by_parts)) is None
    assert "equations" in difference(disc(), disc(k=1.001))
    assert "domains" in difference(disc(), disc(radius=0.2501))
    assert "conditions" in difference(disc(), disc(conditions=by_parts | {"disc": "u = 1"}))


@pytest.mark.parametrize(("own_error", "is_near"), [(2e-4, True), (5e-5, False)])
def test_a_score_near_the_references_own_error_is_flagged(own_error, is_near):
    truth = replace(scattered(50), error_estimate=own_error)
    score = pdeloom.score(scattered(50, factor=1.001), truth)
    assert score.relative_l2 == pytest.approx(1e-3)
    assert score.near_reference_error is is_near
    assert bool(score.remarks) is is_near


def test_our_grid_is_interpolated_on_either_side_and_the_score_says_so(stored):
    for pair in [(scattered(200), stored), (stored, scattered(200))]:
        score = pdeloom.score(*pair)
        bound = float(score.notes[0].split("below ")[1].split(",")[0])
        assert (score.points, score.relative_l2 < bound < 1e-5) == (200, True)


def test_a_grid_within_another_needs_no_interpolation(stored):
    coarse = replace(pdeloom.reference("wave-1d", grid={"t": 9, "x": 17}), evaluator=None)
    score = pdeloom.score(stored, coarse)
    assert (score.points, score.notes) == (9 * 17, [])
    assert score.relative_l2 < 1e-14


def test_other_solvers_data_must_share_their_points():
    whole = scattered(100)
    axes = {name: values[::-3].astype(np.float32) for name, values in whole.axes.items()}
    part = Dataset(axes, {"u": 1.5 * whole.fields["u"][::-3]}, is_grid=False)
    assert pdeloom.score(part, whole).relative_l2 == pytest.approx(0.5)
    assert pdeloom.score(whole, part).relative_l2 == pytest.approx(1 / 3)
    with pytest.raises(InputError, match="different points"):
        pdeloom.score(scattered(100, seed=1), whole)


def test_one_part_of_a_complex_field_can_be_scored():
    axes = {"x": np.arange(3.0)}
    whole = Dataset(axes, {"h": np.full(3, 1 + 2j)}, is_grid=True)
    part = Dataset(axes, {"h.im": np.full(3, 3.0)}, is_grid=True)
    assert pdeloom.score(part, whole)["h.im"]["relative_l2"] == pytest.approx(0.5)
    assert list(pdeloom.score(whole, whole).fields) == ["h"]


def test_sides_that_cannot_be_compared_are_refused(solution):
    far = Dataset({"t": [7.0], "x": [7.0]}, {"u": [1.0]}, is_grid=False)
    for against, expected in [
        (far, "lies in the domain"),
        ("poisson-1d", "axes differ"),
        (replace(far, fields={"v": [1.0]}), "No field is shared"),
        (solution, "is neither"),
    ]:
        with pytest.raises(InputError, match=expected):
            pdeloom.score(solution, against)


@pytest.mark.parametrize(
    ("problem", "file", "mapping"),
    [
        ("burgers", "raissi-pinns/burgers_shock.mat", {"u": "usol"}),
        ("burgers", "pinnacle/burgers1d.dat", {}),
        ("allen-cahn", "raissi-pinns/AC.mat", {"u": "uu", "t": "tt"}),
        ("schrodinger", "raissi-pinns/NLS.mat", {"h": "uu", "t": "tt"}),
        ("airfoil", "hard-constraint/case2_airfoil.txt", {}),
        ("cavity.toml", "pinnacle/lid_driven_a4.dat", {}),
        ("four-holes.toml", "pinnacle/poisson1_cg_data.dat", {}),
    ],
)
def test_a_run_is_scored_against_each_published_file(published, examples, problem, file, mapping):
    source = examples / problem if problem.endswith(".toml") else problem
    untrained = pdeloom.solve(source, max_steps=0, score=False)
    score = pdeloom.score(untrained, published / file, mapping)
    assert tuple(score.fields) == untrained.problem.fields
    assert score.skipped < 0.2 * score.points
    assert score.relative_l2 > 0.01
