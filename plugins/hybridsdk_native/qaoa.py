"""QAOA from the diagonal of its cost, with no gates.

A cost layer multiplies each amplitude by a phase. A mixer layer is an X rotation of every qubit,
which equals a Y rotation between S gates. Those commute with the cost, so they cancel between
layers, and what is left of the mixer is a real matrix that BLAS applies to four qubits at a time.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.plugin import Bits, Floats, QaoaShortcut, draw_bits, serial_blas, spans, thread_map

State = NDArray[np.complex64]
Reals = NDArray[np.float32]

_GROUP = 4  # the qubits that one matrix product turns
_CACHED = 14  # the qubits whose amplitudes stay in a core's cache


def qaoa_shots(request: QaoaShortcut) -> Bits:
    """The shots that a `QaoaShortcut` asks for."""
    qubits = len(request.fields)
    chances = np.abs(qaoa_state(request)).astype(np.float64) ** 2
    readout, seeds = {q: q for q in range(qubits)}, np.array([request.seed], dtype=np.uint64)
    bits: Bits = draw_bits(chances[None], readout, qubits, request.shots, seeds)[0]
    return bits


def qaoa_state(request: QaoaShortcut) -> State:
    """The final amplitudes, each up to a phase. Single precision is ample for drawing shots."""
    qubits = len(request.fields)
    low = min(qubits, _CACHED)
    # A row holds the amplitudes that differ in the low qubits alone.
    state = np.outer(_start(qubits - low), _start(low))
    unit = max(np.abs(request.fields).max(), np.abs(request.couplings).max()) or 1.0
    energies = _energies(request.fields / unit, request.couplings / unit).reshape(state.shape)
    planes = state.view(np.float32)
    bands = spans(planes.shape[1], max(2**16 // len(planes), 64)) if qubits > low else []
    with serial_blas:
        for gamma, beta in zip(request.gammas * unit, request.betas, strict=True):
            mixers = _mixers(beta)
            on_row = functools.partial(_cost_and_mix, state, energies, np.float32(gamma), mixers)
            thread_map(on_row, range(len(state)))
            thread_map(functools.partial(_mix_across_rows, planes, mixers), bands)
    return state.ravel()


def _start(qubits: int) -> State:
    """The uniform superposition, after an S gate on every qubit."""
    powers = np.array([1, 1j, -1, -1j], dtype=np.complex64) * 2 ** (-qubits / 2)
    state: State = powers[np.bitwise_count(np.arange(2**qubits)) % 4]
    return state


def _cost_and_mix(
    state: State, energies: Reals, gamma: np.float32, mixers: list[Reals], row: int
) -> None:
    """Apply the cost, and the mixer of the low qubits, to one row."""
    angles, phases = energies[row] * -gamma, np.empty_like(state[row])
    phases.real, phases.imag = np.cos(angles), np.sin(angles)
    part = (phases * state[row]).view(np.float32)
    # Each product moves its qubits from the front of the index to the back, which leaves the
    # real parts first and the imaginary parts last.
    for mixer in _groups(mixers, len(angles)):
        part = part.reshape(len(mixer), -1).T @ mixer.T
    state[row].real, state[row].imag = part.reshape(2, -1)


def _mix_across_rows(planes: Reals, mixers: list[Reals], columns: slice) -> None:
    """Apply the mixer of the high qubits to some columns."""
    part, done = planes[:, columns], 1
    for mixer in _groups(mixers, len(planes)):
        part = mixer @ part.reshape(done, len(mixer), -1)
        done *= len(mixer)
    planes[:, columns] = part.reshape(len(planes), -1)


def _groups(mixers: list[Reals], states: int) -> list[Reals]:
    """The mixers that together turn the qubits of so many states."""
    return [mixers[one.stop - one.start - 1] for one in spans(states.bit_length() - 1, _GROUP)]


def _mixers(beta: float) -> list[Reals]:
    """RY(2 beta) on one qubit, on two, and so on up to a group."""
    cos, sin = np.cos(beta), np.sin(beta)
    one = np.array([[cos, -sin], [sin, cos]], dtype=np.float32)
    mixers: list[Any] = [one]
    while len(mixers) < _GROUP:
        mixers.append(np.kron(mixers[-1], one))
    return mixers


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
