"""Boundary conditions that hold the values at nodes: all of them, or one direction of a vector."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from pdeloom.references.finite_elements.element import DEGREE, lobatto
from pdeloom.references.finite_elements.integrals import Formulas
from pdeloom.references.finite_elements.mesh import Mesh
from pdeloom.references.finite_elements.space import Sites, Space
from pdeloom.references.finite_elements.weak_form import SAME_DIRECTION, WeakForm

# An edge's ends are read from just inside it, since data may jump or be undefined at a corner.
_SHARES = np.clip(lobatto(DEGREE), 1e-11, 1 - 1e-11)


class Constraints:
    """The states that meet the conditions are `held(time) + free @ anything`.

    The columns of `free` are orthonormal. Where conditions meet and disagree, their mean holds.
    """

    def __init__(self, form: WeakForm, space: Space, size: int) -> None:
        width, self._size = len(form.primary), size
        self._readers = []
        squares = np.zeros((space.count, width, width))
        for wall, pieces in form.walls.items():
            sites = _nodes_on(space.mesh, pieces)
            local = space.element.values(sites.reference).argmax(axis=1)
            nodes, formulas = space.cell_nodes[sites.cells, local], Formulas(form.problem, sites)
            for constraint in wall.constraints:
                direction = np.column_stack([formulas(each) for each in constraint.direction])
                weighted = direction / np.sum(direction**2, axis=1, keepdims=True)
                np.add.at(squares, nodes, weighted[:, :, None] * direction[:, None, :])
                self._readers.append((nodes, weighted, formulas, constraint.value))

        strengths, directions = np.linalg.eigh(squares)
        is_held = strengths > (SAME_DIRECTION / 2) ** 2 * strengths[:, -1:]
        inverse_strengths = np.divide(1, strengths, out=np.zeros_like(strengths), where=is_held)
        self._inverses = directions * inverse_strengths[:, None, :] @ directions.mT

        nodes, which = np.nonzero(~is_held)
        rows = nodes[:, None] + space.count * np.arange(width)
        columns = np.repeat(np.arange(len(nodes)), width)
        primary = sparse.csr_array(
            (directions[nodes, :, which].ravel(), (rows.ravel(), columns)),
            shape=(width * space.count, len(nodes)),
        )
        primary.eliminate_zeros()
        others = sparse.eye_array(size - width * space.count)
        self.free = sparse.block_diag([primary, others], format="csr")
        self._dtype = complex if form.problem.is_complex else float

    def held(self, time: float | None = None) -> np.ndarray:
        sums = np.zeros(self._inverses.shape[:2], dtype=self._dtype)
        for nodes, weighted, formulas, value in self._readers:
            np.add.at(sums, nodes, weighted * formulas(value, time)[:, None])
        primary = np.einsum("nij,nj->in", self._inverses, sums).ravel()
        return np.pad(primary, (0, self._size - len(primary)))

    def held_part(self, state: np.ndarray) -> np.ndarray:
        return state - self.free @ (self.free.T @ state)


def _nodes_on(mesh: Mesh, pieces: list[int]) -> Sites:
    """The nodes of each edge, with the true normals: the mesh's would cost a slip wall an order."""
    sites = Sites.on_pieces(mesh, pieces, _SHARES, np.ones(len(_SHARES)))
    points = mesh.points(sites.cells, sites.reference)
    ends = np.cumsum(np.bincount(mesh.segments.piece)[pieces]) * len(_SHARES)
    outlines = [outline for index in pieces if (outline := mesh.layout.pieces[index].outline)]
    on_each = zip(outlines, np.split(points, ends[:-1]), strict=True)
    return replace(sites, normals=np.vstack([outline.normals(at) for outline, at in on_each]))
