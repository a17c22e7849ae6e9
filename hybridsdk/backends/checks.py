"""Checks on what plugins return. A fault is blamed on the plugin, by name."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit

from hybridsdk.arrays import Bits, Floats
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.queue import Status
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
from hybridsdk.threads import serial_blas, spans, thread_map

_NUMBERS_A_TASK = 2**19

_STATES = get_args(get_type_hints(Status)["state"])


class blaming:
    """Turns any unexpected error from a plugin into a `HybridError` that names it.

    Every job enters several of these, and a class is quicker than a generator.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, HybridError):
            fault = f"{type(error).__name__}: {error}"
            raise HybridError(f"backend {self._backend.name!r} failed: {fault}") from error


def checked(backend: Backend, request: Request, answer: Any) -> Any:
    """The answer in its standard form, if it is a possible answer to the request."""
    with _judging(backend, "answer"):
        return _checked(request, answer)


def checked_compilation(backend: Backend, circuit: QuantumCircuit, compiled: Any) -> QuantumCircuit:
    """What `compile` returned, if it can stand for the circuit."""
    with _judging(backend, "compiled circuit"):
        _require_type(compiled, QuantumCircuit)
        if compiled.num_clbits != circuit.num_clbits:
            raise ValueError(f"expected {circuit.num_clbits} clbits, got {compiled.num_clbits}")
        names, given = ([one.name for one in each.parameters] for each in (compiled, circuit))
        if new := sorted(set(names) - set(given)):
            raise ValueError(f"it has a parameter {new[0]!r} that the circuit does not")
    return compiled


def checked_status(backend: Backend, status: Any) -> Status:
    """A job's status, if its state is one that the scheduler knows."""
    with _judging(backend, "job status"):
        _require_type(status, Status)
        if status.state not in _STATES:
            raise ValueError(f"expected one of {', '.join(_STATES)}, got {status.state!r}")
    return cast("Status", status)


def checked_amount(backend: Backend, what: str, amount: Any) -> float:
    """A time or a price, if a budget can count it."""
    if isinstance(amount, float) and 0 <= amount < np.inf:
        return float(amount)
    with _judging(backend, what):
        if not 0 <= float(amount) < np.inf:
            raise ValueError(f"expected a finite number of at least 0, got {amount!r}")
    return float(amount)


@contextmanager
def _judging(backend: Backend, what: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        raise HybridError(f"backend {backend.name!r} gave a bad {what}: {error}") from None


def _checked(request: Request, answer: Any) -> Any:
    match request:
        case StateRequest():
            shape = len(request.values), 2**request.circuit.num_qubits
            states = _shaped(np.ascontiguousarray(answer, complex), shape, "rows, amplitudes")
            if not _are_unit_vectors(states.view(np.float64)):
                raise ValueError("its states are not finite vectors of norm 1")
            return states
        case SampleRequest():
            clbits = request.circuit.num_clbits
            return _bits(
                answer, (len(request.values), request.shots, clbits), "rows, shots, clbits"
            )
        case QuboRequest():
            _require_type(answer, Reads)
            bits = _bits(answer.bits, (request.reads, request.variables), "reads, variables")
            if (breaks := answer.chain_breaks) is not None:
                breaks = _shaped(np.asarray(breaks, dtype=np.float64), (request.reads,), "reads")
                if not ((breaks >= 0) & (breaks <= 1)).all():
                    raise ValueError("its chain breaks are not all fractions from 0 to 1")
            return Reads(bits, breaks, bool(answer.interrupted))
        case Shortcut():
            return request.check(answer)
        case _:
            _require_type(answer, Solution)
            if np.iscomplexobj(answer.x):
                raise ValueError("its solution is complex")
            x = _shaped(np.asarray(answer.x, dtype=np.float64), request.shape, "unknowns")
            if not np.isfinite(x).all():
                raise ValueError("its solution is not finite")
            return replace(answer, x=x)


def _are_unit_vectors(rows: Floats) -> bool:
    def hold(span: slice) -> bool:
        return bool((np.abs(np.vecdot(rows[span], rows[span]) - 1) < 1e-4).all())

    if rows.size <= _NUMBERS_A_TASK:
        return hold(slice(None))
    with serial_blas:
        return all(thread_map(hold, spans(len(rows), max(_NUMBERS_A_TASK // rows.shape[1], 1))))


def _require_type(answer: Any, expected: type) -> None:
    if not isinstance(answer, expected):
        raise TypeError(f"expected {expected.__name__}, got {type(answer).__name__}")


def _shaped(array: NDArray[Any], shape: tuple[int, ...], axes: str) -> NDArray[Any]:
    if array.shape != shape:
        raise ValueError(f"expected shape {shape} ({axes}), got {array.shape}")
    return array


def _bits(answer: Any, shape: tuple[int, ...], axes: str) -> Bits:
    if answer is None or isinstance(answer, Mapping):
        raise TypeError(f"expected an array of bits ({axes}), got {type(answer).__name__}")
    array = _shaped(np.asarray(answer), shape, axes)
    if not ((array == 0) | (array == 1)).all():
        raise ValueError("its bits are not all 0 or 1")
    return array.astype(np.uint8, copy=False)
