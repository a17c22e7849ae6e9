"""Squared overlaps of states, by the route that is fastest at their length."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy import uintp

from hybridsdk.arrays import Complexes, Floats
from hybridsdk.jit import jit
from hybridsdk.threads import serial_blas, spans, thread_count, thread_map

_SHORT = 16  # amplitudes: up to here, a plain loop beats BLAS
_CHUNK = 1024  # amplitudes a BLAS call
_LEAST_CELLS = 2**17  # fewer do not pay for waking a thread
_LEAST_PRODUCTS = 2**20  # nor do fewer of these, in BLAS
_STRIP = 16  # rows mirrored together, so that their writes fill cache lines
_RUN = 256  # columns summed together in the first-level cache


def fidelities(left: Complexes, right: Complexes | None = None) -> Floats:
    """The squared overlap of each state in `left` with each in `right`.

    Parameters
    ----------
    left : ndarray of shape (rows, amplitudes)
        Unit vectors.
    right : ndarray of shape (columns, amplitudes), optional
        Unit vectors; by default, those of `left`.

    Returns
    -------
    ndarray of shape (rows, columns)
        Without `right` it is symmetric, with ones on the diagonal.
    """
    symmetric = right is None
    right = left if right is None else right
    out = np.empty((len(left), len(right)))
    if left.shape[1] <= _SHORT:
        planes = np.array([right.real.T, right.imag.T], order="C")
        shares = spans(len(out), _STRIP * (1 + _LEAST_CELLS // (_STRIP * max(len(right), 1))))
        thread_map(lambda s: _direct(left, planes, s.start, s.stop, symmetric, out), shares)
    else:
        _tiles(left, right, symmetric, partial(_square, symmetric, out))
    return out


def fidelity_gradient(
    weights: Floats, left: Complexes, right: Complexes | None = None
) -> Complexes:
    """The gradient of `(weights * fidelities(left, right)).sum()` by the states in `left`.

    Parameters
    ----------
    weights : ndarray of shape (rows, columns)
        A weight for each fidelity.
    left, right : ndarray
        As for `fidelities`.

    Returns
    -------
    ndarray shaped as `left`
        A small change to `left` changes the sum by the real part of `np.vdot(gradient, change)`.
    """
    symmetric, weights = right is None, np.ascontiguousarray(weights)
    right = left if right is None else right
    weighted, gradient = np.empty(weights.shape, complex), np.empty_like(left)
    _tiles(left, right, symmetric, partial(_weigh, symmetric, weights, weighted))
    threads = min(thread_count(), 1 + weighted.size * left.shape[1] // _LEAST_PRODUCTS)
    with serial_blas:
        shares = spans(len(left), -(-len(left) // threads))
        thread_map(lambda rows: np.matmul(weighted[rows], right, out=gradient[rows]), shares)
    return gradient


def _tiles(
    left: Complexes, right: Complexes, symmetric: bool, finish: Callable[[Floats, int, int], None]
) -> None:
    """Call `finish` with the `_products` of each tile, and the row and column of its corner."""
    # Short states want tiles that stay in the cache; long ones, tiles that repay reading them.
    side = min(max(left.shape[1] // 2, 128), 768)
    tiles = [
        (rows, columns)
        for rows in _even_spans(len(left), side)
        for columns in _even_spans(len(right), side)
        if not symmetric or columns.start >= rows.start
    ]
    tiles.sort(key=lambda tile: tile[0] == tile[1])  # the diagonal's are half the work: last

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        other = None if symmetric and rows == columns else right[columns]
        pieces = min(thread_count() // len(tiles), 1 + left[rows].size // 2**15) or 1
        shares = spans(left.shape[1], -(-left.shape[1] // pieces))
        sums, *more = thread_map(lambda share: _products(left[rows], other, share), shares)
        for part in more:
            sums += part
        finish(sums, rows.start, columns.start)

    with serial_blas:
        thread_map(fill, tiles)


def _even_spans(length: int, most: int) -> list[slice]:
    count = max(-(-length // most), 1)
    return spans(length, max(-(-length // count), 1))


def _products(left: Complexes, right: Complexes | None, amplitudes: slice) -> Floats:
    """Real products that give the overlaps in three quarters of the complex one's work (Gauss).

    With `left` = A + iB and `right` = C + iD they are AC', BD' and (A + B)(C - D)'. Of `left` with
    itself, two are enough: AB' and the symmetric (A + B)(A + B)'.
    """
    sums = None
    for first in range(amplitudes.start, amplitudes.stop, _CHUNK):
        last = min(first + _CHUNK, amplitudes.stop)
        own = _planes(left, first, last, 1.0)
        if right is None:
            part = np.empty((2, len(left), len(left)))
            np.matmul(own[0], own[1].T, out=part[0])
            np.matmul(own[2], own[2].T, out=part[1])
        else:
            part = own @ _planes(right, first, last, -1.0).transpose(0, 2, 1)
        sums = part if sums is None else np.add(sums, part, out=sums)
    assert sums is not None
    return sums


@jit
def _planes(states: Complexes, first: int, last: int, sign: float) -> Floats:
    planes = np.empty((3, len(states), last - first))
    for row in range(len(states)):
        for k in range(uintp(last - first)):
            value = states[row, uintp(first) + k]
            planes[0, row, k], planes[1, row, k] = value.real, value.imag
            planes[2, row, k] = value.real + sign * value.imag
    return planes


@jit
def _square(symmetric: bool, out: Floats, sums: Floats, top: int, first: int) -> None:
    """Turn `_products` into the tile of `out` whose corner is (`top`, `first`)."""
    count, height, width = sums.shape
    for strip in range(0, height, _STRIP):
        end = min(strip + _STRIP, height)
        for i in range(strip, end):
            if count == 2:
                for j in range(uintp(i), uintp(width)):
                    one, other = sums[0, i, j], sums[0, j, i]
                    real, imag = sums[1, i, j] - one - other, one - other
                    out[top + i, uintp(first) + j] = min(real**2 + imag**2, 1.0)
            else:
                for j in range(uintp(width)):
                    one, other = sums[0, i, j], sums[1, i, j]
                    real, imag = one + other, sums[2, i, j] - one + other
                    out[top + i, uintp(first) + j] = min(real**2 + imag**2, 1.0)
        if symmetric:
            _mirror(out, top + strip, top + end, first, first + width)


@jit
def _weigh(
    symmetric: bool, weights: Floats, out: Complexes, sums: Floats, top: int, first: int
) -> None:
    """Turn `_products` into a tile of `out`: twice each weight times the overlap <right|left>."""
    count, height, width = sums.shape
    for strip in range(0, height, _STRIP):
        for j in range(width):
            for i in range(strip, min(strip + _STRIP, j + 1 if count == 2 else height)):
                if count == 2:
                    one, other = sums[0, i, j], sums[0, j, i]
                    real, imag = sums[1, i, j] - one - other, other - one
                else:
                    one, other = sums[0, i, j], sums[1, i, j]
                    real, imag = one + other, sums[2, i, j] - one + other
                row, column = uintp(top + i), uintp(first + j)
                weight = 2 * weights[row, column]
                if symmetric:
                    weight = 0.0 if row == column else weight + 2 * weights[column, row]
                    out[column, row] = complex(weight * real, -weight * imag)
                out[row, column] = complex(weight * real, weight * imag)


@jit
def _direct(
    left: Complexes, planes: Floats, top: int, bottom: int, symmetric: bool, out: Floats
) -> None:
    """Fill some rows of `out`. `planes` is the other side, by part, amplitude and row."""
    real, imag = np.empty(_RUN), np.empty(_RUN)
    width = out.shape[1]
    for strip in range(top, bottom, _STRIP):
        end = min(strip + _STRIP, bottom)
        for first in range(strip if symmetric else 0, width, _RUN):
            length, start = uintp(min(_RUN, width - first)), uintp(first)
            for i in range(strip, end):
                real[:], imag[:] = 0.0, 0.0
                for k in range(0, left.shape[1], 2):
                    a, b = left[i, k].conjugate(), left[i, k + 1].conjugate()
                    for j in range(length):
                        term = a * complex(planes[0, k, start + j], planes[1, k, start + j])
                        term += b * complex(
                            planes[0, k + 1, start + j], planes[1, k + 1, start + j]
                        )
                        real[j] += term.real
                        imag[j] += term.imag
                for j in range(length):
                    out[i, start + j] = min(real[j] ** 2 + imag[j] ** 2, 1.0)
            if symmetric:
                _mirror(out, strip, end, first, min(first + _RUN, width))


@jit
def _mirror(out: Floats, top: int, bottom: int, first: int, last: int) -> None:
    """Copy the part of a block that is above the diagonal to below it."""
    for j in range(max(first, top), last):
        for i in range(uintp(top), uintp(min(bottom, j))):
            out[j, i] = out[i, j]
        if j < bottom:
            out[j, j] = 1.0
