"""A mesh of curved triangles, and the search for the cell that holds a point."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from skfem import MeshTri

from pdeloom.errors import UnsupportedError
from pdeloom.references.finite_elements.element import POINTS, barycentric, element
from pdeloom.references.finite_elements.layout import Layout
from pdeloom.references.finite_elements.triangulation import (
    Sizes,
    Triangulation,
    mesh_units,
    triangulate,
)

_TURNS = np.radians([30, 15, 7, 3])


class Mesh:
    """Isoparametric triangles. `vertices`, `centers` and `sizes` are in mesh units.

    Each segment has a cell on its left, `segment_cells`, and runs between two of that cell's
    corners, `segment_corners`.
    """

    def __init__(self, layout: Layout, triangulation: Triangulation) -> None:
        self.layout, self.units = layout, mesh_units(layout.bounds)
        self.vertices, self.segments = triangulation.vertices, triangulation.segments
        self.topology = MeshTri(self.vertices.T.copy(), triangulation.triangles.T.copy())
        self.cells = self.topology.t.T
        corners = self.vertices[self.cells]
        self.centers = corners.mean(axis=1)
        self._origins, sides = corners[:, 0], corners[:, 1:] - corners[:, :1]
        self._to_reference = np.linalg.inv(sides)
        self._signed_areas = np.linalg.det(sides) / 2
        # The side of an equilateral triangle of the same area, unless the cell is a sliver.
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
        self.sizes = np.maximum(np.sqrt(np.abs(self._signed_areas) * 4 / np.sqrt(3)), 0.6 * longest)

        # Nodes are kept relative to their cell's first corner, so that tiny cells lose no digits.
        self._nodes = element().nodes @ sides
        self._is_curved = np.zeros(len(self.cells), dtype=bool)
        self.segment_cells, self.segment_corners = self._bend_cells(triangulation.triangles)

    def points(self, cells: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """The images of reference points, each in its own cell, in the problem's units."""
        points = (self._origins[cells] + self._offsets(cells, reference)) * self.units
        return np.clip(points, *self.layout.bounds.T)

    def jacobians(self, cells: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """[point, i, j] is the derivative of coordinate j by reference coordinate i."""
        return element().slopes(reference) @ self._nodes[cells] * self.units

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cell and reference coordinates of each point.

        A point of the true boundary may lie just outside the mesh, and gets the nearest cell.
        """
        points = points / self.units
        cells, reference = np.zeros(len(points), dtype=int), np.zeros_like(points)
        depth = np.full(len(points), -np.inf)
        lost, tried = np.arange(len(points)), 0
        for count in np.minimum([1, 4, 16, 64], len(self.cells)):
            if count == tried or not len(lost):
                break
            _, nearest = self.center_tree.query(points[lost], k=range(tried + 1, count + 1))
            for candidates in nearest.T:
                found = self._invert(candidates, points[lost])
                found_depth = barycentric(found).min(axis=1)
                better = found_depth > depth[lost]
                rows = lost[better]
                cells[rows], reference[rows] = candidates[better], found[better]
                depth[rows] = found_depth[better]
            lost, tried = lost[depth[lost] < -1e-9], count
        return cells, reference

    @cached_property
    def center_tree(self) -> KDTree:
        return KDTree(self.centers)

    def is_folded(self) -> bool:
        """Whether bending a cell has turned any of it inside out."""
        stretch = np.linalg.det(element().slopes(POINTS) @ self._nodes[self._is_curved, None])
        return bool(np.any(stretch * self._signed_areas[self._is_curved, None] <= 0))

    def _offsets(self, cells: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return np.einsum("pn,pnj->pj", element().values(reference), self._nodes[cells])

    def _invert(self, cells: np.ndarray, points: np.ndarray) -> np.ndarray:
        offsets = points - self._origins[cells]
        reference = np.einsum("pj,pji->pi", offsets, self._to_reference[cells])
        rows = np.flatnonzero(self._is_curved[cells] & (barycentric(reference).min(axis=1) > -0.5))
        for _ in range(12):
            misses = offsets[rows] - self._offsets(cells[rows], reference[rows])
            inverses = np.linalg.inv(self.jacobians(cells[rows], reference[rows]) / self.units)
            steps = np.einsum("pj,pji->pi", misses, inverses)
            reference[rows] += np.clip(steps, -0.5, 0.5)
            rows = rows[np.abs(steps).max(axis=1) > 1e-8]
            if not len(rows):
                break
        reference[rows] = -1  # Newton's method fails only outside the cell.
        return reference

    def _bend_cells(self, anticlockwise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bend the cells on both sides of each segment. Returns those on its left."""
        edges = np.stack([anticlockwise, np.roll(anticlockwise, -1, axis=1)], axis=-1)
        left_of = {(a, b): i // 3 for i, (a, b) in enumerate(edges.reshape(-1, 2).tolist())}
        ends = self.segments.vertices
        left = np.array([left_of[a, b] for a, b in ends.tolist()])
        right = np.array([left_of.get((b, a), -1) for a, b in ends.tolist()])
        for index, piece in enumerate(self.layout.pieces):
            on_piece = self.segments.piece == index
            for cells in (left,) if piece.outline else (left, right):
                self._bend(cells[on_piece], on_piece, index)
        return left, self._corners(left, ends)

    def _corners(self, cells: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return np.argmax(self.cells[cells, None, :] == ends[:, :, None], axis=2)

    def _bend(self, cells: np.ndarray, segments: np.ndarray, piece: int) -> None:
        """Add the curve's departure d(s) from its chord, spread over the cell as
        a·b·d(s) / (s(1 − s)), where a and b are the barycentric coordinates of the edge's ends and
        s = (1 + b − a)/2. This is smooth enough to keep the full order."""
        corners = self._corners(cells, self.segments.vertices[segments])
        a, b = barycentric(element().nodes).T[corners.T]
        s = (1 + b - a) / 2
        start, stop = self.segments.parameters[segments].T[:, :, None]
        shares = np.column_stack([np.zeros(len(s)), np.ones(len(s)), s])
        curve = self.layout.pieces[piece].at((start + (stop - start) * shares).ravel())
        curve = curve.reshape(*shares.shape, 2) / self.units
        departure = curve[:, 2:] - curve[:, :1] - s[..., None] * (curve[:, 1:2] - curve[:, :1])
        blend = np.divide(a * b, s * (1 - s), out=np.zeros_like(s), where=a * b > 0.01)
        curved = np.abs(departure).max(axis=(1, 2)) > 8 * np.spacing(np.abs(curve).max())
        np.add.at(self._nodes, cells[curved], (blend[..., None] * departure)[curved])
        self._is_curved[cells[curved]] = True


def build_mesh(layout: Layout, sizes: Sizes, most_cells: int) -> Mesh:
    """Where curves come close, edges must bend less than usual, or they cross or fold a cell."""
    for turn in _TURNS:
        try:
            mesh = Mesh(layout, triangulate(layout, sizes, turn, most_cells))
        except RuntimeError:  # Two chords cross.
            continue
        if not mesh.is_folded():
            return mesh
    raise UnsupportedError(
        "it cannot mesh the domain; where two curves touch, let them overlap or leave a gap"
    )
