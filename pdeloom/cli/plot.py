"""`pdeloom plot`."""

from pathlib import Path

import click

from pdeloom.cli.options import PATH, json_option, map_option, overwrite_option
from pdeloom.cli.outputs import output_folder, refuse_existing
from pdeloom.cli.pictures import draw_run, earlier_pictures
from pdeloom.cli.printing import print_json, print_notes


@click.command()
@click.argument("source", type=PATH)
@click.option("--out", type=PATH, metavar="DIR", help="[default: pictures/SOURCE]")
@map_option
@overwrite_option
@json_option
def plot(
    source: Path, out: Path | None, mapping: dict[str, str], overwrite: bool, as_json: bool
) -> None:
    """Draw a run or a data file.

    A run is drawn beside its closed form or a cheap reference, if it has one.
    """
    from pdeloom.api import gather_evidence
    from pdeloom.api.sources import open_result
    from pdeloom.datasets import Dataset
    from pdeloom.plots import picture_points, plot_dataset

    result = open_result(source, mapping)
    notes: list[str] = []
    with output_folder(out, Path("pictures", source.resolve().stem)) as folder:
        if isinstance(result, Dataset):
            refuse_existing([folder / "dataset.png"], overwrite)
            files = plot_dataset(result, folder)
        else:
            refuse_existing(earlier_pictures(folder), overwrite)
            evidence = gather_evidence(result, notes, picture_points(result.problem))
            files = draw_run(result, evidence, folder)
    print_notes(notes)
    if as_json:
        print_json({"out": str(folder), "files": list(map(str, files))})
    else:
        click.echo("\n".join(f"Wrote {path}" for path in files))
