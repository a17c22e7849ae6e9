"""A circuit as a network of small tensors over binary variables.

A variable is the value of one qubit between two gates that can flip it. Diagonal gates make no new
variable, so a layer of them costs a single bit of bond however many gates it has.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from hybridsdk.plugin import Angle, Complexes
from hybridsdk_native.gate.gates import (
    NO_ANGLE,
    Cnot,
    Dense,
    Turn,
    Unrolled,
    append_turn,
    fixed_turn,
)
from hybridsdk_native.gate.tensors.phases import Operation, Phase, with_phases

_HADAMARD = np.array([[1, 1], [1, -1]], dtype=complex) / np.sqrt(2)
_IDENTITY = np.eye(2, dtype=complex)
_CZ = np.array([1, 1, 1, -1], dtype=complex)
_ROUNDING = 1e-15


class Leaf(NamedTuple):
    """The tensor `cos(angle / 2) * even + sin(angle / 2) * odd`.

    Its first variable is the lowest bit of its flat index.
    """

    variables: tuple[int, ...]
    even: Complexes
    odd: Complexes
    angle: Angle

    @classmethod
    def fixed(cls, variables: tuple[int, ...], values: Complexes) -> "Leaf":
        return cls(variables, values, np.zeros_like(values), NO_ANGLE)


@dataclass(eq=False)
class Factor:
    """A product of leaves, summed over the variables that only they have."""

    variables: tuple[int, ...]
    made: tuple[int, ...] = ()
    """The variables that it makes from its others. A diagonal factor makes none."""
    leaves: list[Leaf] = field(default_factory=list)


class Network:
    """The factors whose product, summed over all but the `final` variables, is a circuit's state.

    The global phase is left out.
    """

    def __init__(self, operations: Iterable[Operation], qubits: int) -> None:
        self.qubits = qubits
        self.factors: list[Factor] = []
        self.owners: list[int] = []
        """The qubit of each variable."""
        self._makers: dict[int, Factor] = {}
        self._diagonals: dict[tuple[int, ...], Factor] = {}
        self._current: dict[int, int] = {}
        self._waiting: list[list[Turn]] = [[] for _ in range(qubits)]
        for operation in operations:
            self._add(operation)
        self.final = [self._variable(qubit) for qubit in range(qubits)]

    @classmethod
    def of(cls, circuit: Unrolled) -> "Network":
        return cls(with_phases(circuit.gates, circuit.qubits), circuit.qubits)

    def cone(self, qubits: Iterable[int]) -> tuple[list[Factor], set[int]]:
        """The factors that some qubits' own state depends on, and where its bra and ket differ.

        Every other factor cancels with its conjugate.
        """
        doubled = {self.final[qubit] for qubit in qubits}
        factors: dict[Factor, None] = {}
        waiting = [factor for end in sorted(doubled) for factor in self._users[end]]
        while waiting:
            factor = waiting.pop()
            if factor in factors:
                continue
            factors[factor] = None
            for variable in factor.variables:
                waiting.append(self._makers[variable])
                if factor.made and variable not in factor.made and variable not in doubled:
                    doubled.add(variable)
                    waiting += self._users[variable]
        return list(factors), doubled

    @functools.cached_property
    def lines(self) -> list[list[int]]:
        """Ways to put the qubits in a line, as the place of each: as given, and by their links."""
        links = [
            (self.owners[factor.variables[0]], self.owners[other])
            for factor in self.factors
            for other in factor.variables
        ]
        given = list(range(self.qubits))
        if all(abs(a - b) <= 1 for a, b in links):
            return [given]
        graph = sparse.csr_array((np.ones(len(links)), np.transpose(links)), (self.qubits,) * 2)
        return [given, np.argsort(reverse_cuthill_mckee(graph)).tolist()]

    @functools.cached_property
    def _users(self) -> list[list[Factor]]:
        users: list[list[Factor]] = [[] for _ in self.owners]
        for factor in self.factors:
            for variable in factor.variables:
                users[variable].append(factor)
        return users

    def _add(self, operation: Operation) -> None:
        match operation:
            case Turn((qubit,)):
                append_turn(self._waiting[qubit], operation)
            case Phase(qubits, angle) if len(qubits) == 1:
                turn = Turn((min(qubits),), _IDENTITY, np.diag(_parity_signs(1)), angle)
                append_turn(self._waiting[min(qubits)], turn)
            case Phase(qubits, angle):
                signs = _parity_signs(len(qubits))
                self._add_diagonal(qubits, np.ones(len(signs), complex), signs, angle)
            case Cnot((_, target)):
                append_turn(self._waiting[target], fixed_turn(target, _HADAMARD))
                self._add_diagonal(operation.qubits, _CZ, 0 * _CZ, NO_ANGLE)
                append_turn(self._waiting[target], fixed_turn(target, _HADAMARD))
            case Dense(qubits, matrix):
                taken = tuple(map(self._variable, qubits))
                made = tuple(map(self._new_variable, qubits))
                self._add_maker(taken, made, [Leaf.fixed(taken + made, matrix)])

    def _add_diagonal(
        self, qubits: Iterable[int], even: Complexes, odd: Complexes, angle: Angle
    ) -> None:
        """Add a diagonal gate that is the same for any order of its qubits."""
        variables = tuple(sorted(map(self._variable, qubits)))
        if variables not in self._diagonals:
            self._diagonals[variables] = Factor(variables)
            self.factors.append(self._diagonals[variables])
        self._diagonals[variables].leaves.append(Leaf(variables, even, odd, angle))

    def _variable(self, qubit: int) -> int:
        """The qubit's variable, once the one-qubit gates that wait for it are added."""
        waiting, leaves = self._waiting[qubit], []
        now: tuple[int, ...] = (self._current[qubit],) if qubit in self._current else ()
        taken = now
        if not now and not waiting:
            waiting.append(fixed_turn(qubit, _IDENTITY))
        for _, even, odd, angle, _ in waiting:
            if not now:  # the qubit is still in 0, which picks the first column
                now = (self._new_variable(qubit),)
                leaves.append(Leaf(now, even[:, 0], odd[:, 0], angle))
            elif max(abs(even[0, 1]), abs(odd[0, 1])) < _ROUNDING:
                leaves.append(Leaf(now, even.diagonal(), odd.diagonal(), angle))
            else:
                before, now = now, (self._new_variable(qubit),)
                leaves.append(Leaf(before + now, even, odd, angle))
        waiting.clear()
        if now == taken:
            self._makers[self._current[qubit]].leaves += leaves
        else:
            self._add_maker(taken, now, leaves)
        return self._current[qubit]

    def _new_variable(self, qubit: int) -> int:
        self._current[qubit] = len(self.owners)
        self.owners.append(qubit)
        return self._current[qubit]

    def _add_maker(self, taken: Sequence[int], made: tuple[int, ...], leaves: list[Leaf]) -> None:
        self.factors.append(Factor((*taken, *made), made, leaves))
        self._makers.update(dict.fromkeys(made, self.factors[-1]))


@functools.cache
def _parity_signs(qubits: int) -> Complexes:
    return np.where(np.bitwise_count(np.arange(2**qubits)) % 2, 1j, -1j)
