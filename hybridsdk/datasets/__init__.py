"""Data in: the papers' data sets."""

from hybridsdk.datasets.adhoc import adhoc
from hybridsdk.datasets.named import NAMES, banknote, breast_cancer, iris, load_named

__all__ = ["NAMES", "adhoc", "banknote", "breast_cancer", "iris", "load_named"]
