"""Each qubit's Bloch vector, from whole states."""

import numpy as np

from hybridsdk.arrays import Complexes, Floats
from hybridsdk.jit import jit
from hybridsdk.threads import spans, thread_map

_AMPLITUDES_A_TASK = 2**14


def bloch_vectors(states: Complexes) -> Floats:
    """The expectations of X, Y and Z on each qubit of each state.

    Parameters
    ----------
    states : ndarray of shape (rows, 2**qubits)
        Unit vectors, with qubit 0 as the lowest bit of an index.

    Returns
    -------
    ndarray of shape (rows, 3 * qubits)
        X, Y and Z of each qubit in turn.
    """
    states = np.ascontiguousarray(states, complex)
    vectors = np.empty((len(states), 3 * (states.shape[1].bit_length() - 1)))
    shares = spans(len(states), max(_AMPLITUDES_A_TASK // states.shape[1], 1))
    thread_map(lambda share: _fill(states[share], vectors[share]), shares)
    return vectors


@jit
def _fill(states: Complexes, vectors: Floats) -> None:
    for row in range(len(states)):
        for qubit in range(vectors.shape[1] // 3):
            coherence, zeros, bit = 0j, 0.0, 1 << qubit
            for pair in range(states.shape[1] // 2):
                i = np.uintp(2 * pair - (pair & bit - 1))
                zero = states[row, i]
                coherence += zero.conjugate() * states[row, i + np.uintp(bit)]
                zeros += zero.real**2 + zero.imag**2
            vectors[row, 3 * qubit] = 2 * coherence.real
            vectors[row, 3 * qubit + 1] = 2 * coherence.imag
            vectors[row, 3 * qubit + 2] = 2 * zeros - 1
