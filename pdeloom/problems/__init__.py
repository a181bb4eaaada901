"""Problems: the file format, its expressions and the catalog."""

from pdeloom.problems.calculus import derivative, substitute_fields, total_derivative
from pdeloom.problems.conditions import Condition
from pdeloom.problems.domain import Axis
from pdeloom.problems.evaluation import NUMPY, evaluate
from pdeloom.problems.expressions import Equation
from pdeloom.problems.loading import catalog_names, catalog_summaries, load_problem
from pdeloom.problems.problem import Problem
from pdeloom.problems.readings import Readings
from pdeloom.problems.symbols import Partial, normal, partial, partials, symbol

__all__ = [
    "NUMPY",
    "Axis",
    "Condition",
    "Equation",
    "Partial",
    "Problem",
    "Readings",
    "catalog_names",
    "catalog_summaries",
    "derivative",
    "evaluate",
    "load_problem",
    "normal",
    "partial",
    "partials",
    "substitute_fields",
    "symbol",
    "total_derivative",
]
