"""Problems × methods × seeds × settings under one budget. Only the workers import torch."""

from pdeloom.comparisons.comparing import compare
from pdeloom.comparisons.outcome import Outcome
from pdeloom.comparisons.results import Comparison
from pdeloom.comparisons.rows import Row

__all__ = ["Comparison", "Outcome", "Row", "compare"]
