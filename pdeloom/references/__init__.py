"""Reference solutions by classical methods, each with an estimate of its own error."""

from pdeloom.references.cache import ReferenceValues, cheap_truth, reference_values
from pdeloom.references.registry import SOLVERS, fitting_solvers
from pdeloom.references.sampling import solve_reference
from pdeloom.references.sweep import SweepMember, sweep_reference
from pdeloom.references.truth import Truth, find_truth

__all__ = [
    "SOLVERS",
    "ReferenceValues",
    "SweepMember",
    "Truth",
    "cheap_truth",
    "find_truth",
    "fitting_solvers",
    "reference_values",
    "solve_reference",
    "sweep_reference",
]
