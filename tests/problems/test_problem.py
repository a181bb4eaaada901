"""What a problem holds: parameters, files, the places of its conditions, and samples."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from pdeloom.errors import InputError
from pdeloom.geometry import Airfoil
from pdeloom.problems import Problem, evaluate, load_problem, partial, substitute_fields, symbol

SQUARE = {"x": [0, 1], "y": [0, 1]}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def poisson(equation="lap(u) = 1", domain=SQUARE, conditions=(), **keys):
    conditions = dict(conditions) | {"boundary": "u = 0"}
    return Problem(fields="u", equations=equation, domain=domain, conditions=conditions, **keys)


def by_key(problem):
    return {condition.key: condition for condition in problem.conditions}


def test_python_takes_the_files_keys():
    problem = Problem(
        fields=("u",),
        equations="u_t + u*u_x = nu*u_xx",
        parameters={"nu": np.float64(0.02)},
        domain={"t": np.array([0, 1]), "x": (np.int32(-1), 1)},
        conditions={"initial": "u = -sin(pi*x)", "boundary": "u = 0"},
        paper=load_problem("burgers").paper,
    )
    assert problem == load_problem("burgers", nu=0.02) == load_problem("burgers", nu="0.02")
    assert problem != load_problem("burgers")
    assert problem.with_parameters(nu="0.01/pi") == load_problem("burgers")


def test_an_override_may_be_a_list(examples):
    problem = load_problem(examples / "poisson-anisotropic.toml", k=str([2] * 20))
    assert problem.exact["u"] == problem.expression("prod(sin(2*pi*x))")


def test_frozen_and_picklable(examples):
    problem = load_problem(examples / "find-diffusivity.toml")
    with pytest.raises(AttributeError):
        problem.exact = {}
    copy = pickle.loads(pickle.dumps(problem))
    assert (copy, copy.name, copy.unknowns) == (problem, "find-diffusivity", {"D": 0.1})
    assert copy.readings.values["u"].shape == (180,)
    assert symbol("D") in copy.equations[0].residual.free_symbols


def test_without_exact_is_the_problem_that_never_had_one():
    problem = load_problem("wave-1d")
    never = Problem.from_text(re.sub(r"\[exact\]\n.*\n", "", problem.text))
    assert problem != never == problem.without_exact()
    assert "cos" not in problem.without_exact().text
    assert problem.exact


def test_text_as_people_save_it(folder):
    clean = load_problem("burgers")
    text = clean.text.replace("-", "−").replace("pi", "π").replace("*", " × ")
    Path("saved.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    saved = load_problem("saved.toml")
    assert saved.axes == clean.axes
    assert [e.residual for e in saved.all_equations] == [e.residual for e in clean.all_equations]


def test_the_order_of_axes_survives_the_text():
    problem = Problem(
        fields="u",
        equations="u_t = nu*lap(u)",
        parameters={"nu": {"range": [0.1, 1]}, "L": [1, 2]},
        domain={"x": {"range": [0, "L"], "count": 2}, "t": [0, 1], "periodic": ["x"]},
        conditions={"initial": "u = 1"},
    )
    axes = [(a.name, a.high, a.kind, a.periodic) for a in Problem.from_text(problem.text).axes]
    assert axes == [
        ("x1", 1, "space", True),
        ("x2", 2, "space", True),
        ("t", 1, "time", False),
        ("nu", 1, "parameter", False),
    ]
    assert problem.with_parameters(nu=0.5).axis_names == ("x1", "x2", "t")


def test_fluxes_and_orders():
    problem = poisson("balance = 0", parameters={"balance": "div(k*grad(u))", "k": "1 + abs(x)"})
    assert problem.equations[0].fluxes == tuple((a, problem.expression(f"k*u_{a}")) for a in "xy")
    assert problem.has_jumps
    assert not poisson("lap(u) = where(x < 0.5, u, 1)").has_jumps
    plate = poisson("u_xxxx + u_xyy = 1")
    assert (plate.order("x"), plate.order("y", "u"), plate.order("t")) == (4, 2, 0)


def test_a_table_is_interpolated_and_differentiated(folder):
    Path("k.csv").write_text("K;x\n5;1\n1;0\n2;0,5\n")
    problem = poisson("div(k*grad(u)) = 1", parameters={"k": {"file": "k.csv"}})
    Path("k.csv").unlink()
    problem = Problem.from_text(problem.text, problem.files)
    at = {symbol("x"): np.array([0, 0.25, 0.75, 1])}
    np.testing.assert_allclose(evaluate(problem.expression("k"), at), [1, 1.5, 3.5, 5])
    slope = pickle.loads(pickle.dumps(problem.expression("diff(k^2, x)")))
    np.testing.assert_allclose(evaluate(slope, at), [4, 6, 42, 60])
    assert problem.expression("k^2").diff(symbol("x")) == slope
    assert problem.expression("diff(k, x, 2) + diff(k, y)") == 0
    assert problem.expression("k").subs(symbol("x"), 1) == 5.0


def test_a_table_of_two_axes(folder, rng):
    rows = [f"{y},{x},{x * y + 2 * x}\n" for x in (0, 0.3, 1) for y in (1, 0)]
    Path("f.csv").write_text("y,x,source\n" + "".join(rows))
    problem = poisson("lap(u) = f", parameters={"f": {"file": "f.csv"}})
    x, y = (points := rng.random((20, 2))).T
    for text, expected in [("f", x * y + 2 * x), ("diff(f, y)", x), ("diff(diff(f, x), y)", 1)]:
        values = evaluate(problem.expression(text), problem.bind(points))
        np.testing.assert_allclose(values, expected)


@pytest.mark.parametrize(
    ("table", "phrase"),
    [
        ("x,f\n0,1\n0.5,2\n", "covers x from 0 to 0.5"),
        ("x,f\n0,1\n0,2\n1,2\n", "the same x"),
        ("x,y,f\n0,0,1\n1,0,2\n1,1,2\n", "fill a grid"),
        ("s,f\n0,1\n1,2\n", "columns named by axis"),
    ],
)
def test_a_bad_table(folder, table, phrase):
    Path("f.csv").write_text(table)
    with pytest.raises(InputError, match=rf"\[parameters\] f: .*{phrase}"):
        poisson("lap(u) = f", parameters={"f": {"file": "f.csv"}})


def test_paths_follow_the_file_and_overrides_the_working_directory(folder):
    text = load_problem("airfoil").text.replace("airfoil = ", "polygon = ")
    Path("case").mkdir()
    Path("case/flow.toml").write_text(text.replace("naca0015", "body.csv"))
    Path("case/body.csv").write_text("y,x\n0,0\n0,3\n1,0\n")
    Path("body.csv").write_text("0 0\n1 0\n0 1\n")
    beside = load_problem("case/flow.toml")
    typed = load_problem("case/flow.toml", profile="body.csv")
    assert (beside.region.measure, typed.region.measure) == pytest.approx((30.5, 31.5))
    assert beside != typed == beside.with_parameters(profile="body.csv")
    assert beside.with_parameters(nu=1).region.measure == pytest.approx(30.5)


def test_readings(folder):
    Path("r.csv").write_text("u.im,note,Y,x,u.re\n2,a,0.25,0.5,1\n")
    keys = {"unknowns": {"k": 1}, "data": {"file": "r.csv", "sigma": 0.1}}
    readings = poisson("lap(u) = 1j*k", **keys).readings
    assert (readings.coordinates["y"], readings.values["u"], readings.sigma) == (0.25, 1 + 2j, 0.1)
    with pytest.raises(InputError, match=r"\[data\].*needs a column"):
        poisson("lap(u) = k", **keys)
    with pytest.raises(InputError, match=r"outside the domain.*x = 0.5, y = 0.25"):
        poisson("lap(u) = 1j*k", holes={"pin": {"center": [0.5, 0.3], "radius": 0.1}}, **keys)


def test_boundary_is_what_no_other_key_names():
    problem = poisson(
        domain=SQUARE | {"periodic": ["y"]},
        holes={"a": {"center": 0.3, "radius": 0.1}, "b": {"box": [[0.6, 0.7], [0.6, 0.7]]}},
        conditions={"x = 1": "u = 1", "a": "u = 2", "x = 0, y = 0.5": "u = 0"},
    )
    parts = {key: [part.name for part in each.parts] for key, each in by_key(problem).items()}
    assert parts == {
        "x = 1": ["x = 1"],
        "a": ["a"],
        "x = 0, y = 0.5": [],
        "boundary": ["x = 0", "b"],
    }


@pytest.mark.parametrize("length", [1e-12, 1, 1e9])
def test_faces_match_at_any_scale(length):
    problem = poisson(
        domain={"x": [0, 0.1 * length * 3], "y": [0, "L"]},
        parameters={"L": length},
        conditions={"x = 0.3*L": "u = 1", "y = L/1000": "u = 1"},
    )
    assert by_key(problem)["x = 0.3*L"].parts[0].face == (0, 1)
    assert by_key(problem)["y = L/1000"].kind == "point"


def test_the_normal_points_out_of_the_domain_and_into_holes(rng):
    problem = Problem(
        fields="u",
        equations="lap(u) = u",
        domain={"x": [-3, 3], "y": [-3, 2], "inside": {"center": 0, "radius": 3}},
        holes={"pin": {"center": 0, "radius": 1}},
        conditions=dict.fromkeys(["pin", "inside", "y = 2"], "dn(u) = 0"),
    )
    field = {"u": problem.expression("(x^2 + y^2)/2")}
    for condition, expected in zip(problem.conditions, [-1, 3, 2], strict=True):
        slope = substitute_fields(condition.equations[0].residual, field)
        bound = problem.bind(*problem.sample_condition(condition, 30, rng))
        np.testing.assert_allclose(evaluate(slope, bound), expected)


def test_samples_fill_space_and_time_evenly(rng):
    problem = load_problem("battery")
    points = problem.sample(4096, rng)
    assert points.shape == (4096, 3)
    assert problem.contains(points).all()
    t, x, _ = points.T
    assert np.mean((t < 0.5) & (x < 0)) == pytest.approx(0.25, abs=0.01)
    assert problem.contains([[0.5, 0, 0], [1.01, 2, 2], [1, 8, 12]]).tolist() == [0, 0, 1]
    assert np.array_equal(problem.sample(4096, np.random.default_rng(0)), points)


def test_samples_of_conditions(rng):
    heat = load_problem("heat-10d")
    points, normals = heat.sample_condition(by_key(heat)["initial"], 64, rng)
    assert heat.contains(points).all()
    assert (points.shape, points[:, 0].any(), normals.any()) == ((64, 11), False, False)
    points, normals = heat.sample_condition(by_key(heat)["boundary"], 64, rng)
    np.testing.assert_allclose(normals, points * [0, *[1] * 10], atol=1e-14)

    burgers = load_problem("burgers")
    points, normals = burgers.sample_condition(by_key(burgers)["boundary"], 128, rng)
    assert np.array_equal(points[:, 1], normals[:, 1])
    for end in (-1, 1):
        assert np.diff(np.sort(points[points[:, 1] == end, 0])).max() < 2 / 64


def test_samples_of_points_and_lines(examples, rng):
    ode = load_problem(examples / "oscillator.toml")
    assert ode.sample_condition(ode.conditions[0], 50, rng)[0].tolist() == [[0]]
    assert ode.conditions[0].equations[1].residual == partial("y", "x")
    ends = load_problem("poisson-1d")
    assert ends.sample_condition(ends.conditions[0], 50, rng)[1].tolist() == [[-1], [1]]
    cut = poisson(holes={"pin": {"center": 0.5, "radius": 0.4}}, conditions={"x = 0.5": "u = 1"})
    x, y = cut.sample_condition(cut.conditions[0], 50, rng)[0].T
    assert x.tolist() == [0.5] * 50
    assert (np.abs(y - 0.5) >= 0.4).all()


def test_an_airfoil_in_a_spreadsheet_is_read_by_its_column_names(tmp_path):
    foil = Airfoil.naca("2412")
    rows = "".join(f"{n};{y};{x};note\n" for n, (x, y) in enumerate(foil.points))
    (tmp_path / "a.csv").write_text("Wing 3\nid;Y (m);X (m);remark\n" + rows.replace(".", ","))
    read, made = (load_problem("airfoil", profile=p) for p in (tmp_path / "a.csv", "naca2412"))
    assert read.region.measure == pytest.approx(made.region.measure, rel=1e-12)


def test_a_condition_does_not_freeze_an_unknown_at_its_guess():
    problem = Problem(
        fields="u",
        equations="u_xx = 0",
        domain={"x": [0, 1]},
        parameters={"twice": "2*A"},
        unknowns={"A": 3},
        conditions={"x = 0": "u = 0", "x = 1": "u = twice"},
    )
    assert problem.conditions[1].equations[0].residual == partial("u") - 2 * symbol("A")
