"""Loads a problem from a file or from the catalog."""

import os
from pathlib import Path
from typing import Any

from pdeloom.datasets import read_text
from pdeloom.errors import InputError, suggest
from pdeloom.problems.places import in_source
from pdeloom.problems.problem import Problem, build_problem
from pdeloom.problems.statement import normalised, parse_toml

_CATALOG = Path(__file__).with_name("catalog")


def catalog_names() -> list[str]:
    return sorted(path.stem for path in _CATALOG.glob("*.toml"))


def catalog_summaries() -> dict[str, str]:
    """The opening comment of each problem in the catalog."""
    return {
        name: read_text(_CATALOG / f"{name}.toml").partition("\n")[0].removeprefix("# ")
        for name in catalog_names()
    }


def load_problem(name_or_path: str | os.PathLike[str], /, **overrides: Any) -> Problem:
    """A problem from the catalog or from a TOML file, with some of its parameters overridden.

    An override is a value, or text as it is typed on a command line: "0.01/pi", "[1, 2]".
    """
    source = os.fspath(name_or_path)
    path = _find(source)
    text = read_text(path)
    with in_source(source):
        statement = normalised(parse_toml(text))
        return build_problem(statement, path.stem, overrides, folder=path.parent, text=text)


def _find(source: str) -> Path:
    if source in catalog_names():
        return _CATALOG / f"{source}.toml"
    path = Path(source)
    # Unlike Path's methods, these take any text, however long or odd.
    if os.path.exists(source):  # noqa: PTH110
        return path
    neighbours = path.parent.glob("*.toml") if os.path.isdir(path.parent) else []  # noqa: PTH112
    hint = suggest(source, [*catalog_names(), *sorted(map(str, neighbours))])
    raise InputError(f"'{source}' is neither a file nor a problem in the catalog. {hint}")
