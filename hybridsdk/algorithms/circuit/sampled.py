"""Counts and expectation values from shots."""

from collections.abc import Generator
from typing import Any

import numpy as np

from hybridsdk.algorithms.kernel.circuits import TURNS, plain_circuit
from hybridsdk.algorithms.kernel.design import CALIBRATION_SHOTS, Design
from hybridsdk.algorithms.kernel.readout import Readings, readout_request
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Bits, Floats, Indices, Seeds
from hybridsdk.jobs.circuits.observables import Observables
from hybridsdk.seeds import mix, row_seeds

_Z = 3


def measured_bits(
    design: Design, values: Floats, readout: tuple[int | None, ...]
) -> Generator[Batch, list[Any], Bits]:
    """Shaped (rows, shots, clbits). `readout` is the qubit that each clbit reads, if any."""
    if not len(values):
        return np.zeros((0, design.shots, len(readout)), dtype=np.uint8)
    design = design.for_rows(len(values), design.shots)
    seeds, copy = _seeds(design, values), plain_circuit(design.job.template, design.on_line)
    request = design.request(copy, values, design.shots, seeds, None)
    (bits,) = yield design.batch([request], f"counts at {design.shots:,} shots", mitigated=False)
    bits = design.packing.bits_by_row(bits)[: len(values)]
    if (taken := bits.shape[1]) > design.shots:
        # The copies' shots were rounded up. They may be sorted, so drop the extra ones at random.
        kept = [np.random.default_rng(seed).permutation(taken)[: design.shots] for seed in seeds]
        bits = np.take_along_axis(bits, np.array(kept)[:, :, None], axis=1)
    read: Bits = bits.take([qubit or 0 for qubit in readout], axis=2)
    read[:, :, [qubit is None for qubit in readout]] = 0
    return read


def measured_expectations(
    design: Design, values: Floats, observables: Observables
) -> Generator[Batch, list[Any], tuple[Floats, Floats]]:
    """The means, and their standard errors. Each setting of each row is a row of one circuit."""
    strings, weights, qubits = observables.strings, observables.weights, design.job.qubits
    means = np.tile(weights[~strings.any(axis=1)].sum(axis=0), (len(values), 1))
    variances = np.zeros_like(means)
    settings, groups = _settings(strings)
    if not (groups and len(values)):
        return means, variances

    rows = np.repeat(values, len(groups), axis=0)
    if (settings == _Z).all():
        copy = plain_circuit(design.job.template, design.on_line)
    else:
        turns = TURNS[settings - 1].reshape(len(groups), -1)
        copy, rows = design.pauli, np.hstack([rows, np.tile(turns, (len(values), 1))])
    design = design.for_rows(len(rows), design.shots)
    calibration = readout_request(design)
    request = design.request(copy, rows, design.shots, _seeds(design, rows), None, calibration)
    circuits = f"{len(groups)} Pauli setting{'s' if len(groups) > 1 else ''} a row"
    note = f"{circuits} at {design.shots:,} shots"
    answers = yield design.batch([request], note, mitigated=calibration is not None)

    readings = Readings.of(design, answers, len(rows), tallied=False)
    bits = readings.counts.reshape(len(values), len(groups), -1, qubits)
    tables = readings.by_row(copy.places).reshape(len(values), len(groups), qubits, 2)
    for row in range(len(values)):
        slopes = np.zeros((qubits, 2, weights.shape[1]))
        for group, shots, table in zip(groups, bits[row], tables[row], strict=True):
            mean, variance, slope = _estimate(shots, table, strings[group] > 0, weights[group])
            means[row] += mean
            variances[row] += variance
            slopes += slope
        if calibration is not None:
            variances[row] += _calibration_variance(design, tables[row, 0], slopes)
    return means, np.sqrt(variances)


def _settings(strings: Bits) -> tuple[Bits, list[Indices]]:
    """The letters to measure in, and the strings that each setting serves. The longest go first."""
    settings = np.zeros_like(strings)
    served, count = np.full(len(strings), -1), 0
    lengths = np.count_nonzero(strings, axis=1)
    for index in np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]:
        string, open_ = strings[index], settings[: count + 1]
        served[index] = place = ((open_ == string) | (open_ == 0) | (string == 0)).all(1).argmax()
        settings[place] |= string
        count = max(count, int(place) + 1)
    groups = [np.flatnonzero(served == place) for place in range(count)]
    return np.where(settings[:count] == 0, _Z, settings[:count]).astype(np.uint8), groups


def _estimate(
    shots: Bits, table: Floats, supports: Any, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """One setting's share of the means and variances, and its slope by each entry of `table`.

    A shot's value for a string is the product of `table[qubit, bit]` over the string's qubits.
    """
    ones = shots.astype(float)
    logs = np.log(np.abs(table).clip(1e-300))
    sizes = np.exp(ones @ (supports * (logs[:, 1] - logs[:, 0])).T + supports @ logs[:, 0])
    negatives = np.where(shots, table[:, 1] < 0, table[:, 0] < 0).astype(np.float32)
    odd = (negatives @ supports.T.astype(np.float32)).astype(np.int32) & 1
    products = sizes * (1 - 2 * odd)
    totals = products @ weights
    by_ones = ones.T @ products / len(shots)
    by_bit = np.stack([products.mean(axis=0) - by_ones, by_ones], axis=1)
    slopes = (by_bit * supports.T[:, None]) @ weights / np.where(table, table, 1)[:, :, None]
    return totals.mean(axis=0), totals.var(axis=0) / max(len(shots) - 1, 1), slopes


def _calibration_variance(design: Design, table: Floats, slopes: Floats) -> Floats:
    """What the shots of the readout calibration add, to first order."""
    contrast = 2 / (table[:, :1] - table[:, 1:])
    variances = np.zeros(slopes.shape[2])
    for sign in (1, -1):
        # The qubits were prepared with <Z> = sign, and this is the mean that they then read.
        read = (sign - table.mean(axis=1, keepdims=True)) * contrast
        by_read = (slopes * ((1 + sign * table) / (2 * contrast))[:, :, None]).sum(axis=1)
        variances += ((1 - read**2).clip(0) * by_read**2).sum(axis=0)
    return variances / design.taken(CALIBRATION_SHOTS * design.shots)


def _seeds(design: Design, rows: Floats) -> Seeds:
    """A row's seed comes from its values. Equal rows are repeats, so each gets its own."""
    assert design.job.seed is not None
    seeds = row_seeds(design.job.seed, rows)
    order = np.argsort(seeds, kind="stable")
    repeats = np.empty(len(seeds), dtype=np.uint64)
    repeats[order] = np.arange(len(seeds)) - np.searchsorted(seeds[order], seeds[order])
    return mix(seeds, repeats)
