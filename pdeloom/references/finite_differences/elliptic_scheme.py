"""A conservative second-order scheme on a tensor grid: for the Laplacian, the 5-point stencil.

It is the weak form, summed over the corners of every cell in the domain, with differences along
the cell's edges and coefficients from its centre. So walls, holes and jumps need no special
stencils, and by symmetry the error has even powers of the step only, which extrapolation needs.
Arrays over corners have two entries per cell along each axis.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from findiff import coefficients
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from sympy import Expr

from pdeloom.errors import UnsupportedError
from pdeloom.problems import evaluate
from pdeloom.references.finite_differences.elliptic_form import EllipticForm, FirstOrder
from pdeloom.references.finite_differences.graded_axis import GradedAxis
from pdeloom.references.piecewise import inset

DIFFERENCE = np.array(coefficients(deriv=1, offsets=[0, 1])["coefficients"])


def solve_on_grid(form: EllipticForm, axes: Sequence[GradedAxis]) -> tuple[np.ndarray, complex]:
    """The solution at every node of the bounding box, zero inside holes, and its imbalance.

    Under a gauge, the solution is zero at its first node, and an even source makes up for what
    enters but does not leave. The imbalance is that source, relative to the given ones.
    """
    scheme = _Scheme(form, axes)
    values, imbalance = scheme.solve()
    seams = [(0, int(axis.periodic)) for axis in axes]
    return np.pad(values.reshape(scheme.node_counts), seams, mode="wrap"), imbalance


class _Scheme:
    def __init__(self, form: EllipticForm, axes: Sequence[GradedAxis]) -> None:
        self.form = form
        nodes = [axis.nodes() for axis in axes]
        self.node_counts = [len(x) - axis.periodic for x, axis in zip(nodes, axes, strict=True)]
        pieces = [np.repeat(np.arange(len(axis.counts)), 2 * axis.counts) for axis in axes]
        index = np.nonzero(form.blocks.inside[np.ix_(*pieces)])
        cells, self.sides = np.divmod(index, 2)
        self.blocks = np.array([piece[i] for piece, i in zip(pieces, index, strict=True)])
        self.lows = np.array([x[cell] for x, cell in zip(nodes, cells, strict=True)])
        self.highs = np.array([x[cell + 1] for x, cell in zip(nodes, cells, strict=True)])
        self.widths = self.highs - self.lows
        self.volumes = np.prod(self.widths / 2, axis=0)
        self.value = self._picker(cells + self.sides)
        self.slopes = [self._slope(cells, i) for i in range(len(axes))]

        size = self.value.shape[1]
        dtype = complex if form.problem.is_complex else float
        # The operator is the sum of testᵀ diag(weight) trial over these.
        self.terms: list[tuple[sparse.csr_array, np.ndarray, sparse.csr_array]] = []
        self.source, self.given_sum = np.zeros((2, size), dtype)
        self.given_count, self.anchors = np.zeros((2, size))
        self._add_interior()
        for (i, side), walls in form.blocks.walls.items():
            edges = axes[i].edges[self.blocks[i] + side]
            at_edge = (self.sides[i] == side) & ((self.lows, self.highs)[side][i] == edges)
            conditions = walls[tuple(self.blocks)]
            for k, wall in form.walls.items():
                if (corners := np.flatnonzero(at_edge & (conditions == k))).size:
                    self._add_wall(wall, corners, i, side)

    def solve(self) -> tuple[np.ndarray, complex]:
        products = (test.T @ sparse.diags_array(w) @ trial for test, w, trial in self.terms)
        matrix = sparse.csr_array(sum(products))
        first = self.value.indices.min()
        if self.form.gauge:
            self.given_count[first] = 1
        self._require_anchors()
        solution = self.given_sum / np.maximum(self.given_count, 1)
        free = np.flatnonzero((self.value.sum(axis=0) > 0) & (self.given_count == 0))
        if not (np.isfinite(matrix.data).all() and np.isfinite(self.source + solution).all()):
            raise UnsupportedError("a coefficient or a condition is infinite or undefined")
        try:
            factors = splu(
                matrix[free][:, free].tocsc().astype(solution.dtype),
                permc_spec="MMD_AT_PLUS_A",
                diag_pivot_thresh=1e-3,
                options={"SymmetricMode": True},
            )
        except RuntimeError:
            raise UnsupportedError("the conditions do not single out one solution") from None

        def settle(values: np.ndarray, source: np.ndarray) -> complex:
            """Solves in place, and returns what is left of the first node's equation."""
            # Thin cells make the summed matrix leak by rounding; the terms one by one do not.
            for _ in range(3):
                values[free] -= factors.solve(self._residual(values, source)[free])
            return self._residual(values, source)[first]

        left = settle(solution, self.source)
        if not self.form.gauge:
            return solution, 0
        response, even = np.zeros_like(solution), self.value.T @ self.volumes
        strength = -left / settle(response, even)
        return solution + strength * response, strength * even.sum() / (abs(self.source).sum() or 1)

    def _residual(self, values: np.ndarray, source: np.ndarray) -> np.ndarray:
        return sum((test.T @ (w * (trial @ values)) for test, w, trial in self.terms), source)

    def _picker(self, nodes: np.ndarray) -> sparse.csr_array:
        """The matrix that reads one node for each corner."""
        columns = np.ravel_multi_index(tuple(nodes), self.node_counts, mode="wrap")
        count = len(columns)
        shape = (count, int(np.prod(self.node_counts)))
        return sparse.csr_array((np.ones(count), columns, np.arange(count + 1)), shape)

    def _slope(self, cells: np.ndarray, axis: int) -> sparse.csr_array:
        along = np.arange(len(cells))[:, None] == axis
        low, high = (self._picker(cells + np.where(along, end, self.sides)) for end in (0, 1))
        difference = DIFFERENCE[0] * low + DIFFERENCE[1] * high
        return sparse.diags_array(1 / self.widths[axis]) @ difference

    def _add_interior(self) -> None:
        at = self.form.problem.bind(((self.lows + self.highs) / 2).T)
        for i, j in product(range(len(self.slopes)), repeat=2):
            if (entry := self.form.diffusion[i, j]) != 0:
                weight = -self.volumes * _values(entry, at)
                self.terms.append((self.slopes[i], weight, self.slopes[j]))
        self._add_first_order(self.form.lower, at, self.volumes, slice(None))

    def _add_first_order(
        self, form: FirstOrder, at: dict, weight: np.ndarray, corners: np.ndarray | slice
    ) -> None:
        test = self.value[corners]
        for expr, trial in zip([form.value, *form.slopes], [self.value, *self.slopes], strict=True):
            if expr != 0:
                self.terms.append((test, weight * _values(expr, at), trial[corners]))
        self.source += test.T @ (weight * _values(form.rest, at))
        self.anchors += test.T @ np.abs(weight * _values(form.value, at))

    def _add_wall(self, wall: FirstOrder, corners: np.ndarray, axis: int, side: int) -> None:
        """Fixes the nodes where the wall gives a value; elsewhere adds the flux that it implies."""
        problem, outward = self.form.problem, 2 * side - 1
        lows, highs = self.lows[:, corners], self.highs[:, corners]
        gap = np.array([[inset(each)] for each in problem.axes])
        nodes = np.where(self.sides[:, corners], highs - gap, lows + gap)
        along = np.arange(len(nodes))[:, None] == axis
        normals = np.broadcast_to(outward * along * 1.0, nodes.shape).T
        at = problem.bind(np.where(along, nodes, (lows + highs) / 2).T, normals)
        across = _values(wall.slopes[axis], at)
        gives_value = across == 0
        if gives_value.any():
            if any(_values(slope, at)[gives_value].any() for slope in wall.slopes):
                raise UnsupportedError(
                    "a condition has a derivative along the wall but none across"
                )
            at_nodes = problem.bind(nodes.T[gives_value], normals[gives_value])
            reader = self.value[corners[gives_value]]
            # Where walls with different values meet, the node takes their mean.
            self.given_sum += reader.T @ _values(-wall.rest / wall.value, at_nodes)
            self.given_count += reader.sum(axis=0)
        if not gives_value.all():
            corners, row = corners[~gives_value], self.form.diffusion[axis, :]
            at = {symbol: values[~gives_value] for symbol, values in at.items()}
            # The flux n·A∇u, less the multiple of the condition that cancels the slope across.
            ratio = row[axis] / wall.slopes[axis]
            slopes = [0 if j == axis else row[j] - ratio * b for j, b in enumerate(wall.slopes)]
            flux = FirstOrder(slopes, -ratio * wall.value, -ratio * wall.rest)
            areas = 2 * self.volumes[corners] / self.widths[axis, corners]
            self._add_first_order(flux, at, outward * areas, corners)

    def _require_anchors(self) -> None:
        """In each connected part of the domain, some term must hold the value itself."""
        links = sum(abs(slope).T @ self.value for slope in self.slopes)
        _, parts = connected_components(links, directed=False)
        anchored = parts[(self.anchors + self.given_count) > 0]
        if not np.isin(parts[self.value.indices], anchored).all():
            raise UnsupportedError(
                "a part of the domain has only derivatives in its equation and conditions, "
                "so there is no solution or there are many; give a value on its boundary"
            )


def _values(expr: Expr, at: dict) -> np.ndarray:
    return evaluate(expr, at) + np.zeros(len(next(iter(at.values()))))
