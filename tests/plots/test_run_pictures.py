import math
from dataclasses import replace

import numpy as np
import pytest

from pdeloom.errors import InputError
from pdeloom.plots import picture_points, plot_run
from pdeloom.problems import Problem, load_problem
from pdeloom.solvers.fitting import fit
from pdeloom.solvers.results.report import Progress
from pdeloom.solvers.settings import Settings


@pytest.fixture(scope="module")
def mixture():
    settings = Settings(method="3d", experts=2, rank=2, max_steps=1, device="cpu")
    return fit(load_problem("burgers"), settings)


@pytest.fixture(scope="module")
def plain():
    return fit(load_problem("poisson-1d"), Settings(method="pinn", max_steps=1, device="cpu"))


def test_the_pictures_show_the_model_its_error_and_its_gates(mixture, drawn, tmp_path):
    calls = []

    def truth(points):
        calls.append(points)
        return {"u": mixture.evaluate(points)["u"] + 10 ** (points[:, 1] - 3)}

    paths = plot_run(mixture, tmp_path, truth)
    assert [path.stem for path in paths] == ["solution", "error", "gates", "factors", "convergence"]
    assert len(calls) == 1
    assert np.array_equal(calls[0], picture_points(mixture.problem))

    picture = drawn["solution"]
    t, x, values = picture.image(picture.panels[0])
    assert values == pytest.approx(mixture(t=t, x=x)["u"], abs=1e-9)
    (profile,) = picture.lines(picture.panels[1], "0.75")
    assert profile[:, 1] == pytest.approx(mixture(t=0.75, x=profile[:, 0])["u"], abs=1e-9)

    axes = drawn["error"].panel("error of u")
    errors = np.maximum(10 ** (x - 3), axes.images[0].norm.vmin)
    assert np.allclose(picture.image(axes)[2], errors)
    assert axes.images[0].norm(1e-3) == pytest.approx(0.5)
    assert "1.0e-02 in u" in drawn["error"].caption

    shares = [picture.image(drawn["gates"].panel(f"expert {k}"))[2].ravel() for k in (1, 2)]
    assert np.allclose(shares, mixture.gates(np.c_[t.ravel(), x.ravel()]))


def test_a_target_is_fitted_only_where_the_factors_span_it(mixture, drawn, tmp_path):
    nodes = mixture.problem.sample(200, np.random.default_rng(0))
    spanned = 3 - 5 * mixture.factors(nodes)["u"][1, 0, :, :1]
    targets = {"u": {"x": spanned, "t": np.sin(80 * nodes[:, :1])}}
    plot_run(mixture, tmp_path, targets=(nodes, targets))
    picture = drawn["factors"]

    def gap(title):
        (target,), (fitted,) = (picture.lines(picture.panel(title), n) for n in ("target", "fit"))
        assert (np.diff(target[:, 0]) >= 0).all()
        return np.abs(target - fitted).max()

    assert gap("u, expert 1 along x") < 1e-8
    assert gap("u, expert 2 along x") > 1e-4
    assert gap("u, expert 1 along t") > 0.5


def test_convergence_keeps_attempts_apart_and_shows_the_tolerance(plain, drawn, tmp_path):
    history = [
        Progress(1, 0.5, 0, 1.0, math.inf, 100),
        Progress(2, 1.0, 0, 0.1, 1e-2, 100),
        Progress(3, 4.0, 1, 0.5, 1e-2, 2000),
    ]
    report = replace(plain.report, estimated_error=1e-3, relative_l2=2e-3)
    plot_run(replace(plain, history=history, report=report), tmp_path)
    picture = drawn["convergence"]
    residuals, errors, _, errors_in_time = picture.panels
    assert picture.lines(residuals, "100")[0].tolist() == [[1, 1.0], [2, 0.1]]
    assert picture.lines(residuals, "2,000")[0].tolist() == [[3, 0.5]]
    assert picture.lines(errors_in_time, "estimated")[0].tolist() == [
        [1, 1e-2],
        [4, 1e-2],
        [4, 1e-3],
    ]
    assert picture.lines(errors, "true")[0].tolist() == [[3, 2e-3]]
    assert picture.lines(errors, "tolerance")[0][0, 1] == plain.settings.tol
    assert errors.get_ylim()[0] <= plain.settings.tol


def test_an_older_runs_pictures_do_not_stay(plain, tmp_path):
    for name in ("gates.png", "error.png", "mine.png"):
        (tmp_path / name).touch()
    plot_run(replace(plain, history=[]), tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.png", "solution.png"]


def test_an_error_of_zero_and_a_run_with_no_estimate_can_be_drawn(plain, drawn, tmp_path):
    report = replace(plain.report, estimated_error=math.inf)
    unjudged = replace(plain, report=report, history=[Progress(1, 0.0, 0, 1.0, math.inf, 9)])
    plot_run(unjudged, tmp_path, plain.evaluate)
    assert "0.0e+00 in u" in drawn["error"].caption
    assert [line.get_label() for line in drawn["convergence"].panels[1].lines] == ["tolerance"]


@pytest.mark.parametrize(
    ("truth", "message"), [(lambda x: {"u": x}, "shape"), (lambda x: {"v": x[:, 0]}, "none of")]
)
def test_a_truth_that_does_not_fit_is_refused(plain, tmp_path, truth, message):
    with pytest.raises(InputError, match=message):
        plot_run(plain, tmp_path, truth)


@pytest.mark.parametrize(
    ("name", "overrides", "most"),
    [
        ("airfoil", {}, 30_000),
        ("battery", {}, 30_000),
        ("heat-10d", {"d": 100}, 4_000),
        ("poisson-5d", {"d": 100}, 4_000),
    ],
)
def test_picture_points_are_inside_and_not_too_many(name, overrides, most):
    problem = load_problem(name, **overrides)
    points = picture_points(problem)
    assert most / 4 < len(points) <= most
    assert problem.contains(points).all()


def test_slices_avoid_the_planes_where_low_modes_vanish():
    points = picture_points(load_problem("poisson-5d"))
    for mode in (1, 2, 3, 4):
        assert np.abs(np.sin(mode * np.pi * points).prod(1)).max() > 0.05


def test_slices_meet_a_domain_whose_middle_is_empty():
    shell = Problem(
        fields=["u"],
        equations=["lap(u) = 1"],
        domain={"x": {"range": [0, 1], "count": 8}},
        holes={"core": {"center": 0.5, "radius": 0.9}},
        conditions={"boundary": "u = 0"},
    )
    points = picture_points(shell)
    assert len(points) > 100
    assert (np.linalg.norm(points - 0.5, axis=1) >= 0.9 - 1e-9).all()
