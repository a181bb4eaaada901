"""FBPINN (Moseley et al. 2023) and XPINN (Jagtap and Karniadakis 2020): a network for each cell."""

import math
from dataclasses import replace
from functools import cached_property
from functools import partial as bind_arguments

import numpy as np
import sympy

from pdeloom.errors import InputError
from pdeloom.geometry.samplers import draw_accepted
from pdeloom.problems import Problem, partial
from pdeloom.solvers.blocks import Block, strong_form
from pdeloom.solvers.enrichment.interfaces import continuous_across
from pdeloom.solvers.methods.base import Method, Start, widened
from pdeloom.solvers.model import lifted
from pdeloom.solvers.networks.base import Architecture
from pdeloom.solvers.networks.cells import Cells
from pdeloom.solvers.paper.plan import Plan
from pdeloom.solvers.settings import Settings

_FAST_CELLS, _PAPER_CELLS, _MOST_CELLS = 4, 9, 1024
_FAST_BLUR, _PAPER_BLUR = 0.3, 0.1
"""Gauss-Newton runs every cell at every point anyway, and gains digits from gentle windows."""


class FBPinn(Method):
    """The windows overlap, so the sum is smooth and needs no penalty."""

    network = Cells

    def starts(self, settings: Settings) -> list[Start]:
        cells = self._grid(_FAST_CELLS)
        deep = Architecture(7, 3, cells=cells, blur=self._blur(cells, _FAST_BLUR))
        return [Start(deep), Start(replace(deep, width=10, depth=2, activation="sin"), 1e-2)]

    def grown(self, architecture: Architecture, settings: Settings) -> Architecture:
        return replace(architecture, width=widened(architecture.width))

    def paper_architecture(self, plan: Plan, settings: Settings) -> Architecture:
        cells = self._paper_grid(plan)
        blur = plan.sigma * np.divide(cells, self._lengths) if plan.sigma else _PAPER_BLUR
        return Architecture(
            plan.cell_width, plan.cell_depth, cells=cells, blur=self._blur(cells, blur)
        )

    @property
    def _lengths(self) -> np.ndarray:
        return np.ptp(self.problem.bounds, axis=1)

    def _blur(self, cells: tuple[int, ...], shares: float | np.ndarray) -> tuple[float, ...]:
        return tuple(np.broadcast_to(shares, len(cells)).tolist())

    def _paper_grid(self, plan: Plan) -> tuple[int, ...]:
        cells = tuple(plan.cells.get(name, 1) for name in self.problem.axis_names)
        if math.prod(cells) > _MOST_CELLS:
            raise InputError(f"[paper]: cells makes more than {_MOST_CELLS:,} subdomains.")
        if np.greater(cells, 1)[list(self.built_in.periodic)].any():
            raise InputError("[paper]: cells divides an axis along which the network is periodic.")
        return cells if plan.cells else self._grid(_PAPER_CELLS)

    def _grid(self, fewest: int) -> tuple[int, ...]:
        """Nearly square cells in space, or else along the other axes.

        A periodic network would not stay periodic if it were divided.
        """
        is_free = ~np.array(self.built_in.periodic)
        in_space = is_free & [axis.kind == "space" for axis in self.problem.axes]
        lengths = self._lengths * in_space if in_space.any() else is_free
        cells = np.ones(len(lengths), int)
        while is_free.any() and cells.prod() < fewest:
            cells[np.argmax(lengths / cells)] += 1
        return tuple(cells.tolist())


class XPinn(FBPinn):
    """The cells do not overlap. Where two meet, their values and their residuals must agree."""

    @cached_property
    def blocks(self) -> list[Block]:
        return self._smoothly_joined(self._grid(_FAST_CELLS))

    def paper_blocks(self, plan: Plan) -> list[Block]:
        """Each side is half the jump from their mean, so the two squares sum to half of its."""
        problem, cells = self.problem, self._paper_grid(plan)
        self.blocks = self._smoothly_joined(cells)  # The error estimate must see this grid's kinks.
        matching = [math.sqrt(plan.boundary_weight / 2) * partial(each) for each in problem.fields]
        matching += [equation.residual for equation in problem.equations]
        return super().paper_blocks(plan) + [
            self._interface(matching, axis, count, plan.dtype)
            for axis, count in enumerate(cells)
            if count > 1
        ]

    def _smoothly_joined(self, cells: tuple[int, ...]) -> list[Block]:
        """Slopes must agree too: without that a kink passes, and Gauss-Newton finds one."""
        problem, enrichment = self.problem, self.built_in.enrichment
        blocks = strong_form(problem, self.built_in)
        residuals = [enrichment.weight * enrichment.tempered(e.residual) for e in problem.equations]
        for axis, count in enumerate(cells):
            if count > 1:
                matching = [*continuous_across(problem, problem.axes[axis].symbol), *residuals]
                blocks.append(self._interface(matching, axis, count, "float64"))
        return blocks

    def _blur(self, cells: tuple[int, ...], shares: float | np.ndarray) -> tuple[float, ...]:
        return ()

    def _interface(self, matching: list[sympy.Expr], axis: int, cells: int, dtype: str) -> Block:
        problem = self.problem
        step = 16 * float(np.finfo(dtype).eps) * np.abs(problem.bounds[axis]).max()
        edges = np.linspace(problem.axes[axis].low, problem.axes[axis].high, cells + 1)[1:-1]
        return Block(
            f"interfaces along {problem.axis_names[axis]}",
            lifted(problem, self.built_in.lifts, matching),
            bind_arguments(_draw_on_edges, problem, axis, edges, step),
            len(problem.axes) - 1,
            is_interface=True,
        )


def _draw_on_edges(
    problem: Problem,
    axis: int,
    edges: np.ndarray,
    step: float,
    count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points of the domain where this axis is at one of the edges, and steps that cross them."""

    def draw(size: int) -> np.ndarray:
        points = problem.sample(size, rng, "uniform")
        points[:, axis] = rng.choice(edges, size)
        return points

    is_line = len(problem.axes) == 1
    points = edges[:, None] if is_line else draw_accepted(count, draw, problem.contains, share=1)
    steps = np.zeros_like(points)
    steps[:, axis] = step
    return points, steps, np.ones(len(points))
