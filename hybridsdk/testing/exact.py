"""The checks on what a gate backend may compute exactly: states, and the shortcuts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from hybridsdk.algorithms.hhl import hhl_circuit
from hybridsdk.arrays import Floats
from hybridsdk.backends.bloch import bloch_vectors
from hybridsdk.backends.qaoa import QaoaShortcut
from hybridsdk.backends.requests import Shortcut, StateRequest
from hybridsdk.backends.shortcuts import (
    BlochShortcut,
    ChainShortcut,
    GradientShortcut,
    HHLShortcut,
    KernelShortcut,
    PauliShortcut,
)
from hybridsdk.jobs.hhl import HHLJob
from hybridsdk.jobs.template import Template
from hybridsdk.testing import circuits, tolerance
from hybridsdk.testing.bench import Bench, require
from hybridsdk.testing.circuits import Case, mirrored
from hybridsdk.testing.common import Suite
from hybridsdk.testing.sampling import EXACT, require_qubits

_KERNEL_SHORTCUTS = KernelShortcut, BlochShortcut, PauliShortcut, GradientShortcut


class ExactSuite(Suite):
    """Each check skips unless the backend declares the ability."""

    def test_abilities_agree(self, bench: Bench) -> None:
        declared = bench.backend.capabilities
        require(declared.exact_qubits <= declared.max_qubits, "exact_qubits is over max_qubits")
        require(not (declared.ideal and declared.noisy), "it cannot be both ideal and noisy")
        unknown = set(declared.shortcuts) - {
            ChainShortcut,
            HHLShortcut,
            QaoaShortcut,
            *_KERNEL_SHORTCUTS,
        }
        require(not unknown, f"it declares shortcuts that no job asks for: {unknown}")

    def test_states(self, bench: Bench) -> None:
        for case in (circuits.fixed_flips([0]), circuits.many_gates(4)):
            require_qubits(bench, case.circuit.num_qubits, "exact_qubits")
            states = bench.send(StateRequest(Template(case.circuit), case.values))
            if not np.allclose(states, expected := case.states(), rtol=0, atol=EXACT):
                pytest.fail(f"states() is wrong: {_state_fault(states, expected)}", pytrace=False)

    def test_hhl_shortcut(self, bench: Bench) -> None:
        if HHLShortcut not in bench.backend.capabilities.shortcuts:
            pytest.skip("it declares no HHLShortcut")
        for matrix in (np.array([[2, 0.5j], [-0.5j, 1]]), np.array([[2, 0.7], [-0.2, 1]])):
            # So coarse a clock is far from the solution, which a shortcut must not improve on.
            job = HHLJob(matrix, [1, -2], np.inf, textbook=True, clock_qubits=3)
            require(
                np.allclose(x := bench.run(job).x, plain := _circuit_x(job), rtol=0, atol=EXACT),
                f"run(HHLShortcut) leads to x = {x}, and the circuit that it stands for to {plain}",
            )

    def test_matrix_product_shortcut(self, bench: Bench) -> None:
        if ChainShortcut not in bench.backend.capabilities.shortcuts:
            pytest.skip("it declares no ChainShortcut")
        case = circuits.many_gates(4)
        products = bench.send(ChainShortcut(Template(case.circuit), case.values))
        ends = products[:, 0, 0], products[:, 2, :, :, 0]
        states = np.einsum("rai,ribj,rjc->rcba", ends[0], products[:, 1], ends[1]).reshape(-1, 8)
        overlaps = np.abs(np.einsum("ra,ra->r", states, case.states().conj()))
        require(
            np.allclose(overlaps, 1, rtol=0, atol=EXACT),
            f"run(ChainShortcut) is wrong: {_state_fault(states, case.states())}",
        )

    def test_kernel_shortcuts(self, bench: Bench) -> None:
        if not (declared := set(bench.backend.capabilities.shortcuts) & set(_KERNEL_SHORTCUTS)):
            pytest.skip("it declares no shortcut for kernels")
        for request, expected in _shortcut_answers(circuits.many_gates(4)):
            if (kind := type(request)) in declared:
                error = np.abs(bench.send(request) - expected).max()
                require(error < 10 * EXACT, f"run({kind.__name__}) is off by {error:.2g}")

    def test_qaoa_shortcut(self, bench: Bench) -> None:
        if QaoaShortcut not in bench.backend.capabilities.shortcuts:
            pytest.skip("it declares no QaoaShortcut")
        fields, couplings = np.array([0.9, -0.4, 0.2]), np.diag([0.7, -0.5], 1)
        request = QaoaShortcut(
            fields, couplings, np.array([0.4, 0.8]), np.array([-0.6, -0.3]), 4096, 0
        )
        counts = np.bincount(bench.send(request) @ 2 ** np.arange(3), minlength=8)
        require(
            not tolerance.strays(counts, request.shots, _qaoa_chances(request), 0.0).any(),
            "run(QaoaShortcut) does not sample its circuit: check signs, and that qubit 0 is first",
        )


def _qaoa_chances(request: QaoaShortcut) -> Floats:
    circuit = QuantumCircuit(len(request.fields))
    circuit.h(circuit.qubits)
    for gamma, beta in zip(request.gammas, request.betas, strict=True):
        for qubit, field in enumerate(request.fields):
            circuit.rz(2 * gamma * field, qubit)
        for first, second in np.argwhere(request.couplings):
            circuit.rzz(2 * gamma * request.couplings[first, second], first, second)
        circuit.rx(2 * beta, circuit.qubits)
    chances: Floats = Statevector(circuit).probabilities()
    return chances


def _shortcut_answers(case: Case) -> Iterator[tuple[Shortcut, Floats]]:
    """Each of the kernels' shortcuts, with its answer from Qiskit's states."""

    def exact(values: Floats, reduced: bool) -> Floats:
        states = np.array([Statevector(case.circuit.assign_parameters(row)) for row in values])
        return bloch_vectors(states) if reduced else np.abs(states.conj() @ states.T) ** 2

    template, values, step = Template(case.circuit), case.values, 1e-6
    yield KernelShortcut(template, values), exact(values, False)
    yield KernelShortcut(template, values, 1), exact(values, False)[:1, 1:]
    yield BlochShortcut(template, values), exact(values, True)
    letters = np.kron(np.eye(case.circuit.num_qubits), [[1], [2], [3]]).astype(np.uint8)
    yield PauliShortcut(template, values, letters), exact(values, True)
    for reduced in (False, True):
        weights = np.random.default_rng(0).normal(size=exact(values, reduced).shape)
        shifts = step * np.eye(values.size).reshape(-1, *values.shape)
        rises = [exact(values + one, reduced) - exact(values - one, reduced) for one in shifts]
        gradient = np.tensordot(rises, weights).reshape(values.shape) / (2 * step)
        yield GradientShortcut(template, values, weights, reduced), gradient


def _circuit_x(job: HHLJob) -> Any:
    circuit = hhl_circuit(job)
    return Statevector(circuit).data[circuit.metadata["indices"]] * circuit.metadata["scale"]


def _state_fault(states: Any, expected: Any) -> str:
    guesses = {
        "the global phase is off; multiply by exp(1j * circuit.global_phase), once bound": expected,
        "the qubits are reversed; qubit 0 is the lowest bit of an index": mirrored(expected),
        "the states are conjugated; check the signs of rotations": expected.conj(),
    }
    for guess, meant in guesses.items():
        if (np.abs(np.einsum("ra,ra->r", states, meant.conj())) > 1 - EXACT).all():
            return guess
    return f"an amplitude differs from Qiskit's by {np.abs(states - expected).max():.2g}"
