"""The `ibm` backend."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from qiskit import QiskitError, QuantumCircuit
from qiskit.transpiler import Target

from hybridsdk.plugin import (
    Billing,
    Bits,
    GateBackend,
    GateCapabilities,
    SampleRequest,
    Template,
    require_module,
)
from hybridsdk_ibm import rehearsal
from hybridsdk_ibm.account import require_credentials
from hybridsdk_ibm.compiler import fit_circuit, require_fit
from hybridsdk_ibm.options import IbmOptions
from hybridsdk_ibm.queue import IbmQueue

# IBM's rule of thumb. An execution is a pause of 250 microseconds and a circuit of up to 100.
_SECONDS_A_JOB = 2.0
_SECONDS_AN_EXECUTION = 0.00035
_PAUSE = 0.00025


class IbmBackend(GateBackend):
    """`ibm` is the least busy device, `ibm:ibm_fez` a named one, `ibm:fake_fez` its rehearsal."""

    plugin = "ibm"
    takes_target = True
    Options = IbmOptions
    options: IbmOptions

    def check(self) -> None:
        require_module("qiskit_ibm_runtime", "ibm")
        if self._snapshot:
            rehearsal.snapshot_class(self._snapshot)
        else:
            require_credentials(self.options.account)

    @property
    def billing(self) -> Billing:
        return Billing(
            metered=not self._snapshot,
            seconds_per_submission=_SECONDS_A_JOB,
            seconds_per_execution=_SECONDS_AN_EXECUTION,
            price_per_second=self.options.price_per_second,
        )

    @functools.cached_property
    def capabilities(self) -> GateCapabilities:
        self.check()
        snapshot = self._snapshot
        target = rehearsal.snapshot_target(snapshot) if snapshot else self._remote.device.target
        return GateCapabilities(
            simulated=bool(snapshot),
            seeded=bool(snapshot),
            max_qubits=target.num_qubits,
            noisy=_is_noisy(target),
            max_rows=self.options.max_rows,
            max_executions=self.options.max_executions,
            target=target,
        )

    @property
    def queue(self) -> IbmQueue | None:
        return None if self._snapshot else self._remote

    def qpu_seconds(self, request: SampleRequest) -> float:
        duration = self._duration(request.circuit)
        return _SECONDS_A_JOB + request.executions * max(_SECONDS_AN_EXECUTION, _PAUSE + duration)

    def compile(self, circuit: QuantumCircuit, qubits: Sequence[int] | None) -> QuantumCircuit:
        target = self.capabilities.target
        fitted = fit_circuit(circuit, target, qubits, self.options.optimization_level)
        require_fit(fitted, target, self.options.max_two_qubit_gates)
        return fitted

    def sample(self, request: SampleRequest) -> Bits:
        """The scheduler uses `queue` for a real device. Called directly, this keeps no journal."""
        request = self._compiled(request)
        if self._snapshot:
            return rehearsal.snapshot_simulator(self._snapshot).sample(request)
        return self._remote.run(request)

    def close(self) -> None:
        self._remote.close()

    def __getstate__(self) -> dict[str, Any]:
        """The name and options. The credentials stay behind, with the connection."""
        return {"plugin": self.plugin, "target": self.target, "options": self.options}

    @property
    def _snapshot(self) -> str | None:
        return self.target if (self.target or "").startswith(rehearsal.PREFIX) else None

    @functools.cached_property
    def _remote(self) -> IbmQueue:
        return IbmQueue(self)

    def _duration(self, circuit: QuantumCircuit) -> float:
        """In seconds; 0 if the circuit is not compiled, or the device gives no timings."""
        if circuit.layout is not None:
            with contextlib.suppress(QiskitError):
                return float(circuit.estimate_duration(self.capabilities.target))
        return 0.0

    def _compiled(self, request: SampleRequest) -> SampleRequest:
        """The request, compiled if the caller has not done so."""
        if request.circuit.layout is not None:
            return request
        qubits = None if request.blocks is None else sum(request.blocks, ())
        circuit = self.compile(request.circuit, qubits)
        kept = [parameter in circuit.parameters for parameter in request.circuit.parameters]
        return replace(request, template=Template(circuit), values=request.values[:, kept])


def _is_noisy(target: Target) -> bool:
    """Whether the calibration reports an error or a finite lifetime anywhere."""
    errors = (one and one.error for places in target.values() for one in places.values())
    return any(errors) or any(qubit.t1 or qubit.t2 for qubit in target.qubit_properties or ())
