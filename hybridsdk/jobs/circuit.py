"""The job that runs anyone's circuit, and its result."""

import functools
import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Barrier, Delay

from hybridsdk.arrays import Bits, Floats, flag, real_array, whole_number
from hybridsdk.jobs.base import Job, Result
from hybridsdk.jobs.circuits.binding import Binding
from hybridsdk.jobs.circuits.deferral import deferred
from hybridsdk.jobs.circuits.normal_form import Step, assembled, keeping
from hybridsdk.jobs.circuits.observables import Observables
from hybridsdk.jobs.kernel import BlocksLike, checked_blocks
from hybridsdk.jobs.template import Template


@dataclass(frozen=True, eq=False)
class CircuitResult(Result):
    """What a `CircuitJob` measured at each row of values.

    Attributes
    ----------
    counts : list of dict or None
        For each row, how often each outcome came up. The keys are Qiskit's: clbit 0 is last, and
        a space parts the registers. None if the job has observables.
    bits : ndarray of shape (rows, shots, clbits) or None
        The same shots, with clbit 0 first. Their order has no meaning.
    expectations : ndarray of shape (rows, observables) or None
        The mean of each observable, if the job has any.
    standard_error : ndarray of shape (rows, observables) or None
        Of each expectation, from its shots and those of the readout calibration. It leaves out a
        device's bias, and is zero if the expectations are exact.
    shots : int or None
        The shots that were asked for each circuit, or None if the result is exact.
    registers : tuple of int
        The sizes of the circuit's classical registers.
    """

    bits: Bits | None = field(default=None, repr=False)
    expectations: Floats | None = None
    standard_error: Floats | None = field(default=None, repr=False)
    shots: int | None = None
    registers: tuple[int, ...] = field(default=(), repr=False)

    @functools.cached_property
    def counts(self) -> list[dict[str, int]] | None:
        return None if self.bits is None else [_counts(row, self.registers) for row in self.bits]


class CircuitJob(Job[CircuitResult]):
    """Any Qiskit circuit at rows of parameter values, for its counts or for expectation values.

    Parameters
    ----------
    circuit : QuantumCircuit
        If it measures nothing, all its qubits are measured. It may measure or reset a qubit
        midway, at the cost of one more qubit each time, and may use `if_test` and `for_loop`.
    values : array-like of shape (rows, parameters), optional
        Values in the order of `circuit.parameters`. A single row may be a flat list. A data
        frame whose columns bear the parameters' names may have them in any order.
    shots : int, optional
        The shots for each row or, with observables, for each row and measurement setting. By
        default, expectations are exact where the backend can be; otherwise it takes its own
        default.
    observables : SparsePauliOp, Pauli, str or a list of them, optional
        Hermitian operators on the circuit's qubits. Terms that agree on every qubit that they
        share are measured together. The circuit's final measurements are left out. For a
        transpiled circuit, an operator of its width is on the device's qubits, as `apply_layout`
        gives it; a narrower one is on the original circuit's.
    seed : int, optional
        Fixes the shots on a simulator.
    mitigation : bool, optional
        Whether expectations are corrected for readout errors, which two more circuits measure.
        The default is True on a noisy backend. Counts are never corrected.
    blocks : int or list of lists of int, optional
        On a chip, the most copies to run side by side, or each copy's line of qubits. A circuit
        that was transpiled for the chip runs once, on its own qubits, unless this is given.

    Attributes
    ----------
    qubits : int
        The qubits that the job needs, which leaves out the circuit's idle ones.

    Examples
    --------
    >>> from qiskit.circuit import Parameter, QuantumCircuit
    >>> from hybridsdk import CircuitJob, Scheduler
    >>> circuit = QuantumCircuit(2)
    >>> _ = circuit.ry(Parameter("angle"), 0)
    >>> job = CircuitJob(circuit, [[0.0], [1.0]], observables=["IZ", "IX"])
    >>> Scheduler().run(job).expectations.round(3)
    array([[1.   , 0.   ],
           [0.54 , 0.841]])
    >>> Scheduler().run(CircuitJob(circuit, [3.141592653589793], shots=100)).counts
    [{'01': 100}]
    """

    kind = "gate"
    task = "circuit"

    body: Template
    """The circuit before its measurements, in normal form and on the qubits that it needs."""
    qubits: int
    readout: tuple[int | None, ...]
    """The qubit of the body that each clbit reads, if any."""
    registers: tuple[int, ...]
    layout: tuple[int, ...]
    """The number that each qubit of the body had in the user's circuit."""
    placed: bool
    """Whether the circuit was transpiled, so that those are a device's qubits."""
    values: Floats
    shots: int | None
    observables: Observables | None
    mitigation: bool | None
    blocks: BlocksLike

    def __init__(
        self,
        circuit: QuantumCircuit,
        values: ArrayLike | None = None,
        shots: int | None = None,
        observables: Any = None,
        seed: int | None = None,
        *,
        mitigation: bool | None = None,
        blocks: BlocksLike = None,
    ) -> None:
        if not isinstance(circuit, QuantumCircuit):
            raise TypeError(f"circuit must be a Qiskit QuantumCircuit, got {circuit!r}")
        mitigation = None if mitigation is None else flag("mitigation", mitigation)
        if mitigation and observables is None:
            raise ValueError("mitigation corrects expectations, so it needs observables")
        if observables is None:
            parts, measured = deferred(circuit)
            readout, registers = _readout(circuit, measured)
            wanted = {qubit for qubit in readout if qubit is not None}
        else:
            observables, readout, registers = Observables.of(observables, circuit), [], ()
            parts, _ = deferred(circuit, observables.turned)
            wanted = set(observables.support)
        busy = (step.qubits for step in parts if not isinstance(step.operation, Barrier | Delay))
        kept = sorted(wanted.union(*busy)) or [0]
        index = {qubit: place for place, qubit in enumerate(kept)}
        body = keeping(assembled(_moved(parts, index), len(kept)), circuit.parameters)
        super().__init__(
            seed,
            body=Template(body),
            qubits=len(kept),
            readout=tuple(None if qubit is None else index[qubit] for qubit in readout),
            registers=registers,
            layout=tuple(kept),
            placed=circuit.layout is not None and kept[-1] < circuit.num_qubits,
            values=_checked_values(values, [one.name for one in circuit.parameters]),
            shots=None if shots is None else whole_number("shots", shots),
            observables=None if observables is None else observables.on(kept),
            mitigation=mitigation,
            blocks=None if blocks is None else checked_blocks(blocks, len(kept)),
        )
        if body.num_parameters != circuit.num_parameters:
            raise ValueError("a gate's definition has a parameter that the circuit does not")
        binding_of(self.body).values(self.values)  # which refuses a row outside the domain

    @property
    def template(self) -> Template:
        """The body as backends run it, in the parameters `v[0]`, `v[1]` and so on."""
        return binding_of(self.body).template


