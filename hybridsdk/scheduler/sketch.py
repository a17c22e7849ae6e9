"""Recognises a request in a later process, where its floats may differ in their last digits."""

import functools
import types
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from qiskit.circuit import Operation, ParameterExpression
from qiskit.circuit.library import UnitaryGate
from scipy import sparse

from hybridsdk.backends.requests import Request, SampleRequest
from hybridsdk.jobs.template import Template
from hybridsdk.scheduler.digest import digest
from hybridsdk.seeds import mix

_TOLERANCE = 1e-9  # of an array's norm
_PROJECTIONS = 3
_PROBES = 0.61, 0.93


@dataclass(frozen=True)
class Sketch:
    """A digest of all that is discrete in a request, and a summary of each float array in it.

    A summary is the array's norm, then its projections on a few fixed random directions.
    """

    structure: str
    summaries: list[list[float]]
    circuit: str = ""
    """A sampled request's `circuit_key`."""

    def matches(self, other: "Sketch") -> bool:
        return self.structure == other.structure and all(
            np.allclose(mine, theirs, rtol=0, atol=_TOLERANCE * mine[0])
            for mine, theirs in zip(self.summaries, other.summaries, strict=True)
        )


def sketch(request: Request) -> Sketch:
    """The sketch of a request that is not yet compiled."""
    if isinstance(request, SampleRequest):
        # Which physical qubits are best changes with each calibration, and does not matter here.
        drawn = _sketch((request.template, request.values, request.shots, request.seeds))
        return replace(drawn, circuit=circuit_key(request))
    return _sketch(request)


def circuit_key(request: SampleRequest) -> str:
    """Among requests with one key, a row's seed identifies what is measured."""
    return digest((request.template, request.blocks, request.tally, request.shots))


def _sketch(value: object) -> Sketch:
    summaries: list[list[float]] = []

    def without_floats(part: Any) -> Any:
        if isinstance(part, QuantumCircuit):
            part = Template(part)
        if isinstance(part, Template):
            circuit = _circuit_sketch(part)
            summaries.extend(circuit.summaries)
            return circuit.structure
        if isinstance(part, types.FunctionType):
            captured = [cell.cell_contents for cell in part.__closure__ or ()]
            return part.__code__, part.__defaults__, captured
        if sparse.issparse(part):
            entries = sparse.coo_array(part)
            summaries.append(
                _summary(entries.data, np.ravel_multi_index(entries.coords, part.shape))
            )
            return part.shape
        if isinstance(part, float | complex | np.ndarray):
            array = np.asarray(part)
            if array.dtype.kind in "fc" and np.isfinite(array).all():
                numbers = array.ravel().view(array.real.dtype)
                summaries.append(_summary(numbers, np.arange(len(numbers))))
                return array.shape
        return part

    return Sketch(digest(value, without_floats), summaries)


def _summary(numbers: NDArray[Any], positions: NDArray[Any]) -> list[float]:
    seeds = mix(positions.astype(np.uint64), 0)
    directions = (mix(seeds, index) / 2.0**63 - 1 for index in range(_PROJECTIONS))
    norm = np.hypot.reduce(numbers, initial=0.0)  # which cannot overflow
    return [float(norm), *(float((numbers * one).sum()) for one in directions)]


@functools.lru_cache(maxsize=32)
def _circuit_sketch(template: Template) -> Sketch:
    words: list[str] = []
    numbers: list[complex] = []
    _read(template.circuit, words, numbers)
    return _sketch((" ".join(words), np.array(numbers, dtype=complex)))


def _read(circuit: QuantumCircuit, words: list[str], numbers: list[complex]) -> None:
    """Take a circuit apart into its gates and wires, and the numbers in their parameters."""
    index = {bit: i for bits in (circuit.qubits, circuit.clbits) for i, bit in enumerate(bits)}
    words.append(f"({circuit.num_qubits} {circuit.num_clbits}")
    for instruction in circuit.data:
        wires = [index[bit] for bit in (*instruction.qubits, *instruction.clbits)]
        words.append(f"{wires}")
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
