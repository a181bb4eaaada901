"""Solve PDEs with neural networks, and know how right the answer is.

    problem = pdeloom.load_problem("burgers", nu=0.02)
    solution = pdeloom.solve(problem, tol=1e-6)
    u = solution(t=0.5, x=xs)["u"]

Each name is imported on first use, so that nothing loads SymPy or torch unless it needs them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Dataset",
    "InputError",
    "OwnMethod",
    "Problem",
    "Solution",
    "__version__",
    "compare",
    "load_dataset",
    "load_problem",
    "load_solution",
    "reference",
    "reproduce",
    "score",
    "solve",
]

_HOMES = {
    "Dataset": "datasets",
    "InputError": "errors",
    "OwnMethod": "solvers.methods.own",
    "Problem": "problems",
    "Solution": "solvers.results.solution",
    "compare": "comparisons",
    "load_dataset": "datasets",
    "load_problem": "problems",
    "load_solution": "solvers.results.storage",
    "reference": "api",
    "reproduce": "comparisons.papers",
    "score": "api",
    "solve": "api",
}

if TYPE_CHECKING:
    from pdeloom.api import reference, score, solve
    from pdeloom.comparisons import compare
    from pdeloom.comparisons.papers import reproduce
    from pdeloom.datasets import Dataset, load_dataset
    from pdeloom.errors import InputError
    from pdeloom.problems import Problem, load_problem
    from pdeloom.solvers.methods.own import OwnMethod
    from pdeloom.solvers.results.solution import Solution
    from pdeloom.solvers.results.storage import load_solution

    __version__: str
else:

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
