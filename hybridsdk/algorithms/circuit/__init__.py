"""Runs a user's circuit, for its counts or for expectation values."""

import functools

import numpy as np
from qiskit.circuit import Barrier, Delay

from hybridsdk.algorithms.circuit.exact import exact_expectations
from hybridsdk.algorithms.circuit.sampled import measured_bits, measured_expectations
from hybridsdk.algorithms.kernel.design import Design
from hybridsdk.algorithms.kernel.placement import Chip
from hybridsdk.algorithms.protocol import Algorithm
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.shortcuts import PauliShortcut
from hybridsdk.errors import Unsuitable
from hybridsdk.jobs.circuit import CircuitJob, CircuitResult, binding_of
from hybridsdk.jobs.circuits.normal_form import assembled, keeping, steps
from hybridsdk.jobs.template import Template


def run_circuit(job: CircuitJob, capabilities: GateCapabilities) -> Algorithm[CircuitResult]:
    if job.qubits > capabilities.max_qubits:
        raise Unsuitable(
            f"takes at most {capabilities.max_qubits} qubits, and the job has {job.qubits}"
        )
    if capabilities.target is None or "delay" not in capabilities.target:
        job = job.replace(body=_untimed(job.body))
    values = binding_of(job.body).values(job.values)
    narrow = job.qubits <= capabilities.exact_qubits
    exact = job.shots is None and (narrow or PauliShortcut in capabilities.shortcuts)
    if exact and job.observables is not None:
        strings, weights = job.observables.strings, job.observables.weights
        means = (
            yield from exact_expectations(job.template, values, strings, capabilities)
        ) @ weights
        return CircuitResult(expectations=means, standard_error=np.zeros_like(means))

    design = _design(job, capabilities)
    if job.observables is None:
        bits = yield from measured_bits(design, values, job.readout)
        return CircuitResult(bits, shots=design.shots, registers=job.registers)
    means, errors = yield from measured_expectations(design, values, job.observables)
    return CircuitResult(expectations=means, standard_error=errors, shots=design.shots)


def _design(job: CircuitJob, capabilities: GateCapabilities) -> Design:
    """A circuit that was transpiled for this chip stays where it was put."""
    modelled = capabilities.simulated and capabilities.noisy and capabilities.target is None
    if modelled and job.blocks is None and job.layout != tuple(range(job.qubits)):
        # A noise model refers to qubits by their numbers before idle ones were removed.
        return Design.sampling(job.replace(blocks=(job.layout,)), capabilities)
    chip = Chip.of(capabilities.target) if job.placed and job.blocks is None else None
    if chip is None or not _fits(job.body, job.layout, chip):
        return Design.sampling(job, capabilities)
    return Design(job, capabilities, job.shots or capabilities.default_shots, (job.layout,))


def _fits(body: Template, layout: tuple[int, ...], chip: Chip) -> bool:
    """Whether every qubit works, and every gate is on one qubit or on two that are coupled."""
    gates = (one for one in steps(body.circuit, layout) if not isinstance(one.operation, Barrier))
    places = {tuple(gate.qubits) for gate in gates} | {(qubit,) for qubit in layout}
    return all(len(place) <= 2 and chip.joins(place) for place in places)


@functools.lru_cache(maxsize=32)
def _untimed(body: Template) -> Template:
    """Without barriers and delays, which mean something only on a device that keeps time."""
    circuit = body.circuit
    if not circuit.count_ops().keys() & {"barrier", "delay"}:
        return body
    gates = (step for step in steps(circuit) if not isinstance(step.operation, Barrier | Delay))
    return Template(keeping(assembled(gates, circuit.num_qubits), circuit.parameters))
