"""Chooses the clock: its size, its starting state, the evolution time and the rotation angles.

Phase estimation reads an eigenvalue as a spread of whole numbers, so the circuit applies a blurred
copy of its rotation table. A Kaiser window keeps the blur to a few readings, and angles fitted by
least squares make the blurred table, not the table itself, proportional to 1 / eigenvalue.

Eigenvalues here are in units of the upper bound, so their sizes run from 1 / condition to 1.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache, cached

from hybridsdk.arrays import Floats, Indices, frozen
from hybridsdk.backends.shortcuts import Clock
from hybridsdk.jobs.hhl import MAX_CLOCK_QUBITS
from hybridsdk.threads import ForkSafeLock, serial_blas

_REACH = 12  # readings on each side of the range's ends that are fitted one by one
_TAIL_TERMS = 8  # between those, the table is a series in odd powers of 1 / reading
_BLUR = 128  # a longer clock blurs as one of this length does, to well within its error
_SHAPES = np.array([0.1, 0.25, 0.4, 0.5, 0.6, 0.75])  # Kaiser's beta, over log(condition / error)
_RIDGES = 10.0 ** np.arange(-14, 0.5, 0.5)
_LEAST_GAIN = 0.5  # shots grow with the inverse square of the gain

_fitting = ForkSafeLock()


@dataclass(frozen=True)
class Inversion:
    """With this clock and `time`, the circuit multiplies an eigenvector by `gain` / eigenvalue.

    `error` bounds the relative error of that factor, for any eigenvalue within the bounds.
    """

    clock: Clock
    time: float
    gain: float
    error: float


@dataclass(frozen=True)
class _Dial:
    """A clock of `size` readings, on which the eigenvalues' sizes fall from `low` to `high`."""

    size: int
    low: float
    high: float
    signed: bool

    def points(self, step: float, count: int) -> Floats:
        """Where to examine errors: sparsely all over, and at `count` points from each end.

        Those tend to `step` apart, but crowd at the very ends, as a close fit's ripples do.
        """
        inward = np.hypot(4, step * np.arange(count)) - 4
        points = np.r_[self.low + inward, np.geomspace(self.low, self.high, 48), self.high - inward]
        return np.unique(points.clip(self.low, self.high))


@cached(LRUCache(2**28, lambda one: 32 * len(one.clock.window) + 2**12), lock=ForkSafeLock())
def choose_inversion(
    condition: float,
    signed: bool,
    error: float,
    textbook: bool = False,
    qubits: int | None = None,
    time: float | None = None,
) -> Inversion:
    """The smallest clock within `error`; if `qubits` is set, the nearest to it of that size."""
    # Threads only slow such small fits down, and their rounding would show in the angles.
    with _fitting, serial_blas:
        return _search(condition, signed, error, textbook, qubits, time)


def _search(
    condition: float,
    signed: bool,
    error: float,
    textbook: bool,
    qubits: int | None,
    time: float | None,
) -> Inversion:
    least = _fewest_qubits(condition, signed, error, textbook)
    for count in [qubits] if qubits else range(least, MAX_CLOCK_QUBITS + 1):
        dials = _dials(count, condition, signed, textbook, time)
        if textbook:
            inversion = _textbook(dials[0])
        else:
            best = _best_fit(dials, condition, error, any_shape=bool(qubits))
            if best.error > error and not qubits:
                continue
            inversion = best.inversion()
        if inversion.error <= error or qubits:
            return inversion
    raise ValueError(
        f"no {'textbook clock' if textbook else 'clock'} of up to {MAX_CLOCK_QUBITS} qubits is "
        f"accurate to {error:.2g} at condition number {condition:.3g}; "
        f"{'leave time unset' if time else 'raise the tolerance'}, or set clock_qubits"
    )


