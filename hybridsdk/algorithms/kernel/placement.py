"""Where copies of a circuit go on a chip: well-calibrated lines, apart where they can be."""

import functools
import math
import statistics
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

from qiskit.circuit import Gate

from hybridsdk.backends.requests import Blocks

_BEAM = 4  # lines kept for each qubit of the chip, while they grow
# A copy is left out if it loses over twice as much as a typical line, or this much more.
_MOST_EXTRA_LOSS = 0.3
_LATTICE_DEGREE = 6  # the most neighbours of a qubit on a planar lattice


@dataclass(frozen=True)
class Chip:
    """A device's working couplers and readouts. A loss is -log(1 - error), so losses add up."""

    couplers: tuple[tuple[tuple[int, int], float], ...]
    """The loss of a two-qubit gate, with the single-qubit gates around it, in both directions."""
    readouts: tuple[tuple[int, float], ...]

    @classmethod
    def of(cls, target: Any) -> "Chip | None":
        """None unless a Qiskit `Target` says which qubits are coupled."""
        if target is None:
            return None
        single: dict[int, float] = defaultdict(float)
        double: dict[tuple[int, int], float] = {}
        for name, places in target.items():
            if isinstance(target.operation_from_name(name), Gate):
                for qubits, properties in places.items():
                    if qubits and len(qubits) == 1:
                        single[qubits[0]] = max(single[qubits[0]], _loss(properties))
                    elif qubits and len(qubits) == 2:
                        for pair in (qubits, qubits[::-1]):
                            double[pair] = min(double.get(pair, math.inf), _loss(properties))
        measures = target["measure"] if "measure" in target else {}  # noqa: SIM401
        readouts = {qubit: _loss(measures.get((qubit,))) for pair in double for qubit in pair}
        couplers = {(a, b): loss + single[a] + single[b] for (a, b), loss in double.items()}
        return cls(_working(couplers), _working(readouts)) if double else None

    @functools.cached_property
    def lattice(self) -> bool:
        """Whether couplers join near qubits only, so that an idle qubit can part two copies."""
        return len(self.couplers) <= _LATTICE_DEGREE * len(self.readouts) and not self.all_joined(
            tuple(qubit for qubit, _ in self.readouts)
        )

    def all_joined(self, qubits: tuple[int, ...]) -> bool:
        """Whether each of these qubits is coupled to every other."""
        couplers = dict(self.couplers)
        return all(pair in couplers for pair in combinations(qubits, 2))

    def joins(self, line: tuple[int, ...]) -> bool:
        """Whether every qubit of a line works, and is coupled to the next."""
        couplers, readouts = dict(self.couplers), dict(self.readouts)
        return set(line) <= readouts.keys() and set(pairwise(line)) <= couplers.keys()

    def losses(self, blocks: Blocks) -> tuple[float, float]:
        """The mean loss of a two-qubit gate, and of a readout, on some lines."""
        couplers, readouts = dict(self.couplers), dict(self.readouts)
        gates = [couplers[pair] for line in blocks for pair in pairwise(line)]
        reads = [readouts[qubit] for line in blocks for qubit in line]
        return statistics.fmean(gates or [0.0]), statistics.fmean(reads)


@functools.lru_cache(maxsize=32)
def best_lines(chip: Chip, width: int, gates: int) -> Blocks:
    """Lines of `width` qubits for a circuit of so many two-qubit `gates`, the best first."""
    if not chip.couplers or not chip.readouts:
        return ()
    free, uses = dict(chip.readouts), gates / max(width - 1, 1)
    steps: dict[int, dict[int, float]] = defaultdict(dict)
    for (a, b), loss in chip.couplers:
        steps[a][b] = uses * loss
    typical = gates * statistics.median(loss for _, loss in chip.couplers)
    typical += width * statistics.median(free.values())
    limit = typical + min(typical, _MOST_EXTRA_LOSS)

    lines: list[tuple[int, ...]] = []
    while (best := _best_line(free, steps, width)) and (not lines or best[0] <= limit):
        lines.append(best[1])
        for qubit in best[1]:
            for taken in (qubit, *steps[qubit]) if chip.lattice else (qubit,):
                free.pop(taken, None)
    return tuple(lines)


def _best_line(
    free: dict[int, float], steps: dict[int, dict[int, float]], width: int
) -> tuple[float, tuple[int, ...]] | None:
    """A beam search, since a chip has exponentially many long lines."""
    lines: list[tuple[float, tuple[int, ...]]] = [(loss, (qubit,)) for qubit, loss in free.items()]
    for _ in range(width - 1):
        lines = sorted(
            (loss + step + free[qubit], (*line, qubit))
            for loss, line in lines
            for qubit, step in steps[line[-1]].items()
            if qubit in free and qubit not in line
        )[: _BEAM * len(free)]
    return min(lines, default=None)


def _loss(properties: Any) -> float:
    error = getattr(properties, "error", None) or 0.0
    return -math.log1p(-error) if error < 1 else math.inf


def _working(losses: dict[Any, float]) -> tuple[tuple[Any, float], ...]:
    return tuple(sorted(item for item in losses.items() if item[1] < math.inf))
