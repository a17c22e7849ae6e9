"""Narrow circuits as state vectors: one state a row, in a few fused passes."""

import functools
from collections.abc import Callable

import numpy as np

from hybridsdk.plugin import (
    Bits,
    Complexes,
    Floats,
    bloch_vectors,
    fidelities,
    fidelity_gradient,
    pauli_expectations,
    spans,
    thread_count,
    thread_map,
)
from hybridsdk_native.gate.gates import Unrolled
from hybridsdk_native.gate.states import adjoint
from hybridsdk_native.gate.states.passes import simulate
from hybridsdk_native.gate.states.program import Program, compile_circuit, undoing

TILE_BYTES = 2**30
"""The most that the states of one tile take. A kernel holds two tiles at a time."""
_LEAST_WORK = 2**17  # in amplitudes visited: less does not pay for waking a thread
_MOST_WORK = 2**26  # more would keep an interrupt waiting
_WORK_SECONDS, _PAIR_SECONDS, _AMPLITUDE_SECONDS = 3e-10, 2e-9, 7e-11
_STRING_SECONDS = 2e-9  # for each amplitude


class StateVectors:
    """Takes any circuit, in time and memory that double with each qubit."""

    name = "state vectors"

    def __init__(self, circuit: Unrolled) -> None:
        self._qubits, self._angles = circuit.qubits, circuit.angles
        self._program = program = compile_circuit(circuit)
        self._work: int = len(program.passes) * self._qubits * 2**self._qubits // 2
        self._work += 64 * len(program.terms) + 1

    def seconds(self, rows: int, pairs: int) -> float:
        pair = _PAIR_SECONDS + (1 << self._qubits) * _AMPLITUDE_SECONDS
        # Each tile's states are found again for every tile that they meet.
        return (rows + pairs / self.tile()) * self._work * _WORK_SECONDS + pairs * pair

    def string_seconds(self, rows: int, strings: int) -> float:
        """What Pauli strings add to the time of the states, at most."""
        return rows * strings * (1 << self._qubits) * _STRING_SECONDS

    def tile(self, copies: int = 1) -> int:
        """How many rows fit in a tile, with so many vectors for each."""
        return max(TILE_BYTES // (16 * copies << self._qubits), 1)

    def states(self, values: Floats) -> Complexes:
        states = np.empty((len(values), 1 << self._qubits), dtype=complex)

        def fill(rows: slice) -> None:
            angles = np.ascontiguousarray(self._angles.evaluate(values[rows]).real)
            simulate(self._program, self._qubits, angles, states[rows])

        self._share(fill, len(values), self._work)
        return states

    def kernel(self, values: Floats, others: Floats | None) -> Floats:
        size = self.tile()
        if max(len(values), 0 if others is None else len(others)) <= size:
            return fidelities(self.states(values), None if others is None else self.states(others))
        right = values if others is None else others
        matrix = np.empty((len(values), len(right)))
        for rows in spans(len(values), size):
            left = self.states(values[rows])
            for columns in spans(len(right), size):
                if others is None and columns == rows:
                    matrix[rows, rows] = fidelities(left)
                elif others is None and columns.start < rows.start:
                    matrix[rows, columns] = matrix[columns, rows].T
                else:
                    matrix[rows, columns] = fidelities(left, self.states(right[columns]))
        return matrix

    def kernel_gradient(self, values: Floats, weights: Floats) -> Floats:
        gradient, tiles = np.empty(values.shape), spans(len(values), self.tile(2))
        for rows in tiles:
            states = self.states(values[rows])
            costates = fidelity_gradient(weights[rows, rows], states)
            for columns in (tile for tile in tiles if tile != rows):
                both = weights[rows, columns] + weights[columns, rows].T
                costates += fidelity_gradient(both, states, self.states(values[columns]))
            gradient[rows] = self._pull_back(values[rows], states, costates)
        return gradient

    def bloch_vectors(self, values: Floats) -> Floats:
        tiles = spans(len(values), self.tile(8))
        return np.concatenate([bloch_vectors(self.states(values[rows])) for rows in tiles])

    def expectations(self, values: Floats, strings: Bits) -> Floats:
        tiles = (self.states(values[rows]) for rows in spans(len(values), self.tile(4)))
        return np.concatenate([pauli_expectations(states, strings) for states in tiles])

    def bloch_gradient(self, values: Floats, weights: Floats) -> Floats:
        gradient = np.empty(values.shape)

        def fill(rows: slice) -> None:
            states = self.states(values[rows])
            costates = np.zeros_like(states)
            adjoint.bloch_costates(states, np.array(weights[rows]), costates)
            gradient[rows] = self._pull_back(values[rows], states, costates)

        self._share(fill, len(values), 4 * self._work + (self._qubits << self._qubits))
        return gradient

    def _pull_back(self, values: Floats, states: Complexes, costates: Complexes) -> Floats:
        """The gradient by the values, from that by the states."""
        program, backwards, table = self._program, self._undoing, self._angles.evaluate(values)
        by_terms = np.empty((len(values), len(program.terms)))

        def fill(rows: slice) -> None:
            angles = np.ascontiguousarray(table[:, rows].real)
            vectors = states[rows], costates[rows]
            adjoint.differentiate(
                program, backwards, self._qubits, angles, *vectors, by_terms[rows]
            )

        self._share(fill, len(values), 3 * self._work)
        varying = np.flatnonzero(program.terms[:, 2])
        by_angles = by_terms.T[varying] * program.factors[varying, None]
        return self._angles.pull_back(table, program.terms[varying, 2], by_angles)

    @functools.cached_property
    def _undoing(self) -> Program:
        return undoing(self._program, self._qubits)

    @staticmethod
    def _share(fill: Callable[[slice], None], rows: int, work: int) -> None:
        size = min(max(-(-rows // thread_count()), _LEAST_WORK // work), _MOST_WORK // work)
        thread_map(fill, spans(rows, max(size, 1)))
