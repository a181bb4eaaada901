"""Named groups of residuals, and the points at which they are taken."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial as bind_arguments
from typing import Protocol

import numpy as np
import sympy
import torch
from torch import Tensor

from pdeloom.errors import InputError
from pdeloom.problems import Axis, Condition, Equation, Problem, partial
from pdeloom.problems.density import Density, drivers
from pdeloom.problems.structure import free_constants
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.ansatz.evolution import amplification
from pdeloom.solvers.enrichment.foci import FocusedDensity
from pdeloom.solvers.enrichment.interfaces import (
    continuous_across,
    continuous_at_seam,
    draw_across,
    has_jumps_along,
)
from pdeloom.solvers.formula import Formula
from pdeloom.solvers.model import Model, lifted
from pdeloom.solvers.networks.layers import Tape

_PILOT_POINTS = 256
"""Enough to show that an interface lies in the domain, and not all in a hole."""

Draw = Callable[[int, np.random.Generator], tuple[np.ndarray, np.ndarray | None, np.ndarray]]
"""From a count and a generator to points, their normals and their weights."""


@dataclass(frozen=True, eq=False)
class Block:
    """Residuals that are taken at the same points, which fill a set of this `dimension`."""

    name: str
    formula: Formula
    draw: Draw
    dimension: int
    across: int | None = None
    """If set, the residuals are the formula's differences between the two ends of this axis."""
    condition: Condition | None = None
    is_interface: bool = False
    """If set, they are its jumps, and `draw` gives in place of normals short steps that cross."""
    targets: np.ndarray | None = None
    """What to take from the formula's values, where `draw` always gives the same points."""

    @property
    def rows_per_point(self) -> int:
        return len(self.formula) * (2 if self.formula.problem.is_complex else 1)

    def batch(self, model: Model, count: int, rng: np.random.Generator) -> "Batch":
        return self.batch_at(model, *self.draw(count, rng))

    def batch_at(
        self, model: Model, points: np.ndarray, normals: np.ndarray | None, weights: np.ndarray
    ) -> "Batch":
        sites = np.stack([points] if self.across is None else [points, points])
        if self.across is not None:
            sites[:, :, self.across] = model.problem.bounds[self.across, :, None]
        if self.is_interface:
            sites = np.stack([points + normals, points - normals])
        fixed = torch.stack([model.fixed_values(self.formula, site, normals) for site in sites])
        if not (finite := fixed.isfinite().all((0, 1)).cpu().numpy()).all():
            where = place_of(model.problem, points[~finite][0])
            raise InputError(f"{self.name}: a term is infinite or undefined at {where}.")
        targets = None if self.targets is None else model.tensor(self.targets)
        return Batch(self, model.tensor(sites), fixed, model.tensor(weights), targets)


class Sample(Protocol):
    """What a loss needs of a batch."""

    @property
    def points(self) -> Tensor: ...

    def __len__(self) -> int: ...

    def chunks(self, size: int) -> Sequence["Sample"]: ...

    def residuals(self, model: Model) -> Tensor: ...


