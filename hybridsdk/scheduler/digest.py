"""Digests of values by their content, the same in every process."""

import dataclasses
import hashlib
import types
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterExpression
from scipy import sparse

from hybridsdk.backends.interfaces import Backend
from hybridsdk.jobs.template import Template

Substitute = Callable[[Any], Any]


def digest(value: object, substitute: Substitute = lambda value: value) -> str:
    """A digest of `value`. Each part of it is first replaced by `substitute(part)`."""
    return _digest(value, substitute, ()).hex()


def _digest(value: Any, substitute: Substitute, parents: tuple[int, ...]) -> bytes:
    hashed = hashlib.blake2b(digest_size=16)
    if id(value) not in parents:  # an object may refer back to its owner
        for piece in _pieces(substitute(value), substitute, (*parents, id(value))):
            hashed.update(piece)
    return hashed.digest()


def _pieces(value: Any, substitute: Substitute, parents: tuple[int, ...]) -> Iterator[Any]:
    def inner(part: Any) -> bytes:
        return _digest(part, substitute, parents)

    match value:
        case np.generic() if not isinstance(value, np.longdouble | np.clongdouble):
            yield from _pieces(value.item(), substitute, parents)
        case None | int() | float() | complex() | str() | bytes() | np.generic():
            yield repr(value).encode()
        case np.ndarray() if value.dtype.kind in "biufc":
            yield f"array {value.dtype.str} {value.shape}".encode()
            yield np.ascontiguousarray(value)
        case tuple() | list():
            yield b"sequence"
            yield from map(inner, value)
        case Set():
            yield b"set"
            yield from sorted(map(inner, value))
        case Mapping():
            yield b"mapping"
            yield from sorted(map(inner, value.items()))
        case _:
            yield b"object"
            yield inner(_content(value))


def _content(value: Any) -> Any:
    """What identifies an object, as simpler values."""
    match value:
        case np.ndarray():
            return value.shape, value.tolist()
        case Template():
            return value.key
        case QuantumCircuit():
            return Template(value).key
        case ParameterExpression():
            return str(value)
        case Backend() | types.ModuleType():
            return value.name if isinstance(value, Backend) else value.__name__
        case types.MethodType():
            return value.__self__, value.__func__
        case types.CodeType():
            return value.co_code, value.co_consts, value.co_names
        case types.FunctionType() if value.__name__ == "<lambda>":
            return _qualified(value), value.__code__
        case type() | types.FunctionType() | types.BuiltinFunctionType():
            return _qualified(value)
    return _qualified(type(value)), _state(value)


def _state(value: Any) -> Any:
    if sparse.issparse(value):
        entries = sparse.coo_array(value)
        return entries.shape, entries.coords, entries.data
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "__array__"):
        return np.asarray(value), list(getattr(value, "columns", ()))
    if getattr(value, "__dict__", None):
        return vars(value)
    try:
        return value.__reduce_ex__(4)[:3]
    except TypeError:  # such as a lock or a generator, which has no content to speak of
        return None


def _qualified(named: Any) -> str:
    return f"{named.__module__}.{named.__qualname__}"
