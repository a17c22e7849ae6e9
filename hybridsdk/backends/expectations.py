"""Expectations of Pauli strings, from whole states."""

import numpy as np

from hybridsdk.arrays import Bits, Complexes, Floats, Indices
from hybridsdk.jit import jit
from hybridsdk.threads import spans, thread_map

_AMPLITUDES_A_TASK = 2**17


def pauli_expectations(states: Complexes, strings: Bits) -> Floats:
    """The expectation of each Pauli string in each state.

    Parameters
    ----------
    states : ndarray of shape (rows, 2**qubits)
        Unit vectors, with qubit 0 as the lowest bit of an index.
    strings : ndarray of shape (strings, qubits)
        The letter on each qubit, with I, X, Y and Z as 0, 1, 2 and 3.

    Returns
    -------
    ndarray of shape (rows, strings)
        The expectations.
    """
    bits = 1 << np.arange(strings.shape[1])
    flips, signs = ((strings == 1) | (strings == 2)) @ bits, (strings >= 2) @ bits
    order = np.argsort(flips)
    flips, signs = flips[order], signs[order]
    sums = np.empty((len(states), len(strings)), dtype=complex)

    def fill(rows: slice) -> None:
        sums[rows, order] = _signed_sums(states[rows], flips, signs)

    thread_map(fill, spans(len(states), max(_AMPLITUDES_A_TASK // states.shape[1], 1)))
    means: Floats = (sums * 1j ** (strings == 2).sum(axis=1)).real  # since Y is i X Z
    return means


@jit
def _signed_sums(states: Complexes, flips: Indices, signs: Indices) -> Complexes:
    """For each string, the mean of X on its `flips` after Z on its `signs`.

    Strings with equal flips stand together. One Walsh-Hadamard transform serves them all, and
    each stage of it that none of them needs is a plain sum that halves the work.
    """
    out = np.empty((len(states), len(flips)), np.complex128)
    work = np.empty(states.shape[1], np.complex128)
    first = 0
    while first < len(flips):
        last, needed = first, 0
        while last < len(flips) and flips[last] == flips[first]:
            needed |= signs[last]
            last += 1
        for row in range(len(states)):
            for index in range(len(work)):
                work[index] = states[row, index ^ flips[first]].conjugate() * states[row, index]
            _transform(work, needed)
            for string in range(first, last):
                out[row, string] = work[signs[string]]
        first = last
    return out


@jit
def _transform(work: Complexes, needed: int) -> None:
    """The transform in place, right at each index whose bits are all among those `needed`."""
    half = len(work) // 2
    while half:
        for start in range(0, len(work), 2 * half):
            if not start & ~needed:
                for low in range(start, start + half):
                    a, b = work[low], work[low + half]
                    work[low], work[low + half] = a + b, a - b
        half //= 2
