"""Recognises a value by its content, in any process."""

import dataclasses
import functools
import hashlib
import re
import types
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import SecretBytes, SecretStr
from qiskit import QuantumCircuit
from qiskit.circuit import Operation, ParameterExpression
from qiskit.circuit.library import UnitaryGate
from scipy import sparse

from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.requests import Request, SampleRequest
from hybridsdk.jobs.template import Template
from hybridsdk.seeds import mix

Substitute = Callable[[Any], Any]

_TOLERANCE = 1e-9  # This is a fraction of an array's norm.
_PROJECTIONS = 3
_PROBES = 0.61, 0.93
_CONSTANT = int, float, complex, str, tuple, np.generic, np.ndarray
_DRAWN_LABEL = re.compile("v[0-9a-f]{32}")  # dimod names an unlabelled variable anew in each run.


def fingerprint(value: object, substitute: Substitute = lambda value: value) -> str:
    """A hash of `value`. Each part of it is first replaced by `substitute(part)`."""

    def digest(part: Any, parents: tuple[int, ...]) -> bytes:
        hashed = hashlib.blake2b(digest_size=16)
        if id(part) not in parents:  # An object may refer back to its owner.
            inner = functools.partial(digest, parents=(*parents, id(part)))
            for piece in _pieces(substitute(part), inner):
                hashed.update(piece)
        return hashed.digest()

    return digest(value, ()).hex()


def _pieces(value: Any, inner: Callable[[Any], bytes]) -> Iterator[Any]:
    match value:
        case np.generic() if not isinstance(value, np.longdouble | np.clongdouble):
            yield from _pieces(value.item(), inner)
        case str() if _DRAWN_LABEL.fullmatch(value):
            yield b"unlabelled"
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
        case Backend():
            incidental = value.Options.incidental
            return value.listed_name, {k: v for k, v in value.options if k not in incidental}
        case SecretStr() | SecretBytes():  # A renewed credential measures the same thing.
            return None
        case types.ModuleType():
            return value.__name__
        case types.MethodType():
            return value.__self__, value.__func__
        case types.CodeType():
            return value.co_code, value.co_consts, value.co_names
        case types.FunctionType():
            defaults = value.__defaults__, value.__kwdefaults__
            return _qualified(value), value.__code__, defaults, value.__closure__, _globals(value)
        case types.CellType():
            return None if value == types.CellType() else value.cell_contents
        case type() | types.BuiltinFunctionType():
            return _qualified(value)
    return _qualified(type(value)), _state(value)


def _globals(function: types.FunctionType) -> dict[str, Any]:
    """The constants that a function reads and, in the user's script, its settings and helpers."""

    def names(code: types.CodeType) -> set[str]:
        nested = (one for one in code.co_consts if isinstance(one, types.CodeType))
        return set(code.co_names).union(*map(names, nested))

    scope, read = function.__globals__, names(function.__code__)
    found = {name: scope[name] for name in read if name in scope}
    kept: dict[str, Any] = {
        name: value for name, value in found.items() if isinstance(value, _CONSTANT)
    }
    if not _is_users(function):  # A library's dictionaries are caches, which change with use.
        return kept
    for name, value in found.items():
        if isinstance(value, dict | list) or _is_users(value):
            kept[name] = value
        elif name not in kept:  # Of an object of settings, such as `args`, only some are read.
            settings = ((key, getattr(value, "__dict__", {}).get(key)) for key in read)
            kept[name] = {key: one for key, one in settings if isinstance(one, _CONSTANT)}
    return kept


def _is_users(value: object) -> bool:
    return isinstance(value, types.FunctionType) and value.__module__ in ("__main__", "__mp_main__")


def _state(value: Any) -> Any:
    if sparse.issparse(value):
        entries = sparse.coo_array(value)
        return entries.shape, entries.coords, entries.data
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return {field.name: getattr(value, field.name) for field in fields if field.compare}
    if hasattr(value, "__array__"):
        return np.asarray(value), list(getattr(value, "columns", ()))
    if hasattr(value, "__wrapped__"):  # A compiled or cached function changes as it is used.
        return value.__wrapped__
    if getattr(value, "__dict__", None):
        return {
            name: attribute
            for name, attribute in vars(value).items()
            if not isinstance(getattr(type(value), name, None), functools.cached_property)
        }
    try:
        return value.__reduce_ex__(4)[:3]
    except TypeError:  # A lock or a generator has no content to speak of.
        return None


