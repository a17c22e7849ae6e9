"""Measures each row's state once, in Pauli settings, so that the cost is linear in the rows."""

import itertools
import math
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from hybridsdk.algorithms.kernel import paulis
from hybridsdk.algorithms.kernel.circuits import TURNS
from hybridsdk.algorithms.kernel.design import Design
from hybridsdk.algorithms.kernel.readout import Readings, count_ones, readout_request
from hybridsdk.algorithms.kernel.rows import Rows
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.backends.requests import SampleRequest, Tally
from hybridsdk.seeds import mix

# A row's settings share at most this many times the job's shots. Up to 6 qubits, that gives a
# fidelity a smaller error than an overlap circuit does, which takes 4 * 1.25**qubits times.
_MOST_SHOTS = 27


def setting_shots(design: Design) -> int:
    return math.ceil(design.shots * min(_MOST_SHOTS / 3**design.job.qubits, 1))


def row_shots(design: Design) -> int:
    """What one row's tomography takes."""
    return int(3**design.job.qubits * design.taken(setting_shots(design)))


def measured_states(
    design: Design, rows: Rows, remark: str = ""
) -> Generator[Batch, list[Any], tuple[Floats, Floats]]:
    """Each distinct row's expectations, and their standard errors."""
    qubits, shots = design.job.qubits, setting_shots(design)
    settings = np.arange(3**qubits)[:, None] // 3 ** np.arange(qubits) % 3
    design = design.for_rows(len(rows) * len(settings), shots)
    circuits = f"{len(settings)} Pauli settings a row at {shots:,} shots"
    requests = _requests(design, rows, settings, shots, _count_outcomes, readout_request(design))
    answers = yield design.batch(requests, circuits, design.calibrates, remark)

    readings = Readings.of(design, answers, len(rows) * len(settings))
    means, squares = np.zeros((2, len(rows), 4**qubits))
    for number, values in enumerate(readings.values[:, list(design.pauli.places)]):
        # From a setting and a reading to I, X, Y and Z. I is averaged over all the settings.
        maps = [np.vstack([np.full(6, 1 / 3), np.kron(np.eye(3), pair)]) for pair in values]
        counts = np.where(readings.calibration[:, None] == number, readings.counts, 0)
        shares = counts.reshape(len(rows), -1) / design.taken(shots)
        chances = paulis.interleaved(shares, 3, 2, qubits)
        means += paulis.per_qubit(chances, maps)
        squares += paulis.per_qubit(chances, [np.vstack([one[0], one[1:] ** 2]) for one in maps])
    errors = np.sqrt((squares - means**2).clip(0) / string_shots(design))
    if design.job.mitigation is False:
        return means, errors
    pure, survival = paulis.purified(means)
    return pure, errors / survival[:, None]


def string_shots(design: Design) -> Floats:
    """The shots that each Pauli string gets: those of every setting that agrees with it."""
    settings = [np.array([[3.0], [1.0], [1.0], [1.0]])] * design.job.qubits
    return paulis.per_qubit(np.array([[design.taken(setting_shots(design))]]), settings)


def fidelity_errors(
    design: Design, matrix: Floats, left: tuple[Floats, Floats], right: tuple[Floats, Floats]
) -> Floats:
    """The standard errors of a matrix between two sets of measured states."""
    size = 2**design.job.qubits
    if design.job.mitigation is False:
        (a, a_errors), (b, b_errors) = left, right
        raw: Floats = np.sqrt(a_errors**2 @ b.T**2 + a**2 @ b_errors.T**2) / size
        return raw
    # A purified state's error is orthogonal to it, with this variance in each real direction.
    sideways = ((errors**2 * (1 - means**2)).sum(axis=1) for means, errors in (left, right))
    stray = np.add.outer(*sideways) / (2 * size**2 * (size - 1))
    drift = 2 * stray * (1 + (size - 2) * matrix)
    pure: Floats = np.sqrt(4 * matrix * (1 - matrix) * stray + drift**2)
    return pure


def measured_qubits(
    design: Design, rows: Rows
) -> Generator[Batch, list[Any], tuple[Floats, Floats]]:
    """Each distinct row's Bloch vectors, and their standard errors.

    An entangled qubit is not pure, so its depolarising is measured: by the row's echo, which is
    its overlap circuit with itself and would leave every qubit in 0.
    """
    qubits, shots = design.job.qubits, design.shots
    design = design.for_rows(3 * len(rows), shots)
    readout, echoes = readout_request(design), []
    if design.calibrates:
        both = np.hstack([rows.values, rows.values])
        echoes = [design.request(design.overlap, both, shots, rows.seeds, count_ones, readout)]
    settings = np.repeat(np.arange(3)[:, None], qubits, axis=1)
    requests = _requests(design, rows, settings, shots, count_ones, readout)
    circuits = f"3 Pauli settings a row at {shots:,} shots"
    answers = yield design.batch(itertools.chain(echoes, requests), circuits, design.calibrates)

    readings, taken = (
        Readings.of(design, answers[len(echoes) :], 3 * len(rows)),
        design.taken(shots),
    )
    zero, one = np.moveaxis(readings.by_row(design.pauli.places), 2, 0).reshape(2, -1, 3, qubits)
    ones = readings.counts.reshape(len(rows), 3, qubits)
    smoothed = (ones + 0.5) / (taken + 1)
    means = zero + (one - zero) * ones / taken
    errors = (zero - one) * np.sqrt(smoothed * (1 - smoothed) / taken)
    if design.calibrates:
        readings = Readings.of(design, answers[:1], len(rows))
        zero, one = np.moveaxis(readings.by_row(design.overlap.places), 2, 0)
        echo = (zero + (one - zero) * readings.counts / taken).clip(taken**-0.5, 1)
        depths = design.pauli.two_qubit_gates, design.overlap.two_qubit_gates
        survival = echo[:, None] ** (depths[0] / depths[1] if depths[1] else 0.5)
        means, errors = means / survival, errors / survival
        means /= np.linalg.norm(means, axis=1, keepdims=True).clip(1)
    return means.swapaxes(1, 2).reshape(len(rows), -1), errors.swapaxes(1, 2).reshape(len(rows), -1)


def _requests(
    design: Design,
    rows: Rows,
    settings: Indices,
    shots: int,
    tally: Tally,
    readout: SampleRequest | None,
) -> Iterator[SampleRequest]:
    """Every setting of every row, as parameter rows of one circuit."""
    turns = TURNS[settings].reshape(len(settings), -1)
    numbers = np.arange(len(settings), dtype=np.uint64)
    for span in design.spans(len(rows), len(settings)):
        own = rows.values[span]
        values = np.hstack([np.repeat(own, len(turns), axis=0), np.tile(turns, (len(own), 1))])
        seeds = mix(rows.seeds[span, None], numbers).ravel()
        yield design.request(design.pauli, values, shots, seeds, tally, readout)


def _count_outcomes(bits: Bits) -> Indices:
    rows, _, qubits = bits.shape
    outcomes = bits @ (1 << np.arange(qubits, dtype=np.uint8)) + (
        np.arange(rows)[:, None] << qubits
    )
    return np.bincount(outcomes.ravel(), minlength=rows << qubits).reshape(rows, 1 << qubits)
