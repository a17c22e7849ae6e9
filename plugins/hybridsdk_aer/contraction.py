"""The compiled loops that contract a `Network` and draw its shots.

A state holds a coefficient for each value of the open edges, and the edges that a node opens become
its highest digits. A step is six bounds of five lists in `offsets`: where the edges that stay open
lie in the state, where those that close lie in the state and in the node's matrix, where the node's
outputs lie in its matrix, and the qubits that it reads. Readings are the highest of the outputs.
"""

import numpy as np

from hybridsdk.plugin import Bits, Floats, Indices, jit
from hybridsdk_aer.stages import apply_channel, apply_turn


@jit
def node_matrices(
    stages: Indices, terms: Indices, weights: Floats, turns: Floats, nodes: Indices
) -> Floats:
    """One row's matrices, flat and end to end. A node is (first stage, end of them, side)."""
    matrices, start = np.empty((nodes[:, 2] ** 2).sum()), 0
    for first, last, side in nodes:
        state, spare = np.eye(side).ravel(), np.empty(side * side)
        cos, sin = np.empty(side), np.empty(side)
        for mask, angle, begin, end in stages[first:last]:
            if angle >= 0:
                cos[:], sin[:] = np.cos(turns[angle]), np.sin(turns[angle])
                apply_turn(state, mask, cos, sin)
            else:
                apply_channel(state, spare, mask, terms[begin:end], weights[begin:end], side)
                state, spare = spare, state
        for index in range(side * side):
            matrices[start + index] = state[index]
        start += side * side
    return matrices


@jit
def contract(
    matrices: Floats,
    steps: Indices,
    offsets: Indices,
    rng: np.random.Generator,
    lanes: int,
    bits: Bits,
) -> None:
    """Fill `bits`, shaped (shots, qubits), taking `lanes` shots at a time."""
    rests = _rests(matrices, steps, offsets)
    size = lanes * ((steps[:, 1] - steps[:, 0]) * (steps[:, 4] - steps[:, 3])).max()
    state, spare = np.empty(size), np.empty(size)
    for first in range(0, len(bits), lanes):
        shots = bits[first : first + lanes]
        lane_of, used = np.zeros(len(shots), dtype=np.intp), 1
        state[0] = 1.0
        for number, step in enumerate(steps):
            _absorb(matrices, step, offsets, state, spare, used)
            if step[5] > step[4]:
                qubits = offsets[step[4] : step[5]]
                used = _read(spare, rests[number], used, qubits, rng, lane_of, shots, state)
            else:
                state, spare = spare, state


@jit
def _rests(matrices: Floats, steps: Indices, offsets: Indices) -> list[Floats]:
    """For each step, all the nodes after it, contracted and summed over their readings."""
    rests = [np.ones(1)]
    for number in range(len(steps) - 1, 0, -1):
        kept, closed, inputs, outputs, qubits, end = steps[number]
        count, after = closed - kept, rests[-1]
        opened, before = (qubits - outputs) >> (end - qubits), np.zeros(count * (inputs - closed))
        for j in range(qubits - outputs):
            for i in range(inputs - closed):
                weight = matrices[offsets[outputs + j] + offsets[inputs + i]]
                target, source = before[offsets[closed + i] :], after[j % opened * count :]
                for r in range(count):
                    target[offsets[kept + r]] += weight * source[r]
        rests.append(before)
    return rests[::-1]


@jit
def _absorb(
    matrices: Floats, step: Indices, offsets: Indices, state: Floats, out: Floats, lanes: int
) -> None:
    """Contract one node into each lane of the state."""
    kept, closed, inputs, outputs, qubits, _ = step
    count, width = closed - kept, np.uintp(lanes)
    for r in range(count):
        source = state[offsets[kept + r] * lanes :]
        for j in range(qubits - outputs):
            target, row = out[(j * count + r) * lanes :], matrices[offsets[outputs + j] :]
            if inputs - closed == 1:
                for lane in range(width):
                    target[lane] = row[0] * source[lane]
                continue
            target[:lanes] = 0.0
            # The four values of an edge go together, so that the target is written less often.
            for i in range(0, inputs - closed, 4):
                at, by = offsets[closed + i :], offsets[inputs + i :]
                a, b, c, d = row[by[0]], row[by[1]], row[by[2]], row[by[3]]
                w, x = source[at[0] * lanes :], source[at[1] * lanes :]
                y, z = source[at[2] * lanes :], source[at[3] * lanes :]
                for lane in range(width):
                    target[lane] += (a * w[lane] + b * x[lane]) + (c * y[lane] + d * z[lane])


@jit
def _read(
    state: Floats,
    rest: Floats,
    lanes: int,
    qubits: Indices,
    rng: np.random.Generator,
    lane_of: Indices,
    shots: Bits,
    out: Floats,
) -> int:
    """Draw each shot's readings, and give each history a lane of `out`. Returns how many."""
    outcomes, size = 1 << len(qubits), len(rest)
    chances = np.zeros((outcomes, lanes))
    for outcome in range(outcomes):
        for k in range(size):
            source = state[(outcome * size + k) * lanes :]
            for lane in range(np.uintp(lanes)):
                chances[outcome, lane] += rest[k] * source[lane]

    new_lanes = np.full((outcomes, lanes), -1)
    origins, scales, used = np.empty(len(shots), dtype=np.intp), np.empty(len(shots)), 0
    for shot, lane in enumerate(lane_of):
        point, drawn = rng.random(), 0
        for outcome in range(outcomes):
            # Rounding may leave the chances just short of 1, but never picks one that is zero.
            if point >= 0 and chances[outcome, lane] > 1e-14:
                point, drawn = point - chances[outcome, lane], outcome
        if new_lanes[drawn, lane] < 0:
            new_lanes[drawn, lane] = used
            origins[used], scales[used] = drawn * size * lanes + lane, 1 / chances[drawn, lane]
            used += 1
        lane_of[shot] = new_lanes[drawn, lane]
        for place, qubit in enumerate(qubits):
            shots[shot, qubit] = drawn >> place & 1
    for k in range(size):
        source, target = state[k * lanes :], out[k * used :]
        for lane in range(np.uintp(used)):
            target[lane] = scales[lane] * source[np.uintp(origins[lane])]
    return used
