"""The paper recipe's numbers for one run: the user's, else the [paper] table's, else the usual."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from pdeloom.errors import InputError, suggest
from pdeloom.problems import Problem
from pdeloom.problems.places import at, in_source
from pdeloom.solvers.settings import PAPER_OPTIONS, Settings, checked, traits_of


@dataclass(frozen=True)
class Plan:
    """Each field is a key of [paper]. The defaults are the 3D paper's."""

    follows: str = "3d"
    """The paper whose set-up gives the other keys their defaults."""
    rank: int = 16
    experts: int = 1
    width: int = 64
    depth: int = 2
    """These four are the sizes of the 3D model."""
    mlp_width: int = 64
    mlp_depth: int = 6
    """Of a network over all axes: a PINN's, or the main one of hc."""
    part_width: int = 20
    part_depth: int = 3
    """Of hc's networks for single parts of the boundary."""
    beta_s: float = 5.0
    beta_t: float = 10.0
    """How sharply hc blends in space, and in time."""
    cells: dict[str, int] = field(default_factory=dict)
    """How many subdomains lie along each of these axes. If empty, the method chooses."""
    cell_width: int = 30
    cell_depth: int = 3
    sigma: float | None = None
    """The length over which a subdomain's window falls."""
    points: int = 8192
    boundary_points: int = 1024
    initial_points: int = 1024
    renew_points: bool = False
    """Whether each Adam step has new points."""
    lbfgs_points: int | None = None
    """If set, L-BFGS gets this many new interior points, and not Adam's."""
    clustering: float = 1.0
    """Interior points lie at uniform distances from the box's middle, raised to this power."""
    adam_steps: int = 10_000
    lbfgs_steps: int = 20_000
    learning_rate: float = 1e-3
    schedule: str = "cosine"
    """Of Adam's learning rate. The cosine comes with a ramp of the equations' weight."""
    adam_share: float = 1.0
    """Adam gives way to L-BFGS when it has had this share of a limit."""
    boundary_weight: float = 100.0
    initial_weight: float = 100.0
    periodic_weight: float = 100.0
    periodic_slope_weight: float = 100.0
    weights: dict[str, float] = field(default_factory=dict)
    """For single conditions, by their keys."""
    gate_weight: float = 0.0
    build_in_start: bool = False
    """Whether u = exp(−t) u₀ + t × network, in place of a penalty."""
    dtype: str = "float32"


_HARD_CONSTRAINTS_PAPER: dict[str, Any] = {
    "mlp_width": 50,
    "mlp_depth": 4,
    "adam_steps": 5_000,
    "lbfgs_steps": 15_000,
    "schedule": "plateau",
    "adam_share": 1 / 3,
    **{each.name: 1.0 for each in fields(Plan) if each.name.endswith("_weight")},
    "gate_weight": 0.0,
}


def plan_for(problem: Problem, settings: Settings) -> Plan:
    with in_source(problem.name), at("[paper]"):
        stated = {key: _read(key, value, problem) for key, value in problem.paper.items()}
    chosen = {
        name: value
        for name in ("rank", "experts", *PAPER_OPTIONS)
        if (value := getattr(settings, name)) is not None
    }
    if "points" in chosen and "lbfgs_points" in stated:
        share = chosen["points"] / stated.get("points", Plan.points)
        chosen["lbfgs_points"] = max(1, round(share * stated["lbfgs_points"]))
    for size in chosen.keys() & {"width", "depth"}:
        chosen |= {f"{network}_{size}": chosen[size] for network in ("mlp", "cell")}
    if "adam_steps" in chosen:
        chosen["adam_share"] = 1.0
    follows = stated.setdefault("follows", traits_of(settings.method).paper)
    return Plan(**(_HARD_CONSTRAINTS_PAPER if follows == "hc" else {}) | stated | chosen)


def _read(key: str, value: Any, problem: Problem) -> Any:
    types = {each.name: each.type for each in fields(Plan)}
    if key not in types:
        raise InputError(f"there is no key '{key}'. {suggest(key, types)}")
    if (types[key] is bool) != isinstance(value, bool):
        raise InputError(f"{key} must {'' if types[key] is bool else 'not '}be true or false.")
    if key == "weights":
        return _read_weights(value, [condition.key for condition in problem.conditions])
    if key == "cells":
        return _read_cells(value, problem.axis_names)
    return value if types[key] is bool else checked(key, value)


def _read_weights(table: Any, keys: list[str]) -> dict[str, float]:
    if not isinstance(table, dict):
        raise InputError('weights must be a table by condition, such as { "x = 0" = 10 }.')
    for key in table:
        if key not in keys:
            raise InputError(f"weights: there is no condition '{key}'. {suggest(key, keys)}")
    return {key: checked(f"the '{key}' weight", value) for key, value in table.items()}


def _read_cells(table: Any, axes: Sequence[str]) -> dict[str, int]:
    if not isinstance(table, dict):
        raise InputError("cells must be a table by axis, such as { x = 4, y = 6 }.")
    for name in table:
        if name not in axes:
            raise InputError(f"cells: there is no axis '{name}'. {suggest(name, axes)}")
    return {name: checked("cells", count) for name, count in table.items()}
