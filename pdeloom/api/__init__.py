"""Solving, scoring and checking, from Python. Only training and opening a run import torch."""

from pdeloom.api.assessment import Evidence, assess, gather_evidence
from pdeloom.api.checking import check
from pdeloom.api.comparison import Score
from pdeloom.api.scoring import score
from pdeloom.api.solving import reference, solve

__all__ = [
    "Evidence",
    "Score",
    "assess",
    "check",
    "gather_evidence",
    "reference",
    "score",
    "solve",
]
