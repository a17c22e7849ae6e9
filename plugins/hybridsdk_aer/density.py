"""The density matrices of one narrow, noisy block at many parameter rows at once.

A state is kept as the expectations of its 4**n Pauli strings, which are real, and qubit q is digit
q, in base 4, of an index (I, X, Y, Z). A channel is then a real matrix, and for a Clifford gate
with its noise a very sparse one. Runs of fixed gates and errors fuse into one such matrix. What
depends on the row is reduced to turns about Z. Rows lie side by side in memory, so that every
inner loop is a vector loop.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from qiskit.circuit import Instruction, ParameterExpression
from qiskit.circuit.library import RZGate, SXdgGate, SXGate

from hybridsdk.plugin import Floats, Indices, jit, spans, thread_map
from hybridsdk_aer.blocks import Block
from hybridsdk_aer.channels import Channel, error_matrix, operation_matrix
from hybridsdk_aer.noise import Qubits
from hybridsdk_aer.rows import Rows, varies

MAX_WIDTH = 9
_LANES = 32  # rows side by side
_MAX_TILE = 2**21  # coefficients in the rows that lie side by side
_ROUNDING = 1e-14  # entries below this are zeros that rounding has blurred


@dataclass(frozen=True)
class _Turn:
    qubits: Qubits
    angle: ParameterExpression


class DensityProgram:
    """A block compiled to sparse channels and turns."""

    def __init__(self, block: Block) -> None:
        stages = _fused(_lowered(block))
        self._angles = list({s.angle: None for s in stages if isinstance(s, _Turn)})
        self._width, self._measured = block.width, block.measured
        self._tables = _tables(stages, {angle: i for i, angle in enumerate(self._angles)})

    def probabilities(self, rows: Rows) -> Floats:
        """Each row's distribution over the outcomes of the measured qubits."""
        turns = np.array([rows.evaluate(angle) for angle in self._angles]).reshape(-1, rows.count)
        lanes = min(_LANES, rows.count, max(_MAX_TILE >> 2 * self._width, 1))
        # The strings of I and Z alone: they start at 1, and they fix the outcomes.
        bits = np.arange(2**self._width)[:, None] >> np.arange(self._width) & 1
        diagonal = bits @ (3 * 4 ** np.arange(self._width))

        def run(span: slice) -> Floats:
            return _evolve(*self._tables, np.ascontiguousarray(turns[:, span]), diagonal, lanes)

        parts = thread_map(run, spans(rows.count, 8 * lanes))
        chances = np.concatenate(parts)[:, : 2**self._measured]
        for qubit in range(self._measured):
            chances = through(chances, qubit, np.array([[0.5, 0.5], [0.5, -0.5]]))
        return chances


def through(chances: Floats, bit: int, matrix: Floats) -> Floats:
    """Rows of weights on outcomes, with `matrix[before, after]` applied to one bit."""
    grouped = chances.reshape(-1, 2, 2**bit)
    moved: Floats = grouped[:, :1] * matrix[0, :, None] + grouped[:, 1:] * matrix[1, :, None]
    return moved.reshape(chances.shape)


def _lowered(block: Block) -> Iterator[Channel | _Turn]:
    for step in block.steps:
        if step.operation is not None:
            yield from _lowered_gate(step.operation, step.qubits)
        if step.error is not None:
            yield Channel(step.qubits, error_matrix(step.error))


def _lowered_gate(gate: Instruction, qubits: Qubits) -> Iterator[Channel | _Turn]:
    if not any(map(varies, gate.params)):
        yield Channel(qubits, operation_matrix(gate))
    elif gate.name in ("rz", "p", "u1"):
        yield _Turn(qubits, gate.params[0])
    elif gate.name == "u":
        theta, phi, lam = gate.params
        for part in (RZGate(lam), SXGate(), RZGate(theta), SXdgGate(), RZGate(phi)):
            yield from _lowered_gate(part, qubits)
    else:
        definition = gate.definition
        for inner in definition.data:
            on = tuple(qubits[definition.find_bit(qubit).index] for qubit in inner.qubits)
            yield from _lowered_gate(inner.operation, on)


def _fused(stages: Iterator[Channel | _Turn]) -> list[Channel | _Turn]:
    """The stages, with each channel merged into a neighbour that covers its qubits."""
    fused: dict[int, Channel | _Turn] = {}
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


def _tables(
    stages: list[Channel | _Turn], angles: dict[ParameterExpression, int]
) -> tuple[Indices, Indices, Floats]:
    """What `_evolve` reads.

    A stage is (mask of its qubits' digits, its angle or -1, first term, end of its terms), and a
    term is (index written, index read) with a weight. Terms that write one index are adjacent.
    """
    heads, terms, weights = [], [np.empty((0, 2), dtype=np.intp)], [np.empty(0)]
    end = 0
    for stage in stages:
        places = 4 ** np.array(stage.qubits)
        mask = 3 * places.sum()
        if isinstance(stage, _Turn):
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
def _evolve(
    stages: Indices, terms: Indices, weights: Floats, turns: Floats, diagonal: Indices, lanes: int
) -> Floats:
    """For each column of `turns`, the final expectations of the `diagonal` strings."""
    rows, size = turns.shape[1], diagonal[-1] + 1
    expectations = np.empty((rows, len(diagonal)))
    state, spare = np.empty(size * lanes), np.empty(size * lanes)
    cos, sin = np.ones((len(turns), lanes)), np.zeros((len(turns), lanes))
    for start in range(0, rows, lanes):
        count = min(lanes, rows - start)
        cos[:, :count] = np.cos(turns[:, start : start + count])
        sin[:, :count] = np.sin(turns[:, start : start + count])
        state[:] = 0.0
        for index in diagonal:
            state[index * lanes : (index + 1) * lanes] = 1.0
        for mask, angle, first, end in stages:
            if angle >= 0:
                _turn(state, mask, cos[angle], sin[angle])
            else:
                _apply(state, spare, mask, terms[first:end], weights[first:end], lanes)
                state, spare = spare, state
        for i, index in enumerate(diagonal):
            expectations[start : start + count, i] = state[index * lanes : index * lanes + count]
    return expectations


@jit
def _turn(state: Floats, mask: int, cos: Floats, sin: Floats) -> None:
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
def _apply(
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
