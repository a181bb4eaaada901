"""The papers' tables: their plans, their arithmetic, and a few real runs of a few steps."""

import csv
import json
import math

import pytest
from click.testing import CliRunner

import pdeloom
from pdeloom.cli import main
from pdeloom.comparisons import Outcome, Row
from pdeloom.comparisons.papers import EXHIBITS
from pdeloom.comparisons.papers.exhibit import CURVES, GRADIENTS, LOSSES
from pdeloom.comparisons.table import Table
from pdeloom.plots.run import PICTURES
from pdeloom.solvers.paper.plan import plan_for


def invoke(*arguments, status=0):
    command = ["reproduce", *map(str, arguments), "--json"]
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout), result.stderr


@pytest.mark.parametrize("name", EXHIBITS)
def test_each_exhibit_is_well_formed(name):
    exhibit = EXHIBITS[name]
    names = [line.name for line in exhibit.lines]
    assert len(set(names)) == len(names)
    assert set(exhibit.pictures) <= {CURVES, GRADIENTS, LOSSES, *PICTURES}
    for place, line in enumerate(exhibit.lines):
        assert len(line.printed) in (0, len(exhibit.columns))
        assert line.origin in (None, *names[:place])


def test_table_2_has_the_papers_counts_without_any_run():
    table = pdeloom.reproduce("3d-table2")
    records = table.records()
    assert (table.runs, len(records)) == (0, 16)
    assert [each["parameters"] for each in records] == [
        each["paper_parameters"] for each in records
    ]


def test_table_1_has_the_catalogs_sizes_under_the_paper_recipe_only():
    entrants = pdeloom.reproduce("3d-table1", recipe="paper", dry_run=True).entrants
    assert entrants.pop("wave-1d-c5").runs[0].rank == 16
    for entrant in entrants.values():
        stated, run = entrant.problem.paper, entrant.runs[0]
        assert (run.rank, run.experts) == (stated["rank"], stated.get("experts", 1))
        assert (run.time_limit, plan_for(entrant.problem, run).adam_steps) == (math.inf, 10_000)
    fast = pdeloom.reproduce("3d-table1", rows="burgers", dry_run=True).entrants["burgers"]
    assert [run.seed for run in fast.runs] == [1234, 42, 4, 2, 2025]
    assert (fast.runs[0].rank, fast.runs[0].time_limit) == (None, 300)


def test_a_dry_run_counts_the_runs_and_writes_nothing(tmp_path):
    rows = ["--rows", "burgers,adr-*/k2", "--seeds", "1,2,3"]
    plan, _ = invoke("3d-table7", *rows, "--dry-run", "--out", tmp_path / "out")
    assert (plan["runs"], len(plan["not_run"])) == (15, 8)
    assert plan["rows"][1]["paper_relative_l2"] == 5.86e-4
    assert not list(tmp_path.iterdir())


def test_a_figure_cuts_its_runs_short_within_the_users_limit():
    figure = pdeloom.reproduce("3d-figure4", recipe="paper", max_steps=2500, dry_run=True)
    limits = [entrant.runs[0].max_steps for entrant in figure.entrants.values()]
    assert limits == [1000, 2000, 2500, 2500]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["3d-tabel7"], "Did you mean '3d-table7'"),
        (["3d-table1", "--rows", "burger"], "Did you mean 'burgers'"),
        (["3d-table1", "--adam-steps", "5"], "a setting of the paper recipe"),
        (["3d-lshape", "--seeds", "-1"], "seed must be"),
        (["hc-table3", "--set", "profil=naca0012"], "Did you mean 'profile'"),
        (["hc-table3", "--against", "missing.txt"], "missing.txt"),
        (["hc-table5", "--against", "flow.txt"], "for the airfoil"),
        (["hc-figure4", "--recipe", "fast"], "needs the paper recipe"),
    ],
)
def test_bad_input_is_told_before_any_run(arguments, message, tmp_path):
    answer, _ = invoke(*arguments, "--out", tmp_path / "out", status=2)
    assert message in answer["error"]
    assert not list(tmp_path.iterdir())


