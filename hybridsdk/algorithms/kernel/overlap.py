"""The kernel from one circuit a pair: prepare one row's state, undo the other's, count zeros."""

import math
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from hybridsdk.algorithms.kernel import flips
from hybridsdk.algorithms.kernel.design import CALIBRATION_SHOTS, Design
from hybridsdk.algorithms.kernel.readout import Readings, readout_request
from hybridsdk.algorithms.kernel.rows import Pairs
from hybridsdk.algorithms.protocol import Batch
from hybridsdk.arrays import Bits, Floats, Indices
from hybridsdk.backends.requests import SampleRequest
from hybridsdk.jit import jit
from hybridsdk.seeds import mix

_WEIGHTS = 3  # Outcomes with 0, 1 or 2 ones are counted. Others are hardly ever read as all zeros.


def overlap_shots(design: Design, rows: int, pairs: int) -> int:
    """What so many pairs take, with the calibration of their rows."""
    return (pairs + _echoes(design) * rows) * design.taken(design.shots)


def measures_equal_rows(design: Design) -> bool:
    """A raw estimate is what the device gives, and with noise that is not 1 for equal rows."""
    return design.job.mitigation is False and design.capabilities.noisy


def measured_overlaps(
    design: Design, pairs: Pairs, remark: str
) -> Generator[Batch, list[Any], tuple[Floats, Floats]]:
    """Each pair's fidelity and its standard error, and then any measured for equal rows.

    To calibrate, each row is also run against itself. Such an echo would give all zeros but for
    the noise, so it shows how much of a circuit on that row survives (Hubregtsen et al., 2022).
    """
    rows = pairs.rows
    echoed = np.arange(len(rows)) if design.calibrates else pairs.shared
    echoes = np.repeat(echoed, _echoes(design))
    repeats = mix(rows.seeds[echoed, None], np.arange(_echoes(design), dtype=np.uint64)).ravel()

    first, second = (np.append(end, echoes) for end in pairs.ends)
    seeds = np.append(pairs.seeds, repeats)
    design = design.for_rows(len(seeds), design.shots)
    readout = readout_request(design)

    def requests() -> Iterator[SampleRequest]:
        for span in design.spans(len(seeds)):
            both = np.hstack([rows.values[first[span]], rows.values[second[span]]])
            yield design.request(
                design.overlap, both, design.shots, seeds[span], _count_weights, readout
            )

    circuits = f"overlap circuits at {design.shots:,} shots"
    answers = yield design.batch(requests(), circuits, design.calibrates, remark)

    readings, shots = Readings.of(design, answers, len(seeds)), design.taken(design.shots)
    weights = np.array([_weights(values) for values in readings.values])[readings.calibration]
    chances = np.vecdot(readings.counts[:, :_WEIGHTS], weights) / shots
    variances = weights[:, 0] ** 2 * binomial_variance(readings.counts[:, 0], shots)
    if not design.calibrates:
        return chances, np.sqrt(variances)
    if design.separate:
        gains = _gains_by_copy(chances, len(pairs), design.copies)
        chances, variances = chances * gains, variances * gains**2
    counted = _undepolarised(chances, variances, pairs, 2.0**-design.job.qubits, shots)
    return _tolerating_flips(counted, readings.counts, pairs, design.job.qubits, shots)


def drawn_overlaps(exact: Floats, pairs: Pairs, shots: int) -> tuple[Floats, Floats]:
    """What the overlap circuits give on an ideal backend: a binomial count for each pair."""
    counts = _binomial(shots, exact, (pairs.seeds >> np.uint64(11)) * 2.0**-53)
    return counts / shots, np.sqrt(binomial_variance(counts, shots))


def binomial_variance(counts: Any, shots: int) -> Floats:
    """Of `counts / shots`. Half a shot on each side keeps it above zero when all shots agree."""
    chances: Floats = (counts + 0.5) / (shots + 1)
    return chances * (1 - chances) / shots


def _echoes(design: Design) -> int:
    """How often a row is run against itself."""
    return CALIBRATION_SHOTS if design.calibrates else int(measures_equal_rows(design))