def _qualified(named: Any) -> str:
    # A spawned worker knows the user's script by another name.
    return f"{named.__module__}.{named.__qualname__}".replace("__mp_main__", "__main__")


@dataclass(frozen=True)
class RoundedFingerprint:
    """A fingerprint that forgives rounding, since BLAS can round differently in a later process.

    `structure` covers all that is discrete. Each array of floats has a summary instead: its norm,
    and then its projections on a few fixed random directions.
    """

    structure: str
    summaries: list[list[float]]

    def matches(self, other: "RoundedFingerprint") -> bool:
        return self.structure == other.structure and all(
            np.allclose(mine, theirs, rtol=0, atol=_TOLERANCE * mine[0])
            for mine, theirs in zip(self.summaries, other.summaries, strict=True)
        )


def request_fingerprint(request: Request) -> RoundedFingerprint:
    """What identifies a request that is not yet compiled."""
    if isinstance(request, SampleRequest):
        # Which physical qubits are best changes with each calibration, and does not matter here.
        return _rounded((request.template, request.values, request.shots, request.seeds))
    return _rounded(request)


def _rounded(value: object) -> RoundedFingerprint:
    summaries: list[list[float]] = []

    def without_floats(part: Any) -> Any:
        if isinstance(part, QuantumCircuit | Template):
            circuit = _rounded_circuit(part if isinstance(part, Template) else Template(part))
            summaries.extend(circuit.summaries)
            return circuit.structure
        if sparse.issparse(part):
            entries = sparse.coo_array(part)
            positions = np.ravel_multi_index(entries.coords, part.shape)
            summaries.append(_summary(entries.data, positions))
            return part.shape
        if isinstance(part, float | complex | np.ndarray):
            array = np.asarray(part)
            if array.dtype.kind in "fc" and np.isfinite(array).all():
                numbers = array.ravel().view(array.real.dtype)
                summaries.append(_summary(numbers, np.arange(len(numbers))))
                return array.shape
        return part

    return RoundedFingerprint(fingerprint(value, without_floats), summaries)


def _summary(numbers: NDArray[Any], positions: NDArray[Any]) -> list[float]:
    seeds = mix(positions.astype(np.uint64), 0)
    directions = (mix(seeds, index) / 2.0**63 - 1 for index in range(_PROJECTIONS))
    norm = np.hypot.reduce(numbers, initial=0.0)  # Unlike a sum of squares, this cannot overflow.
    return [float(norm), *(float((numbers * one).sum()) for one in directions)]


@functools.lru_cache(maxsize=32)
def _rounded_circuit(template: Template) -> RoundedFingerprint:
    words: list[str] = []
    numbers: list[complex] = []
    _read(template.circuit, words, numbers)
    return _rounded((" ".join(words), np.array(numbers, dtype=complex)))


def _read(circuit: QuantumCircuit, words: list[str], numbers: list[complex]) -> None:
    """Take a circuit apart into its gates and wires, and the numbers in their parameters."""
    index = {bit: i for bits in (circuit.qubits, circuit.clbits) for i, bit in enumerate(bits)}
    words.append(f"({circuit.num_qubits} {circuit.num_clbits}")
    for instruction in circuit.data:
        words.append(f"{[index[bit] for bit in (*instruction.qubits, *instruction.clbits)]}")
        if instruction.is_standard_gate():
            words.append(instruction.name)
            for value in instruction.params:
                if isinstance(value, ParameterExpression):
                    words.append(f"{sorted(map(str, value.parameters))}")
                    numbers += _probed(value)
                else:
                    numbers.append(value)
        elif isinstance(instruction.operation, UnitaryGate):
            numbers += instruction.operation.to_matrix().ravel().tolist()
        elif (definition := getattr(instruction.operation, "definition", None)) is not None:
            _read(definition, words, numbers)
        else:
            words.append(_opaque(instruction.operation))
    words.append(")")


def _probed(expression: ParameterExpression) -> list[complex]:
    """An expression's values at fixed points, since its text holds rounded coefficients."""
    names = sorted(expression.parameters, key=str)
    points = ({name: probe / (1 + i) for i, name in enumerate(names)} for probe in _PROBES)
    return [expression.bind_all(point) for point in points]


def _opaque(operation: Operation) -> str:
    alone = QuantumCircuit(operation.num_qubits, operation.num_clbits)
    alone.append(operation, alone.qubits, alone.clbits)
    return Template(alone).key
