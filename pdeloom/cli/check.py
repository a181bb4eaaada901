"""`pdeloom check`."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pdeloom.cli.options import PATH, json_option, overwrite_option, set_option
from pdeloom.cli.outputs import check_file
from pdeloom.cli.printing import print_heading, print_json, print_rows, scientific, shortened
from pdeloom.cli.program import BAD_INPUT
from pdeloom.errors import InputError


@click.command()
@click.argument("source", metavar="PROBLEM")
@set_option
@click.option("--out", type=PATH, metavar="F.png", help="Draw where each condition applies.")
@overwrite_option
@json_option
def check(
    source: str, overrides: dict[str, str], out: Path | None, overwrite: bool, as_json: bool
) -> None:
    """Show how a problem was understood, and what can solve it.

    The exit status is 2 if its [exact] table does not satisfy it.
    """
    from pdeloom import api
    from pdeloom.problems import load_problem

    problem = load_problem(source, **overrides)
    if out:
        if out.suffix.lower() != ".png":
            raise InputError(f"Cannot draw {out}: the name must end in .png.")
        check_file(out, overwrite)
    found = api.check(problem)
    if out:
        from pdeloom.plots import plot_problem

        found["picture"] = str(plot_problem(problem, out))
    if as_json:
        print_json(found)
    else:
        _print(found)
    if (exact := found["exact_check"]) and not exact["satisfies"]:
        click.echo(f"Error: {exact['reason']}", err=True)
        sys.exit(BAD_INPUT)


def _print(found: dict[str, Any]) -> None:
    print_heading(found["name"])
    print_rows(list(_statement(found)))
    if found["conditions"]:
        print_heading("\nConditions")
        print_rows([_condition(condition) for condition in found["conditions"]])
    print_heading("\nNeural method")
    print_rows(
        [("auto", f"picks {found['method']}" if found["method"] else found["method_refusal"])]
    )
    print_heading("\nReference solvers")
    print_rows(
        [
            (name, "fits" if s["fits"] else f"no: {s['reason']}")
            for name, s in found["solvers"].items()
        ]
    )
    if found["concerns"]:
        print_heading("\nConcerns", "yellow")
        print_rows([(f"{number}.", text) for number, text in enumerate(found["concerns"], 1)])
    if "picture" in found:
        click.echo(f"\nWrote {found['picture']}")


def _statement(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Fields", shortened(found["fields"])
    yield from (("Equations", text) for text in found["equations"])
    alike = defaultdict(list)
    for axis in found["axes"]:
        kind = axis["kind"] + ", periodic" * axis["periodic"]
        span = f"in [{axis['low']:.6g}, {axis['high']:.6g}]"
        alike[f"{span}: {kind}, order {found['orders'][axis['name']]}"].append(axis["name"])
    yield from (("Axes", f"{shortened(names)} {text}") for text, names in alike.items())
    form = "linear" if found["is_linear"] else "nonlinear"
    form += ", complex" * found["is_complex"] + ", with coefficients that jump" * found["has_jumps"]
    yield "Form", form
    for name, guess in found["unknowns"].items():
        yield "Unknowns", f"{name}, first guess {guess:g}"
    if found["readings"]:
        yield "Readings", f"{found['readings']:,}"
    if found["files"]:
        yield "Files", ", ".join(found["files"])
    if exact := found["exact_check"]:
        holds = f"satisfies the problem, to {scientific(exact['residual'])}"
        yield "[exact]", holds if exact["satisfies"] else "does NOT satisfy the problem"
    elif found["exact"]:
        yield "[exact]", f"not checked: {found['solvers']['closed-form']['reason']}"


def _condition(condition: dict[str, Any]) -> tuple[str, str]:
    places = ["the surface of `inside`" if at == "inside" else at for at in condition["where"]]
    equations, where = "; ".join(condition["equations"]), shortened(places, "; ")
    return condition["key"], equations if where == condition["key"] else f"{equations}   on {where}"
