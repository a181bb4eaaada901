import numpy as np
import pytest

import pdeloom
from pdeloom.api import assess, assessment
from pdeloom.api.interpretability import grid_for_targets, targets_for
from pdeloom.api.yardstick import scoring_points, tolerance_for
from pdeloom.metrics import relative_l2, variable_interpretability
from pdeloom.references import find_truth


def rod(equation="-u_xx = 2", condition="u = 0", **more):
    return pdeloom.Problem(
        fields=["u"],
        equations=[equation],
        domain={"x": [0, 1]},
        conditions={"boundary": condition},
        **more,
    )


def square(exact, **more):
    """Only its closed form matters."""
    return pdeloom.Problem(
        fields=["u"],
        equations=["lap(u) = 0"],
        domain={"x": [0, 1], "y": [0, 2]},
        conditions={"boundary": f"u = {exact}"},
        exact={"u": exact},
        **more,
    )


def targets_of(problem):
    grid = grid_for_targets(problem)
    return targets_for(problem, find_truth(problem).evaluate(grid))


def test_the_true_error_is_the_l2_error_over_the_domain():
    steps = []
    solution = pdeloom.solve("wave-1d", "3d", tol=1e-3, on_progress=steps.append)
    t, x = np.meshgrid(*2 * [(np.arange(200) + 0.5) / 200])
    error = relative_l2(solution(t=t, x=x)["u"], np.sin(np.pi * x) * np.cos(2 * np.pi * t))
    report = solution.report
    assert report.relative_l2 == pytest.approx(error, rel=0.02)
    assert report.reference["solver"] == "closed-form"
    assert not report.reference["near_reference_error"]
    assert [each.step for each in steps] == list(range(1, report.steps + 1))

    vi = report.interpretability
    assert (vi["targets"], list(vi["fields"]["u"])) == ("closed-form", ["t", "x"])
    assert vi["mean"] > 0.999
    assert "built-in term" in vi["notes"][0]


def test_vi_is_given_for_each_axis_and_expert_from_an_svd():
    report = pdeloom.solve("burgers", "3d", experts=2, rank=2, max_steps=1).report
    by_axis = report.interpretability["fields"]["u"]
    assert (report.reference["solver"], report.interpretability["targets"]) == ("cole-hopf", "svd")
    assert [[e["learned_rank"] for e in experts] for experts in by_axis.values()] == [[2, 2]] * 2
    assert "fewer factors than targets" in report.interpretability["notes"][-1]
    every = [e["vi"] for experts in by_axis.values() for e in experts]
    assert report.interpretability["mean"] == pytest.approx(np.mean(every))


def test_a_plain_network_has_no_vi_and_scoring_can_be_skipped():
    assert pdeloom.solve(rod(), "pinn", max_steps=1).report.interpretability is None
    assert pdeloom.solve(rod(), max_steps=1, score=False).report.relative_l2 is None


def test_a_wrong_closed_form_is_reported_and_another_solver_scores():
    report = pdeloom.solve(rod(exact={"u": "x*(2 - x)"}), tol=1e-3).report
    assert report.notes[0].startswith("[exact] does not satisfy")
    assert report.reference["solver"] == "ode"
    assert report.relative_l2 < 1e-3


def test_a_free_constant_does_not_count_as_error():
    problem = rod("-u_xx = pi^2*cos(pi*x)", "dn(u) = 0", exact={"u": "cos(pi*x) + 1000"})
    solution = pdeloom.solve(problem, tol=1e-3, score=False)
    x = np.linspace(0, 1, 1001)
    evidence, u = assess(solution, x[:, None]), solution(x=x)["u"]
    error = relative_l2(u - u.mean(), np.cos(np.pi * x))
    assert solution.report.relative_l2 == pytest.approx(error, rel=0.1)
    np.testing.assert_allclose(evidence.extra["u"], u, atol=1e-2)


def test_without_a_reference_the_report_says_why():
    problem = pdeloom.Problem(
        fields=["u"],
        equations=["-lap(u) + u^3 = 1"],
        domain={"x": {"range": [0, 1], "count": 5}},
        conditions={"boundary": "u = 0"},
    )
    report = pdeloom.solve(problem, max_steps=0).report
    assert (report.relative_l2, report.reference, report.interpretability) == (None, None, None)
    assert "No reference solver takes" in report.notes[-1]


@pytest.mark.parametrize("failure", [MemoryError(), KeyboardInterrupt()])
def test_a_failure_in_scoring_does_not_lose_the_solution(monkeypatch, failure):
    def fail(*_):
        raise failure

    monkeypatch.setattr(assessment, "reference_values", fail)
    report = pdeloom.solve(rod(), max_steps=1).report
    assert report.relative_l2 is None
    assert report.notes[-1] in ("Scoring failed: MemoryError", "Scoring was interrupted.")


def test_runs_with_other_seeds_share_one_reference(monkeypatch, tmp_path):
    monkeypatch.setenv("PDELOOM_CACHE", str(tmp_path))
    problem = rod("-u_xx = 1e4*sin(40*x)")
    errors = {pdeloom.solve(problem, max_steps=0, seed=s).report.relative_l2 for s in (1, 2)}
    assert len(errors) == 2
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("error", "tol"), [(4e-6, 1e-7), (2e-5, 1e-7), (np.inf, 1e-4), (0.0, 1e-13)]
)
def test_the_references_tolerance_is_a_decade_well_below_the_error(error, tol):
    assert tolerance_for(error) == tol


def test_scoring_points_find_the_mass_in_many_dimensions():
    problem = pdeloom.load_problem("poisson-5d", d=1000)
    points, weights = scoring_points(problem)
    true = np.prod(np.sin(np.pi * points), axis=1)
    # Under the density 2 sin²(πx), cos(2πx) has a mean square of 1/2.
    wrong = true * (1 + 1e-3 * np.cos(2 * np.pi * points[:, 0]))
    assert relative_l2(wrong, true, weights=weights) == pytest.approx(1e-3 / np.sqrt(2), rel=0.1)


def test_targets_come_from_the_terms_of_a_closed_form():
    targets = targets_of(square("exp(x)*sin(y) + x*y"))
    x, y = targets.nodes.T
    assert targets.source == "closed-form"
    for axis, true in {"x": np.c_[np.exp(x), x], "y": np.c_[np.sin(y), y]}.items():
        assert targets.factors["u"][axis].shape[1] == 2
        assert variable_interpretability(targets.factors["u"][axis], true) == pytest.approx(1)


def test_an_axis_with_a_constant_target_is_skipped():
    assert list(targets_of(square("3*x + 1")).factors["u"]) == ["x"]
    assert targets_of(square("2")) is None


def test_a_solution_that_does_not_separate_is_decomposed_on_a_box_only():
    exact = "log((x + 1)^2 + (y + 1)^2)"
    assert targets_of(square(exact)).source == "svd"
    assert targets_of(square(exact, holes={"h": {"center": [0.5, 1], "radius": 0.2}})) is None
