"""Multiplexed rotations, and state preparation built from them.

Qiskit's own take no parameters, and its preparation can miss on vectors of a wide range.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit

from hybridsdk.arrays import Floats, Indices


def multiplexed(angles: Floats) -> Floats:
    """What `multiplex` takes in order to turn by `angles[..., k]` where the controls read k."""
    return _walsh_hadamard(angles)[..., _gray_code(angles.shape[-1])]


def multiplex(
    circuit: QuantumCircuit, gate: str, angles: Iterator[Any], target: Any, controls: Sequence[Any]
) -> None:
    """Append "ry" or "rz" rotations between CX gates, which visit the controls in Gray code."""
    for index in range(1, 2 ** len(controls) + 1):
        getattr(circuit, gate)(next(angles), target)
        if controls:
            circuit.cx(controls[min((index & -index).bit_length(), len(controls)) - 1], target)


def preparation_angles(states: NDArray[Any], real: bool) -> Floats:
    """For each row of `states`, the angles with which `preparation` makes it, phase and all."""
    sizes, phases = (states.real if real else np.abs(states)), np.angle(states)
    turns: list[Floats] = []
    twists: list[Floats] = []
    while sizes.shape[1] > 1:
        turns.append(multiplexed(2 * np.arctan2(sizes[:, 1::2], sizes[:, ::2])))
        twists.append(multiplexed(phases[:, 1::2] - phases[:, ::2]))
        sizes = np.hypot(sizes[:, 1::2], sizes[:, ::2])
        phases = (phases[:, 1::2] + phases[:, ::2]) / 2
    return np.hstack(turns[::-1] if real else [-2 * phases, *turns[::-1], *twists])


def preparation_pullback(states: Floats, by_angles: Floats) -> Floats:
    """The gradient by real `states`, from the gradient by their `preparation_angles`."""
    levels = [states]
    while levels[-1].shape[1] > 1:
        levels.append(np.hypot(levels[-1][:, 1::2], levels[-1][:, ::2]))
    by_sizes = np.zeros_like(levels[-1])
    for sizes, lengths in zip(levels[-2::-1], levels[:0:-1], strict=True):
        count = lengths.shape[1]
        own = by_angles[:, count - 1 : 2 * count - 1]
        across = 2 * _walsh_hadamard(own[:, np.argsort(_gray_code(count))]) / lengths
        cosines, sines = sizes[:, ::2] / lengths, sizes[:, 1::2] / lengths
        pairs = by_sizes * cosines - across * sines, by_sizes * sines + across * cosines
        by_sizes = np.stack(pairs, axis=2).reshape(sizes.shape)
    return by_sizes


def preparation_counts(qubits: int, real: bool) -> tuple[int, int]:
    """The angles that `preparation` takes, a gate each, and its CX gates."""
    return (2**qubits - 1, 2**qubits - 2) if real else (2 * 2**qubits - 1, 2 * 2**qubits - 4)


def preparation(qubits: int, angles: Sequence[Any] | Floats, real: bool) -> QuantumCircuit:
    """The circuit that prepares a state from its angles, which may be parameters."""
    circuit, left = QuantumCircuit(qubits), iter(angles)
    if not real:
        circuit.rz(next(left), 0)  # on a qubit that is still 0, this is a global phase
    for target in reversed(range(qubits)):
        multiplex(circuit, "ry", left, target, range(target + 1, qubits))
    for target in range(0 if real else qubits):
        multiplex(circuit, "rz", left, target, range(target + 1, qubits))
    return circuit


def _walsh_hadamard(values: Floats) -> Floats:
    """The transform along the last axis, divided by that axis's length."""
    mixed = values
    for bit in range(values.shape[-1].bit_length() - 1):
        pairs = mixed.reshape(-1, 2, 2**bit)
        mixed = np.stack([pairs[:, 0] + pairs[:, 1], pairs[:, 0] - pairs[:, 1]], axis=1) / 2
    return mixed.reshape(values.shape)


def _gray_code(size: int) -> Indices:
    index = np.arange(size)
    return index ^ (index >> 1)
