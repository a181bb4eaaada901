"""The integrals of a weak form over the cells or over a wall, and their derivatives."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import sympy
from scipy import sparse

from pdeloom.errors import UnsupportedError
from pdeloom.problems import Partial, Problem, derivative, evaluate, partial, partials
from pdeloom.references.finite_elements.layout import bind
from pdeloom.references.finite_elements.space import Sites, Space
from pdeloom.references.finite_elements.weak_form import Terms, gradient, normals

Nodal = Mapping[str, np.ndarray]


class Formulas:
    """Evaluates expressions at fixed sites."""

    def __init__(self, problem: Problem, sites: Sites) -> None:
        self._problem, self._count = problem, len(sites.cells)
        self._values = bind(problem.space, sites.mesh.points(sites.cells, sites.reference))
        if sites.normals is not None:
            self._values |= dict(zip(normals(problem.space), sites.normals.T, strict=True))

    def __call__(
        self, expression: sympy.Expr, time: float | None = None, fields: Mapping | None = None
    ) -> np.ndarray:
        values = self._values | dict(fields or {})
        if self._problem.time and time is not None:
            values[self._problem.time.symbol] = np.float64(time)
        with np.errstate(all="ignore"):
            result = np.broadcast_to(evaluate(expression, values), self._count)
        if not partials(expression) and not np.isfinite(result).all():
            raise UnsupportedError(f"{sympy.N(expression, 4)} is not finite everywhere it is used")
        return result


class Integral:
    """Σ ∫ term · test over some sites, for every test function."""

    def __init__(
        self, problem: Problem, terms: Terms, sites: Sites, spaces: Mapping[str, Space]
    ) -> None:
        self.formulas, self.weights = Formulas(problem, sites), sites.weights
        self.terms = terms
        self._unknowns = sorted(set().union(*map(partials, terms.values())), key=str)
        self._rates = {field: partial(field, problem.time.name) for field in spaces if problem.time}
        self.slopes = {
            (test, unknown): derivative(term, unknown)
            for test, term in terms.items()
            for unknown in self._unknowns
            if term.has(unknown)
        }
        by_space = {
            space: [space.values(sites.cells, sites.reference), *space.gradients(sites)]
            for space in set(spaces.values())
        }
        self.operators: dict[Partial, sparse.csr_array] = {}
        for field, space in spaces.items():
            keys = [partial(field), *gradient(field, problem.space)]
            self.operators |= dict(zip(keys, by_space[space], strict=True))
        self.operators |= {rate: self.operators[partial(f)] for f, rate in self._rates.items()}

    def add_residual(self, total: Nodal, state: Nodal, rate: Nodal, time: float | None) -> None:
        fields = self._fields(state, rate)
        for test, term in self.terms.items():
            values = self.weights * self.formulas(term, time, fields)
            total[test.field][:] += self.operators[test].T @ values

    def jacobian(
        self, state: Nodal, rate: Nodal, time: float | None, by_rate: bool
    ) -> dict[tuple[str, str], sparse.csr_array]:
        """The blocks of the residual's derivative by the nodal values, or by their rates."""
        fields = self._fields(state, rate)
        blocks: dict[tuple[str, str], sparse.csr_array] = {}
        for test, field in product(self.terms, state):
            values = self.operators[partial(field)]
            # A field's operators share one pattern, so they add entry by entry.
            entries = [
                self.operators[unknown].data.reshape(len(self.weights), -1)
                * (self.weights * self.formulas(slope, time, fields))[:, None]
                for (tested, unknown), slope in self.slopes.items()
                if (tested, unknown.field) == (test, field)
                and (unknown in self._rates.values()) == by_rate
            ]
            if entries:
                parts = (np.ravel(sum(entries)), values.indices, values.indptr)
                block = self.operators[test].T.tocsr() @ sparse.csr_array(parts, values.shape)
                blocks[test.field, field] = block + blocks.get((test.field, field), 0)
        return blocks

    def _fields(self, state: Nodal, rate: Nodal) -> dict[Partial, np.ndarray]:
        return {
            each: self.operators[each]
            @ (rate if each in self._rates.values() else state)[each.field]
            for each in self._unknowns
        }
