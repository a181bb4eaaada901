"""The papers' tables and figures, made again, with the published values beside ours."""

from pdeloom.comparisons.papers.reproducing import EXHIBITS, reproduce
from pdeloom.comparisons.papers.reproduction import Reproduction

__all__ = ["EXHIBITS", "Reproduction", "reproduce"]
