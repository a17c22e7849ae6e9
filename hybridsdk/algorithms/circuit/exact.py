"""Exact expectation values: whole from a backend that can, or else from tiles of states."""

from collections.abc import Generator
from typing import Any

import numpy as np

from hybridsdk.algorithms.kernel.limits import require_affordable_states
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Bits, Floats
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.expectations import pauli_expectations
from hybridsdk.backends.requests import StateRequest
from hybridsdk.backends.shortcuts import PauliShortcut
from hybridsdk.jobs.template import Template
from hybridsdk.threads import spans

_TILE_AMPLITUDES = 2**24


def exact_expectations(
    template: Template, values: Floats, strings: Bits, capabilities: GateCapabilities
) -> Generator[Batch, list[Any], Floats]:
    """Shaped (rows, strings)."""
    means: Floats = np.empty((len(values), len(strings)))
    if not means.size:
        return means
    if PauliShortcut in capabilities.shortcuts:
        answers: list[Floats] = yield Batch([PauliShortcut(template, values, strings)])
        return answers[0]
    require_affordable_states(template, len(values))
    tiles = spans(len(values), max(_TILE_AMPLITUDES >> template.circuit.num_qubits, 1))
    requests = [StateRequest(template, values[tile]) for tile in tiles]
    for number, tile in enumerate(tiles):
        (states,) = yield Batch([requests[number]], () if number else requests[1:])
        means[tile] = pauli_expectations(states, strings)
    return means
