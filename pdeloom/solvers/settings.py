"""What a user may choose about a solve. Importing this does not import torch."""

import math
import os
from collections.abc import Collection
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from pdeloom.errors import InputError, UnsupportedError, suggest
from pdeloom.solvers.methods import METHODS, Entry
from pdeloom.solvers.methods.own import OwnMethod

RECIPES = {"fast": ("Gauss-Newton",), "paper": ("Adam", "L-BFGS")}
"""The optimizers of each recipe."""

PAPER_ONLY = (
    "boundary_points",
    "initial_points",
    "adam_steps",
    "lbfgs_steps",
    "learning_rate",
    "gate_weight",
    "dtype",
)
PAPER_OPTIONS = ("width", "depth", "points", *PAPER_ONLY)
"""The settings that override a [paper] table. The first three size the fast recipe too."""

_CHOICES: dict[str, Collection[str]] = {
    "method": METHODS,
    "recipe": ("auto", *RECIPES),
    "follows": ("3d", "hc"),
    "schedule": ("cosine", "plateau", "constant"),
    "dtype": ("float32", "float64"),
}
_WHOLE_NUMBERS = {
    **dict.fromkeys(("max_steps", "adam_steps", "lbfgs_steps"), (0, 10**12)),
    **dict.fromkeys(("points", "boundary_points", "initial_points", "lbfgs_points"), (1, 10**7)),
    "seed": (0, 2**63 - 1),
    "rank": (1, 256),
    "experts": (1, 32),
    **dict.fromkeys(("width", "mlp_width", "part_width", "cell_width"), (1, 1024)),
    **dict.fromkeys(("depth", "mlp_depth", "part_depth", "cell_depth"), (1, 32)),
    "cells": (1, 64),
}


@dataclass(frozen=True)
class Settings:
    """What is None is chosen by the solver, or under the paper recipe by the [paper] table."""

    method: str | OwnMethod = "auto"
    tol: float = 1e-5
    time_limit: float = 300.0
    max_steps: int | None = None
    seed: int = 1234
    device: str = "auto"
    rank: int | None = None
    experts: int | None = None
    recipe: str = "auto"
    """Once the settings are made, "auto" has become the method's own."""
    init_from: str | None = None
    width: int | None = None
    depth: int | None = None
    points: int | None = None
    boundary_points: int | None = None
    initial_points: int | None = None
    adam_steps: int | None = None
    lbfgs_steps: int | None = None
    learning_rate: float | None = None
    gate_weight: float | None = None
    dtype: str | None = None
    extra_fields: bool = False
    """Whether pinn trains on the first-order system, with the gradients as fields of their own."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, checked(field.name, value))
        if self.recipe == "auto":
            object.__setattr__(self, "recipe", traits_of(self.method).recipe)
        given = [name for name in PAPER_ONLY if getattr(self, name) is not None]
        if given and self.recipe != "paper":
            raise InputError(
                f"{given[0]} is a setting of the paper recipe. Choose that recipe, or leave it out."
            )
        if self.extra_fields and self.method != "pinn":
            raise UnsupportedError(
                f"Only pinn takes extra_fields, and the method is {self.method}: hc always has"
                " them, and the others never. Choose pinn, or leave the setting out."
            )

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"method": str(self.method)}


def traits_of(method: str | OwnMethod) -> Entry | OwnMethod:
    """What tells a method's `sizes`, `paper` and `recipe`."""
    return method if isinstance(method, OwnMethod) else METHODS[method]


def checked(name: str, value: Any) -> Any:
    """The value of a setting, or of a key of [paper], as a plain type."""
    if name == "method" and isinstance(value, OwnMethod):
        return value
    if name in _CHOICES:
        if not isinstance(value, str) or value not in _CHOICES[name]:
            raise InputError(f"There is no {name} '{value}'. {suggest(str(value), _CHOICES[name])}")
        return value
    if name == "extra_fields":
        if not isinstance(value, bool):
            raise InputError(f"extra_fields must be true or false, not {value!r}.")
        return value
    if name == "device":
        return str(value)
    if name == "init_from":
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"init_from must be the path of a saved run, not {value!r}.")
        return os.fspath(value)
    if name in _WHOLE_NUMBERS:
        least, most = _WHOLE_NUMBERS[name]
        if not isinstance(value, Integral) or not least <= int(value) <= most:
            raise InputError(
                f"{name} must be a whole number from {least} to {most}, not {value!r}."
            )
        return int(value)
    number = float(value) if isinstance(value, Real) else math.nan
    if name.endswith("weight"):
        if not 0 <= number < math.inf:
            raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")
    elif not number > 0 or (math.isinf(number) and name not in ("tol", "time_limit")):
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return number
