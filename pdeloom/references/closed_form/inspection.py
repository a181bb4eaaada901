"""A closed form at sets of points, and how far from zero it leaves a residual there."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
import sympy

from pdeloom.errors import InputError
from pdeloom.problems import Partial, Problem, partial, partials
from pdeloom.problems.density import mass_sample
from pdeloom.references.closed_form.derivatives import Derivatives
from pdeloom.references.closed_form.sized import Sized, evaluate_sized

SAMPLE_SIZE = 512


@dataclass(frozen=True)
class Places:
    """Points, each with the weight that evens out the solution's size in many dimensions."""

    points: np.ndarray
    weights: np.ndarray
    normals: np.ndarray | None = None


class Inspection:
    """A sample of the domain, and the typical size on it of each derivative of the closed form.

    A residual is judged against the size of its terms, which is never taken below their typical
    size: at a boundary where u = 0, u itself is no yardstick.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.rng = np.random.default_rng(0)
        self.sample = Places(*mass_sample(problem, problem.exact.values(), SAMPLE_SIZE, self.rng))
        self.lengths = {axis.name: axis.high - axis.low for axis in problem.axes}
        self._inside = Derivatives(problem.bind(self.sample.points))
        self._typical: dict[Partial, float] = {}

    def drawn(self, count: int) -> Places:
        """A copy of the sample, repeated to this length."""
        rows = np.arange(count) % SAMPLE_SIZE
        return Places(self.sample.points[rows], self.sample.weights[rows])

    def typical(self, derivative: Partial) -> float:
        if derivative not in self._typical:
            formula = self.problem.exact[derivative.field]
            sizes = np.abs(self._inside.of(formula, derivative.axes).value) * self.sample.weights
            if not np.isfinite(sizes).all():
                place = self.describe(self.sample.points[np.argmin(np.isfinite(sizes))])
                raise InputError(f"[exact] gives no finite value of {derivative} at {place}.")
            floor = self.typical(partial(derivative.field)) if derivative.axes else 0.0
            span = prod(self.lengths[name] for name in derivative.axes)
            self._typical[derivative] = float(sizes.max()) + floor / span
        return self._typical[derivative]

    def describe(self, point: np.ndarray) -> str:
        pairs = [f"{n} = {x:.6g}" for n, x in zip(self.problem.axis_names, point, strict=True)]
        return ", ".join(pairs if len(pairs) <= 6 else [*pairs[:4], "…"])

    def require_zero(self, residual: Sized, places: Places, limit: float, failure: str) -> float:
        """The largest residual relative to its terms; an error if that is above the limit."""
        # Where the formula is 0/0, as sin(r)/r is at the centre, there is nothing to judge.
        defects = np.where(np.isinf(residual.value), 1, np.abs(residual.value) / residual.size)
        defects = np.broadcast_to(np.nan_to_num(defects), len(places.points))
        worst = int(np.argmax(defects))
        if defects[worst] > limit:
            raise InputError(
                f"[exact] does not satisfy {failure}: at {self.describe(places.points[worst])} it "
                f"is off by {defects[worst]:.1e} of the size of the terms. Correct [exact] or the "
                "problem, or remove [exact]."
            )
        return float(defects[worst])


@dataclass
class Formula:
    """The closed form at one set of places."""

    inspection: Inspection
    places: Places

    @cached_property
    def derivatives(self) -> Derivatives:
        return Derivatives(self.inspection.problem.bind(self.places.points, self.places.normals))

    def partial(self, derivative: Partial) -> Sized:
        exact = self.inspection.problem.exact
        found = self.derivatives.of(exact[derivative.field], derivative.axes)
        typical = self.inspection.typical(derivative) / self.places.weights
        return Sized(found.value, found.size + typical)

    def evaluate(self, expression: sympy.Expr) -> Sized:
        fields = {derivative: self.partial(derivative) for derivative in partials(expression)}
        return evaluate_sized(expression, self.derivatives.values | fields)
