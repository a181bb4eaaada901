"""Datasets: our HDF5 files, other tools' files, and export."""

from pdeloom.datasets.csv_output import write_csv, write_table
from pdeloom.datasets.dataset import Dataset
from pdeloom.datasets.files import atomic_path, read_text
from pdeloom.datasets.hdf5 import load_dataset
from pdeloom.datasets.mapping import parse_mapping
from pdeloom.datasets.names import match_names, split_complex
from pdeloom.datasets.reading import read_data, read_pair
from pdeloom.datasets.sweep import sweep_writer
from pdeloom.datasets.table import Table, read_table
from pdeloom.datasets.vtk_output import write_vtk

__all__ = [
    "Dataset",
    "Table",
    "atomic_path",
    "load_dataset",
    "match_names",
    "parse_mapping",
    "read_data",
    "read_pair",
    "read_table",
    "read_text",
    "split_complex",
    "sweep_writer",
    "write_csv",
    "write_table",
    "write_vtk",
]
