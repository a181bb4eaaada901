"""Reference solutions by classical methods, each with an estimate of its own error."""

from pdeloom.references.registry import SOLVERS, fitting_solvers
from pdeloom.references.truth import Truth, find_truth

__all__ = ["SOLVERS", "Truth", "find_truth", "fitting_solvers"]
