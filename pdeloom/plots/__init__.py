"""Pictures of problems, datasets and runs. Importing this does not import torch."""

from pdeloom.plots.dataset import plot_dataset
from pdeloom.plots.grids import picture_points
from pdeloom.plots.problem import plot_problem
from pdeloom.plots.run import plot_run

__all__ = ["picture_points", "plot_dataset", "plot_problem", "plot_run"]
