"""`reproduce`: from a table's or figure's name to its runs."""

import math
from collections.abc import Sequence
from typing import Any

from pdeloom.api.sources import PathName
from pdeloom.comparisons.papers import three_d
from pdeloom.comparisons.papers.exhibit import Line
from pdeloom.comparisons.papers.reproduction import Reproduction
from pdeloom.comparisons.plan import BUDGET, Entrant, listed
from pdeloom.comparisons.running import Say, run_entrants
from pdeloom.errors import InputError, suggest
from pdeloom.problems import load_problem
from pdeloom.solvers.settings import PAPER_OPTIONS, Settings

EXHIBITS = {**three_d.EXHIBITS}

OPTIONS = ("recipe", *BUDGET, *PAPER_OPTIONS)
"""The settings that a user may choose. The others are the paper's."""


def reproduce(
    name: str,
    seeds: int | Sequence[int] | None = None,
    *,
    rows: str | Sequence[str] | None = None,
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
    budget and the paper recipe's options. The rest is as in `compare`.
    """
    if name not in EXHIBITS:
        raise InputError(f"There is no table or figure '{name}'. {suggest(name, EXHIBITS)}")
    exhibit = EXHIBITS[name]
    if not exhibit.needs_training:
        seeds, settings = None, settings | {"recipe": "paper"}
    shared = _shared(settings)
    lines = exhibit.select(["*"] if rows is None else map(str, listed(rows, "rows")))
    entrants = _entrants(lines, listed(exhibit.seeds if seeds is None else seeds, "seeds"), shared)
    reproduction = Reproduction(name, exhibit, Settings(**shared), entrants)
    if dry_run:
        return reproduction

    if on_progress:
        on_progress(reproduction.forecast)
    if exhibit.needs_training:
        chosen = list(entrants.values())
        reproduction.comparison = run_entrants(chosen, [], out, scheduler, overwrite, on_progress)
        reproduction.rows = reproduction.comparison.rows
    else:
        from pdeloom.comparisons.papers.counting import counted

        reproduction.rows = list(map(counted, entrants.values()))
    if out is not None:
        reproduction.save(out)
    return reproduction


def _shared(settings: dict[str, Any]) -> dict[str, Any]:
    """The paper recipe has its own stopping rule, so it has no time limit unless one is given."""
    for name in (name for name in settings if name not in OPTIONS):
        raise InputError(f"reproduce has no setting '{name}'. {suggest(name, [*OPTIONS, 'seeds'])}")
    given = {name: value for name, value in settings.items() if value is not None}
    unlimited = {"time_limit": math.inf} if given.get("recipe") == "paper" else {}
    return unlimited | given


def _entrants(
    lines: Sequence[Line], seeds: Sequence[int], shared: dict[str, Any]
) -> dict[str, Entrant]:
    budget = Settings(**shared)
    entrants: dict[str, Entrant] = {}
    for line in lines:
        own = {**line.settings, **line.by_recipe.get(budget.recipe, {})}
        if "max_steps" in own and budget.max_steps is not None:
            own["max_steps"] = min(own["max_steps"], budget.max_steps)
        runs = tuple(Settings(line.method, seed=seed, **shared | own) for seed in seeds)
        origin = entrants[line.origin] if line.origin else None
        varied = own | ({"init_from": origin.problem_name} if origin else {})
        problem = load_problem(line.case.source, **line.case.parameters)
        entrants[line.name] = Entrant(line.case.name, problem, varied, runs, origin)
    return entrants
