"""`reproduce`: from a table's or figure's name to its runs."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from pdeloom.api.sources import PathName
from pdeloom.comparisons.papers import hard_constraints, three_d
from pdeloom.comparisons.papers.exhibit import Case, Exhibit, Line
from pdeloom.comparisons.papers.reading import NORMS, Reading
from pdeloom.comparisons.papers.reproduction import Reproduction
from pdeloom.comparisons.plan import BUDGET, Entrant, listed
from pdeloom.comparisons.running import Say, run_entrants
from pdeloom.errors import InputError, suggest
from pdeloom.problems import Problem, load_problem
from pdeloom.solvers.settings import PAPER_OPTIONS, Settings, traits_of

EXHIBITS = three_d.EXHIBITS | hard_constraints.EXHIBITS

OPTIONS = ("recipe", *BUDGET, *PAPER_OPTIONS)
"""The settings that a user may choose. The others are the paper's."""


def reproduce(
    name: str,
    seeds: int | Sequence[int] | None = None,
    *,
    rows: str | Sequence[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    against: PathName | None = None,
    dry_run: bool = False,
    out: PathName | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: Say | None = None,
    **settings: Any,
) -> Reproduction:
    """Make one of a paper's tables or figures again, such as "3d-table1".

    `seeds` are the paper's unless given. `rows` holds names of rows or of problems, or patterns
    such as "adr-*". With `dry_run`, nothing is run or written. `settings` are the recipe, the
    budget and the paper recipe's options. `overrides` holds parameters, for the problems that have
    them. `against` is a data file to take the airfoil's norms against. The rest is as in `compare`.
    """
    if name not in EXHIBITS:
        raise InputError(f"There is no table or figure '{name}'. {suggest(name, EXHIBITS)}")
    exhibit = EXHIBITS[name]
    if not exhibit.needs_training:
        seeds, settings = None, settings | {"recipe": "paper"}
    if exhibit.recipe:
        if settings.get("recipe") == "fast":
            raise InputError(f"{name} is about Adam's steps, so it needs the paper recipe.")
        settings |= {"recipe": exhibit.recipe}
    shared = _shared(settings)
    budget = Settings(**shared)
    exhibit = exhibit.under(budget.recipe)
    lines = exhibit.select(["*"] if rows is None else map(str, listed(rows, "rows")))
    problems = _problems(lines, overrides or {})
    chosen_seeds = listed(exhibit.seeds if seeds is None else seeds, "seeds")
    entrants = _entrants(exhibit, lines, problems, chosen_seeds, shared)
    reproduction = Reproduction(name, exhibit, budget, entrants, overrides=overrides or {})
    has_norms = any(column.measure.partition(" ")[0] in NORMS for column in exhibit.columns)
    if against is not None and not has_norms:
        raise InputError(f"--against is for the airfoil, and {name} does not have it.")
    if exhibit.reads_models:
        reproduction.reading = Reading(list(problems.values()), budget, against)
    if dry_run:
        return reproduction

    if on_progress:
        on_progress(reproduction.forecast)
    if exhibit.needs_training:
        chosen = list(entrants.values())
        reproduction.comparison = run_entrants(chosen, [], out, scheduler, overwrite, on_progress)
        reproduction.rows = reproduction.comparison.rows
        if reproduction.reading:
            reproduction.reading.measure(reproduction.rows, needs_norms=has_norms)
    else:
        from pdeloom.comparisons.papers.counting import counted

        reproduction.rows = list(map(counted, entrants.values()))
    if out is not None:
        reproduction.save(out, overwrite=overwrite)
    return reproduction


def _shared(settings: dict[str, Any]) -> dict[str, Any]:
    """The paper recipe has its own stopping rule, so it has no time limit unless one is given."""
    for name in (name for name in settings if name not in OPTIONS):
        raise InputError(f"reproduce has no setting '{name}'. {suggest(name, [*OPTIONS, 'seeds'])}")
    given = {name: value for name, value in settings.items() if value is not None}
    unlimited = {"time_limit": math.inf} if given.get("recipe") == "paper" else {}
    return unlimited | given


def _problems(lines: Sequence[Line], overrides: Mapping[str, Any]) -> dict[str, Problem]:
    cases = {line.case.name: line.case for line in lines}
    held = {name: _parameters(case) if overrides else set() for name, case in cases.items()}
    known = set().union(*held.values())
    for name in (name for name in overrides if name not in known):
        raise InputError(f"No chosen problem has a parameter '{name}'. {suggest(name, known)}")
    problems = {}
    for name, case in cases.items():
        own = {key: value for key, value in overrides.items() if key in held[name]}
        problems[name] = load_problem(case.source, **{**case.parameters, **own})
    return problems


def _parameters(case: Case) -> set[str]:
    return set(tomllib.loads(load_problem(case.source).text).get("parameters", ()))


def _entrants(
    exhibit: Exhibit,
    lines: Sequence[Line],
    problems: Mapping[str, Problem],
    seeds: Sequence[int],
    shared: dict[str, Any],
) -> dict[str, Entrant]:
    budget = Settings(**shared)
    entrants: dict[str, Entrant] = {}
    for line in lines:
        own = {**line.settings, **line.by_recipe.get(budget.recipe, {})}
        if "max_steps" in own and budget.max_steps is not None:
            own["max_steps"] = min(own["max_steps"], budget.max_steps)
        # A method that has no fast recipe is still one of the paper's rows.
        if budget.recipe == "fast" and traits_of(line.method).recipe != "fast":
            own["recipe"] = "paper"
        runs = tuple(Settings(line.method, seed=seed, **shared | own) for seed in seeds)
        origin = entrants[line.origin] if line.origin else None
        varied = own | ({"init_from": origin.problem_name} if origin else {})
        name = line.case.name
        entrants[line.name] = Entrant(
            name, problems[name], varied, runs, origin, exhibit.reads_models
        )
    return entrants
