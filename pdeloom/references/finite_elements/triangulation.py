"""Straight triangles of given sizes that follow a layout, by Delaunay refinement."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pythoncdt as cdt
from scipy.spatial import KDTree

from pdeloom.references.finite_elements.layout import Layout, Path

Sizes = Callable[[np.ndarray], np.ndarray]
"""The wanted length of an edge near each of some points."""

SMALLEST_ANGLE = np.radians(24)
LONGEST_ASPECT = 32
_PASSES = 40


class TooManyCellsError(Exception):
    pass


@dataclass(frozen=True)
class Segments:
    """The edges that lie on a layout's pieces: two vertices, a piece, and two parameters each."""

    vertices: np.ndarray
    piece: np.ndarray
    parameters: np.ndarray


@dataclass(frozen=True)
class Triangulation:
    vertices: np.ndarray
    triangles: np.ndarray
    segments: Segments


def mesh_units(bounds: np.ndarray) -> np.ndarray:
    """The unit of length along each axis in which shapes and sizes of triangles are judged.

    A very long box is squeezed. Powers of two scale without rounding.
    """
    lengths = np.ptp(bounds, axis=1)
    return 2 ** np.round(np.log2(np.minimum(lengths.max(), LONGEST_ASPECT * lengths)))


def triangulate(layout: Layout, sizes: Sizes, turn: float, most_cells: int) -> Triangulation:
    """Triangles in mesh units. A curve bends by at most `turn` radians along an edge."""
    mesher = _Mesher(layout, sizes, turn, most_cells)
    for _ in range(_PASSES):
        if not mesher.fill():
            break
    for _ in range(2):
        mesher.smooth()
    for _ in range(_PASSES):
        if not mesher.open_angles():
            break
    mesher.split_ears()
    vertices, triangles, segments = mesher.connect()
    used, triangles = np.unique(triangles, return_inverse=True)
    ends = np.searchsorted(used, segments.vertices)
    return Triangulation(
        vertices[used], triangles, Segments(ends, segments.piece, segments.parameters)
    )