def test_the_papers_sizes_cannot_be_changed():
    with pytest.raises(pdeloom.InputError, match="no setting 'rank'"):
        pdeloom.reproduce("3d-table1", rank=3)


def test_ours_stands_beside_the_papers_and_is_judged_by_its_spread(tmp_path):
    table = pdeloom.reproduce("3d-table1", [1, 2], rows=["wave-*"], dry_run=True)
    errors = [(1e-5, 2e-5), (0.07, 0.09), (1e-9, None)]
    for entrant, pair in zip(table.entrants.values(), errors, strict=True):
        runs = [Outcome("converged" if e else "failed", relative_l2=e, seconds=2) for e in pair]
        table.rows.append(Row(entrant, runs))
    body = {cells[0]: cells[2:] for cells in table.table().body}
    assert body["wave-1d-c2"] == [
        *("1.50e-05 ± 7.1e-06", "9.00e-06 ± 4.0e-06", "2.0", "174.1", "yes", "converged")
    ]
    assert body["wave-1d-c5"][-2] == "no"  # 0.08 is above 0.025949 + 2 × 0.02562.
    assert body["wave-2d"][-2:] == ["–", "1 converged, 1 failed"]
    assert body["burgers"] == ["–", "5.68e-04 ± 2.2e-04", "–", "399.7", "–", "not run"]
    assert "Rows not run: poisson-5d, poisson-10d, burgers," in str(table)


def test_fine_tuning_chains_its_runs_and_resumes(tmp_path):
    sizes = {"recipe": "paper", "width": 6, "points": 32, "boundary_points": 32}
    sizes |= {"adam_steps": 3, "lbfgs_steps": 0, "device": "cpu"}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in sizes.items()]
    options += ["--rows", "poisson-10d/from-5d", "--out", tmp_path]
    table, said = invoke("3d-table4", *options)
    assert said.startswith("3d-table4 needs 2 run(s)")
    assert "[2/2] poisson-10d" in said

    pdeloom.solve("poisson-5d", "3d", rank=5, score=False, **sizes).save(tmp_path / "5d")
    alone = pdeloom.solve("poisson-10d", "3d", init_from=tmp_path / "5d", **sizes).report
    assert table["rows"][2]["relative_l2"] == pytest.approx(alone.relative_l2, rel=1e-6)

    text = (tmp_path / "3d-table4-paper.json").read_text()
    assert len(text) < 10_000
    assert str(tmp_path) not in text
    assert json.loads(text, parse_constant=pytest.fail)["rows"] == table["rows"]
    markdown = (tmp_path / "3d-table4-paper.md").read_text(encoding="utf-8")
    assert Table(**table["table"]).as_markdown() == markdown
    lines = list(csv.DictReader((tmp_path / "3d-table4-paper.csv").read_text().splitlines()))
    assert [line["status"] for line in lines[1:4]] == ["not run", "finished", "not run"]

    figure, said = invoke("3d-figure3", *options)
    assert "0 to make" in said
    assert figure["rows"] == table["rows"]
    assert (tmp_path / "3d-figure3-paper-poisson-10d.png").read_bytes().startswith(b"\x89PNG")


def test_a_run_is_not_made_without_its_start(monkeypatch):
    def failing(jobs, device):
        return ((job, Outcome("failed", "no memory")) for job in jobs)

    monkeypatch.setattr("pdeloom.comparisons.running.run_locally", failing)
    table = pdeloom.reproduce("3d-table4", rows="*/from-10d")
    assert table.comparison.made == 1
    assert [row.status for row in table.rows] == ["failed"] * 3


def test_a_figure_draws_a_run_that_a_table_left_undrawn(tmp_path):
    options = {"rows": "adr-traveling/k2", "max_steps": 1, "device": "cpu", "out": tmp_path}
    pdeloom.reproduce("3d-table7", [7, 1234], **options)
    figure = pdeloom.reproduce("3d-figure6", **options)
    pictures = [path for path in figure.files if path.suffix == ".png"]
    assert [path.stem.rpartition("-")[2] for path in pictures] == ["error", "gates"]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in pictures)
