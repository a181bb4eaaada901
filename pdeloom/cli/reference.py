"""`pdeloom reference`."""

from __future__ import annotations

import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pdeloom.cli import options
from pdeloom.cli.outputs import check_file, refuse_existing, unused_name
from pdeloom.cli.printing import print_heading, print_json, print_notes, print_rows, scientific
from pdeloom.cli.program import SHORT_OF_TOL
from pdeloom.errors import InputError

if TYPE_CHECKING:
    from pdeloom.references import SweepMember


@click.command()
@click.argument("source", metavar="PROBLEM")
@options.set_option
@click.option("--out", type=options.PATH, metavar="F.h5", help="[default: datasets/PROBLEM.h5]")
@click.option("--solver", default="auto", help="One from `pdeloom list`.")
@click.option("--tol", default=1e-6, help="The relative l2 error to stop at.")
@options.grid_option
@click.option(
    "--sweep",
    multiple=True,
    metavar="nu=0.01,0.02",
    help="Solve for each value of a parameter. May be repeated.",
)
@click.option("--time-limit", default=300.0, help="Seconds, for each member of a sweep.")
@options.overwrite_option
@options.json_option
def reference(
    source: str,
    overrides: dict[str, str],
    out: Path | None,
    sweep: tuple[str, ...],
    overwrite: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Solve a problem by a classical method, into an HDF5 file.

    The solution is refined until its error estimate is below --tol. If it ends short of that, the
    best result is saved, and the exit status is 3.
    """
    from pdeloom.problems import load_problem
    from pdeloom.problems.structure import concerns
    from pdeloom.references import solve_reference, sweep_reference

    started = time.perf_counter()
    swept = _read_sweep(sweep, overrides)
    problem = load_problem(source, **overrides)
    out = out or Path("datasets", f"{problem.name}.h5")
    if out.suffix.lower() not in (".h5", ".hdf5"):
        raise InputError(f"{out} must end in .h5. `pdeloom export` turns that into CSV or VTK.")
    check_file(out, overwrite)
    print_notes(concerns(problem), "Concern")

    def on_member(member: SweepMember) -> None:
        _announce(member)
        refuse_existing([out], overwrite)  # Another command may have written it meanwhile.

    result: dict[str, Any] = {"problem": problem.name, "out": str(out)}
    if swept:
        members = sweep_reference(problem, swept, out, **choices, on_member=on_member)
        result["solver"] = ", ".join(dict.fromkeys(member.solver for member in members))
        result["error_estimate"] = max(member.error_estimate for member in members)
        result["members"] = list(map(asdict, members))
    else:
        dataset = solve_reference(problem, **choices)
        result["out"] = str(out if overwrite else unused_name(out))
        dataset.save(result["out"])
        result |= {"solver": dataset.solver, "error_estimate": dataset.error_estimate}
        result["shape"] = dataset.shape
    converged = result["error_estimate"] <= choices["tol"]
    result["status"] = "converged" if converged else "short-of-tol"
    result["seconds"] = time.perf_counter() - started
    if as_json:
        print_json(result)
    else:
        _print(result, converged, choices["tol"])
    if not converged:
        sys.exit(SHORT_OF_TOL)


def _read_sweep(texts: tuple[str, ...], overrides: dict[str, str]) -> dict[str, list[float]]:
    swept = {}
    for name, values in options.assignments(texts, "--sweep", "nu=0.01,0.02").items():
        if name in overrides:
            raise InputError(f"'{name}' is given to both --set and --sweep.")
        try:
            swept[name] = list(map(float, values.split(",")))
        except ValueError:
            raise InputError(f"--sweep {name} takes numbers and commas, not '{values}'.") from None
    return swept


def _announce(member: SweepMember) -> None:
    values = ", ".join(f"{name} = {value:g}" for name, value in member.parameters.items())
    click.echo(f"{values}: {member.solver}, {scientific(member.error_estimate)}", err=True)


def _print(result: dict[str, Any], converged: bool, tol: float) -> None:
    if converged:
        print_heading("Converged.", "green")
    else:
        print_heading(
            "Short of the tolerance: time ran out, or the solver can do no better.", "yellow"
        )
    if "members" in result:
        size = f"{len(result['members'])} members"
    else:
        size = f"{' × '.join(map(str, result['shape']))} points"
    print_rows(
        [
            ("Solver", result["solver"]),
            (
                "Estimated error",
                f"{scientific(result['error_estimate'])} (relative l2; --tol {tol:g})",
            ),
            ("Time", f"{result['seconds']:.1f} s"),
            ("Saved in", f"{result['out']}: {size}"),
        ]
    )
