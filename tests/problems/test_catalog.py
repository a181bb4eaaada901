"""The catalog and the examples load, and their closed forms solve them."""

import json
from pathlib import Path

import numpy as np
import pytest
import sympy

from pdeloom.problems import (
    Problem,
    catalog_names,
    catalog_summaries,
    evaluate,
    load_problem,
    substitute_fields,
)
from pdeloom.problems.structure import concerns, describe

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "problems").glob("*.toml"))
SOURCES = {name: name for name in catalog_names()} | {path.stem: path for path in EXAMPLES}
PROBLEMS = {name: load_problem(source) for name, source in SOURCES.items()}
WITH_EXACT = {name: problem for name, problem in PROBLEMS.items() if problem.exact} | {
    "d=100": load_problem("poisson-5d", d=100),
    "c=5": load_problem("wave-1d", c=5),
    "a=1.3": load_problem("poisson-1d", a=1.3),
    "heat d=3": load_problem("heat-10d", d=3),
}


def test_the_catalog():
    names = """adr-oscillatory adr-traveling airfoil allen-cahn battery burgers heat-10d poisson-10d
        poisson-1d poisson-5d poisson-lshape schrodinger wave-1d wave-2d"""
    assert list(catalog_summaries()) == names.split()
    assert all(line[0].isupper() and line.endswith(".") for line in catalog_summaries().values())


@pytest.mark.parametrize("problem", WITH_EXACT.values(), ids=WITH_EXACT)
def test_the_closed_form_satisfies_equations_and_conditions(problem):
    rng = np.random.default_rng(0)
    inside = problem.bind(problem.sample(200, rng))
    places = [(problem.equations, inside)]
    for condition in problem.conditions:
        there = problem.bind(*problem.sample_condition(condition, 200, rng))
        places.append((condition.equations, there))
    for equations, there in places:
        for equation in equations:
            terms = sympy.Add.make_args(equation.residual)
            terms = [substitute_fields(term, problem.exact) for term in terms]
            size = max(
                np.max(np.abs(evaluate(t, b))) for t in terms for b in (there, there | inside)
            )
            assert np.max(np.abs(sum(evaluate(term, there) for term in terms))) <= 1e-12 * size


@pytest.mark.parametrize("name", PROBLEMS)
def test_text_and_files_rebuild_the_problem(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    problem = PROBLEMS[name].without_exact()
    rebuilt = Problem.from_text(problem.text, problem.files, name)
    assert (rebuilt.equations, rebuilt.axes) == (problem.equations, problem.axes)
    assert rebuilt.fingerprint == problem.fingerprint
    assert json.loads(json.dumps(describe(rebuilt))) == describe(problem)
    assert not rebuilt.exact


def test_only_the_awkward_problems_cause_concern():
    awkward = {name for name, problem in PROBLEMS.items() if concerns(problem)}
    assert awkward == {"battery", "battery-particle", "no-solution"}


def test_structure():
    def having(flag):
        return {name for name, problem in PROBLEMS.items() if flag(problem)}

    nonlinear = {"airfoil", "allen-cahn", "burgers", "cavity", "kovasznay", "schrodinger"}
    assert having(lambda problem: not problem.is_linear) == nonlinear
    assert having(lambda problem: problem.is_complex) == {"dielectric", "schrodinger"}
    assert having(lambda problem: problem.has_jumps) == {"two-layer-wall"}


def test_areas():
    assert PROBLEMS["poisson-lshape"].region.measure == pytest.approx(3)
    assert PROBLEMS["battery"].region.measure == pytest.approx(16 * 24 - np.pi * (11 + 6 * 0.4**2))
    # A four-digit NACA profile of thickness t has an area of 0.685 t.
    assert 32 - PROBLEMS["airfoil"].region.measure == pytest.approx(0.685 * 0.15, rel=0.01)


def test_the_airfoils_wall_has_no_tangential_stress():
    problem = PROBLEMS["airfoil"]
    (wall,) = (condition for condition in problem.conditions if condition.key == "wall")
    points, normals = problem.sample_condition(wall, 20, np.random.default_rng(0))
    gradient = np.array([[1.0, 2.0], [5.0, -1.0]])
    flow = {"u": problem.expression("x + 2*y"), "v": problem.expression("5*x - y")}
    stress = substitute_fields(wall.equations[1].residual, flow)
    tangents = normals @ [[0, 1], [-1, 0]]
    expected = np.einsum("ni,ij,nj->n", tangents, gradient + gradient.T, normals)
    np.testing.assert_allclose(evaluate(stress, problem.bind(points, normals)), expected)


def test_a_published_airfoil(published, monkeypatch):
    monkeypatch.chdir(published / "hard-constraint")
    problem = load_problem("airfoil", profile="w1015.dat")
    assert list(problem.files) == ["w1015.dat"]
    assert np.ptp(problem.region.holes["wall"][0].bounds[1]) == pytest.approx(0.15, rel=0.02)


def test_a_thousand_dimensions():
    problem = load_problem("poisson-10d", d="1000")
    assert problem.axis_names[-1] == "x1000"
    assert len(problem.conditions[0].parts) == 2000
    assert problem.is_linear
