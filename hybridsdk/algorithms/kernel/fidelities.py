"""Squared overlaps of states."""

import numpy as np

from hybridsdk.arrays import Complexes, Floats


def fidelities(left: Complexes, right: Complexes | None = None) -> Floats:
    """|<l|r>|^2 for each pair of rows; `right` defaults to `left`."""
    matrix: Floats = np.abs(left.conj() @ (left if right is None else right).T) ** 2
    return matrix
