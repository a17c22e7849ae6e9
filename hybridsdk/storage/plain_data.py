"""A model's parts as JSON and raw arrays. What JSON lacks is an object tagged under `"$"`.

Reading builds only the classes listed here, by their constructors.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from hybridsdk.encoding.ranges import Ranges
from hybridsdk.encoding.scaling import Scaling
from hybridsdk.encoding.settings import Tuning
from hybridsdk.encoding.trial import Trial
from hybridsdk.estimators.methods import NAMED_METHODS
from hybridsdk.jobs.feature_maps import NAMED_MAPS, CircuitMap
from hybridsdk.jobs.usage import Stage, Usage
from hybridsdk.kernels.choice import NAMED_KERNELS
from hybridsdk.scheduler.scheduler import Scheduler
from hybridsdk.storage.circuit_data import circuit_from_data, circuit_to_data

_CLASSES: dict[str, Any] = {
    cls.__name__: cls
    for cls in (
        *map(type, NAMED_KERNELS.values()),
        *NAMED_METHODS.values(),
        *map(type, NAMED_MAPS.values()),
        *(CircuitMap, Ranges, Scaling, Stage, Trial, Tuning, Usage),
    )
}
_RAW_KINDS = "biufcMm"


def to_plain(value: Any, blobs: dict[str, bytes]) -> Any:
    """`value` as JSON data. The bytes of its arrays are added to `blobs`."""

    def each(items: Any) -> list[Any]:
        return [to_plain(item, blobs) for item in items]

    match value:
        case np.generic():
            return to_plain(value.item(), blobs)
        case float() if not math.isfinite(value):
            return {"$": "float", "text": str(value)}
        case None | int() | float() | str():
            return value
        case Scheduler():
            return None  # a file chooses no backend, and options may hold credentials
        case complex():
            return {"$": "complex", "items": each([value.real, value.imag])}
        case list():
            return each(value)
        case tuple() | range():
            return {"$": "tuple", "items": each(value)}
        case Mapping() if all(isinstance(key, str) and key != "$" for key in value):
            return dict(zip(value, each(value.values()), strict=True))
        case Mapping():
            return {"$": "dict", "items": each(map(list, value.items()))}
        case np.ndarray() if value.dtype.kind in _RAW_KINDS:
            # The order is kept, since BLAS rounds differently in each.
            order, name = ("F" if np.isfortran(value) else "C"), f"arrays/{len(blobs)}"
            blobs[name] = value.tobytes("A")
            layout = {"dtype": value.dtype.str, "shape": list(value.shape), "order": order}
            return {"$": "array", "member": name, **layout}
        case np.ndarray():
            return {"$": "labels", "text": value.dtype.kind == "U", "items": each(value.tolist())}
        case QuantumCircuit() if value.layout is not None:
            return to_plain(CircuitMap(value), blobs)  # which keeps what matters of the layout
        case QuantumCircuit():
            return {"$": "circuit", "circuit": to_plain(circuit_to_data(value), blobs)}
    if _CLASSES.get(name := type(value).__name__) is not type(value):
        raise TypeError(f"a {name} is not plain data or one of hybridsdk's own classes")
    return {"$": "object", "class": name, "parameters": to_plain(_parameters(value), blobs)}


def from_plain(data: Any, blobs: dict[str, bytes]) -> Any:
    """The value that `to_plain` made this of. Each blob is used up."""
    if isinstance(data, list):
        return [from_plain(item, blobs) for item in data]
    if not isinstance(data, dict):
        return data
    match fields := {key: from_plain(item, blobs) for key, item in data.items()}:
        case {"$": "float", "text": text}:
            return float(text)
        case {"$": "complex", "items": items}:
            return complex(*items)
        case {"$": "tuple", "items": items}:
            return tuple(items)
        case {"$": "dict", "items": items}:
            return dict(items)
        case {"$": "array", "member": name, "dtype": dtype, "shape": shape, "order": order}:
            array = np.frombuffer(blobs.pop(name), dtype)  # which refuses objects
            return array.reshape(shape, order=order).copy(order)
        case {"$": "labels", "text": text, "items": items}:
            return np.array(items, dtype=str if text else object)
        case {"$": "circuit", "circuit": circuit}:
            return circuit_from_data(circuit)
        case {"$": "object", "class": name, "parameters": parameters} if name in _CLASSES:
            return _CLASSES[name](**parameters)
        case {"$": tag}:
            raise ValueError(f"it holds an unknown kind of part, {fields.get('class', tag)!r}")
    return fields


def _parameters(value: Any) -> Any:
    if isinstance(value, CircuitMap):
        return value.get_params()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.get_params(deep=False)
