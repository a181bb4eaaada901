"""References for many values of a problem's parameters, in parallel, into one file."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, ProcessPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from math import prod
from pathlib import Path

from pdeloom.datasets import Dataset, sweep_writer
from pdeloom.errors import InputError
from pdeloom.problems import Problem
from pdeloom.references.sampling import solve_reference
from pdeloom.references.truth import DEFAULT_TIME_LIMIT

MOST_MEMBERS = 100_000

Parameters = dict[str, float]


@dataclass(frozen=True)
class SweepMember:
    parameters: Parameters
    solver: str
    error_estimate: float


def sweep_reference(
    problem: Problem,
    sweep: Mapping[str, Sequence[float]],
    path: str | Path,
    solver: str = "auto",
    tol: float = 1e-6,
    grid: Mapping[str, int] | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    workers: int | None = None,
    on_member: Callable[[SweepMember], None] | None = None,
) -> list[SweepMember]:
    """Write a reference for each combination of values, behind one dimension per parameter.

    The time limit is each member's. `on_member` hears of each as it is written. Workers are new
    processes, one per core by default, so a script needs the `if __name__ == "__main__"` guard.
    """
    if not sweep:
        raise InputError("A sweep needs a parameter and its values, such as nu=0.01,0.02.")
    if workers is not None and workers < 1:
        raise InputError(f"A sweep needs at least one worker, not {workers}.")
    if (count := prod(map(len, sweep.values()))) > MOST_MEMBERS:
        raise InputError(f"A sweep of {count:,} members is over the limit of {MOST_MEMBERS:,}.")
    members = [dict(zip(sweep, map(float, row), strict=True)) for row in product(*sweep.values())]
    solve = partial(solve_reference, solver=solver, tol=tol, grid=grid, time_limit=time_limit)
    (name, values), *others = sweep.items()
    done = {}
    with sweep_writer(path, name, values, **dict(others)) as write:
        # A mistyped name is reported before any process starts.
        problem.with_parameters(**members[0])
        workers = min(workers or os.cpu_count() or 1, len(members))
        for index, dataset in _as_ready(partial(_member, solve, problem), members, workers):
            write(index, dataset)
            assert dataset.error_estimate is not None
            done[index] = SweepMember(members[index], dataset.solver, dataset.error_estimate)
            if on_member:
                on_member(done[index])
    return [done[index] for index in range(len(members))]


def _member(solve: Callable[[Problem], Dataset], problem: Problem, values: Parameters) -> Dataset:
    try:
        return replace(solve(problem.with_parameters(**values)), evaluator=None)
    except InputError as error:
        label = ", ".join(f"{name} = {value:g}" for name, value in values.items())
        raise type(error)(f"At {label}: {error}") from error


def _as_ready(
    solve: Callable[[Parameters], Dataset], members: list[Parameters], workers: int
) -> Iterator[tuple[int, Dataset]]:
    """Each member with its index. One starts only as another is taken, so none pile up."""
    waiting = enumerate(members)
    if workers == 1:
        yield from ((index, solve(values)) for index, values in waiting)
        return
    # A forked worker would inherit the open HDF5 file, and any threads' locks.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        running = {pool.submit(solve, values): index for index, values in islice(waiting, workers)}
        while running:
            finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
            if isinstance(finished.exception(), BrokenExecutor):
                raise InputError(
                    "A worker of the sweep ended abruptly. Memory may have run out, or the script "
                    "may lack the `if __name__ == '__main__':` guard. Try one worker."
                )
            yield running.pop(finished), finished.result()
            running |= {pool.submit(solve, values): index for index, values in islice(waiting, 1)}
