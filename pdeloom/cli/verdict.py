"""What `solve` says at the end."""

import math
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from pdeloom.cli.printing import print_heading, print_rows, scientific, shortened
from pdeloom.solvers.results.report import Report
from pdeloom.solvers.settings import Settings


def print_verdict(report: Report, settings: Settings, folder: Path, files: list[Path]) -> None:
    title = "Converged" if report.converged else f"Not converged ({report.status})"
    print_heading(f"{title}. {report.reason}", "green" if report.converged else "yellow")
    saved = f"{folder}: {', '.join(path.name for path in files)}"
    print_rows(
        [
            *_errors(report, settings.tol),
            *_unknowns(report),
            *_model(report, settings.recipe),
            *_notes(report),
            ("Saved in", saved),
        ]
    )


def _errors(report: Report, tol: float) -> Iterator[tuple[str, str]]:
    yield "Estimated error", f"{scientific(report.estimated_error)} (relative l2; --tol {tol:g})"
    if reference := report.reference:
        own = scientific(reference["error_estimate"])
        against = f"the {reference['solver']} reference, itself good to {own}"
        against = "the closed form" if reference["solver"] == "closed-form" else against
        yield "True error", f"{scientific(report.relative_l2)} against {against}"
        if len(fields := reference["fields"]) > 1:
            each = [f"{name} {scientific(m['relative_l2'])}" for name, m in fields.items()]
            yield "True error", shortened(each)
    if vi := report.interpretability:
        source = "the closed form" if vi["targets"] == "closed-form" else "an SVD of the reference"
        yield "VI", f"{vi['mean']:.4f} against the factors of {source}"
        yield from (("VI", f"{name}: {_by_axis(axes)}") for name, axes in vi["fields"].items())
        yield from (("VI", note) for note in vi["notes"])


def _unknowns(report: Report) -> Iterator[tuple[str, str]]:
    for name, found in report.unknowns.items():
        error = "" if found["std"] is None else f" ± {found['std']:.2g} (standard error)"
        yield "Constants", f"{name} = {found['value']:.6g}{error}"


def _by_axis(axes: dict[str, list[dict[str, Any]]]) -> str:
    return shortened([f"{axis} {fmean(e['vi'] for e in row):.4f}" for axis, row in axes.items()])


def _model(report: Report, recipe: str) -> Iterator[tuple[str, str]]:
    sizes = report.architecture
    shape = [f"{sizes['depth']} × {sizes['width']} hidden"] * (sizes["depth"] > 0)
    shape += [f"rank {sizes['rank']}"] * (sizes["rank"] > 1)
    shape += [f"{sizes['experts']} experts"] * (sizes["experts"] > 1)
    cells = math.prod(sizes.get("cells", ()))
    shape += [f"{cells} cells"] * (cells > 1)
    yield "Model", ", ".join([report.method, *shape, f"{report.trainable_parameters:,} parameters"])
    effort = f"{report.seconds:.1f} s, {report.steps:,} steps of the {recipe} recipe"
    yield "Training", f"{effort}, on {report.device}"


def _notes(report: Report) -> Iterator[tuple[str, str]]:
    return (("Notes", note) for note in report.notes)
