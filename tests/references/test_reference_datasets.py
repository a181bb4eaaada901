import os
import subprocess
import sys

import numpy as np
import pytest

from pdeloom.datasets import load_dataset
from pdeloom.errors import InputError, UnsupportedError
from pdeloom.problems import Problem, load_problem
from pdeloom.references import (
    SOLVERS,
    cache,
    cheap_truth,
    find_truth,
    fitting_solvers,
    reference_values,
    solve_reference,
    sweep_reference,
)


def decaying_wave(exact=True, **parameters):
    return Problem(
        fields=["u"],
        equations=["u_t = nu*u_xx"],
        parameters={"nu": 0.1, "size": 1} | parameters,
        domain={"x": [0, "2*pi"], "t": [0, 1], "periodic": ["x"]},
        conditions={"initial": "u = size*sin(x)"},
        exact={"u": "size*exp(-nu*t)*sin(x)"} if exact else {},
    )


def test_the_grid_has_both_ends_and_the_order_of_the_domain():
    problem = decaying_wave(exact=False)
    dataset = solve_reference(problem, grid={"t": 5, "x": 9})
    x, t = np.linspace(0, 2 * np.pi, 9), np.linspace(0, 1, 5)
    assert (dataset.solver, dataset.problem) == ("spectral", problem.text)
    np.testing.assert_allclose(
        dataset.fields["u"], np.outer(np.sin(x), np.exp(-t / 10)), atol=1e-12
    )
    between, outside = dataset(t=0.123, x=[1.0, 7.0])["u"]
    assert between == pytest.approx(np.exp(-0.0123) * np.sin(1), rel=1e-12)
    assert np.isnan(outside)


def test_a_grid_that_meets_only_zeros_still_converges():
    assert solve_reference(load_problem("burgers"), grid={"x": 3}).error_estimate <= 1e-6


def test_holes_are_nan():
    problem = Problem(
        fields=["u"],
        equations=["lap(u) = 0"],
        domain={"x": [-1, 1], "y": [-1, 1]},
        holes={"pin": {"center": [0, 0], "radius": 0.5}},
        conditions={"pin": "dn(u) = -4", "boundary": "u = log(x^2 + y^2)"},
        exact={"u": "log(x^2 + y^2)"},
    )
    dataset = solve_reference(problem, grid={"x": 5, "y": 5})
    assert np.argwhere(np.isnan(dataset.fields["u"])).tolist() == [[2, 2]]
    assert np.isnan(dataset(x=0.1, y=0.2)["u"])


def test_many_dimensions_get_scattered_points_where_the_solution_is():
    dataset = solve_reference(load_problem("poisson-10d", d=100))
    points = np.array(list(dataset.axes.values()))
    assert not dataset.is_grid
    np.testing.assert_allclose(dataset.fields["u"], np.sin(np.pi * points).prod(axis=0))
    assert np.median(dataset.fields["u"]) > 1e-12  # On uniform points it is 1e-30.


def test_a_zero_solution():
    truth = find_truth(decaying_wave(exact=False, size=0))
    assert truth.evaluate(np.ones((1, 2)))["u"] == 0
    assert truth.error_estimate < 1e-12


