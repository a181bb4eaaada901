"""Which runs a comparison holds."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import product
from typing import Any

import numpy as np

from pdeloom.api.sources import as_problem
from pdeloom.errors import InputError, suggest
from pdeloom.problems import Problem
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.settings import PAPER_ONLY, Settings, checked, traits_of

BUDGET = ("tol", "time_limit", "max_steps", "device")
"""The settings that all runs share, or the comparison would not be fair."""

_SIZES = ("rank", "experts")


@dataclass(frozen=True, eq=False)
class Entrant:
    """A method with some settings, on one problem: a row of the table, with a run for each seed.

    `varied` holds the settings that tell it from the method's other rows. Each run starts from the
    model that `origin`, an earlier entrant, trained with the same seed.
    """

    problem_name: str
    problem: Problem
    varied: dict[str, Any]
    runs: tuple[Settings, ...]
    origin: "Entrant | None" = None
    keeps_models: bool = False

    @property
    def method(self) -> str:
        return str(self.runs[0].method)

    @property
    def recipe(self) -> str:
        return self.runs[0].recipe

    @property
    def variant(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.varied.items())

    @property
    def label(self) -> str:
        return f"{self.method} ({self.variant})" if self.varied else self.method


def plan(problems: Any, methods: Any, seeds: Any, choices: Mapping[str, Any]) -> list[Entrant]:
    """Every combination, checked. Each argument, and each choice, is one value or a list."""
    names = [field.name for field in fields(Settings) if field.name not in ("method", "seed")]
    for name in (name for name in choices if name not in names):
        hint = suggest(name, [*names, "methods", "seeds"])
        raise InputError(f"There is no setting '{name}'. {hint}")
    values = {name: listed(choices[name], name) for name in names if name in choices}
    for name in (name for name in BUDGET if len(values.get(name, ())) > 1):
        raise InputError(f"All runs have the same budget, so give one {name}.")
    methods, seeds = listed(methods, "methods"), listed(seeds, "seeds")
    for name in (name for name, count in Counter(map(str, methods)).items() if count > 1):
        raise InputError(f"Two methods are named '{name}'.")

    variants, swept = [], [name for name in values if len(values[name]) > 1]
    for method in methods:
        for chosen in _combinations(checked("method", method), values):
            runs = tuple(Settings(method=method, seed=seed, **chosen) for seed in seeds)
            varied = {name: getattr(runs[0], name) for name in chosen if name in swept}
            variants.append((varied, runs))
    recipes = {runs[0].recipe for _, runs in variants}
    for varied, runs in variants:
        if len(recipes) > 1 and runs[0].recipe == "paper":
            varied["recipe"] = "paper"
    if "paper" not in recipes:  # Then its settings are an error, and the settings say which.
        Settings(**{name: values[name][0] for name in PAPER_ONLY if name in values})
    for name in (name for name in _SIZES if values.get(name, [None]) != [None]):
        if not any(name in traits_of(method).sizes for method in methods):
            raise InputError(f"None of the methods ({', '.join(map(str, methods))}) has {name}.")
    if True in values.get("extra_fields", ()) and "pinn" not in methods:
        raise InputError("Only pinn takes extra_fields. Add it to the methods.")
    named = _named(map(as_problem, listed(problems, "problems")))
    return [Entrant(*problem, *variant) for problem in named.items() for variant in variants]


def listed(given: Any, name: str) -> list[Any]:
    """The distinct values of a list, in order, or else the one value."""
    if not isinstance(given, list | tuple | range | np.ndarray):
        return [given]
    if not len(given):
        raise InputError(f"The list of {name} is empty.")
    return _distinct(list(given))


def _combinations(method: str | OwnMethod, values: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Each without the settings that do not apply, so that `pinn` runs once beside many ranks."""
    combinations = []
    for combination in product(*values.values()):
        chosen = dict(zip(values, combination, strict=True))
        idle = set(_SIZES) - set(traits_of(method).sizes)
        if isinstance(method, OwnMethod) and method.module:
            idle.update(("width", "depth"))
        if method != "pinn":
            idle.add("extra_fields")
        chosen["recipe"] = Settings(method, recipe=chosen.get("recipe", Settings.recipe)).recipe
        if chosen["recipe"] != "paper":
            idle.update(PAPER_ONLY)
        combinations.append({name: chosen[name] for name in chosen if name not in idle})
    return _distinct(combinations)


def _distinct(values: list[Any]) -> list[Any]:
    """They need not be hashable."""
    return [value for index, value in enumerate(values) if value not in values[:index]]


def _named(problems: Iterable[Problem]) -> dict[str, Problem]:
    """Different problems may share a name, as `with_parameters` leaves it."""
    named: dict[str, Problem] = {}
    for problem in dict.fromkeys(problems):
        name, number = problem.name, 1
        while name in named:
            number += 1
            name = f"{problem.name} ({number})"
        named[name] = problem
    return named
