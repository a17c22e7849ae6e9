"""A record of what was sent and received, in plain files that can be read without hybridsdk.

    submissions/NAME.json   a request and its raw answer, with paths to the files below
    circuits/NAME.qasm      OpenQASM 3, whose inputs are in the order of a row of values
    arrays/NAME.npy         an exact simulator's answer, such as states
    jobs/NAME.json          a job's own inputs
    backends/NAME.json      a backend's calibration and settings, and the library versions

Files are named by their content and never changed, so threads, processes and reruns can share one
folder.
"""

import functools
import hashlib
import io
import json
import platform
import re
import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from qiskit import qasm3
from qiskit.circuit import Gate, Parameter
from scipy import sparse

from hybridsdk.arrays import Bits
from hybridsdk.backends.interfaces import Backend
from hybridsdk.backends.requests import GateRequest, QuboRequest, Reads, Request, SampleRequest
from hybridsdk.backends.submissions import Submission
from hybridsdk.jobs.base import Job, Receipt
from hybridsdk.jobs.classical import Solution
from hybridsdk.jobs.template import Template

_LIBRARIES = ("hybridsdk", "qiskit", "qiskit-aer", "numpy", "scipy", "dimod")


class Recorder:
    """Writes down one job's submissions to one backend."""

    def __init__(self, folder: Path, backend: Backend, job: Job[Any]) -> None:
        self._folder = folder
        versions = {name: version(name) for name in _LIBRARIES}
        described = {
            "name": backend.name,
            "simulated": backend.capabilities.simulated,
            "versions": versions | {"python": platform.python_version()},
            **backend.describe(),
        }
        inputs = {"type": type(job).__name__, **vars(job)}
        # These are written first, so that a folder that cannot be written stops any spending.
        self._shared = {
            "backend": self._store("backends", backend.name, ".json", _json(described)),
            "job": self._store("jobs", job.task, ".json", _json(inputs)),
        }

    def write(self, submission: Submission, answer: Any, receipt: Receipt | None) -> None:
        """Write one submission. Free work has no receipt."""
        request, compiled = submission.request, submission.compiled
        entry = {"request": type(compiled).__name__, **self._sent(request, compiled)}
        if isinstance(answer, np.ndarray) and not isinstance(request, SampleRequest):
            np.save(file := io.BytesIO(), answer, allow_pickle=False)
            entry["answer"] = self._store("arrays", "answer", ".npy", file.getvalue())
        else:
            entry |= plain_answer(answer)
        if receipt is not None:
            entry |= vars(receipt)
        label = receipt.job_id if receipt else entry["request"]
        whole = self._shared | {"recorded": datetime.now(UTC)} | entry
        # A replay has the name of the first recording, which has the calibration of its day.
        self._store("submissions", label, ".json", _json(whole), named_by=_json(entry))

    def _sent(self, request: Request, compiled: Request) -> dict[str, Any]:
        if isinstance(compiled, QuboRequest):
            return {"matrix": sparse.coo_array(compiled.matrix), "seed": compiled.seed}
        if not (isinstance(request, GateRequest) and isinstance(compiled, GateRequest)):
            return {}
        sent = self._circuit(compiled) | {"before_compiling": self._circuit(request)}
        if isinstance(request, SampleRequest):
            sent |= {"shots": request.shots, "blocks": request.blocks}
        return sent

    def _circuit(self, request: GateRequest) -> dict[str, Any]:
        text, facts = _exported(request.template)
        path = self._store("circuits", "circuit", ".qasm", text.encode())
        return {"circuit": path, **facts, "values": request.values}

    def _store(
        self, kind: str, label: str, suffix: str, content: bytes, named_by: bytes | None = None
    ) -> str:
        """Write a file unless it is there already, and return its path within the record."""
        digest = hashlib.blake2b(named_by or content, digest_size=8).hexdigest()
        harmless = re.sub(r"[^A-Za-z0-9_-]", "-", label)[:80]  # It may be a provider's text.
        relative = f"{kind}/{harmless}-{digest}{suffix}"
        path = self._folder / relative
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{uuid.uuid4().hex}")
            partial.write_bytes(content)
            partial.replace(path)
        return relative


def plain_answer(answer: Any) -> dict[str, Any]:
    """A backend's answer as JSON data. Counts are keyed as in Qiskit, with clbit 0 last."""
    match answer:
        case Reads():
            return {"reads": answer.bits.tolist(), "chain_breaks": _plain(answer.chain_breaks)}
        case Solution():
            return {"x": _plain(answer.x), "converged": bool(answer.converged)}
        case np.ndarray() if answer.ndim == 3 and answer.dtype == np.uint8:
            return {"counts": [_counts(row) for row in answer]}
        case _:
            return {"answer": _plain(answer)}


def _counts(shots: Bits) -> dict[str, int]:
    digits = np.ascontiguousarray(shots[:, ::-1]) + np.uint8(ord("0"))
    keys, counts = np.unique(digits.view(f"S{shots.shape[1]}"), return_counts=True)
    return dict(zip(keys.astype(str).tolist(), counts.tolist(), strict=True))


@functools.lru_cache(maxsize=32)
def _exported(template: Template) -> tuple[str, dict[str, Any]]:
    """A circuit in OpenQASM 3, and what a reader would want to know of it."""
    circuit = template.circuit
    # Qiskit orders inputs by name when it reads them, so these names keep the columns' order.
    digits = len(str(circuit.num_parameters))
    inputs = [Parameter(f"p{column:0{digits}}") for column in range(circuit.num_parameters)]
    index = {qubit: i for i, qubit in enumerate(circuit.qubits)}
    steps = [step for step in circuit.data if step.name != "barrier"]
    facts = {
        "parameters": [parameter.name for parameter in circuit.parameters],
        "qubits": sorted({index[qubit] for step in steps for qubit in step.qubits}),
        "depth": circuit.depth(),
        "two_qubit_gates": circuit.num_nonlocal_gates(),
    }
    # A provider's own gates may have no definition, and are then written by name alone.
    own = [step.operation for step in steps if not step.is_standard_gate()]
    basis = {"U"} | {op.name for op in own if isinstance(op, Gate) and op.definition is None}
    renamed = circuit.assign_parameters(inputs)
    return qasm3.dumps(renamed, basis_gates=sorted(basis), disable_constants=True), facts


def _json(content: dict[str, Any]) -> bytes:
    """One line for each key, which keeps a large file both small and easy to look through."""
    dump = functools.partial(json.dumps, default=_plain, skipkeys=True)
    lines = ",\n".join(f" {dump(key)}: {dump(value)}" for key, value in content.items())
    return f"{{\n{lines}\n}}\n".encode()


def _plain(value: Any) -> Any:
    """What JSON can hold of a value. Any other object could hold a secret, so it is only named."""
    match value:
        case None:
            return None
        case np.ndarray() | np.generic() if np.iscomplexobj(value):
            return {"real": value.real.tolist(), "imag": value.imag.tolist()}
        case np.ndarray() | np.generic():
            return value.tolist()
        case sparse.sparray():
            entries = value.tocoo()
            rows, columns = entries.row.tolist(), entries.col.tolist()
            return {"shape": value.shape, "rows": rows, "columns": columns, "data": entries.data}
        case datetime():
            return value.isoformat()
        case Template():
            return _exported(value)[0]
        case _:
            return type(value).__name__
