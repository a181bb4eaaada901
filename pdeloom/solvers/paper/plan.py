"""The paper recipe's numbers for one run: the user's, else the [paper] table's, else the usual."""

from dataclasses import dataclass, field, fields
from typing import Any

from pdeloom.errors import InputError, suggest
from pdeloom.problems import Problem
from pdeloom.problems.places import at, in_source
from pdeloom.solvers.settings import PAPER_OPTIONS, Settings, checked


@dataclass(frozen=True)
class Plan:
    """Each field is a key of [paper]. The sizes are those of the 3D model."""

    rank: int = 16
    experts: int = 1
    width: int = 64
    depth: int = 2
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
    return Plan(**stated | chosen)


def _read(key: str, value: Any, problem: Problem) -> Any:
    types = {each.name: each.type for each in fields(Plan)}
    if key not in types:
        raise InputError(f"there is no key '{key}'. {suggest(key, types)}")
    if (types[key] is bool) != isinstance(value, bool):
        raise InputError(f"{key} must {'' if types[key] is bool else 'not '}be true or false.")
    if key == "weights":
        return _read_weights(value, [condition.key for condition in problem.conditions])
    return value if types[key] is bool else checked(key, value)


def _read_weights(table: Any, keys: list[str]) -> dict[str, float]:
    if not isinstance(table, dict):
        raise InputError('weights must be a table by condition, such as { "x = 0" = 10 }.')
    for key in table:
        if key not in keys:
            raise InputError(f"weights: there is no condition '{key}'. {suggest(key, keys)}")
    return {key: checked(f"the '{key}' weight", value) for key, value in table.items()}
