"""The second paper's tables and figures: their norms, and the runs that they share."""

import base64

import numpy as np
import pytest

import pdeloom
from pdeloom.comparisons import Outcome, Row
from pdeloom.comparisons.papers.reading import Reading
from pdeloom.comparisons.papers.steadiness import variance_ratio, variation

TINY = {"recipe": "paper", "width": 4, "depth": 1, "points": 16, "boundary_points": 16}
TINY |= {"adam_steps": 2, "lbfgs_steps": 0, "device": "cpu"}


def test_auto_stands_beside_the_papers_methods_under_the_fast_recipe_only():
    fast = pdeloom.reproduce("hc-table5", dry_run=True).entrants.values()
    assert {each.method: each.recipe for each in fast} == {
        **dict.fromkeys(("pinn", "hc", "auto"), "fast"),
        **dict.fromkeys(("pinn-la", "pinn-la2", "pfnn"), "paper"),
    }
    assert "heat-10d/auto" not in str(pdeloom.reproduce("hc-table5", recipe="paper", dry_run=True))


def test_ours_has_a_95_percent_interval_beside_the_papers():
    table = pdeloom.reproduce("hc-table6", [1, 2, 3], rows="*/hc", dry_run=True)
    runs = [Outcome("finished", measures={"mape": each}) for each in (0.01, 0.02, 0.03)]
    table.rows.append(Row(table.entrants["heat-10d/hc"], runs))
    # Student's t with two degrees of freedom is 4.303.
    assert table.table().body[4][-3:-1] == ["2.000% ± 2.484%", "0.100% ± 0.020%"]


def test_one_set_of_runs_serves_every_table_with_the_papers_norms(tmp_path):
    """At t = 0, pfnn has the initial value built in."""
    options = {"seeds": 1234, "rows": "heat-10d/pfnn", "out": tmp_path, **TINY}
    tables = [pdeloom.reproduce(name, **options) for name in ("hc-methods", "hc-table5")]
    assert [each.comparison.made for each in tables] == [1, 0]
    measures = tables[1].rows[0].outcomes[0].measures
    solution = pdeloom.solve("heat-10d", "pfnn", score=False, **TINY)
    points, errors = solution.problem.sample(4000, np.random.default_rng(5)), []
    for time in np.linspace(0, 1, 11):
        points[:, 0] = time
        true = np.exp((points[:, 1:] ** 2).sum(1) / 2 + time)
        error = np.abs(solution.evaluate(points)["u"] - true)
        errors.append([error.mean(), (error / true).mean()])
    for norm, expected in zip(("mae", "mape"), np.transpose(errors), strict=True):
        found = [measures[norm + at] for at in (" t=0", " t=0.5", " t=1", "")]
        assert found == pytest.approx([0, *expected[5::5], expected.mean()], rel=0.05, abs=1e-12)


def test_a_users_file_takes_the_references_place(flow, tmp_path):
    problem, row, solution = flow
    points = np.array([[-1, 1], [3, 0.5], [0.5, 0]])  # The last is inside the profile.
    values = np.column_stack(list(solution.evaluate(points).values()))
    data = np.column_stack([points, np.nan_to_num(values) + np.array([0.1, -0.2, 0.3])])
    np.savetxt(tmp_path / "flow.csv", data, delimiter=",", header="x,y,u,v,p", comments="")
    reading = Reading([problem], row.entrant.runs[0], tmp_path / "flow.csv")
    reading.measure([row], needs_norms=True)
    assert [row.mean(f"mae {name}") for name in "uvp"] == pytest.approx([0.1, 0.2, 0.3])
    assert row.mean("wmape p") == pytest.approx(0.3 / np.abs(data[:2, 4]).mean())
    assert "2 of its 3 points" in reading.notes[0]


@pytest.fixture
def flow(tmp_path):
    table = pdeloom.reproduce("hc-table3", 1234, rows="*/pinn", dry_run=True, **TINY)
    entrant = table.entrants["airfoil/pinn"]
    solution = pdeloom.solve(entrant.problem, "pinn", score=False, **TINY)
    solution.save(tmp_path)
    model = base64.b64encode((tmp_path / "solution.h5").read_bytes()).decode()
    return entrant.problem, Row(entrant, [Outcome("finished", model=model)]), solution


def test_the_steadiness_of_a_gradient():
    swing = np.resize([1.0, -1.0], 1200)
    assert variation(4 + swing) == pytest.approx(0.25)
    assert variance_ratio(9 + 3 * swing, 4 + swing) == pytest.approx(np.full(202, 9))
    assert not len(variance_ratio(swing[:900], swing))


def test_the_ablation_is_drawn_and_no_report_is_lost(tmp_path):
    options = {"out": tmp_path, "adam_steps": 3, "points": 8, "device": "cpu"}
    names = []
    for rows in ("poisson-1d/3x50", "poisson-1d/3x50*", "poisson-1d/3x50-extra"):
        figure = pdeloom.reproduce("hc-figureA2", rows=rows, **options)
        names.append(figure.files[0].name)
    assert names == ["hc-figureA2-paper.csv"] * 2 + ["hc-figureA2-paper-2.csv"]
    assert figure.rows[0].mean("gradient_cv") > 0
    assert figure.files[-1].read_bytes().startswith(b"\x89PNG")
