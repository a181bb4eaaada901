"""A trained model, as a function of the problem's axes."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from pdeloom.datasets.dataset import Arrays, broadcast_call
from pdeloom.errors import UnsupportedError
from pdeloom.problems import Problem, partial
from pdeloom.solvers.jets import Basis
from pdeloom.solvers.model import Model, lifted
from pdeloom.solvers.networks.mixture import Mixture
from pdeloom.solvers.results.report import Progress, Report
from pdeloom.solvers.results.states import State
from pdeloom.solvers.settings import Settings


@dataclass(eq=False, repr=False)
class Solution:
    """Call it with a value or an array for each axis: `solution(t=0.5, x=xs)["u"]`."""

    problem: Problem
    model: Model
    settings: Settings
    report: Report
    history: list[Progress]
    later: Sequence[Model] = ()
    """If `model` covers only a first window, those of the rest."""
    checkpoint: State = dataclasses.field(default_factory=dict)
    """What training needs to go on."""

    def __repr__(self) -> str:
        report = self.report
        return (
            f"<Solution of {self.problem.name} by {report.method}: {report.status},"
            f" estimated error {report.estimated_error:.1e}>"
        )

    def __call__(self, /, **coordinates: ArrayLike) -> Arrays:
        """The fields at these coordinates, broadcast together; NaN outside the domain."""
        return broadcast_call(
            lambda flat: self.evaluate(np.stack(list(flat.values()), 1)),
            self.problem.axis_names,
            coordinates,
        )

    def evaluate(self, points: ArrayLike, expressions: Mapping[str, str] | None = None) -> Arrays:
        """The fields, or named expressions such as {"flux": "-k*u_x"}, at points (N, axes)."""
        problem, points = self.problem, np.asarray(points, float)
        wanted = {field: partial(field) for field in problem.fields}
        if expressions is not None:
            wanted = {name: problem.expression(text) for name, text in expressions.items()}
        values = np.full(
            (len(wanted), len(points)), np.nan, complex if problem.is_complex else float
        )
        if problem.is_complex:
            values.imag = np.nan
        waiting = np.flatnonzero(problem.contains(points))
        for model in (self.model, *self.later):
            low, high = model.problem.bounds.T
            on_box = np.clip(points[waiting], *problem.bounds.T) if self.later else low
            is_own = np.broadcast_to(((low <= on_box) & (on_box <= high)).all(-1), len(waiting))
            own, waiting = waiting[is_own], waiting[~is_own]
            if len(own):
                formula = lifted(model.problem, model.built_in.lifts, list(wanted.values()))
                values[:, own] = model.evaluate(formula, points[own])
        return dict(zip(wanted, values, strict=True))

    @property
    def is_separable(self) -> bool:
        """Whether the model has `gates` and `factors`."""
        return isinstance(self.model.network, Mixture) and not self.later

    @torch.no_grad()
    def gates(self, points: ArrayLike) -> np.ndarray:
        """Each expert's share at points (N, axes), shaped (expert, N)."""
        points = self.model.tensor(np.asarray(points, float))
        return self._mixture().gates(Basis(), points)[0].cpu().numpy()

    @torch.no_grad()
    def factors(self, nodes: ArrayLike) -> Arrays:
        """Per field, the factors (axis, expert, N, rank), each at its own column of `nodes`.

        They include built-in multipliers. Their products make up the field less its lift.
        """
        factors = self._mixture().factors(self.model.tensor(np.asarray(nodes, float)))[0]
        by_output = factors.permute(3, 0, 1, 4, 2).cpu().numpy()
        count = len(self.model.problem.fields)
        by_output = by_output[: count * (2 if self.problem.is_complex else 1)]
        # A complex field has one sum of products for its real part and one for its imaginary.
        return {
            field: np.concatenate(by_output[number::count], -1)
            for number, field in enumerate(self.problem.fields)
        }

    def save(self, folder: str | Path) -> None:
        """Write `solution.h5` and `report.json` into this folder."""
        from pdeloom.solvers.results.storage import save_solution

        save_solution(self, Path(folder))

    def export(self, path: str | Path) -> None:
        """Write a `torch.export` program, NAME.pt2, from points (N, axes) to fields (N, fields)."""
        from pdeloom.solvers.results.exporting import export_program

        export_program(self, Path(path))

    def _mixture(self) -> Mixture:
        if not isinstance(self.model.network, Mixture):
            raise UnsupportedError(f"A {self.report.method} model has no experts and no factors.")
        return self.model.network
