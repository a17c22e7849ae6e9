"""Takes the variables that have at most two neighbours out of a sparse QUBO, with no loss.

The best value of such a variable follows from its neighbours, and any function of two bits is
quadratic. Trees and chains go altogether, and those are where an anneal leaves most defects.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hybridsdk.plugin import Bits, Indices, QuboMatrix, Search

_LEAST_SHARE = 0.02  # of the variables, which a pass must find to be worth its time
_SHARE_OF_TIME = 0.25


class Elimination:
    """A smaller `matrix` over the variables `kept`. Its energy plus `offset` is the whole's."""

    def __init__(self, search: Search) -> None:
        self.matrix: QuboMatrix = search.request.matrix
        self.kept, self.offset = np.arange(search.request.variables), 0.0
        self._passes: list[tuple[NDArray[np.bool_], sparse.csr_array]] = []
        random, allowed = np.random.default_rng(0), _SHARE_OF_TIME * search.seconds_left
        while len(self.kept) and search.elapsed < allowed:
            loose = _neighbours(self.matrix) <= 2
            if loose.mean() < _LEAST_SHARE:
                break
            matrix = sparse.csr_array(self.matrix)
            self._remove(matrix, _uncoupled(matrix, loose, random.permutation(len(loose))))

    def restore(self, bits: Bits) -> Bits:
        """Reads of the whole QUBO, in which each eliminated variable has its best value."""
        columns = np.ascontiguousarray(bits.T)
        for removed, costs in reversed(self._passes):
            wider = np.ones((len(removed), len(bits)), np.uint8)
            wider[~removed] = columns
            wider[removed] = costs @ wider < 0
            columns = wider
        return np.ascontiguousarray(columns.T)

    def _remove(self, matrix: sparse.csr_array, removed: NDArray[np.bool_]) -> None:
        # While its own bit is set, a row of `costs` gives the energy that this bit adds.
        costs, linear = 2 * matrix[removed], matrix.diagonal()[removed]
        costs.data[removed[costs.indices]] /= 2
        self._passes.append((removed, costs))

        # A missing neighbour is stood in for by a variable past the last, with no weight.
        couplers, size = costs[:, ~removed].tocoo(), int((~removed).sum())
        ends, weights = np.full((2, len(linear)), size), np.zeros((2, len(linear)))
        side = (np.diff(couplers.row, prepend=-1) == 0).astype(np.intp)
        ends[side, couplers.row], weights[side, couplers.row] = couplers.col, couplers.data
        neither, first, second, both = np.minimum(
            linear + np.vstack([0 * linear, weights, weights.sum(axis=0)]), 0
        )
        half = ((both - first) - (second - neither)) / 2
        terms = np.concatenate([first - neither, second - neither, half, half])
        places = ends[[0, 1, 0, 1]].ravel(), ends[[0, 1, 1, 0]].ravel()
        added = sparse.csr_array((terms, places), shape=(size + 1, size + 1))
        self.matrix = matrix[~removed][:, ~removed] + added[:size, :size]
        self.kept, self.offset = self.kept[~removed], self.offset + float(neither.sum())


def _neighbours(matrix: QuboMatrix) -> Indices:
    if isinstance(matrix, np.ndarray):
        entries = np.count_nonzero(matrix, axis=1)
    else:
        entries = np.diff(matrix.indptr)
    neighbours: Indices = entries - (matrix.diagonal() != 0)
    return neighbours


def _uncoupled(
    matrix: sparse.csr_array, loose: NDArray[np.bool_], ranks: Indices
) -> NDArray[np.bool_]:
    """The loose variables that rank before all their loose neighbours."""
    rows, columns = matrix.tocoo().coords
    chosen = loose.copy()
    chosen[rows[loose[columns] & (ranks[columns] < ranks[rows])]] = False
    return chosen
