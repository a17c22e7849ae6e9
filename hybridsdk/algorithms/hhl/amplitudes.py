"""The circuit's exact outcome: from its structure where a backend offers that, or its states."""

from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit

from hybridsdk.algorithms.hhl.design import Design
from hybridsdk.algorithms.hhl.evolution import PauliEvolution
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.backends.requests import StateRequest
from hybridsdk.backends.shortcuts import HHLShortcut
from hybridsdk.jobs.circuits.preparation import preparation_angles
from hybridsdk.jobs.template import Template
from hybridsdk.threads import spans

_STATE_BYTES = 2**28  # the most that the states of one batch take


def from_shortcut(
    design: Design, note: str, drawn: int
) -> Generator[Batch, list[Any], NDArray[Any]]:
    """The amplitudes of x, a column for each vector."""
    system, inversion = design.system, design.inversion
    matrix, dilated, vectors, rows = system.matrix, system.dilated, system.vectors, slice(None)
    if isinstance(design.evolution, PauliEvolution):
        # A product formula mixes the padding and both halves of a dilation.
        matrix, dilated = design.evolution.effective, False
        vectors, rows = system.states, system.outputs
    request = HHLShortcut(matrix, dilated, vectors, inversion.time, inversion.clock)
    answers: list[NDArray[Any]] = yield Batch([request], drawn=drawn, note=note)
    return answers[0][rows]


def from_states(
    design: Design, circuit: QuantumCircuit, note: str
) -> Generator[Batch, list[Any], NDArray[Any]]:
    """The amplitudes of x, a column for each vector."""
    system, template = design.system, Template(circuit)
    values = preparation_angles(system.states.T, system.real)
    parts = spans(len(values), max(_STATE_BYTES // (16 << design.qubits), 1))
    requests = [StateRequest(template, values[part]) for part in parts]
    columns = []
    for index, request in enumerate(requests):
        (states,) = yield Batch([request], () if index else requests[1:], note=note)
        # The flag is the highest bit, and the clock is 0 in the first amplitudes after it.
        columns.append(states[:, 2 ** (design.qubits - 1) :][:, system.outputs].T.copy())
    return np.hstack(columns)
