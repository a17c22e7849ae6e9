"""Data in: the papers' data sets, and users' files."""

from hybridsdk.datasets.adhoc import adhoc
from hybridsdk.datasets.encoder import ColumnEncoder
from hybridsdk.datasets.labelled import Dataset, as_dataset
from hybridsdk.datasets.matrices import read_system
from hybridsdk.datasets.named import NAMES, banknote, breast_cancer, iris, load_named
from hybridsdk.datasets.qasm import read_feature_map
from hybridsdk.datasets.qubo import read_qubo
from hybridsdk.datasets.reading import read_table
from hybridsdk.datasets.table import Table

__all__ = [
    "NAMES",
    "ColumnEncoder",
    "Dataset",
    "Table",
    "adhoc",
    "as_dataset",
    "banknote",
    "breast_cancer",
    "iris",
    "load_named",
    "read_feature_map",
    "read_qubo",
    "read_system",
    "read_table",
]
