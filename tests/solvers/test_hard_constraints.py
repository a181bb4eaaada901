"""The ansatz of hc, before any training."""

import numpy as np
import pytest
import torch

from pdeloom import Problem, load_problem
from pdeloom.problems import partial
from pdeloom.solvers.methods.hc import HardConstraints, HardConstraints3D
from pdeloom.solvers.model import lifted
from pdeloom.solvers.networks.base import Architecture

SQUARE = {"x": [-1, 1], "y": [-1, 1]}
ARROW = [[-1, -1], [0.2, -0.8], [1, -1], [0.4, 0], [0.9, 1], [-0.7, 0.8]]
ROBIN = "(2 + x)*u + dn(u) = sin(x + 2*y)"


def stated(equations, domain, conditions, fields="u", **keys):
    equations = [equations] if isinstance(equations, str) else equations
    conditions = {"boundary": conditions} if isinstance(conditions, str) else conditions
    return Problem(
        fields=list(fields), equations=equations, domain=domain, conditions=conditions, **keys
    )


def plate(unit):
    return stated(
        "lap(u) = 0",
        {"x": [0, 2 * unit], "y": [0, unit]},
        {"pin": f"{unit}*dn(u) + u = 3", "x = 0": "dn(u) = 0", "boundary": f"u = cos(x/{unit})"},
        holes={"pin": {"center": [unit, unit / 2], "radius": unit / 10}},
    )


CASES = {
    "interval": lambda: stated("u_xx = 1", {"x": [0, 3]}, {"x = 0": "u = 2", "x = 3": "u_x = u"}),
    "square": lambda: stated(
        "lap(u) = 1", SQUARE, {"x = 1": ROBIN, "y = 1": "dn(u) = x", "boundary": "u = exp(x*y)"}
    ),
    "box in 5-D": lambda: stated(
        "lap(u) = 1", {"x": {"range": [0, 1], "count": 5}}, "u = sin(sum(x))"
    ),
    "box and ball holes in 3-D": lambda: stated(
        "lap(u) = 1",
        SQUARE | {"z": [0, 1]},
        {"slot": ROBIN, "pit": "dn(u) = z", "boundary": "u = x*y + z"},
        holes={
            "slot": {"box": [[0, 2], [0, 0.5], [0.5, 2]]},
            "pit": {"center": [-1, -0.5, 0.5], "radius": 0.3},
        },
    ),
    "ball in 10-D": lambda: load_problem("heat-10d"),
    "polygon": lambda: stated("lap(u) = 1", SQUARE | {"inside": {"polygon": ARROW}}, ROBIN),
    "polygon with values": lambda: stated(
        "lap(u) = 1", SQUARE | {"inside": {"polygon": ARROW}}, "u = cos(3*x)*y"
    ),
    "holes across an edge and each other": lambda: stated(
        "lap(u) = 0",
        SQUARE,
        {"bite": "dn(u) = y", "boundary": "u = log((x + 1)^2 + y^2)"},
        holes={"bite": [{"center": [-1, 0], "radius": 0.5}, {"center": [-0.5, 0], "radius": 0.3}]},
    ),
    "flow past an airfoil": lambda: load_problem("airfoil"),
    "cambered airfoil": lambda: stated(
        "lap(u) = 0",
        {"x": [-1, 2], "y": [-1, 1]},
        {"wing": "u = sin(4*x) + y", "boundary": ROBIN},
        holes={"wing": {"airfoil": "naca6412"}},
    ),
    "start that disagrees": lambda: load_problem("battery"),
    "wave in a disc": lambda: stated(
        "u_tt = lap(u)",
        {"t": [1, 2], **SQUARE, "inside": {"center": [0, 0], "radius": 1}},
        {"initial": ["u = x", "u_t = y"], "boundary": "u = x + y*sin(t - 1)"},
    ),
    "wave with a kick": lambda: stated(
        "u_tt = u_xx",
        {"t": [0, 1], "x": [0, 1]},
        {"initial": ["u = x", "u_t = 1"], "boundary": "u = x"},
    ),
    "complex": lambda: stated(
        "lap(u) + 4*u = 0",
        SQUARE,
        {"rod": "u = exp(2j*x)", "boundary": "(1 + 1j*x)*dn(u) = 2j*u + y"},
        holes={"rod": {"center": [0, 0], "radius": 0.3}},
    ),
    "coupled": lambda: stated(
        ["u_t = u_xx", "v_t = v_xx + u"],
        {"t": [0, 1], "x": [0, 1]},
        {"initial": ["u = x", "v = 1"], "boundary": ["u - 2*v = t", "dn(u) + 3*dn(v) = u"]},
        fields="uv",
    ),
    "beam": lambda: stated(
        "u_xxxx = 1",
        {"x": [0, 1]},
        {"x = 0": ["u = 0", "u_x = 1"], "x = 1": ["u_xx = 0", "u_xxx = u"]},
    ),
    "periodic": lambda: stated("lap(u) = 0", SQUARE | {"periodic": ["x"]}, "u = y*sin(pi*x)"),
    "soliton": lambda: load_problem("schrodinger"),
    "micrometres": lambda: plate(1e-6),
    "megametres": lambda: plate(1e6),
}


def untrained(problem, kind=HardConstraints):
    method = kind(problem.without_exact())
    model = method.model(Architecture(5, 2, rank=2))
    model.network.randomise(torch.Generator().manual_seed(0))
    return method, model


def in_extra_fields(method, expressions):
    system = method.system
    return lifted(system.problem, system.lifts(method.built_in.lifts), expressions)


