"""The density matrices of one narrow, noisy block, with a lane for each parameter row."""

import numpy as np

from hybridsdk.plugin import Floats, Indices, jit, spans, thread_map
from hybridsdk_aer.blocks import Block
from hybridsdk_aer.rows import Rows
from hybridsdk_aer.stages import StageTable, apply_channel, apply_turn, fuse, lower

MAX_WIDTH = 9
_LANES = 32  # rows side by side
_MAX_TILE = 2**21  # coefficients in the rows that lie side by side


class DensityProgram:
    """A block compiled to sparse channels and turns."""

    def __init__(self, block: Block) -> None:
        self._width, self._measured = block.width, block.measured
        self._table = StageTable(fuse(lower(block)))

    def probabilities(self, rows: Rows) -> Floats:
        """Each row's distribution over the outcomes of the measured qubits."""
        turns = self._table.turns(rows)
        lanes = min(_LANES, rows.count, max(_MAX_TILE >> 2 * self._width, 1))
        # The strings of I and Z alone: they start at 1, and they fix the outcomes.
        bits = np.arange(2**self._width)[:, None] >> np.arange(self._width) & 1
        diagonal = bits @ (3 * 4 ** np.arange(self._width))

        def run(span: slice) -> Floats:
            return _evolve(
                *self._table.arrays, np.ascontiguousarray(turns[:, span]), diagonal, lanes
            )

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
                apply_turn(state, mask, cos[angle], sin[angle])
            else:
                apply_channel(state, spare, mask, terms[first:end], weights[first:end], lanes)
                state, spare = spare, state
        for i, index in enumerate(diagonal):
            expectations[start : start + count, i] = state[index * lanes : index * lanes + count]
    return expectations