def test_a_parameter_axis_takes_a_closed_form():
    problem = decaying_wave(nu={"range": [0.1, 1]})
    assert solve_reference(problem)(t=1, x=2, nu=0.5)["u"] == pytest.approx(
        np.exp(-0.5) * np.sin(2)
    )
    assert "parameter axis" in fitting_solvers(problem)["spectral"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"t": 10**5, "x": 10**9}}, "over the limit"),
        ({"grid": {"X": 10}}, "Did you mean 'x'"),
        ({"grid": {"x": 1}}, "at least 2"),
        ({"grid": {"x": 10.5}}, "whole number"),
        ({"solver": "spectal"}, "Did you mean 'spectral'"),
        ({"solver": "cole-hopf"}, "only viscous Burgers"),
        ({"tol": 0}, "tolerance must be a positive"),
        ({"time_limit": float("nan")}, "time limit must be a positive"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        solve_reference(decaying_wave(), **options)


def test_every_solver_gives_its_reason(examples):
    with pytest.raises(UnsupportedError) as raised:
        find_truth(load_problem("poisson-10d").without_exact())
    assert all(f"\n  {name}: " in str(raised.value) for name in SOLVERS.keys() - {"imex"})
    with pytest.raises(UnsupportedError, match=r"unknown constants \(D\)"):
        find_truth(load_problem(examples / "find-diffusivity.toml"))


def test_asking_which_solvers_fit_imports_nothing_heavy():
    script = (
        "import sys; from pdeloom.problems import load_problem;"
        "from pdeloom.references import fitting_solvers; fitting_solvers(load_problem('burgers'));"
        "print(*{'torch', 'scipy', 'skfem', 'findiff', 'h5py'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


class TestCache:
    POINTS = np.array([[1.0, 0.5], [2.0, 1.0]])

    @pytest.fixture
    def solves(self, tmp_path, monkeypatch):
        """The problems that were solved rather than read from the cache."""
        calls = []
        monkeypatch.setenv("PDELOOM_CACHE", str(tmp_path))
        monkeypatch.setattr(cache, "cheap_truth", lambda *a: calls.append(a[0]) or cheap_truth(*a))
        return calls

    def ask(self, nu=0.1, points=POINTS):
        fields, solver, error = reference_values(decaying_wave(exact=False, nu=nu), points)
        assert fields["u"] == pytest.approx(np.exp(-nu * points[:, 1]) * np.sin(points[:, 0]))
        assert (solver, error <= 1e-6) == ("spectral", True)

    def test_it_is_keyed_by_content_and_points(self, solves):
        self.ask()
        self.ask()
        assert len(solves) == 1
        self.ask(nu=0.2)
        self.ask(points=self.POINTS / 2)
        assert len(solves) == 3

    def test_no_reference_is_remembered_too(self, solves):
        problem = load_problem("poisson-5d").without_exact()
        assert [reference_values(problem, np.ones((1, 5))) for _ in range(2)] == [None, None]
        assert len(solves) == 1

    def test_a_damaged_entry_is_replaced(self, solves, tmp_path):
        self.ask()
        (entry,) = tmp_path.iterdir()
        whole = entry.read_bytes()
        for damaged in b"", whole[:-40], whole[:190] + bytes(8) + whole[198:]:
            entry.write_bytes(damaged)
            self.ask()
        self.ask()
        assert len(solves) == 4

    def test_a_folder_that_cannot_be_written_does_no_harm(self, solves, tmp_path):
        (tmp_path / "file").touch()
        os.environ["PDELOOM_CACHE"] = str(tmp_path / "file" / "cache")
        self.ask()

    def test_processes_that_race_for_an_entry_all_get_it_whole(self, solves, tmp_path):
        script = """
import sys, numpy as np
from pdeloom import Problem
from pdeloom.references import cache

problem, points = Problem.from_text(sys.argv[1]), np.random.default_rng(0).random((20_000, 2))
exact = np.exp(-0.1 * points[:, 1]) * np.sin(points[:, 0])
found = cache.reference_values(problem, points)
cache._compute = lambda *_: found
print(flush=True)
input()  # All start together.
for turn in range(40):
    assert np.allclose(cache.reference_values(problem, points, 1e-6, turn + 1).fields["u"], exact)
"""
        command = [sys.executable, "-c", script, decaying_wave(exact=False).text]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with (
            subprocess.Popen(command, **pipes) as first,
            subprocess.Popen(command, **pipes) as second,
        ):
            assert first.stdout.readline() and second.stdout.readline()
            for process in first, second:
                os.write(process.stdin.fileno(), b"\n")
        assert (first.returncode, second.returncode) == (0, 0)
        entries, problem = list(tmp_path.iterdir()), decaying_wave()
        assert [cache._load(entry, problem).solver for entry in entries] == ["spectral"] * 40


@pytest.mark.parametrize("workers", [1, 2])
def test_sweep(tmp_path, workers):
    sweep = {"nu": [0.3, 0.1, 0.2], "size": [1, 2]}
    members = sweep_reference(
        decaying_wave(), sweep, tmp_path / "sweep.h5", grid={"t": 3, "x": 7}, workers=workers
    )
    coordinates, fields = load_dataset(tmp_path / "sweep.h5").points()
    assert list(coordinates) == ["nu", "size", "x", "t"]
    nu, size, x, t = coordinates.values()
    np.testing.assert_allclose(fields["u"], size * np.exp(-nu * t) * np.sin(x), atol=1e-14)
    assert members[1].parameters == {"nu": 0.3, "size": 2}


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"nuu": [1]}, "Did you mean 'nu'"),
        ({"nu": [1, -1]}, "At nu = -1"),
        (dict.fromkeys("abcdefghij", range(10)), "limit of 100,000"),
    ],
)
def test_a_failed_sweep_says_where_and_leaves_no_file(tmp_path, sweep, message):
    with pytest.raises(InputError, match=message):
        sweep_reference(
            load_problem("burgers"), sweep, tmp_path / "f.h5", "cole-hopf", grid={"t": 2}, workers=1
        )
    assert not list(tmp_path.iterdir())
