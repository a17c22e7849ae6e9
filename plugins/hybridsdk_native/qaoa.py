"""QAOA from the diagonal of its cost, with no gates.

A cost layer multiplies each amplitude by a phase. A mixer layer is an X rotation of every qubit,
which equals a Y rotation between S gates. Those commute with the cost, so they cancel between
layers, and what is left of the mixer is a real matrix that BLAS applies to three qubits at a time.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.plugin import (
    Bits,
    Floats,
    QaoaShortcut,
    draw_bits,
    jit,
    serial_blas,
    spans,
    thread_map,
)

Reals = NDArray[np.float32]

_GROUP = 3  # the qubits that one matrix product turns
_CACHED = 15  # the qubits whose amplitudes stay in a core's cache


def qaoa_shots(request: QaoaShortcut) -> Bits:
    """The shots that a `QaoaShortcut` asks for."""
    qubits = len(request.fields)
    chances = qaoa_chances(request)
    readout, seeds = {q: q for q in range(qubits)}, np.array([request.seed], dtype=np.uint64)
    bits: Bits = draw_bits(chances[None], readout, qubits, request.shots, seeds)[0]
    return bits


def qaoa_chances(request: QaoaShortcut) -> Floats:
    """The probability of each basis state. Single precision is ample for drawing shots."""
    qubits = len(request.fields)
    low = min(qubits, _CACHED)
    # A row holds the amplitudes that differ in the low qubits alone, with the real parts first.
    planes = _start(qubits, low)
    unit = max(np.abs(request.fields).max(), np.abs(request.couplings).max()) or 1.0
    energies = _energies(request.fields / unit, request.couplings / unit).reshape(len(planes), -1)
    bands = spans(planes.shape[1], max(2**17 // len(planes), 64)) if qubits > low else []
    with serial_blas:
        for gamma, beta in zip(request.gammas * unit, request.betas, strict=True):
            within, across = _mixers(beta, low), _mixers(beta, qubits - low)
            on_row = functools.partial(_cost_and_mix, planes, energies, np.float32(gamma), within)
            thread_map(on_row, range(len(planes)))
            thread_map(functools.partial(_mix_across_rows, planes, across), bands)
    real, imaginary = np.hsplit(np.square(planes, out=planes), 2)
    chances: Floats = np.add(real, imaginary, dtype=np.float64).ravel()
    return chances


def _start(qubits: int, low: int) -> Reals:
    """The uniform superposition after an S gate on every qubit, which has four distinct rows."""
    powers = np.array([1, 1j, -1, -1j], dtype=np.complex64) * 2 ** (-qubits / 2)
    rows = powers[(np.arange(4)[:, None] + np.bitwise_count(np.arange(2**low))) % 4]
    kinds = np.bitwise_count(np.arange(2 ** (qubits - low))) % 4
    planes: Reals = np.hstack([rows.real, rows.imag])[kinds]
    return planes


def _cost_and_mix(
    planes: Reals, energies: Reals, gamma: np.float32, mixers: list[Reals], row: int
) -> None:
    """Apply the cost, and the mixer of the low qubits, to one row."""
    angles = energies[row] * -gamma
    part = _turned(planes[row], np.cos(angles), np.sin(angles))
    # Each product moves its qubits from the front of the index to the back, which leaves the
    # real parts first again.
    *first, last = mixers
    for mixer in first:
        part = part.reshape(len(mixer), -1).T @ mixer.T
    np.matmul(part.reshape(len(last), -1).T, last.T, out=planes[row].reshape(-1, len(last)))


@jit
def _turned(row: Reals, cos: Reals, sin: Reals) -> Reals:
    """A row's amplitudes times their phases, with real and imaginary parts by turns."""
    real, imaginary, turned = row[: len(cos)], row[len(cos) :], np.empty_like(row)
    for i in range(len(cos)):
        turned[2 * i] = real[i] * cos[i] - imaginary[i] * sin[i]
        turned[2 * i + 1] = real[i] * sin[i] + imaginary[i] * cos[i]
    return turned


def _mix_across_rows(planes: Reals, mixers: list[Reals], columns: slice) -> None:
    """Apply the mixer of the high qubits to some columns."""
    part, done = planes[:, columns], 1
    for mixer in mixers:
        part = mixer @ part.reshape(done, len(mixer), -1)
        done *= len(mixer)
    planes[:, columns] = part.reshape(len(planes), -1)


def _mixers(beta: float, qubits: int) -> list[Reals]:
    """RY(2 beta) on so many qubits, as a matrix for each group of them."""
    cos, sin = np.cos(beta), np.sin(beta)
    one = np.array([[cos, -sin], [sin, cos]], dtype=np.float32)
    powers: list[Any] = [one]
    while len(powers) < min(_GROUP, qubits):
        powers.append(np.kron(powers[-1], one))
    return [powers[group.stop - group.start - 1] for group in spans(qubits, _GROUP)]


def _energies(fields: Floats, couplings: Floats) -> Reals:
    """h.z + z'Jz for every basis state, built by doubling the table for each qubit."""
    energies = np.zeros(2 ** len(fields), dtype=np.float32)
    pull = np.empty(len(energies) // 2, dtype=np.float32)
    for qubit, field in enumerate(fields):
        pull[0] = field
        for other in range(qubit):
            _double(pull, other, np.float32(couplings[other, qubit]))
        _double(energies, qubit, pull[: 2**qubit])
    return energies


def _double(table: Reals, qubit: int, term: Reals | np.float32) -> None:
    """Extend a table by one qubit, whose Z multiplies `term`."""
    half = 2**qubit
    np.subtract(table[:half], term, out=table[half : 2 * half])
    table[:half] += term
