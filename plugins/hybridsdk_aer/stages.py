"""A block as fixed channels and turns about Z, which act on Pauli expectations.

A state is kept as the expectations of its 4**n Pauli strings, which are real, and qubit q is digit
q, in base 4, of an index (I, X, Y, Z). A channel is then a real matrix, and for a Clifford gate
with its noise a very sparse one. Runs of fixed gates and errors fuse into one such matrix. What
depends on the row is reduced to turns about Z. States lie side by side in memory, in lanes, so that
every inner loop is a vector loop.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from qiskit.circuit import Instruction, ParameterExpression
from qiskit.circuit.library import RZGate, SXdgGate, SXGate

from hybridsdk.plugin import Floats, Indices, jit
from hybridsdk_aer.blocks import Block
from hybridsdk_aer.channels import Channel, error_matrix, operation_matrix
from hybridsdk_aer.noise import Qubits
from hybridsdk_aer.rows import Rows, varies

_ROUNDING = 1e-14  # entries below this are zeros that rounding has blurred


@dataclass(frozen=True)
class Turn:
    """A rotation about Z by an angle that depends on the row."""

    qubits: Qubits
    angle: ParameterExpression


Stage = Channel | Turn


class StageTable:
    """Stages as the arrays that compiled code reads."""

    def __init__(self, stages: list[Stage]) -> None:
        self._angles = list({s.angle: None for s in stages if isinstance(s, Turn)})
        self.arrays = _arrays(stages, {angle: i for i, angle in enumerate(self._angles)})

    def turns(self, rows: Rows) -> Floats:
        """The value of each angle on each row, shaped (angles, rows)."""
        return np.array([rows.evaluate(angle) for angle in self._angles]).reshape(-1, rows.count)


def lower(block: Block) -> Iterator[Stage]:
    for step in block.steps:
        if step.operation is not None:
            yield from _lowered_gate(step.operation, step.qubits)
        if step.error is not None:
            yield Channel(step.qubits, error_matrix(step.error))


def _lowered_gate(gate: Instruction, qubits: Qubits) -> Iterator[Stage]:
    if not any(map(varies, gate.params)):
        yield Channel(qubits, operation_matrix(gate))
    elif gate.name in ("rz", "p", "u1"):
        yield Turn(qubits, gate.params[0])
    elif gate.name == "u":
        theta, phi, lam = gate.params
        for part in (RZGate(lam), SXGate(), RZGate(theta), SXdgGate(), RZGate(phi)):
            yield from _lowered_gate(part, qubits)
    else:
        definition = gate.definition
        for inner in definition.data:
            on = tuple(qubits[definition.find_bit(qubit).index] for qubit in inner.qubits)
            yield from _lowered_gate(inner.operation, on)


def fuse(stages: Iterable[Stage]) -> list[Stage]:
    """The stages, with each channel merged into a neighbour that covers its qubits."""
    fused: dict[int, Stage] = {}
    last: dict[int, int] = {}
    for position, stage in enumerate(stages):
        if isinstance(stage, Channel):
            before = {last.get(qubit, -1) for qubit in stage.qubits}
            if len(before) == 1 and isinstance(host := fused.get(min(before)), Channel):
                fused[min(before)] = host.then(stage)
                continue
            whole = Channel(stage.qubits, np.eye(len(stage.matrix)))
            for index in sorted(before):
                if isinstance(single := fused.get(index), Channel) and len(single.qubits) == 1:
                    whole = whole.then(single)
                    del fused[index]
            stage = whole.then(stage)
        fused[position] = stage
        last |= dict.fromkeys(stage.qubits, position)
    return list(fused.values())


def _arrays(
    stages: list[Stage], angles: dict[ParameterExpression, int]
) -> tuple[Indices, Indices, Floats]:
    """The stages, the terms of their channels, and the terms' weights.

    A stage is (mask of its qubits' digits, its angle or -1, first term, end of its terms), and a
    term is (index written, index read) with a weight. Terms that write one index are adjacent.
    """
    heads, terms, weights = [], [np.empty((0, 2), dtype=np.intp)], [np.empty(0)]
    end = 0
    for stage in stages:
        places = 4 ** np.array(stage.qubits)
        mask = 3 * places.sum()
        if isinstance(stage, Turn):
            heads.append((mask, angles[stage.angle], end, end))
            continue
        kept = np.abs(stage.matrix) > _ROUNDING
        kept[:, 0] |= ~kept.any(axis=1)  # an index that becomes zero must still be written
        offsets = (np.arange(len(kept))[:, None] >> 2 * np.arange(len(places)) & 3) @ places
        terms.append(offsets[np.argwhere(kept)])
        weights.append(stage.matrix[kept])
        heads.append((mask, -1, end, end := end + len(weights[-1])))
    table = np.array(heads, dtype=np.intp).reshape(-1, 4)
    return table, np.ascontiguousarray(np.concatenate(terms)), np.concatenate(weights)


@jit
def apply_turn(state: Floats, mask: int, cos: Floats, sin: Floats) -> None:
    """Rotate X into Y on one qubit, by each lane's own angle."""
    lanes, place = len(cos), mask // 3
    for high in range(0, len(state) // lanes, 4 * place):
        for index in range(high + place, high + 2 * place):
            x, y = state[index * lanes :], state[(index + place) * lanes :]
            for lane in range(lanes):
                a, b = x[lane], y[lane]
                x[lane] = cos[lane] * a - sin[lane] * b
                y[lane] = sin[lane] * a + cos[lane] * b


@jit
def apply_channel(
    state: Floats, out: Floats, mask: int, terms: Indices, weights: Floats, lanes: int
) -> None:
    """One sparse channel. The digits below its lowest qubit make one contiguous run."""
    step = min(mask & -mask, 4)
    run, base = step * lanes, 0
    while base * lanes < len(state):
        for term in range(len(terms)):
            target = out[(base + terms[term, 0]) * lanes :]
            source = state[(base + terms[term, 1]) * lanes :]
            weight = weights[term]
            if term and terms[term, 0] == terms[term - 1, 0]:
                for i in range(run):
                    target[i] += weight * source[i]
            else:
                for i in range(run):
                    target[i] = weight * source[i]
        base = ((base | mask) + step) & ~mask
