"""What a user's argument stands for: a problem, a run or a data file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pdeloom.datasets import Dataset, read_data
from pdeloom.datasets.hdf5 import open_hdf5
from pdeloom.errors import InputError
from pdeloom.problems import Problem, catalog_names, load_problem
from pdeloom.solvers.results.report import SOLUTION_FILE

if TYPE_CHECKING:
    from pdeloom.solvers.results.solution import Solution

PathName = str | os.PathLike[str]


def as_problem(problem: Problem | PathName) -> Problem:
    if isinstance(problem, str | os.PathLike):
        return load_problem(problem)
    if not isinstance(problem, Problem):
        raise InputError(f"Give a Problem, a catalog name or a file, not {problem!r}.")
    return problem


def names_problem(name: PathName) -> bool:
    """Whether this is meant as a problem. A missing name without a suffix is a mistyped one."""
    path = Path(name)
    is_mistyped = not path.suffix and not path.exists()
    return os.fspath(name) in catalog_names() or path.suffix.lower() == ".toml" or is_mistyped


def is_run(path: PathName) -> bool:
    """Whether this is a run's folder or its `solution.h5`, under any name."""
    import h5py

    if Path(path).is_dir():
        return True
    if not h5py.is_hdf5(path):
        return False
    with open_hdf5(Path(path)) as file:
        return "weights" in file and "settings" in file.attrs


def open_run(path: PathName, device: str = "auto") -> Solution:
    """A saved run. A wrong path is refused before torch is imported, which takes seconds."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"There is no run at {path}: give the folder that `solve` wrote.")
    if path.is_dir() and not (path / SOLUTION_FILE).exists():
        raise InputError(f"The folder {path} is not a run: it has no {SOLUTION_FILE}.")
    from pdeloom.solvers.results.storage import load_solution

    return load_solution(path, device)


def open_result(path: PathName, mapping: Mapping[str, str] | None = None) -> Solution | Dataset:
    """A run, or a data file of any format."""
    if not is_run(path):
        return read_data(Path(path), mapping=mapping)
    if mapping:
        raise InputError(f"--map names the arrays of a data file, and {path} is a run.")
    return open_run(path)
