"""The `ibm` backend."""

import functools
import json
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from cachetools import LRUCache
from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from hybridsdk.plugin import (
    Billing,
    Bits,
    BudgetExceeded,
    ForkSafeLock,
    GateBackend,
    GateCapabilities,
    SampleRequest,
    Template,
    require_module,
    submit_and_wait,
)
from hybridsdk_ibm import rehearsal, sampler, usage
from hybridsdk_ibm.account import require_credentials
from hybridsdk_ibm.compiler import fit_circuit, require_fit
from hybridsdk_ibm.options import IbmOptions
from hybridsdk_ibm.queue import IbmQueue

_DESCRIBED = {"twirling", "randomizations", "dynamical_decoupling", "optimization_level"}
_measuring = ForkSafeLock()


class IbmBackend(GateBackend):
    """IBM Quantum's devices, and offline rehearsals of them.

    Parameters
    ----------
    target : str, optional
        A device such as ``"ibm_fez"``, or a snapshot to rehearse on, such as ``"fake_fez"``. By
        default it is the least busy of the devices whose shots are cheapest.
    **options
        The fields of `IbmOptions`, which ``hybridsdk backends ibm`` lists.

    Examples
    --------
    >>> IbmBackend("ibm_fez", twirling=True).name
    'ibm:ibm_fez'
    """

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
        """IBM's rule of thumb, with a snapshot's own delay. `qpu_seconds` gives the estimate."""
        delay = usage.rep_delay(self._device) if self._snapshot else usage.USUAL_REP_DELAY
        return Billing(
            metered=not self._snapshot,
            seconds_per_submission=usage.SUB_JOB_SECONDS,
            seconds_per_execution=delay + usage.LONG_CIRCUIT,
            price_per_second=self.options.price_per_second,
            missing_price=self._missing_price,
        )

    @functools.cached_property
    def capabilities(self) -> GateCapabilities:
        options, snapshot, target = self.options, self._snapshot, self._device.target
        return GateCapabilities(
            simulated=bool(snapshot),
            seeded=bool(snapshot),
            max_qubits=target.num_qubits,
            noisy=_is_noisy(target),
            max_rows=options.max_rows,
            max_executions=sampler.max_executions(options),
            target=target,
        )

    @property
    def queue(self) -> IbmQueue | None:
        return None if self._snapshot else self._remote

    def qpu_seconds(self, request: SampleRequest) -> float:
        """IBM's formula, with this device's repetition delay and this circuit's length."""
        executions = sampler.executions(request, self.options)
        return usage.job_seconds(executions, self._execution_seconds(request))

    def require_price(self) -> None:
        """Raise `BudgetExceeded` if the instance bills by use and no price is set."""
        if self._missing_price:
            raise BudgetExceeded(self._missing_price)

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
        measured: Bits = submit_and_wait(self, request)
        return measured

    def describe(self) -> dict[str, Any]:
        """The calibration that circuits were fitted to, and how they are run."""
        calibration = self._device.properties()
        return {
            "qiskit-ibm-runtime": version("qiskit-ibm-runtime"),
            "rep_delay": usage.rep_delay(self._device),
            "options": self.options.model_dump(include=_DESCRIBED),
            "calibration": calibration
            and json.loads(json.dumps(calibration.to_dict(), default=str)),
        }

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

    @property
    def _device(self) -> Any:
        if self._snapshot is None:
            return self._remote.device
        require_module("qiskit_ibm_runtime", "ibm")
        return rehearsal.snapshot_device(self._snapshot)

    @property
    def _missing_price(self) -> str:
        instance = self._remote.instance
        if instance is None or not instance.billed_by_use or self.options.price_per_second:
            return ""
        return (
            f"the IBM instance {instance.name!r} is on the {instance.plan} plan, which bills by "
            "use; set the ibm option price_per_second to what a QPU second costs you"
        )

    @functools.cached_property
    def _lengths(self) -> LRUCache[Template, float]:
        return LRUCache(32)

    def _execution_seconds(self, request: SampleRequest) -> float:
        """One shot's time. Dynamical decoupling adds none, since it only fills idle time."""
        device = self._device
        with _measuring:
            if request.template not in self._lengths:
                compiled = self._compiled(request)
                circuit = compiled.circuit
                if self.options.twirling:
                    circuit = sampler.twirled(compiled, self.options)
                self._lengths[request.template] = usage.circuit_seconds(circuit, device.target)
            return usage.rep_delay(device) + self._lengths[request.template]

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