def estimate_clock(
    condition: float, signed: bool, error: float, textbook: bool
) -> tuple[int, float, float]:
    """The qubits, time and gain of a clock that is too long to tabulate.

    A textbook clock's error is known only from its table, so its qubits are a lower bound.
    """
    # Floats cannot resolve a longer clock. Beyond it, each doubling takes one more qubit.
    doublings = max(math.ceil(math.log2(condition)) - 32, 0)
    condition, error = math.ldexp(condition, -doublings), max(error, 1e-6)
    least = _fewest_qubits(condition, signed, error, textbook)
    for count in range(least, least + 8):
        dials = _dials(count, condition, signed, textbook, None)
        dial, peak = dials[0], 1.0
        if textbook:
            break
        with serial_blas:
            fit = _best_fit(dials, condition, error, any_shape=False)
        dial, peak = fit.dial, fit.peak
        if fit.error <= error:
            break
    gain = math.ldexp(1 / (condition * peak), -doublings)
    return count + doublings, math.tau * dial.high / dial.size, gain


def _fewest_qubits(condition: float, signed: bool, error: float, textbook: bool) -> int:
    # No clock is accurate enough if its smallest eigenvalue falls on a lower reading than this.
    low = 0.1 / error if textbook else -0.4 * math.log10(error)
    return max(math.ceil(math.log2(low * condition)), 1) + signed


def _dials(
    qubits: int, condition: float, signed: bool, textbook: bool, time: float | None
) -> list[_Dial]:
    size = 2**qubits
    highs = [time * size / math.tau] if time else _highs(size, signed, textbook)
    return [_Dial(size, high / condition, high, signed) for high in highs]


def _best_fit(dials: list[_Dial], condition: float, error: float, any_shape: bool) -> "_Fit":
    # A long clock's fit only estimates its error, so it leaves a safety margin.
    aim = error if dials[0].size <= _BLUR else error / 4
    shapes = np.geomspace(0.3, 24, 16) if any_shape else math.log(condition / error) * _SHAPES
    fits = (_Fit(dial, shape, aim) for dial in dials for shape in shapes)
    return min(fits, key=lambda fit: (max(fit.error, aim), fit.peak))


def _highs(size: int, signed: bool, textbook: bool) -> list[float]:
    """Readings to try for the largest eigenvalue, short of where the clock wraps round."""
    span = size / (1 + signed)
    if textbook:
        return [span / 2]
    return [span - margin for margin in (0.5, 1, 2, 4, 8) if min(span / 32, 8) <= margin < span]


