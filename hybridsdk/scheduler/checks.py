"""Checks on what plugins return. A fault is blamed on the plugin, by name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridsdk.arrays import Bits
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.requests import (
    QuboRequest,
    Reads,
    Request,
    SampleRequest,
    Shortcut,
    StateRequest,
)
from hybridsdk.errors import HybridError
from hybridsdk.jobs.classical import Solution


@contextmanager
def blaming(backend: Backend) -> Iterator[None]:
    """Turn any unexpected error from a plugin into a `HybridError` that names it."""
    try:
        yield
    except HybridError:
        raise
    except Exception as error:
        raise HybridError(
            f"backend {backend.name!r} failed: {type(error).__name__}: {error}"
        ) from error


def checked(backend: Backend, request: Request, answer: Any) -> Any:
    """The answer in its standard form, if it is a possible answer to the request."""
    try:
        return _checked(request, answer)
    except (TypeError, ValueError) as error:
        raise HybridError(f"backend {backend.name!r} gave a bad answer: {error}") from None


def _checked(request: Request, answer: Any) -> Any:
    match request:
        case StateRequest():
            shape = len(request.values), 2**request.circuit.num_qubits
            states = _shaped(np.ascontiguousarray(answer, complex), shape, "rows, amplitudes")
            parts = states.view(np.float64)
            if not (np.abs(np.einsum("ra,ra->r", parts, parts) - 1) < 1e-4).all():
                raise ValueError("its states are not finite vectors of norm 1")
            return states
        case SampleRequest():
            clbits = request.circuit.num_clbits
            return _bits(
                answer, (len(request.values), request.shots, clbits), "rows, shots, clbits"
            )
        case QuboRequest():
            _require_type(answer, Reads)
            if answer.chain_breaks is not None:
                _shaped(np.asarray(answer.chain_breaks), (request.reads,), "reads")
            bits = _bits(answer.bits, (request.reads, request.variables), "reads, variables")
            return replace(answer, bits=bits)
        case Shortcut():
            return request.check(answer)
        case _:
            _require_type(answer, Solution)
            x = _shaped(np.asarray(answer.x, dtype=np.float64), request.shape, "unknowns")
            if not np.isfinite(x).all():
                raise ValueError("its solution is not finite")
            return replace(answer, x=x)


def _require_type(answer: Any, expected: type) -> None:
    if not isinstance(answer, expected):
        raise TypeError(f"expected {expected.__name__}, got {type(answer).__name__}")


def _shaped(array: NDArray[Any], shape: tuple[int, ...], axes: str) -> NDArray[Any]:
    if array.shape != shape:
        raise ValueError(f"expected shape {shape} ({axes}), got {array.shape}")
    return array


def _bits(answer: Any, shape: tuple[int, ...], axes: str) -> Bits:
    array = _shaped(np.asarray(answer), shape, axes)
    if not ((array == 0) | (array == 1)).all():
        raise ValueError("its bits are not all 0 or 1")
    return array.astype(np.uint8, copy=False)