@functools.lru_cache(maxsize=32)
def binding_of(body: Template) -> Binding:
    return Binding(body.circuit, list(body.circuit.parameters))


def _readout(
    circuit: QuantumCircuit, measured: dict[int, int]
) -> tuple[list[int | None], tuple[int, ...]]:
    """The qubit that each clbit reads, and the sizes of the registers."""
    if not measured:
        if not circuit.num_qubits:
            raise ValueError("the circuit has no qubits")
        layout = circuit.layout
        qubits = range(circuit.num_qubits) if layout is None else layout.final_index_layout()
        return list(qubits), (len(qubits),)
    registered = list(itertools.chain(*circuit.cregs)) == list(circuit.clbits)
    sizes = tuple(filter(None, map(len, circuit.cregs))) if registered else (circuit.num_clbits,)
    return [measured.get(clbit) for clbit in range(circuit.num_clbits)], sizes


def _moved(parts: list[Step], index: dict[int, int]) -> list[Step]:
    """The steps on the qubits that are kept. Only barriers and delays touch any others."""
    moved = []
    for operation, qubits, _ in parts:
        on = [index[qubit] for qubit in qubits if qubit in index]
        if on and isinstance(operation, Barrier):
            moved.append(Step(Barrier(len(on)), on))
        elif on or not qubits:
            moved.append(Step(operation, on))
    return moved


def _checked_values(values: Any, names: list[str]) -> Floats:
    parameters = len(names)
    if values is None:
        if parameters:
            raise ValueError(f"the circuit has {parameters} parameters, so it needs values")
        values = [[]]
    if any(isinstance(row, dict) for row in (values if isinstance(values, list) else [values])):
        raise TypeError("values must be rows in the order of circuit.parameters, not a dict")
    columns = [str(column) for column in getattr(values, "columns", ())]
    if columns and sorted(columns) == sorted(names):
        values = np.asarray(values)[:, [columns.index(name) for name in names]]
    if np.ndim(values) < 2:
        flat = np.ravel(values)
        values = flat[:, None] if parameters == 1 else flat[None]
    rows = real_array("values", values, 2)
    if rows.shape[1] != parameters:
        raise ValueError(
            f"the circuit has {parameters} parameters, but a row of values has {rows.shape[1]}"
        )
    return rows


def _counts(bits: Bits, registers: tuple[int, ...]) -> dict[str, int]:
    starts = np.cumsum(registers[:-1], dtype=int)
    letters = np.insert(bits + ord("0"), starts, ord(" "), axis=1)[:, ::-1]
    words = np.ascontiguousarray(letters).view(f"S{letters.shape[1]}")
    keys, counts = np.unique(words, return_counts=True)
    return dict(zip(keys.astype(str).tolist(), counts.tolist(), strict=True))
