"""Datasets: our HDF5 files, other tools' files, and export."""

from pdeloom.datasets.dataset import Dataset
from pdeloom.datasets.files import atomic_path, read_text
from pdeloom.datasets.hdf5 import load_dataset
from pdeloom.datasets.names import match_names, split_complex
from pdeloom.datasets.table import Table, read_table

__all__ = [
    "Dataset",
    "Table",
    "atomic_path",
    "load_dataset",
    "match_names",
    "read_table",
    "read_text",
    "split_complex",
]
