"""Squared overlaps of states, by the route that is fastest at their length."""

import numpy as np
from numpy import uintp
from scipy.linalg import blas

from hybridsdk.arrays import Complexes, Floats
from hybridsdk.jit import jit
from hybridsdk.threads import spans, thread_map

_SHORT = 16  # amplitudes: up to here, writing a complex matrix costs more than BLAS saves
_PANEL = 2048  # rows a BLAS call, which bounds that complex matrix
_LEAST_CELLS = 2**17  # fewer do not pay for waking a thread
_STRIP = 16  # rows mirrored together, so that their writes fill cache lines
_RUN = 256  # columns summed together in the first-level cache


def fidelities(left: Complexes, right: Complexes | None = None) -> Floats:
    """|<l|r>|^2 for each pair of rows. Without `right`: symmetric, with ones on the diagonal."""
    symmetric = right is None
    right = left if right is None else right
    out = np.empty((len(left), len(right)))
    if left.shape[1] <= _SHORT:
        planes = np.array([right.real.T, right.imag.T], order="C")
        thread_map(lambda s: _direct(left, planes, s.start, s.stop, symmetric, out), _shares(out))
        return out
    for rows in spans(len(left), _PANEL):
        for columns in spans(len(right), _PANEL):
            if not symmetric or columns.start >= rows.start:
                _by_blas(left, right, rows, columns, symmetric, out)
    return out


def _shares(out: Floats) -> list[slice]:
    return spans(len(out), _STRIP * (1 + _LEAST_CELLS // (_STRIP * max(out.shape[1], 1))))


def _by_blas(
    left: Complexes, right: Complexes, rows: slice, columns: slice, symmetric: bool, out: Floats
) -> None:
    # BLAS sees a C array as its transpose, so none of these arguments is copied.
    if symmetric and rows == columns:
        overlaps = blas.zherk(1.0, left[rows].T, trans=2, lower=1).T
    else:
        overlaps = blas.zgemm(1.0, right[columns].T, left[rows].T, trans_a=2).T
    thread_map(
        lambda s: _square(overlaps[s], rows.start + s.start, columns.start, symmetric, out),
        _shares(overlaps),
    )


@jit
def _square(overlaps: Complexes, top: int, first: int, symmetric: bool, out: Floats) -> None:
    """Write squared magnitudes to the block of `out` whose corner is (`top`, `first`)."""
    height, width = overlaps.shape
    for strip in range(0, height, _STRIP):
        end = min(strip + _STRIP, height)
        for i in range(strip, end):
            for j in range(uintp(max(top + i - first, 0) if symmetric else 0), uintp(width)):
                value = overlaps[i, j]
                out[top + i, uintp(first) + j] = min(value.real**2 + value.imag**2, 1.0)
        if symmetric:
            _mirror(out, top + strip, top + end, first, first + width)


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
