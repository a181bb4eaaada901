"""The pictures of a trained model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pdeloom.errors import InputError
from pdeloom.plots.convergence import convergence_sheet
from pdeloom.plots.factors import Targets, factor_sheet
from pdeloom.plots.fields import field_sheet
from pdeloom.plots.grids import Grids
from pdeloom.plots.layers import Layer, real_parts
from pdeloom.plots.sheet import Sheet

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution

Fields = Mapping[str, np.ndarray]
Truth = Callable[[np.ndarray], Fields]

PICTURES = ("solution", "error", "gates", "factors", "convergence")
_MOST_EXPERTS = 6


def plot_run(
    solution: Solution,
    folder: str | Path,
    truth: Truth | None = None,
    targets: Targets | None = None,
) -> list[Path]:
    """Write the pictures that apply to this run, and remove the others, which are an older run's.

    `truth` maps points (N, axes) to fields. It is called once, at `picture_points(problem)`.
    `targets` is `(nodes (N, axes), {field: {axis name: factors (N, s)}})`.
    """
    paths = {name: Path(folder) / f"{name}.png" for name in PICTURES}
    written = [sheet.save(paths.pop(name)) for name, sheet in _sheets(solution, truth, targets)]
    for stale in paths.values():
        stale.unlink(missing_ok=True)
    return written


def _sheets(
    solution: Solution, truth: Truth | None, targets: Targets | None
) -> Iterator[tuple[str, Sheet]]:
    problem, report, grids = solution.problem, solution.report, Grids(solution.problem)
    predicted = solution.evaluate(grids.points)
    layers = [
        Layer(label, grids.arrange(part))
        for name, values in predicted.items()
        for label, part in real_parts(name, values).items()
    ]
    caption = f"By {report.method}: {report.status}, estimated error {report.estimated_error:.1e}."
    yield "solution", field_sheet(f"{problem.name}: solution", caption, grids.views, layers)
    if truth is not None:
        yield "error", _error_sheet(solution, grids, predicted, truth(grids.points))
    if solution.is_separable:
        experts = np.zeros(1, int)
        if report.architecture["experts"] > 1:
            gates = solution.gates(grids.points)
            experts = np.sort(np.argsort(-gates.mean(1))[:_MOST_EXPERTS])
            yield "gates", _gate_sheet(problem.name, grids, gates, experts)
        yield "factors", factor_sheet(solution, experts.tolist(), targets)
    if solution.history:
        yield "convergence", convergence_sheet(solution)


def _error_sheet(solution: Solution, grids: Grids, predicted: Fields, true: Fields) -> Sheet:
    layers, largest = [], []
    for name in (name for name in predicted if name in true):
        if np.shape(true[name]) != predicted[name].shape:
            raise InputError(
                f"The truth of '{name}' has shape {np.shape(true[name])}, but one value is needed"
                f" for each of the {len(grids.points)} points."
            )
        label, part = next(iter(real_parts(name, np.asarray(true[name])).items()))
        errors = np.abs(predicted[name] - true[name])
        largest.append(f"{np.fmax.reduce(errors):.1e} in {name}")
        layers += [
            Layer(f"true {label}", grids.arrange(part)),
            Layer(f"error of {name}", grids.arrange(errors), "error"),
        ]
    if not layers:
        raise InputError(f"The truth has none of the fields {', '.join(predicted)}.")
    caption = f"Absolute error, on a log scale. The largest drawn is {', '.join(largest)}."
    if (score := solution.report.relative_l2) is not None:
        caption += f" Relative l2 over the whole domain: {score:.1e}."
    return field_sheet(f"{solution.problem.name}: error", caption, grids.views, layers, columns=2)


def _gate_sheet(name: str, grids: Grids, gates: np.ndarray, experts: np.ndarray) -> Sheet:
    layers = [Layer(f"expert {k + 1}", grids.arrange(gates[k]), "share") for k in experts]
    caption = "Each expert's share of the solution. The shares add up to 1."
    if len(experts) < len(gates):
        caption += f" These are the largest {len(experts)} of {len(gates)}."
    return field_sheet(f"{name}: gates", caption, grids.views, layers)