@dataclass(frozen=True)
class Batch:
    """A block at one set of points. Each point stands at one site, or at two opposite ones."""

    block: Block
    points: Tensor  # (site, point, axis)
    fixed: Tensor  # (site, value, point)
    weights: Tensor  # (point,)
    targets: Tensor | None = None  # (expression, point)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, chosen: slice | Tensor) -> "Batch":
        points, fixed = self.points[:, chosen], self.fixed[:, :, chosen]
        targets = None if self.targets is None else self.targets[:, chosen]
        return Batch(self.block, points, fixed, self.weights[chosen], targets)

    def __add__(self, other: "Batch") -> "Batch":
        return replace(
            self,
            points=torch.cat([self.points, other.points], 1),
            fixed=torch.cat([self.fixed, other.fixed], 2),
            weights=torch.cat([self.weights, other.weights]),
        )

    def of_fields(self, model: Model) -> "Batch":
        """The fields themselves, at the same points and with the same weights."""
        fields = [partial(field) for field in model.problem.fields]
        block = replace(self.block, formula=lifted(model.problem, model.built_in.lifts, fields))
        points, weights = self.points[0].cpu().numpy(), self.weights.cpu().numpy()
        return block.batch_at(model, points, None, weights)

    def chunks(self, size: int) -> list["Batch"]:
        """Equal parts of at most this size."""
        size = -(-len(self) // -(-len(self) // size))
        return [self[start : start + size] for start in range(0, len(self), size)]

    def residuals(self, model: Model, tape: Tape | None = None) -> Tensor:
        """Real and weighted, shaped (equation, point); a complex equation gives two rows."""
        first, *opposite = (
            model(self.block.formula, points, fixed, tape)
            for points, fixed in zip(self.points, self.fixed, strict=True)
        )
        other = opposite[0] if opposite else self.targets
        return real_rows((first if other is None else first - other) * self.weights)

    @torch.no_grad()
    def evaluate(self, model: Model) -> Tensor:
        """`residuals`, in bounded memory and with no gradient."""
        chunks = self.chunks(model.chunk_size(self.block.formula))
        return torch.cat([chunk.residuals(model) for chunk in chunks], 1)


def place_of(problem: Problem, point: np.ndarray) -> str:
    """A point's first few coordinates, for a message."""
    pairs = zip(problem.axis_names[:6], point, strict=False)
    return ", ".join(f"{name} = {value:g}" for name, value in pairs)


def real_rows(values: Tensor) -> Tensor:
    return torch.cat([values.real, values.imag]) if values.is_complex() else values


def strong_form(problem: Problem, built_in: BuiltIn, *, is_plain: bool = False) -> list[Block]:
    """The equations, then each condition that is not built in.

    The plain form has uniform random points, and weighs all times alike.
    """
    dimension, enrichment = len(problem.axes), built_in.enrichment
    weight = sympy.S.One if is_plain else amplification(problem) * enrichment.weight

    def formula(expressions: Sequence[sympy.Expr]) -> Formula:
        return lifted(problem, built_in.lifts, expressions)

    residuals = [weight * enrichment.tempered(equation.residual) for equation in problem.equations]
    inside: Draw = bind_arguments(_draw_uniformly, problem)
    if not is_plain:
        inside = bind_arguments(_draw_inside, Density(problem, drivers(problem)))
    foci = FocusedDensity(problem, enrichment.foci) if enrichment.foci else None
    focused = bind_arguments(_draw_inside, foci) if foci else inside
    blocks = [Block("equations", formula(residuals), focused, dimension)]
    for condition in (*built_in.left_over, *anchors(problem)):
        residuals = [equation.residual for equation in condition.equations]
        if condition.parts:
            residuals = [enrichment.tempered(each, is_on_boundary=True) for each in residuals]
        draw = bind_arguments(_draw_on, problem, condition, "uniform" if is_plain else "lattice")
        if foci and condition.parts:
            draw = bind_arguments(foci.sample_parts, condition.parts)
        spanned = dimension - max(1, len(condition.fixed))
        name = f"condition '{condition.key}'"
        blocks.append(Block(name, formula(residuals), draw, spanned, condition=condition))
    for number, axis in enumerate(problem.axes):
        if axis.periodic and not built_in.periodic[number]:
            name, matching = f"periodic in {axis.name}", matched_across(problem, axis)
            blocks.append(Block(name, formula(matching), inside, dimension - 1, number))
    # Parallel interfaces have the same conditions, and share a block.
    joined = sympy.sift(enrichment.interfaces, lambda f: tuple(continuous_across(problem, f)))
    for matching, levels in joined.items():
        draw = bind_arguments(draw_across, problem, levels)
        if matching and len(draw(_PILOT_POINTS, np.random.default_rng(0))[0]):
            blocks.append(
                Block("interface", formula(matching), draw, dimension - 1, is_interface=True)
            )
    return [*blocks, readings_block(problem, built_in)] if problem.readings else blocks


def readings_block(problem: Problem, built_in: BuiltIn) -> Block:
    assert problem.readings is not None
    coordinates, values = problem.readings.coordinates, problem.readings.values
    points = np.column_stack([coordinates[name] for name in problem.axis_names])
    formula = lifted(problem, built_in.lifts, [partial(field) for field in values])
    drawn, targets = (points, None, np.ones(len(points))), np.array(list(values.values()))
    return Block("readings", formula, lambda *_: drawn, 0, targets=targets)


def matched_across(problem: Problem, axis: Axis) -> list[sympy.Expr]:
    """The values, and the slopes or fluxes, that must agree at the two ends of a periodic axis."""
    if has_jumps_along(problem, axis):
        return continuous_at_seam(problem, axis)
    return [
        partial(field, *[axis.name] * order)
        for field in problem.fields
        for order in range(max(1, problem.order(axis.name, field)))
    ]


def anchors(problem: Problem) -> list[Condition]:
    """For each field that the problem fixes only up to a constant, a point where it is zero."""
    if problem.region is None or not (free := free_constants(problem)):
        return []
    point = problem.region.bounds.mean(1)[None]
    if not problem.region.contains(point).all():
        point = problem.region.sample(1, np.random.default_rng(0))
    fixed = {axis.name: float(value) for axis, value in zip(problem.space, point[0], strict=True)}
    key = ", ".join(f"{name} = {value:g}" for name, value in fixed.items())
    equations = tuple(Equation(partial(field), f"{field} = 0") for field in free)
    return [Condition(key, "point", equations, fixed=fixed)]


def _draw_inside(
    density: Density | FocusedDensity, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, None, np.ndarray]:
    points, weights = density.sample(count, rng)
    return points, None, weights


def _draw_uniformly(
    problem: Problem, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, None, np.ndarray]:
    return problem.sample(count, rng, "uniform"), None, np.ones(count)


def _draw_on(
    problem: Problem, condition: Condition, method: str, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    points, normals = problem.sample_condition(condition, count, rng, method)
    return points, normals, np.ones(len(points))
