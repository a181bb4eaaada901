"""Continuous piecewise polynomials on a mesh, and their values at chosen points."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from skfem.assembly import Dofs

from pdeloom.references.finite_elements.element import POINTS, WEIGHTS, element
from pdeloom.references.finite_elements.mesh import Mesh


@dataclass(frozen=True)
class Sites:
    """Points in a mesh's cells, with the quadrature weight of each and, on a wall, its normal."""

    mesh: Mesh
    cells: np.ndarray
    reference: np.ndarray
    jacobians: np.ndarray
    weights: np.ndarray
    normals: np.ndarray | None = None

    @classmethod
    def in_cells(cls, mesh: Mesh) -> "Sites":
        cells = np.repeat(np.arange(len(mesh.cells)), len(WEIGHTS))
        reference = np.tile(POINTS, (len(mesh.cells), 1))
        jacobians = mesh.jacobians(cells, reference)
        weights = np.abs(np.linalg.det(jacobians)) * np.tile(WEIGHTS, len(mesh.cells))
        return cls(mesh, cells, reference, jacobians, weights)

    @classmethod
    def on_pieces(
        cls, mesh: Mesh, pieces: list[int], shares: np.ndarray, weights: np.ndarray
    ) -> "Sites":
        """A rule on [0, 1], repeated on each edge of some pieces of the boundary, in order."""
        segments = np.repeat(np.flatnonzero(np.isin(mesh.segments.piece, pieces)), len(shares))
        shares, weights = (np.resize(each, len(segments)) for each in (shares, weights))
        start, stop = element().nodes[mesh.segment_corners[segments].T]
        cells, reference = mesh.segment_cells[segments], start + shares[:, None] * (stop - start)
        jacobians = mesh.jacobians(cells, reference)
        dx, dy = np.einsum("pi,pij->jp", stop - start, jacobians)
        lengths = np.hypot(dx, dy)
        normals = np.column_stack([dy, -dx]) / lengths[:, None]
        return cls(mesh, cells, reference, jacobians, weights * lengths, normals)


class Space:
    """The functions of one degree, each given by its values at `count` nodes."""

    def __init__(self, mesh: Mesh, degree: int) -> None:
        self.mesh, self.element = mesh, element(degree)
        numbering = Dofs(mesh.topology, self.element.definition)
        self.cell_nodes = np.ascontiguousarray(numbering.element_dofs.T)
        self.count = int(numbering.N)

    def values(self, cells: np.ndarray, reference: np.ndarray) -> sparse.csr_array:
        """The matrix that takes nodal values to values at points."""
        return self._matrix(cells, self.element.values(reference))

    def gradients(self, sites: Sites) -> list[sparse.csr_array]:
        """The same for the derivative along each axis."""
        slopes = np.linalg.inv(sites.jacobians) @ self.element.slopes(sites.reference)
        return [self._matrix(sites.cells, slopes[:, axis]) for axis in range(2)]

    def node_points(self) -> np.ndarray:
        _, first = np.unique(self.cell_nodes, return_index=True)
        cells, local = np.divmod(first, self.cell_nodes.shape[1])
        return self.mesh.points(cells, self.element.nodes[local])

    def detail(self, nodal_values: np.ndarray) -> np.ndarray:
        """Per cell, the mean square of the highest degree's part: a gauge of the local error."""
        return self.element.detail(nodal_values[self.cell_nodes])

    def _matrix(self, cells: np.ndarray, entries: np.ndarray) -> sparse.csr_array:
        starts = np.arange(len(cells) + 1, dtype=np.int32) * entries.shape[1]
        parts = (entries.ravel(), self.cell_nodes[cells].ravel(), starts)
        return sparse.csr_array(parts, shape=(len(cells), self.count))
