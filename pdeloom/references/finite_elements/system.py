"""A weak form on one mesh: equations for the nodal values of all fields, in one vector."""

import numpy as np
import sympy
from scipy import sparse

from pdeloom.problems import partial, partials
from pdeloom.references.finite_elements.constraints import Constraints
from pdeloom.references.finite_elements.element import DEGREE
from pdeloom.references.finite_elements.integrals import Integral
from pdeloom.references.finite_elements.mesh import Mesh
from pdeloom.references.finite_elements.space import Sites, Space
from pdeloom.references.finite_elements.weak_form import WeakForm


class System:
    def __init__(self, form: WeakForm, mesh: Mesh) -> None:
        self.form, self.mesh, problem = form, mesh, form.problem
        self.dtype = complex if problem.is_complex else float
        self.spaces = dict.fromkeys(form.primary, Space(mesh, DEGREE))
        if form.pressure:
            self.spaces[form.pressure] = Space(mesh, DEGREE - 1)  # The stable Taylor-Hood pair.
        self._ends = np.cumsum([space.count for space in self.spaces.values()])
        self.size = int(self._ends[-1])
        self.constraints = Constraints(form, self.spaces[form.primary[0]], self.size)

        self.volume = Integral(problem, form.volume, Sites.in_cells(mesh), self.spaces)
        nodes, weights = np.polynomial.legendre.leggauss(DEGREE + 3)
        self._integrals = [self.volume]
        for wall, pieces in form.walls.items():
            if wall.terms:
                sites = Sites.on_pieces(mesh, pieces, (nodes + 1) / 2, weights / 2)
                self._integrals.append(Integral(problem, wall.terms, sites, self.spaces))

        slopes = [each for integral in self._integrals for each in integral.slopes.values()]
        self.is_linear = not any(map(partials, slopes))
        time = [problem.time.symbol] if problem.time else []
        self.has_fixed_jacobian = self.is_linear and not sympy.Tuple(*slopes).has(*time)
        terms = [each for integral in self._integrals for each in integral.terms.values()]
        self.is_autonomous = not sympy.Tuple(*terms).has(*time)

    def zeros(self) -> np.ndarray:
        return np.zeros(self.size, dtype=self.dtype)

    def split(self, state: np.ndarray) -> dict[str, np.ndarray]:
        """Views of each field's nodal values."""
        return dict(zip(self.spaces, np.split(state, self._ends[:-1], axis=-1), strict=True))

    def residual(
        self, state: np.ndarray, rate: np.ndarray | None = None, time: float | None = None
    ) -> np.ndarray:
        total = self.zeros()
        rates = {} if rate is None else self.split(rate)
        for integral in self._integrals:
            integral.add_residual(self.split(total), self.split(state), rates, time)
        return total

    def jacobian(
        self,
        state: np.ndarray,
        rate: np.ndarray | None = None,
        time: float | None = None,
        *,
        by_rate: bool = False,
    ) -> sparse.csr_array:
        rates = {} if rate is None else self.split(rate)
        parts = [
            integral.jacobian(self.split(state), rates, time, by_rate)
            for integral in self._integrals
        ]

        def block(tested: str, varied: str) -> sparse.csr_array:
            empty = sparse.csr_array((self.spaces[tested].count, self.spaces[varied].count))
            return sum((part.get((tested, varied), empty) for part in parts), empty)

        blocks = [[block(tested, varied) for varied in self.spaces] for tested in self.spaces]
        return sparse.block_array(blocks, format="csr").astype(self.dtype)

    def load(self, field: str, values: np.ndarray | float) -> np.ndarray:
        """The integrals of values at the cells' sites against one field's test functions."""
        total = self.zeros()
        tests = self.volume.operators[partial(field)]
        self.split(total)[field][:] = tests.T @ (self.volume.weights * values)
        return total

    def mass(self, field: str) -> sparse.csr_array:
        values = self.volume.operators[partial(field)]
        return values.T @ sparse.diags_array(self.volume.weights) @ values

    def root_mean_square(self, state: np.ndarray, field: str) -> float:
        values = self.volume.operators[partial(field)] @ self.split(state)[field]
        return float(np.sqrt(np.average(np.abs(values) ** 2, weights=self.volume.weights)))
