"""`pdeloom export`."""

import math
from pathlib import Path

import click

from pdeloom.cli.options import PATH, grid_option, json_option, map_option, overwrite_option
from pdeloom.cli.outputs import check_file, refuse_existing
from pdeloom.cli.printing import print_json
from pdeloom.errors import InputError

_FORMATS = (".csv", ".vtk", ".vtk.series", ".pt2")


@click.command()
@click.argument("source", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="FILE", help=", ".join(_FORMATS) + ".")
@grid_option
@map_option
@overwrite_option
@json_option
def export(
    source: Path,
    out: Path,
    grid: dict[str, int],
    mapping: dict[str, str],
    overwrite: bool,
    as_json: bool,
) -> None:
    """Write a data file, or a run on a grid, as CSV or VTK; or a run as a torch program.

    NAME.vtk has time as its last coordinate; NAME.vtk.series is an animation for ParaView.
    NAME.pt2 maps points (N, axes) to fields (N, fields), and needs torch alone.
    """
    from pdeloom.api.sources import open_result
    from pdeloom.api.tabulation import on_grid
    from pdeloom.datasets import Dataset, write_csv, write_vtk
    from pdeloom.datasets.vtk_output import step_folders

    if not out.name.lower().endswith(_FORMATS):
        raise InputError(f"Cannot export to {out}: the name must end in {', '.join(_FORMATS)}.")
    check_file(out, overwrite)
    if out.suffix.lower() == ".pt2":
        if grid or mapping:
            raise InputError("A torch program takes any points, so leave out --grid and --map.")
        _export_program(source, out, as_json)
        return
    refuse_existing(step_folders(out), overwrite)
    data = open_result(source, mapping)
    if not isinstance(data, Dataset):
        data = on_grid(data, grid)
    elif grid:
        raise InputError(f"--grid is for a run. {source} is exported on its own points.")
    (write_csv if out.suffix.lower() == ".csv" else write_vtk)(data, out)
    points = math.prod(data.shape)
    if as_json:
        print_json({"out": str(out), "points": points, "fields": list(data.fields)})
    else:
        click.echo(f"Wrote {out}: {', '.join(data.fields)} at {points:,} points.")


def _export_program(source: Path, out: Path, as_json: bool) -> None:
    from pdeloom.api.sources import is_run, open_run

    if source.exists() and not is_run(source):
        raise InputError(f"Only a run can become a torch program, and {source} is not one.")
    solution = open_run(source, "cpu")
    solution.export(out)
    axes, fields = solution.problem.axis_names, solution.problem.fields
    if as_json:
        print_json({"out": str(out), "axes": list(axes), "fields": list(fields)})
    else:
        click.echo(f"Wrote {out}: from columns {', '.join(axes)} to columns {', '.join(fields)}.")