class _Mesher:
    """The vertices so far: corners, `marks` along each piece, and `free` ones inside."""

    def __init__(self, layout: Layout, sizes: Sizes, turn: float, most_cells: int) -> None:
        self.layout, self.sizes, self._most_cells = layout, sizes, most_cells
        self.units = mesh_units(layout.bounds)
        self.marks = [self._divide(piece.at, turn) for piece in layout.pieces]
        self.free = np.empty((0, 2))
        self._place_marks()
        self._wedges = list(self._find_wedges())

    def connect(self) -> tuple[np.ndarray, np.ndarray, Segments]:
        delaunay = self._delaunay()
        delaunay.erase_outer_triangles_and_holes()
        triangles = delaunay.triangles_array()["vertices"].astype(int)
        return np.vstack([self.fixed, self.free]), triangles, self.segments

    def fill(self) -> bool:
        """Add the centres of the circles around triangles that are too large; say if any was."""
        vertices, triangles, segments = self.connect()
        centers, radii = _circumcircles(vertices[triangles])
        wanted = np.minimum(self.sizes(vertices[triangles].mean(axis=1)), self.sizes(centers))
        ends = vertices[segments.vertices]
        distance, nearest = KDTree(ends.mean(axis=1)).query(centers)
        clear = distance > 0.55 * np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)[nearest]
        # A centre beyond a segment does not break up its triangle, and must not come twice.
        clear &= KDTree(vertices).query(centers)[0] > radii / 2
        chosen = np.flatnonzero((radii > 0.75 * wanted) & clear)
        if not len(chosen):
            return False
        chosen = chosen[np.argsort(-radii[chosen], kind="stable")]
        neighbours = KDTree(centers[chosen]).query_ball_point(centers[chosen], 0.9 * radii[chosen])
        kept = np.ones(len(chosen), dtype=bool)
        for index, crowded in enumerate(neighbours):
            if kept[index]:
                kept[crowded] = False
                kept[index] = True
        self.free = np.vstack([self.free, centers[chosen[kept]]])
        return True

    def smooth(self) -> None:
        """Move each free vertex to the middle of its neighbours, and drop those outside."""
        vertices, triangles, _ = self.connect()
        sums = np.zeros_like(vertices)
        np.add.at(sums, triangles, vertices[triangles].mean(axis=1, keepdims=True))
        counts = np.bincount(triangles.ravel(), minlength=len(vertices))
        counts[: len(self.fixed)] = 0
        self.free = sums[counts > 0] / counts[counts > 0, None]

    def open_angles(self) -> bool:
        """Refine thin triangles. Say if that split a segment, whose new vertex then moves from
        the chord to the curve."""
        delaunay = self._delaunay()
        outside = delaunay.collect_outer_triangles_and_holes()
        known = len(self.fixed) + len(self.free)
        chords = np.diff(self.fixed[self.segments.vertices], axis=1)
        delaunay.refine_triangles(
            known + 2000,
            cdt.RefinementCriterion.SMALLEST_ANGLE,
            SMALLEST_ANGLE,
            outside,
            np.linalg.norm(chords, axis=-1).min() / 16,
        )
        delaunay.finalize_triangulation(outside)
        vertices = delaunay.vertices_array().view(float).reshape(-1, 2)
        index_of = {frozenset(pair): i for i, pair in enumerate(self.segments.vertices.tolist())}
        splits = {
            vertex: index_of[frozenset((whole.v1, whole.v2))]
            for part, (whole, *_) in delaunay.piece_to_originals.items()
            for vertex in (part.v1, part.v2)
            if vertex >= known
        }
        dropped = np.arange(len(vertices)) < len(self.fixed)
        for tip, radius in self._wedges:
            dropped[known:] |= np.linalg.norm(vertices[known:] - tip, axis=1) < radius
        splits = {vertex: index for vertex, index in splits.items() if not dropped[vertex]}
        for vertex, index in splits.items():
            start, stop = vertices[self.segments.vertices[index]]
            share = np.linalg.norm(vertices[vertex] - start) / np.linalg.norm(stop - start)
            piece = self.segments.piece[index]
            mark = self.segments.parameters[index] @ (1 - share, share)
            self.marks[piece] = np.union1d(self.marks[piece], mark)
            dropped[vertex] = True
        self.free = vertices[~dropped]
        self._place_marks()
        return bool(splits)

    def split_ears(self) -> None:
        """Halve each triangle that has a corner to itself, where a pressure would be poor."""
        vertices, triangles, segments = self.connect()
        is_tip = np.bincount(triangles.ravel())[triangles] == 1
        ears = is_tip.sum(axis=1) == 1
        bases = triangles[ears][~is_tip[ears]].reshape(-1, 2)
        fixed = set(map(frozenset, segments.vertices.tolist()))
        bases = bases[[frozenset(base) not in fixed for base in bases.tolist()]]
        self.free = np.vstack([self.free, np.unique(vertices[bases].mean(axis=1), axis=0)])

    def _find_wedges(self) -> Iterator[tuple[np.ndarray, float]]:
        """Discs around the sharp corners, in which refinement for angles would never end."""
        tips = self.layout.ends.ravel()
        near_ends = np.array([0, 0.05, 1, 0.95])
        points = np.vstack([piece.at(near_ends) for piece in self.layout.pieces]) / self.units
        all_spokes = (points[1::2] - points[::2]) @ (1, 1j)
        for corner, tip in enumerate(self.layout.corners / self.units):
            spokes = all_spokes[tips == corner]
            angles = np.abs(np.angle(spokes[:, None] / spokes))[np.triu_indices(len(spokes), 1)]
            if np.any(angles < np.pi / 3):
                yield tip, np.abs(spokes).min()

    def _divide(self, path: Path, turn: float) -> np.ndarray:
        """Parameters that cut a curve into edges of the wanted size and bend."""
        s = np.linspace(0, 1, 9)
        while True:
            middles = (s[1:] + s[:-1]) / 2
            points, between = path(s) / self.units, path(middles) / self.units
            lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
            first, second = (between - points[:-1]) @ (1, 1j), (points[1:] - between) @ (1, 1j)
            bends = 2 * np.abs(np.angle(second * first.conj()))
            edges = np.maximum(lengths / self.sizes(between), bends / turn)
            if edges.max() <= 0.5:
                break
            s = np.union1d(s, middles[edges > 0.5])
        total = np.concatenate([[0], np.cumsum(edges)])
        count = max(1, int(total[-1] + 0.8))
        return np.interp(np.linspace(0, total[-1], count + 1), total, s)

    def _place_marks(self) -> None:
        points, chains, count = [self.layout.corners], [], len(self.layout.corners)
        for piece, (first, last), marks in zip(
            self.layout.pieces, self.layout.ends, self.marks, strict=True
        ):
            points.append(piece.at(marks)[1:-1])
            chains.append(np.array([first, *range(count, count + len(marks) - 2), last]))
            count += len(marks) - 2
        self.fixed = np.vstack(points) / self.units
        self.segments = Segments(
            np.vstack([_pairs(chain) for chain in chains]),
            np.repeat(np.arange(len(chains)), [len(chain) - 1 for chain in chains]),
            np.vstack([_pairs(marks) for marks in self.marks]),
        )

    def _delaunay(self) -> cdt.Triangulation:
        if len(self.fixed) + 2 * len(self.free) > self._most_cells:
            raise TooManyCellsError
        delaunay = cdt.Triangulation(
            cdt.VertexInsertionOrder.AUTO, cdt.IntersectingConstraintEdges.NOT_ALLOWED, 0.0
        )
        delaunay.insert_vertices(np.vstack([self.fixed, self.free]))  # type: ignore[call-overload, unused-ignore]
        # Inside and outside alternate across each edge, so an interface is given twice.
        copies = np.array([1 if piece.outline else 2 for piece in self.layout.pieces])
        edges = np.repeat(self.segments.vertices, copies[self.segments.piece], axis=0)
        delaunay.insert_edges(edges.astype(np.uintc))  # type: ignore[call-overload, unused-ignore]
        return delaunay


def _pairs(chain: np.ndarray) -> np.ndarray:
    return np.column_stack([chain[:-1], chain[1:]])


def _circumcircles(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    a, b = ((corners[:, 1:] - corners[:, :1]) @ (1, 1j)).T
    offsets = a * b * (a - b).conj() / (2j * (a.conj() * b).imag)
    return corners[:, 0] + np.column_stack([offsets.real, offsets.imag]), np.abs(offsets)
