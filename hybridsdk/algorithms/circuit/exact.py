"""Expectation values from exact states."""

from collections.abc import Generator
from typing import Any

import numpy as np

from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Complexes, Floats, Indices
from hybridsdk.backends.requests import StateRequest
from hybridsdk.backends.shortcuts import PauliShortcut
from hybridsdk.jit import jit
from hybridsdk.jobs.circuits.observables import Observables
from hybridsdk.jobs.template import Template
from hybridsdk.threads import spans, thread_map

_TILE_AMPLITUDES = 2**24
_AMPLITUDES_A_TASK = 2**17


def exact_expectations(
    template: Template, values: Floats, observables: Observables
) -> Generator[Batch, list[Any], Floats]:
    """Shaped (rows, observables). The states are asked for in tiles that bound the memory."""
    qubits = template.circuit.num_qubits
    tiles = spans(len(values), max(_TILE_AMPLITUDES >> qubits, 1))
    requests = [StateRequest(template, values[tile]) for tile in tiles]
    means = np.empty((len(values), observables.weights.shape[1]))
    for number, tile in enumerate(tiles):
        (states,) = yield Batch([requests[number]], () if number else requests[1:])
        means[tile] = _string_means(states, observables) @ observables.weights
    return means


def wide_expectations(
    template: Template, values: Floats, observables: Observables
) -> Generator[Batch, list[Any], Floats]:
    """The same from a backend that needs no whole state for them."""
    means: list[Floats] = yield Batch([PauliShortcut(template, values, observables.strings)])
    return means[0] @ observables.weights


def _string_means(states: Complexes, observables: Observables) -> Floats:
    strings = observables.strings
    bits = 1 << np.arange(strings.shape[1])
    flips, signs = ((strings == 1) | (strings == 2)) @ bits, (strings >= 2) @ bits
    order = np.argsort(flips)
    flips, signs = flips[order], signs[order]
    sums = np.empty((len(states), len(strings)), dtype=complex)

    def fill(rows: slice) -> None:
        sums[rows, order] = _signed_sums(states[rows], flips, signs)

    thread_map(fill, spans(len(states), max(_AMPLITUDES_A_TASK // states.shape[1], 1)))
    means: Floats = (sums * 1j ** (strings == 2).sum(axis=1)).real  # since Y is i X Z
    return means


@jit
def _signed_sums(states: Complexes, flips: Indices, signs: Indices) -> Complexes:
    """For each string, the mean of X on its `flips` after Z on its `signs`.

    Strings with equal flips stand together. One Walsh-Hadamard transform serves them all, and
    each stage of it that none of them needs is a plain sum that halves the work.
    """
    out = np.empty((len(states), len(flips)), np.complex128)
    work = np.empty(states.shape[1], np.complex128)
    first = 0
    while first < len(flips):
        last, needed = first, 0
        while last < len(flips) and flips[last] == flips[first]:
            needed |= signs[last]
            last += 1
        for row in range(len(states)):
            for index in range(len(work)):
                work[index] = states[row, index ^ flips[first]].conjugate() * states[row, index]
            _transform(work, needed)
            for string in range(first, last):
                out[row, string] = work[signs[string]]
        first = last
    return out


@jit
def _transform(work: Complexes, needed: int) -> None:
    """The transform in place, right at each index whose bits are all among those `needed`."""
    half = len(work) // 2
    while half:
        for start in range(0, len(work), 2 * half):
            if not start & ~needed:
                for low in range(start, start + half):
                    a, b = work[low], work[low + half]
                    work[low], work[low + half] = a + b, a - b
        half //= 2
