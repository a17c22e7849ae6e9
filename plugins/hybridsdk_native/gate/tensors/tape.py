"""Lays a contraction's steps out in memory, for the compiled loop to run."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from hybridsdk.plugin import Floats, Indices
from hybridsdk_native.gate.tensors import loops
from hybridsdk_native.gate.tensors.graph import Node, Pattern, Step
from hybridsdk_native.vectors import LANES

_LINE = 8  # doubles in a cache line
_NOTHING = np.empty(0)


class Tape:
    """Steps to run many times, each time on `LANES` rows or pairs at once.

    Each run takes new values for the nodes in `first` and `second`, and gives those of `outputs`.
    The runs of one call have the `shared` nodes in common, and add up the `totals`. Nodes in
    `scalars` have one value for all lanes, and a result among them is the sum over the lanes.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        first: Sequence[Node],
        outputs: Sequence[Node],
        *,
        second: Sequence[Node] = (),
        shared: Sequence[Node] = (),
        totals: Sequence[Node] = (),
        scalars: Collection[Node] = (),
    ) -> None:
        steps = _needed(steps, {*outputs, *totals})
        operands = dict.fromkeys(node for step in steps for node in (step.left, step.right))
        constants = [node for node in operands if node.values is not None]
        self._scalars = {*scalars, *constants}
        self._places: dict[Node, int] = {}
        self._size = 0
        copied = [self._reserve(nodes) for nodes in (first, second, outputs)]
        self._starts = np.array([region.start for region in copied])
        self._shared, self._totals = self._reserve(shared), self._reserve(totals)
        self._constants = self._reserve(constants)
        self._values = np.concatenate([_NOTHING, *(node.values for node in constants)])
        self.width = copied[2].stop - copied[2].start
        """The numbers that one run gives."""
        self._steps, self._offsets = self._assemble(steps, {*first, *second, *totals})
        self.work = int(self._steps[:, 4] @ self._steps[:, 5])
        """The products that one run takes."""

    def run(
        self,
        first: Floats,
        outputs: Floats,
        second: Floats | None = None,
        shared: Floats = _NOTHING,
    ) -> Floats:
        """Run on each row of `first`, and add to that row of `outputs`. Returns the totals."""
        memory = np.zeros(self._size + _LINE)
        memory = memory[-memory.ctypes.data // 8 % _LINE :]
        memory[self._constants] = self._values.astype(complex).view(float)
        memory[self._shared] = shared
        second = np.empty((len(first), 0)) if second is None else second
        loops.repeat(self._steps, self._offsets, memory, self._starts, first, second, outputs)
        return memory[self._totals]

    def _stride(self, node: Node) -> int:
        return 2 if node in self._scalars else 2 * LANES

    def _reserve(self, nodes: Sequence[Node]) -> slice:
        start = end = self._size
        for node in nodes:
            self._places[node] = end
            end += node.size * self._stride(node)
        self._size = end + -end % _LINE
        return slice(start, end)

    def _assemble(self, steps: Sequence[Step], filled: set[Node]) -> tuple[Indices, np.ndarray]:
        """The steps as the loop reads them. A node's memory is reused after its last step."""
        places, scalars = self._places, self._scalars
        last = {
            node: step for step in steps for node in (step.left, step.right) if node not in places
        }
        free: dict[int, list[int]] = defaultdict(list)
        known: dict[tuple[Pattern, bool], tuple[int, int]] = {}
        rows, tables, end = [], [], 0
        for step in steps:
            out, left, right, pattern, conjugates = step
            if right in scalars:
                left, right, pattern = right, left, (pattern[0], pattern[2], pattern[1])
            if out not in places:
                places[out] = free[out.size].pop() if free[out.size] else self._reserve([out]).start
            if (key := (pattern, left in scalars)) not in known:
                tables.append(_offsets(pattern) * [self._stride(left), 2 * LANES])
                known[key] = end, len(tables[-1]) // out.size
                end += tables[-1].size
            flags = loops.CONJUGATES if conjugates else 0
            flags |= loops.SCALAR_LEFT if left in scalars else 0
            flags |= loops.SCALAR_OUT if out in scalars else 0
            flags |= loops.ADDS if out in filled else 0
            start, terms = known[key]
            rows.append((places[out], places[left], places[right], start, out.size, terms, flags))
            filled.add(out)
            for node in {left, right}:
                if last.get(node) is step:
                    free[node.size].append(places[node])
        return np.array(rows, np.intp), np.concatenate(tables, axis=None).astype(np.uint32)


def flat_indices(variables: Sequence[int], among: Sequence[int]) -> Indices:
    """For each setting of the variables `among`, its flat index in a tensor over `variables`."""
    settings = np.arange(2 ** len(among))
    indices = np.zeros_like(settings)
    for bit, variable in enumerate(variables):
        indices |= (settings >> among.index(variable) & 1) << bit
    return indices


def _offsets(pattern: Pattern) -> Indices:
    """For each product of each entry of a step's result, the entries of its two operands."""
    kept, left, right = pattern
    among = [*sorted({*left, *right} - {*kept}), *kept]
    return np.column_stack([flat_indices(left, among), flat_indices(right, among)])


def _needed(steps: Sequence[Step], wanted: set[Node]) -> list[Step]:
    needed = []
    for step in reversed(steps):
        if step.out in wanted:
            wanted.update((step.left, step.right))
            needed.append(step)
    return needed[::-1]
