"""The options that several commands share, and the reading of NAME=VALUE lists."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pdeloom.errors import InputError
from pdeloom.solvers.settings import RECIPES, Settings

# A comma that comes before the next NAME=, unless it is within a TOML table's braces.
_BETWEEN = re.compile(r",(?=\s*\w+\s*=)(?![^{]*\})")

PATH = click.Path(path_type=Path)


def assignments(texts: tuple[str, ...], option: str, example: str) -> dict[str, str]:
    """NAME=VALUE pairs, from an option that is repeated or holds several between commas."""
    pairs: dict[str, str] = {}
    for entry in (entry for text in texts for entry in _BETWEEN.split(text)):
        name, _, value = (part.strip() for part in entry.partition("="))
        if not name or not value:
            raise InputError(f"{option}: '{entry}' is not of the form {example}.")
        if name in pairs:
            raise InputError(f"{option} gives '{name}' twice.")
        pairs[name] = value
    return pairs


def _read_overrides(_: click.Context, __: object, texts: tuple[str, ...]) -> dict[str, str]:
    return assignments(texts, "--set", "nu=0.02")


def _read_grid(_: click.Context, __: object, texts: tuple[str, ...]) -> dict[str, int]:
    counts = assignments(texts, "--grid", "t=101,x=256")
    try:
        return {name: int(count) for name, count in counts.items()}
    except ValueError:
        raise InputError(
            f"--grid takes a whole number for each axis, as in t=101,x=256, not {','.join(texts)}."
        ) from None


def _read_mapping(_: click.Context, __: object, texts: tuple[str, ...]) -> dict[str, str]:
    from pdeloom.datasets import parse_mapping

    return parse_mapping(",".join(texts))


_SIZE_HELP = {
    "--width": "Neurons in a hidden layer",
    "--depth": "Hidden layers",
    "--points": "Interior points",
}
_PAPER_HELP = {
    "--boundary-points": (int, "points on the boundary"),
    "--initial-points": (int, "points at the start"),
    "--adam-steps": (int, "steps of Adam; 0 skips it"),
    "--lbfgs-steps": (int, "the most steps of L-BFGS; 0 skips it"),
    "--learning-rate": (float, "Adam's first learning rate"),
    "--gate-weight": (float, "the weight of the loss that balances the gates"),
    "--dtype": (str, "float32 or float64"),
}


def recipe_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """--recipe, the sizes, and what overrides a problem's [paper] table."""
    for name, (kind, text) in reversed(_PAPER_HELP.items()):
        command = click.option(name, type=kind, help=f"Paper recipe: {text}.")(command)
    for name, text in reversed(_SIZE_HELP.items()):
        command = click.option(name, type=int, help=f"{text}; by default the recipe's.")(command)
    text = f"{' or '.join(RECIPES)}; auto is fast for each method that has it."
    return click.option("--recipe", default=Settings.recipe, help=text)(command)


set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    callback=_read_overrides,
    metavar="NAME=VALUE",
    help="Override a parameter of the problem. May be repeated.",
)
grid_option = click.option(
    "--grid",
    multiple=True,
    callback=_read_grid,
    metavar="t=101,x=256",
    help="Points along any of the axes, both ends included.",
)
map_option = click.option(
    "--map",
    "mapping",
    multiple=True,
    callback=_read_mapping,
    metavar="u=uu,t=tt",
    help="A data file's names for our fields and axes.",
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an earlier result.")
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object and nothing else."
)
