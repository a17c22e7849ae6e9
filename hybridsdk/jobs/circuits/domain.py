"""Where a circuit's angles are real numbers: arcsin, say, is one only between -1 and 1."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from hybridsdk.arrays import Floats
from hybridsdk.jobs.circuits.expressions import Postfix, evaluated, is_symbolic, postfix

_PARTIAL = re.compile(r"asin|acos|log|exp|\*\*|/")
_FAR = 1e6  # an angle that is real this far out is assumed to be real everywhere beyond
# Where to look for a first point of a domain. Round numbers are avoided, as poles lie there.
_STARTS = [sign * 0.0101 * 1.1**power for power in range(150) for sign in (1, -1)]
_PROBES = 256


class Domain:
    """The angles of a circuit that may be undefined for some values of its parameters."""

    def __init__(self, circuit: QuantumCircuit, places: Mapping[Parameter, int]) -> None:
        self._inputs = len(places)
        values = (one for gate in circuit.data for one in gate.params)
        partial = (one for one in values if is_symbolic(one) and _PARTIAL.search(str(one)))
        angles = ((str(one), postfix(one, places)) for one in partial)
        self._angles = list({repr(angle): angle for angle in angles}.values())

    def require(self, rows: Floats) -> None:
        """Raise a `ValueError` if any angle of any row is not a finite, real number."""
        for text, steps in self._angles:
            sound = np.isfinite(_values(steps, rows.T))
            if not sound.all():
                row = int(sound.argmin())
                given = ", ".join(f"{rows[row, place]:.6g}" for place in _places(steps))
                raise ValueError(
                    f"row {row} is outside the circuit's domain: the angle {text} is not a real "
                    f"number at {given}"
                )

    @functools.cached_property
    def bounds(self) -> Floats:
        """The least and the greatest value of each parameter, as two rows, found by search."""
        bounds = np.repeat([[-np.inf], [np.inf]], self._inputs, axis=1)
        for _, steps in self._angles:
            places = _places(steps)
            low, high = _interval(steps, places)
            bounds[0, places] = bounds[0, places].clip(min=low)
            bounds[1, places] = bounds[1, places].clip(max=high)
        return bounds


def _interval(steps: Postfix, places: list[int]) -> tuple[float, float]:
    """A wide interval such that the angle is real while all its parameters stay within it."""
    rng = np.random.default_rng(0)
    corners = rng.integers(2, size=(len(places), _PROBES))
    diagonal = np.tile(np.linspace(0, 1, _PROBES), (len(places), 1))
    shares = np.hstack([corners, diagonal, rng.random(corners.shape)])

    def holds(low: float, high: float) -> bool:
        points = dict(zip(places, low * (1 - shares) + high * shares, strict=True))
        return not np.isnan(_values(steps, points)).any()

    def attained(end: float) -> bool:
        return bool(np.isfinite(_values(steps, dict.fromkeys(places, np.full(1, end)))).all())

    start = next((one for one in _STARTS if holds(one, one + 1e-6)), np.nan)
    if np.isnan(start) or holds(-_FAR, _FAR):
        return -np.inf, np.inf
    # Growing both ends at once first keeps either from taking all the room, as in arcsin(x * y).
    reach = _farthest(lambda reach: holds(start - reach, start + reach), 0.0, _FAR)
    if holds(-reach / 2, reach / 2):
        start, reach = 0.0, _farthest(lambda reach: holds(-reach, reach), 0.0, _FAR)
    high = _farthest(lambda end: holds(start - reach, end), start + reach, _FAR)
    low = _farthest(lambda end: holds(end, high), start - reach, -_FAR)
    low, high = round(low, 9) + 0.0, round(high, 9) + 0.0
    if not (holds(low, high) and attained(low) and attained(high)):
        low, high = low + 1e-9, high - 1e-9
    return (-np.inf if low < 1 - _FAR else low), (np.inf if high > _FAR - 1 else high)


def _farthest(holds: Callable[[float], bool], good: float, limit: float) -> float:
    """By bisection, the point nearest to `limit` that still holds."""
    for _ in range(64):
        middle = (good + limit) / 2
        good, limit = (middle, limit) if holds(middle) else (good, middle)
    return good


def _places(steps: Postfix) -> list[int]:
    return sorted({step[0] for step in steps if isinstance(step, list)})


def _values(steps: Postfix, columns: Any) -> Any:
    with np.errstate(all="ignore"):
        return evaluated(steps, columns)
