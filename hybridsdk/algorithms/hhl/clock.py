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
from hybridsdk.threads import ForkSafeLock

_REACH = 12  # readings on each side of the range's ends that are fitted one by one
_TAIL_POWERS = np.arange(1, 16, 2)  # between those, the table is a series in 1 / reading
_BLUR = 128  # a longer clock blurs as one of this length does, to well within its error
_RIDGES = 10.0 ** np.arange(-14, 0.5, 0.5)
_LEAST_GAIN = 0.5  # shots grow with the inverse square of the gain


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

    @property
    def ticks(self) -> int:
        """The points a reading at which errors are examined."""
        return max(8, 256 // self.size)

    def points(self) -> tuple[int, int]:
        """The first and last of the ticks that cover the range."""
        return max(math.floor(self.low * self.ticks), 1), math.ceil(self.high * self.ticks)


@cached(LRUCache(2**28, lambda one: 32 * len(one.clock.window) + 2**12), lock=ForkSafeLock())
def choose_inversion(
    condition: float,
    signed: bool,
    error: float,
    textbook: bool = False,
    qubits: int | None = None,
    time: float | None = None,
) -> Inversion:
    """The smallest clock that keeps within `error`; failing that, the best of the last size."""
    least = max(math.ceil(math.log2(condition * (1 + signed) / 2)), 1 + signed)
    for count in [qubits] if qubits else range(least, MAX_CLOCK_QUBITS + 1):
        size, last = 2**count, count == (qubits or MAX_CLOCK_QUBITS)
        highs = [time * size / math.tau] if time else _highs(size, signed, textbook)
        dials = [_Dial(size, high / condition, high, signed) for high in highs]
        if textbook:
            inversion = _textbook(dials[0])
        else:
            shapes = math.log(condition / error) * np.array([0.1, 0.25, 0.4, 0.5, 0.6, 0.75])
            fits = (_Fit(dial, shape, error) for dial in dials for shape in shapes)
            best = min(fits, key=lambda fit: (max(fit.error, error), fit.peak))
            if best.error > error and not last:
                continue
            inversion = best.inversion()
        if inversion.error <= error:
            break
    return inversion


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

        points = self._points()
        design = self._blurred(points) * (points / dial.ticks / dial.low)[:, None]
        # A ridge trades error for smaller entries. One decomposition serves every ridge.
        left, values, right = np.linalg.svd(design, full_matrices=False)
        tables = (left.sum(0) * values / (values**2 + _RIDGES[:, None] ** 2)) @ right
        errors = 1.2 * np.abs(tables @ design.T - 1).max(1) + self._unseen()
        errors += 1e-14 * np.abs(tables).sum(1)  # large terms that cancel lose digits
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

    def _points(self) -> Indices:
        """Ticks to fit at: close together near the ends of the range, sparse between them."""
        first, last = self.dial.points()
        steps = np.arange(0, (_REACH + 8) * self.dial.ticks, 2)
        between = np.geomspace(first, last, 48).round().astype(np.intp)
        return np.unique(np.concatenate([first + steps, between, last - steps]).clip(first, last))

    def _tails(self, readings: Indices) -> Floats:
        start, stop = self._ends[0] + _REACH, self._ends[1] - _REACH
        inside = (start < readings) & (
            readings < min(stop, self.dial.size // (1 + self.dial.signed))
        )
        tails: Floats = (inside * start / readings.clip(1))[..., None] ** _TAIL_POWERS
        return tails

    def _blurred(self, points: Indices) -> Floats:
        """What the circuit makes of each unknown, at each point."""
        size, ticks = self.dial.size, self.dial.ticks
        length = min(size, _BLUR)
        blur = np.abs(np.fft.fft(_window(length, self.shape), length * ticks)) ** 2 / length

        def chances(readings: Indices) -> Floats:
            apart = (points[:, None] - ticks * (readings - size // 2)) % (size * ticks)
            apart -= size // 2 * ticks
            return np.where(np.abs(apart) <= len(blur) // 2, blur.take(apart, mode="wrap"), 0)

        free = chances(self._free)
        around = points[:, None] // ticks + np.arange(-length // 2, length // 2) + 1
        readings, places = np.unique(around % size, return_inverse=True)
        tails = self._tails(readings)
        if self.dial.signed:
            free, tails = free - chances(-self._free), tails - self._tails(-readings % size)
        return np.hstack([free, np.vecmat(chances(around), tails[places])])


@functools.lru_cache(maxsize=1)
def _window(size: int, shape: float) -> Floats:
    """Kaiser's window, taken at midpoints so that its blur hardly depends on `size`."""
    half = np.i0(shape * np.sqrt(1 - (np.arange(1, size, 2) / size) ** 2))
    window = np.concatenate([half[::-1], half])
    return frozen(window / np.linalg.norm(window))


def _measured(dial: _Dial, window: Floats, sines: Floats, scale: float) -> Inversion:
    """Find the worst error of a table that stands for scale * low / reading."""
    clock, (first, last) = Clock(window, frozen(sines)), dial.points()
    count = dial.size * dial.ticks
    factors = np.fft.irfft(clock.series, count) * (count / 2) + clock.series[0].real / 2
    points = np.arange(first, last + 1)
    worst = np.abs(factors.take(points, mode="wrap") * points / (dial.ticks * dial.low * scale) - 1)
    # Between eight ticks a reading, a ripple rises at most 1 / cos(pi / 8) above them.
    error = float(worst.max()) / math.cos(math.pi / dial.ticks)
    return Inversion(clock, math.tau * dial.high / dial.size, scale * dial.low / dial.high, error)
