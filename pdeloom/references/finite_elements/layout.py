"""The curves that a mesh must follow: the boundary and the interfaces, cut where they meet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import sympy

from pdeloom.errors import UnsupportedError
from pdeloom.geometry import Curve, Region
from pdeloom.problems import Axis, Problem, evaluate
from pdeloom.problems.switches import exceeds, level_functions, roots, switches
from pdeloom.references.finite_elements.interfaces import Interface, trace

Path = Callable[[np.ndarray], np.ndarray]

TYPICAL = 0.43
"""A place along a piece: not its middle, which a symmetric neighbour might touch."""

_STEP = 1e-5


@dataclass(frozen=True)
class Piece:
    """A smooth curve, `at(s)` for s in [0, 1], along which no formula changes branch.

    A piece of the boundary lies in an `outline`, with the region on its left.
    """

    at: Path
    outline: Curve | None = None

    def beside(self, side: int) -> np.ndarray:
        """A point (1, 2) just off the curve, on its right for side 1 and its left for −1."""
        first, second = self.at(np.array([TYPICAL, TYPICAL + 0.01]))
        dx, dy = 1e-4 * side * (second - first)
        return first + np.array([[dy, -dx]])


@dataclass(frozen=True)
class Layout:
    """Pieces, with the indices of the `corners` at which each starts and `ends`."""

    pieces: tuple[Piece, ...]
    corners: np.ndarray
    ends: np.ndarray
    bounds: np.ndarray

    def joints(self) -> Iterator["Joint"]:
        sides = {index: piece.outline for index, piece in enumerate(self.pieces) if piece.outline}
        starting_at = {self.ends[index, 0]: index for index in sides}
        for index in sides:
            corner = self.ends[index, 1]
            pair = (index, starting_at[corner])
            normals = np.vstack([sides[each].normals(self.corners[[corner]]) for each in pair])
            yield Joint(corner, pair, normals, min(sides[each].length for each in pair))


@dataclass(frozen=True)
class Joint:
    """Where one piece of the boundary ends and the next begins, with the normal of each."""

    corner: int
    pieces: tuple[int, int]
    normals: np.ndarray
    shorter_length: float

    @property
    def angle(self) -> float:
        """The angle inside the region."""
        arriving, leaving = self.normals @ (1, 1j)
        return np.pi - np.angle(leaving / arriving)


def lay_out(problem: Problem, region: Region) -> Layout:
    axes = problem.space
    inner = [each.residual for each in problem.equations] + _residuals(problem, "initial")
    inner += [flux for each in problem.equations for _, flux in each.fluxes]
    in_equations = _in_space(problem, inner)
    on_boundary = _in_space(problem, _residuals(problem, "boundary"))
    levels = level_functions(in_equations)
    # Points closer than this are one, and a point this close to a curve is on it.
    gap = 1e-9 * np.ptp(region.bounds, axis=1) + 16 * np.spacing(np.abs(region.bounds).max(axis=1))

    cutters = levels + level_functions(on_boundary)
    pieces = [
        Piece(path, curve)
        for curve in region.outlines()
        for path in _cut(curve.at, _crossings(curve.at, cutters, axes, gap), gap)
    ]
    interfaces = [interface for level in levels for interface in trace(level, axes)]
    junctions = np.vstack(
        [piece.at(np.zeros(1)) for piece in pieces]
        + [each.at(_crossings(each.at, levels, axes, gap)) for each in interfaces]
    )
    for interface in interfaces:
        for path in _cut(interface.at, _passes(interface, junctions, gap), gap):
            piece = Piece(path)
            if _separates(piece, in_equations, region, axes) and not _repeats(piece, pieces, gap):
                pieces.append(piece)

    tips = np.vstack([piece.at(np.array([0.0, 1.0])) for piece in pieces])
    first_alike = [np.argmax(_close(tips, tip, gap)) for tip in tips]
    kept, ends = np.unique(first_alike, return_inverse=True)
    return Layout(tuple(pieces), tips[kept], ends.reshape(-1, 2), region.bounds)


def bind(axes: tuple[Axis, ...], points: np.ndarray) -> dict[sympy.Symbol, np.ndarray]:
    return {axis.symbol: points[:, index] for index, axis in enumerate(axes)}


def _residuals(problem: Problem, kind: str) -> list[sympy.Expr]:
    conditions = [condition for condition in problem.conditions if condition.kind == kind]
    return [equation.residual for condition in conditions for equation in condition.equations]


def _in_space(problem: Problem, expressions: list[sympy.Expr]) -> list[sympy.Basic]:
    """The switches of the expressions, as tests of position alone."""
    space = {axis.symbol for axis in problem.space}
    every_axis = {axis.symbol for axis in problem.axes}
    tests = []
    for test in switches(expressions):
        if test.free_symbols <= space:
            tests.append(test)
            continue
        for level in level_functions([test]):
            if level.free_symbols <= space:
                tests.append(exceeds(level, 0))
            elif level.free_symbols & space and level.free_symbols <= every_axis:
                raise UnsupportedError(
                    f"a formula changes branch on the curve {sympy.N(level, 4)} = 0, which moves "
                    "in time; its mesh follows only curves that stay still"
                )
    return tests


def _close(a: np.ndarray, b: np.ndarray, gap: np.ndarray) -> np.ndarray:
    return np.all(np.abs(a - b) <= gap, axis=-1)


def _crossings(
    path: Path, levels: list[sympy.Expr], axes: tuple[Axis, ...], gap: np.ndarray
) -> np.ndarray:
    """The parameters at which a curve crosses or touches the zeros of any level function."""

    def of_level(level: sympy.Expr) -> np.ndarray:
        def height(s: np.ndarray, shift: np.ndarray | float = 0) -> np.ndarray:
            return evaluate(level, bind(axes, path(s) + shift))

        def is_clear(s: np.ndarray) -> np.ndarray:
            here = height(s)
            return np.abs(here) > sum(np.abs(height(s, shift) - here) for shift in np.diag(gap))

        if not is_clear(np.linspace(0, 1, 23)).any():
            return np.empty(0)  # The curve runs along the zeros.
        crossings = roots(height, 0, 1)
        turns = roots(lambda s: height(s + _STEP) - height(s - _STEP), _STEP, 1 - _STEP)
        touches = turns[~is_clear(turns)]
        # Rounding can make two crossings of a touch.
        is_apart = np.all(np.abs(crossings[:, None] - touches) > _STEP, axis=1)
        return np.concatenate([crossings[is_apart], touches])

    return np.concatenate([np.empty(0), *map(of_level, levels)])


def _passes(interface: Interface, points: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """The parameters at which an interface passes through any of the points."""
    s = np.clip(interface.parameter(points), 0, 1)
    return s[_close(interface.at(s), points, gap)]


def _cut(path: Path, cuts: np.ndarray, gap: np.ndarray) -> Iterator[Path]:
    def is_a_point(start: float, stop: float) -> bool:
        points = path(np.linspace(start, stop, 3))
        return bool(_close(points, points[0], gap).all())

    marks = [0.0]
    for cut in np.sort(cuts):
        if not is_a_point(marks[-1], cut) and not is_a_point(cut, 1.0):
            marks.append(cut)
    for start, stop in pairwise([*marks, 1.0]):
        yield _stretch(path, start, stop)


def _stretch(path: Path, start: float, stop: float) -> Path:
    return lambda s: path(start + (stop - start) * s)


def _separates(
    piece: Piece, tests: list[sympy.Basic], region: Region, axes: tuple[Axis, ...]
) -> bool:
    """Whether the region lies on both sides of a piece, with a different branch on each."""
    sides = np.vstack([piece.beside(-1), piece.beside(1)])
    clearance = region.distance(sides.mean(axis=0, keepdims=True))[0]
    if not region.contains(sides).all() or clearance < np.linalg.norm(sides[1] - sides[0]) / 2:
        return False
    answers = (evaluate(test, bind(axes, sides)) for test in tests)
    return any(left != right for left, right in answers)


def _repeats(piece: Piece, others: list[Piece], gap: np.ndarray) -> bool:
    s = np.linspace(0, 1, 3)
    points = piece.at(s)
    return any(
        _close(points, other.at(order), gap).all() for other in others for order in (s, s[::-1])
    )
