"""Seeded point sets in a cube or a box, and rejection from them."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from pdeloom.errors import InputError, UnsupportedError, suggest
from pdeloom.geometry.arrays import as_numbers

# Above this, some pairs of a Kronecker sequence's axes are strongly correlated.
_LARGEST_LATTICE_DIMENSION = 4
_LARGEST_BATCH = 2**20
_FRUITLESS_DRAWS = 2**22


def unit_cube(
    count: int, dimension: int, rng: np.random.Generator, method: str = "lattice"
) -> np.ndarray:
    """`count` points of [0, 1)^dimension, by lattice, sobol, latin, uniform or grid.

    The rows are shuffled. Otherwise two sets put side by side, one for space and one for time,
    would be functions of each other.
    """
    return shuffled(sequence(count, dimension, rng, method), rng)


def per_axis(
    bounds: ArrayLike, counts: int | Sequence[int], rng: np.random.Generator, method: str = "latin"
) -> list[np.ndarray]:
    """Sorted nodes along each axis of a box, for models that work on their tensor grid."""
    ranges = as_numbers(bounds, "The bounds").reshape(-1, 2)
    sizes = [counts] * len(ranges) if isinstance(counts, int | np.integer) else counts
    if len(sizes) != len(ranges):
        raise InputError(f"There are {len(sizes)} counts for {len(ranges)} axes.")
    return [
        low + (high - low) * np.sort(sequence(size, 1, rng, method)[:, 0])
        for (low, high), size in zip(ranges, sizes, strict=True)
    ]


def tensor_grid(nodes: Sequence[np.ndarray]) -> np.ndarray:
    """Every combination of the axes' nodes, as (N, d) points with the last axis fastest."""
    return np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1).reshape(-1, len(nodes))


def sequence(count: int, dimension: int, rng: np.random.Generator, method: str) -> np.ndarray:
    """Points of the unit cube, in an order in which every leading run is spread over it."""
    if method not in _METHODS:
        raise InputError(f"There is no sampling method '{method}'. {suggest(method, _METHODS)}")
    check_count(count)
    if count == 0 or dimension == 0:
        return np.empty((count, dimension))
    return _METHODS[method](count, dimension, rng)


def check_count(count: int) -> None:
    if not isinstance(count, int | np.integer) or count < 0:
        raise InputError(f"The number of points must be a whole number, 0 or more, not {count!r}.")


def shuffled(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return points.take(rng.permutation(len(points)), axis=0)


def draw_accepted(
    count: int,
    draw: Callable[[int], np.ndarray],
    accepts: Callable[[np.ndarray], np.ndarray],
    share: float,
    *,
    one_batch: bool = False,
) -> np.ndarray:
    """The first `count` drawn points that are accepted, given that about `share` of them are.

    `one_batch` is for a `draw` that would repeat its points, as a grid does.
    """
    check_count(count)
    batches: list[np.ndarray] = []
    found = drawn = 0
    size = math.ceil((1.02 * count + 2 * math.sqrt(count)) / share)
    while True:
        points = draw(size if one_batch else min(size, _LARGEST_BATCH))
        batches.append(points.compress(accepts(points), axis=0))
        found, drawn = found + len(batches[-1]), drawn + len(points)
        if found >= count:
            return np.concatenate(batches)[:count]
        if drawn > _FRUITLESS_DRAWS and found < 1e-5 * drawn:
            raise UnsupportedError(
                f"The region is too thin to sample: {found} of {drawn} points drawn around it"
                " fell inside."
            )
        if one_batch:
            batches, found, size = [], 0, math.ceil(1.25 * size)
        else:
            size = math.ceil(1.2 * (count - found + 8) * drawn / max(found, 1))


def _uniform(count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    return rng.random((count, dimension))


def _latin(count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    strata = rng.permuted(np.broadcast_to(np.arange(count), (dimension, count)), axis=1)
    return ((strata + rng.random(strata.shape)) / count).T


def _lattice(count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    """The Kronecker sequence whose steps are powers of the root of φ^(d+1) = φ + 1, shifted."""
    if dimension > _LARGEST_LATTICE_DIMENSION:
        return _latin(count, dimension, rng)
    root = 2.0
    for _ in range(40):
        root = (1 + root) ** (1 / (dimension + 1))
    steps = root ** -np.arange(1.0, dimension + 1)
    unwrapped = np.outer(steps, np.arange(count)) + rng.random((dimension, 1))
    return (unwrapped - np.floor(unwrapped)).T


def _sobol(count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    from scipy.stats import qmc

    # Scrambling spawns from the generator's seed, not its state, which a restored run relies on.
    engine = qmc.Sobol(dimension, rng=int(rng.integers(2**63)))
    return engine.random_base2(math.ceil(math.log2(count)))[:count]


def _grid(count: int, dimension: int, rng: np.random.Generator) -> np.ndarray:
    """Cell centres of the most even grid that has `count` cells or more, less the surplus."""
    if 2**dimension > max(count, 16):
        raise InputError(
            f"A grid in {dimension} dimensions needs 2^{dimension} points or more, not {count}."
            " Use the method 'latin' or 'sobol'."
        )
    sizes = [int(count ** (1 / dimension))] * dimension
    while math.prod(sizes) < count:
        sizes[sizes.index(min(sizes))] += 1
    return shuffled(tensor_grid([(np.arange(size) + 0.5) / size for size in sizes]), rng)[:count]


_METHODS = {
    "lattice": _lattice,
    "sobol": _sobol,
    "latin": _latin,
    "uniform": _uniform,
    "grid": _grid,
}