def _count_weights(bits: Bits) -> Indices:
    """How many shots have no ones, one and so on; then the sums of powers of their count."""
    ones = np.einsum("rsq->rs", bits, dtype=np.uint16)
    weights = np.arange(max(bits.shape[2] + 1, _WEIGHTS))
    cells = ones + len(weights) * np.arange(len(bits))[:, None]
    shots = np.bincount(cells.ravel(), minlength=len(bits) * len(weights)).reshape(-1, len(weights))
    return np.hstack(
        [shots[:, :_WEIGHTS], shots @ weights[:, None] ** (1 + np.arange(flips.POWERS))]
    )


def _weights(values: Floats) -> Floats:
    """What a shot with so many ones says of the chance that the qubits were all in 0."""
    zero, one = (1 + values.T) / 2
    weights: Floats = zero.prod() * np.mean(one / zero) ** np.arange(_WEIGHTS)
    return weights


def _undepolarised(
    chances: Floats, variances: Floats, pairs: Pairs, uniform: float, shots: int
) -> tuple[Floats, Floats]:
    """Invert `chance = survival * fidelity + (1 - survival) * uniform`. The echoes come last."""
    count, (first, second) = len(pairs), pairs.ends
    echoes, spreads = (one[count:].reshape(-1, CALIBRATION_SHOTS) for one in (chances, variances))
    own = ((echoes.mean(axis=1) - uniform) / (1 - uniform)).clip(1 / shots)
    doubts = spreads.mean(axis=1) / CALIBRATION_SHOTS / ((1 - uniform) * own) ** 2
    survival = np.sqrt(own[first] * own[second])
    fidelities = (uniform + (chances[:count] - uniform) / survival).clip(0, 1)
    calibration = (fidelities - uniform) ** 2 * (doubts[first] + doubts[second]) / 4
    return fidelities, np.sqrt(variances[:count] / survival**2 + calibration)


def _gains_by_copy(chances: Floats, pairs: int, copies: int) -> Floats:
    """What evens out the noise of copies that ran different rows, if enough echoes ran on each."""
    copy = np.arange(len(chances)) % copies
    echoes = np.bincount(copy[pairs:], minlength=copies)
    if echoes.min() < CALIBRATION_SHOTS:
        return np.ones(len(chances))
    survivals = (np.bincount(copy[pairs:], chances[pairs:]) / echoes).clip(1e-3)
    gains: Floats = (survivals.mean() / survivals)[copy]
    return gains


def _tolerating_flips(
    counted: tuple[Floats, Floats], counts: Indices, pairs: Pairs, qubits: int, shots: int
) -> tuple[Floats, Floats]:
    """The estimates from all-zero shots, but for pairs whose echoes had too few of those."""
    echo_shots, (first, second) = CALIBRATION_SHOTS * shots, pairs.ends
    echoes = counts[len(pairs) :].reshape(len(pairs.rows), CALIBRATION_SHOTS, -1).sum(axis=1)
    noise = flips.Flips.of(echoes[:, _WEIGHTS:], echo_shots)
    wide = (echoes[:, 0] < flips.LEAST_SURVIVAL * echo_shots) & (
        noise.mean <= flips.MOST_FLIPPED * qubits
    )
    if not wide.any():
        return counted
    measured = flips.Flips.of(counts[: len(pairs), _WEIGHTS:], shots)
    tolerant = flips.tolerant_fidelities(measured, noise, pairs.ends, qubits)
    fidelities, errors = np.where(wide[first] | wide[second], tolerant, counted)
    return fidelities, errors


@jit
def _binomial(shots: int, chances: Floats, points: Floats) -> Floats:
    """Binomial draws by inversion of uniform `points`, searching outwards from the mode."""
    counts = np.empty(len(chances))
    for i in range(len(chances)):
        p = min(max(chances[i], 1e-300), 1 - 1e-16)
        odds = p / (1 - p)
        low = high = count = min(int((shots + 1) * p), shots)
        ways = math.lgamma(shots + 1) - math.lgamma(low + 1) - math.lgamma(shots - low + 1)
        below = above = math.exp(ways + low * math.log(p) + (shots - low) * math.log1p(-p))
        left = points[i] - below
        while left > 0 and below + above > 1e-18:
            above *= (shots - high) / (high + 1) * odds
            high += 1
            left -= above
            if left <= 0:
                count = high
                break
            below *= low / (shots - low + 1) / odds
            low -= 1
            left -= below
            if left <= 0:
                count = low
        counts[i] = count
    return counts