def _textbook(dial: _Dial) -> Inversion:
    """A uniform clock, and the reciprocal of each reading."""
    readings = np.fft.fftfreq(dial.size, 1 / dial.size) if dial.signed else np.arange(dial.size)
    sines = np.divide(dial.low, readings, out=np.zeros(dial.size), where=readings != 0)
    if dial.signed:
        sines[dial.size // 2] = 0  # this reading has no sign
    return _measured(dial, _window(dial.size, 0), sines.clip(-1, 1), 1)


class _Fit:
    """The table whose blur is nearest to low / reading, for one window.

    It has under 60 unknowns however long the clock is. `peak` is its largest entry.
    """

    def __init__(self, dial: _Dial, shape: float, error: float) -> None:
        self.dial, self.shape = dial, shape
        self._ends = round(dial.low), round(dial.high)
        near = np.add.outer(self._ends, np.arange(-_REACH, _REACH + 1)).ravel() % dial.size
        self._free = np.unique(near[(near > 0) & (2 * near < dial.size)] if dial.signed else near)

        points = dial.points(1 / 4, 80)
        design = self._blurred(points) * (points / dial.low)[:, None]
        # A ridge trades error for smaller entries. One decomposition serves every ridge.
        left, values, right = np.linalg.svd(design, full_matrices=False)
        tables = (left.sum(0) * values / (values**2 + _RIDGES[:, None] ** 2)) @ right
        errors = 1.2 * np.abs(tables @ design.T - 1).max(1) + self._unseen()
        errors += 3e-15 * np.abs(tables).sum(1)  # large terms that cancel lose digits
        peaks = np.abs(tables[:, : len(self._free)]).max(1, initial=1e-9)
        best = np.lexsort((peaks, errors.clip(error), peaks > 1 / _LEAST_GAIN))[0]
        self._weights, self.error, self.peak = tables[best], errors[best], peaks[best]

    def inversion(self) -> Inversion:
        dial = self.dial
        sines = self._tails(np.arange(dial.size)) @ self._weights[len(self._free) :]
        sines[self._free] = self._weights[: len(self._free)]
        if dial.signed:
            sines -= np.roll(sines[::-1], 1)
        peak = np.abs(sines).max(initial=1e-9)
        return _measured(dial, _window(dial.size, self.shape), sines / peak, 1 / peak)

    def _unseen(self) -> float:
        """About what the blur past the fit's horizon adds to the error. A window's edges set it."""
        edge = _window(_BLUR, self.shape)[0]
        return 0.0 if self.dial.size <= _BLUR else float(edge**2) * self.dial.size / 64

    def _tails(self, readings: Indices) -> Floats:
        start = self._ends[0] + _REACH
        stop = min(self._ends[1] - _REACH, self.dial.size // (1 + self.dial.signed))
        ratios = ((start < readings) & (readings < stop)) * start / readings.clip(1)
        tails: Floats = np.vander(ratios**2, _TAIL_TERMS, increasing=True)
        tails *= ratios[:, None]
        return tails

    def _blurred(self, points: Floats) -> Floats:
        """What the circuit makes of each unknown, at each point."""
        size, length = self.dial.size, min(self.dial.size, _BLUR)
        first = points.astype(np.intp)[:, None] - length // 2 + 1
        turns = np.exp((points[:, None] - first) * (1j * math.tau / length * np.arange(length)))
        # The chance of each reading from `first` on, and then 0 for those past the horizon.
        blur = np.abs(np.fft.fft(turns * _window(length, self.shape))) ** 2 / length
        padded = np.pad(blur, ((0, 0), (0, 1)))

        def chances(readings: Indices) -> Floats:
            return np.take_along_axis(padded, ((readings - first) % size).clip(0, length), axis=1)

        free = chances(self._free)
        readings, places = np.unique((first + np.arange(length)) % size, return_inverse=True)
        tails = self._tails(readings)
        if self.dial.signed:
            free, tails = free - chances(-self._free), tails - self._tails(-readings % size)
        return np.hstack([free, np.vecmat(blur, tails[places])])


@functools.lru_cache(maxsize=1)
def _window(size: int, shape: float) -> Floats:
    """Kaiser's window, taken at midpoints so that its blur hardly depends on `size`."""
    half = np.i0(shape * np.sqrt(1 - (np.arange(1, size, 2) / size) ** 2))
    window = np.concatenate([half[::-1], half])
    return frozen(window / np.linalg.norm(window))


def _measured(dial: _Dial, window: Floats, sines: Floats, scale: float) -> Inversion:
    """Find the worst error of a table that stands for scale * low / reading."""
    clock, count = Clock(window, frozen(sines)), 8 * dial.size
    ticks = np.arange(math.ceil(8 * dial.low), math.floor(8 * dial.high))
    regular = np.fft.irfft(clock.series, count) * (count / 2) + clock.series[0].real / 2
    ends = dial.points(1 / 12, 80)
    factors = np.r_[regular.take(ticks, mode="wrap"), clock.factors(math.tau * ends / dial.size)]
    errors = np.abs(factors * np.r_[ticks / 8, ends] / (dial.low * scale) - 1)
    # No ripple is shorter than a reading, so between eight points to each it rises only so far.
    error = float(errors.max()) / math.cos(math.pi / 8)
    return Inversion(clock, math.tau * dial.high / dial.size, scale * dial.low / dial.high, error)