def worst_misfit(method, model):
    """Of all conditions, each against the size of its terms inside the domain."""
    problem, rng, worst = method.problem, np.random.default_rng(1), 0
    for condition in map(method.system.condition, problem.conditions):
        formula = in_extra_fields(method, [each.residual for each in condition.equations])
        points, normals = problem.sample_condition(condition, 200, rng, "uniform")
        elsewhere = model.evaluate(formula, problem.sample(len(points), rng, "uniform"), normals)
        misfits = np.abs(model.evaluate(formula, points, normals)).max(1)
        worst = max(worst, (misfits / np.abs(elsewhere).max(1)).max())
    return worst


@pytest.mark.parametrize("case", CASES)
def test_every_condition_holds_on_an_untrained_network(case):
    method, model = untrained(CASES[case]())
    assert not method.penalties
    assert worst_misfit(method, model) < 1e-10


@pytest.mark.parametrize("case", ["square", "complex", "wave in a disc"])
def test_they_hold_around_the_3d_model_too(case):
    assert worst_misfit(*untrained(CASES[case](), HardConstraints3D)) < 1e-10


def all_fields(method, *axes):
    fields = method.system.problem.fields
    return in_extra_fields(method, [partial(field, *axes) for field in fields])


SHAPES = ["polygon", "cambered airfoil", "wave in a disc", "complex", "box and ball holes in 3-D"]


@pytest.mark.parametrize("case", SHAPES)
def test_derivatives_are_those_of_the_values_inside_and_on_the_boundary(case):
    method, model = untrained(CASES[case]())
    problem, rng, step = method.problem, np.random.default_rng(2), 1e-7
    edge, outward = problem.sample_parts(problem.open_parts, 100, rng, "lattice")
    points = np.concatenate([edge, problem.sample(100, rng)])
    direction = np.concatenate([-outward, rng.normal(size=edge.shape)])
    here, there, farther = (
        model.evaluate(all_fields(method), points + k * step * direction) for k in range(3)
    )
    slopes = sum(
        model.evaluate(all_fields(method, name), points) * along
        for name, along in zip(problem.axis_names, direction.T, strict=True)
    )
    assert slopes == pytest.approx(
        (4 * there - 3 * here - farther) / (2 * step), rel=1e-3, abs=1e-5
    )


@pytest.mark.parametrize("case", [*SHAPES, "flow past an airfoil"])
def test_no_field_jumps_inside_the_domain(case):
    """Along chords, each small step must be what the slopes at its ends allow."""
    method, model = untrained(CASES[case]())
    problem, rng = method.problem, np.random.default_rng(3)
    starts, ends = (problem.sample(8, rng, "uniform") for _ in range(2))
    points = np.linspace(starts, ends, 400, axis=1).reshape(-1, len(problem.axes))
    values = model.evaluate(all_fields(method), points)
    gradient = [model.evaluate(all_fields(method, name), points) for name in problem.axis_names]
    steepness = np.linalg.norm(gradient, axis=(0, 1))
    lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
    space = [problem.axes.index(axis) for axis in problem.space]
    clearance = problem.region.distance(points[:, space]) * problem.contains(points)
    changes = np.linalg.norm(np.diff(values), axis=0)
    allowed = 1.5 * lengths * np.maximum(steepness[1:], steepness[:-1])
    is_step = (clearance[1:] > 3 * lengths) & (np.arange(1, len(points)) % 400 > 0)
    assert is_step.sum() > 2000
    assert (changes < allowed)[is_step].all()


@pytest.mark.parametrize(
    ("domain", "zero_on_the_boundary"),
    [
        (SQUARE, "(1 - x^2)*(1 - y^2)"),
        (SQUARE | {"inside": {"center": [0, 0], "radius": 1}}, "1 - x^2 - y^2"),
        (
            SQUARE | {"inside": {"polygon": [[-1, 0], [1, 0], [0.8, 0.1]]}},
            "y*(x + 2*y - 1)*(18*y - x - 1)",
        ),
    ],
)
def test_boundary_data_are_not_read_inside_the_domain(domain, zero_on_the_boundary):
    found = []
    for size in (0, 50):
        condition = f"dn(u) + u = exp(x) + {size}*({zero_on_the_boundary})"
        method, model = untrained(stated("lap(u) = 1", domain, condition))
        points = method.problem.sample(100, np.random.default_rng(4))
        found.append(model.evaluate(all_fields(method), points))
    assert found[0] == pytest.approx(found[1], abs=1e-10)


def test_a_periodic_axis_is_fitted_if_the_data_are_not_periodic():
    periodic, skewed = (
        untrained(stated("lap(u) = 0", SQUARE | {"periodic": ["x"]}, f"u = {data}"))
        for data in ("sin(pi*x)", "x")
    )
    left, right = (
        periodic[1].evaluate(all_fields(periodic[0]), np.array([[x, 0.3]])) for x in (-1.0, 1.0)
    )
    assert left == pytest.approx(right, abs=1e-12)
    assert [block.name for block in periodic[0].blocks] == ["equations"]
    assert [block.name for block in skewed[0].blocks] == ["equations", "periodic in x"]


@pytest.mark.parametrize(
    "condition",
    [
        "dn(u) = -u^4",
        "u = where(y < 0, 0, 1)",
        "u = atan2(y, x - 2)",
        "u + n_y*dn(u) = 1",
        "u = sqrt(1 - x)",
    ],
)
def test_what_cannot_be_built_in_is_fitted_and_noted(condition):
    method, _ = untrained(
        stated("lap(u) = 1", SQUARE, {"x = 1": condition, "boundary": "dn(u) = 0"})
    )
    assert [block.name for block in method.blocks] == ["equations", "condition 'x = 1'"]
    assert method.notes == [
        f'These could not be built in, and were fitted: "{condition}" at x = 1.'
    ]
