"""Fuses a circuit's gates into a few passes over the state.

Gates are sorted into rounds of three stages. A layer is one 2 by 2 matrix a qubit. A run of CNOTs
and Z rotations, however long, is one diagonal and one permutation. Dense gates come last.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from hybridsdk.plugin import Angle, Complexes, Floats, Indices
from hybridsdk_native.gate.gates import (
    Cnot,
    Dense,
    Gate,
    Turn,
    Unrolled,
    append_turn,
    with_multiplexers_as_phases,
)

LAYER, DIAGONAL, PERMUTATION, DENSE = range(4)
_STAGES = {Turn: 0, Cnot: 1, Dense: 2}


class Program(NamedTuple):
    """A circuit as flat arrays for compiled code. The first pass is always a layer."""

    passes: Indices
    """Rows of kind, start and stop: a span of `terms`, or of `indices` if the pass has no angle."""
    terms: Indices
    """Rows of two qubits, a row of the angle table, and an offset into `matrices`.

    In a diagonal, a term is a phase on the parity of its two qubits, or on one if they are equal.
    If the first is -1, the second is a mask of several qubits, or of none.
    """
    factors: Floats
    """What each term's angle is multiplied by."""
    matrices: Complexes
    indices: Indices


def compile_circuit(circuit: Unrolled) -> Program:
    builder = _Builder(circuit.qubits, circuit.phase)
    stages = _staged(with_multiplexers_as_phases(circuit.gates), circuit.qubits)
    for level in sorted(stages.keys() | {0}):
        (builder.add_layer, builder.add_run, builder.add_dense)[level % 3](stages[level])
    return builder.finish()


def undoing(program: Program, qubits: int) -> Program:
    """The program with each of its permutations and dense gates inverted."""
    matrices, indices = program.matrices.copy(), program.indices.copy()
    width = 1 << (qubits + 1) // 2
    for kind, start, stop in program.passes:
        if kind == PERMUTATION:
            low, high = indices[start : start + width], indices[start + width : stop]
            inverse = np.argsort(high[:, None] ^ low, axis=None)
            low[:], high[:] = inverse[:width], inverse[::width]
        elif kind == DENSE:
            size = stop - start - 1
            matrix = matrices[indices[start] :][: size**2].reshape(size, size)
            matrix[:] = matrix.conj().T
    return program._replace(matrices=matrices, indices=indices)


def _staged(gates: list[Gate], qubits: int) -> dict[int, list[Gate]]:
    """The gates by level, each in the earliest level of its kind that keeps their order."""
    # A Z rotation stays in a run of CNOTs only if another CNOT follows it there.
    before_cnot, joins_run = [False] * qubits, []
    for gate in reversed(gates):
        diagonal = isinstance(gate, Turn) and gate.diagonal
        joins_run.append(diagonal and before_cnot[gate.qubits[0]])
        for qubit in () if diagonal else gate.qubits:
            before_cnot[qubit] = isinstance(gate, Cnot)

    stages: dict[int, list[Gate]] = defaultdict(list)
    levels = [0] * qubits
    for gate, may_join in zip(gates, reversed(joins_run), strict=True):
        level = max(levels[qubit] for qubit in gate.qubits)
        if not (may_join and level % 3 == _STAGES[Cnot]):
            level += (_STAGES[type(gate)] - level) % 3
        stages[level].append(gate)
        for qubit in gate.qubits:
            levels[qubit] = level
    return stages


class _Builder:
    def __init__(self, qubits: int, phase: list[Angle]) -> None:
        self._qubits = qubits
        self._passes: list[tuple[int, int, int]] = []
        self._terms: list[tuple[int, int, int, int]] = []
        self._factors: list[float] = []
        self._matrices: list[complex] = []
        self._indices: list[int] = []
        self._phases: dict[tuple[int, int], float] = defaultdict(float)  # by mask and angle row
        for row, factor in phase:
            self._phases[0, row] += factor

    def add_layer(self, gates: list[Gate]) -> None:
        start = len(self._terms)
        runs: dict[int, list[Turn]] = defaultdict(list)
        for gate in gates:
            assert isinstance(gate, Turn)
            append_turn(runs[gate.qubits[0]], gate)
        for qubit, turns in runs.items():
            for turn in turns:
                self._add_term(qubit, qubit, turn.angle)
                self._matrices += [*turn.even.ravel(), *turn.odd.ravel()]
        self._passes.append((LAYER, start, len(self._terms)))

    def add_run(self, gates: list[Gate]) -> None:
        # Each wire holds the parity of some input bits, and a Z rotation is a phase on that.
        unmixed = [1 << qubit for qubit in range(self._qubits)]
        masks = unmixed.copy()
        for gate in gates:
            if isinstance(gate, Turn):
                row, factor = gate.angle
                self._phases[masks[gate.qubits[0]], row] += factor
                self._phases[0, row] -= factor / 2
            else:
                control, target = gate.qubits
                masks[target] ^= masks[control]
        if any(mask for mask, _ in self._phases):
            self._add_diagonal()
        if masks != unmixed:
            self._add_permutation(masks)

    def add_dense(self, gates: list[Gate]) -> None:
        for gate in gates:
            assert isinstance(gate, Dense)
            start = len(self._indices)
            self._indices += [len(self._matrices), *_span([1 << qubit for qubit in gate.qubits])]
            self._matrices += gate.matrix.ravel().tolist()
            self._passes.append((DENSE, start, len(self._indices)))

    def finish(self) -> Program:
        if any(self._phases.values()):
            self._add_diagonal()
        return Program(
            np.array(self._passes, dtype=np.intp),
            np.array(self._terms, dtype=np.intp).reshape(-1, 4),
            np.array(self._factors, dtype=float),
            np.array(self._matrices, dtype=complex),
            np.array(self._indices, dtype=np.intp),
        )

    def _add_diagonal(self) -> None:
        start = len(self._terms)
        for (mask, row), factor in self._phases.items():
            ends = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
            if factor:
                self._add_term(*(ends if mask.bit_count() in (1, 2) else (-1, mask)), (row, factor))
        self._phases.clear()
        self._passes.append((DIAGONAL, start, len(self._terms)))

    def _add_permutation(self, masks: list[int]) -> None:
        """It is linear over bits, so two short tables serve: one for each half of an index."""
        images = [
            sum((mask >> bit & 1) << wire for wire, mask in enumerate(masks))
            for bit in range(self._qubits)
        ]
        start, half = len(self._indices), (self._qubits + 1) // 2
        self._indices += _span(images[:half]) + _span(images[half:])
        self._passes.append((PERMUTATION, start, len(self._indices)))

    def _add_term(self, first: int, second: int, angle: Angle) -> None:
        self._terms.append((first, second, angle[0], len(self._matrices)))
        self._factors.append(angle[1])


def _span(vectors: list[int]) -> list[int]:
    """The XOR of each subset of `vectors`, in the order of counting."""
    table = [0]
    for vector in vectors:
        table += [entry ^ vector for entry in table]
    return table
