"""The conformance suite of gate backends: compiling and whole jobs, on top of the other checks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map

from hybridsdk.algorithms.hhl import hhl_circuit
from hybridsdk.algorithms.kernel.placement import Chip, best_lines
from hybridsdk.arrays import Floats
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.draws import split_measurements
from hybridsdk.backends.interfaces import GateBackend
from hybridsdk.jobs.circuit import CircuitJob
from hybridsdk.jobs.circuits.normal_form import unitary_form
from hybridsdk.jobs.hhl import HHLJob
from hybridsdk.jobs.kernel import KernelJob
from hybridsdk.testing import circuits, tolerance
from hybridsdk.testing.bench import Bench, require
from hybridsdk.testing.circuits import Case
from hybridsdk.testing.exact import ExactSuite
from hybridsdk.testing.sampling import (
    EXACT,
    FEW_SHOTS,
    SamplingSuite,
    compiled_case,
    require_qubits,
)

_ROWS = np.array([[0.3, 2.1], [0.35, 2.18], [2.9, 1.0], [3.3, 2.8]])
_MATRIX = np.array([[1, -1 / 3], [-1 / 3, 1]])  # a clock of two qubits holds its eigenvalues
_DEEPEST = 0.6  # the declared loss beyond which no signal of HHL's is left to check


class GateSuite(ExactSuite, SamplingSuite):
    """Checks a `GateBackend` against Qiskit's `Statevector`.

    It checks limits up to 10 qubits, 320 rows and 20,000 shots, or 4,000 on a metered backend. A
    noisy backend may return junk in the share of shots that the compiled circuit would lose at
    three times the error rates of its `target`, up to 45%.

    Attributes
    ----------
    shots : int, default=2000
        The shots of each row whose outcome is random. More find smaller faults.
    noise : float, default=0.2
        The share of shots that may be junk, on a noisy backend that declares no error rates.

    Examples
    --------
    >>> import pytest
    >>> from hybridsdk.testing import GateSuite
    >>> from hybridsdk_aer import AerBackend
    >>> class TestMine(GateSuite):
    ...     @pytest.fixture
    ...     def backend(self):
    ...         return AerBackend()
    """

    interface = GateBackend
    declares = GateCapabilities

    def test_compile_keeps_the_meaning(self, bench: Bench) -> None:
        case = circuits.many_gates(4).measured()
        compiled = compiled_case(bench, case)
        require(
            np.allclose(case.on(compiled).chances(), case.chances(), rtol=0, atol=EXACT),
            "compile() gave a circuit with other outcomes (by the definitions of its gates)",
        )

    def test_compile_gives_declared_gates(self, bench: Bench) -> None:
        target, basis = bench.backend.capabilities.target, bench.backend.capabilities.basis_gates
        if target is None and basis is None:
            pytest.skip("it declares neither a target nor basis_gates")
        compiled = compiled_case(bench, circuits.many_gates(1).measured())
        for one in split_measurements(compiled)[0].data:
            qubits = tuple(compiled.find_bit(qubit).index for qubit in one.qubits)
            require(
                target.instruction_supported(one.name, qubits) if target else one.name in basis,
                f"compile() left {one.name} on qubits {qubits}, which it does not declare",
            )

    def test_blocks_run_on_their_qubits(self, bench: Bench) -> None:
        chip = Chip.of(bench.backend.capabilities.target)
        if chip is None or not (lines := best_lines(chip, 2, 1)[:2]):
            pytest.skip("it declares no target with coupled qubits")
        blocks = lines[::-1]  # not where a transpiler would put them unasked
        qubits, case = sum(blocks, ()), circuits.flips([[1, 0, 0, 0][: 2 * len(blocks)]])
        for first in range(0, len(qubits), 2):
            case.circuit.cx(first, first + 1)
        readout = split_measurements(compiled_case(bench, case.measured(), blocks))[1]
        require(
            readout == dict(enumerate(qubits)),
            f"compile() was given the qubits {qubits}, and measures {tuple(readout.values())}",
        )
        self._sample(bench, case.measured(), FEW_SHOTS, f"running on qubits {blocks}", blocks)

    def test_circuit_job(self, bench: Bench) -> None:
        case = circuits.as_users_build()
        job = CircuitJob(case.circuit, case.values, self.shots // 2, blocks=1)
        require_qubits(bench, job.qubits)
        noise = self._noise(bench, Case(unitary_form(case.circuit), case.values).measured())
        bits = _plain(bench).run(job).bits
        assert bits is not None
        counts, expected = circuits.count_outcomes(bits), np.abs(case.states()) ** 2
        require(
            not tolerance.strays(counts, self.shots // 2, expected, noise).any(),
            f"a CircuitJob counted {counts.tolist()}, with chances {expected.round(2).tolist()}",
        )

    def test_exact_jobs(self, bench: Bench) -> None:
        job = HHLJob(_MATRIX, [1, -2], tolerance=1e-3)
        require_qubits(bench, hhl_circuit(job).num_qubits, "exact_qubits")
        bench = bench.altered(capabilities=replace(bench.backend.capabilities, shortcuts=()))
        error = np.abs(bench.run(KernelJob("zz", _ROWS)).matrix - _kernel()).max()
        require(error < 10 * EXACT, f"an exact kernel is off by {error:.2g}")
        x = np.linalg.solve(job.A, job.b)
        error = np.linalg.norm(bench.run(job).x - x) / np.linalg.norm(x)
        require(error < 1e-3, f"an exact HHL solution is off by {error:.2g}")

    def test_sampled_kernel_job(self, bench: Bench) -> None:
        noise = self._noise(bench, _overlap())
        raw: dict[str, Any] = {"estimator": "overlap", "mitigation": False, "blocks": 1}
        job = KernelJob("zz", _ROWS[:1], _ROWS[1:], shots=self.shots, diagnosis=False, **raw)
        matrix, expected = _plain(bench).run(job).matrix, _kernel()[:1, 1:]
        counts = np.rint(matrix * self.shots).astype(int)
        require(
            not tolerance.strays(counts, self.shots, expected, noise).any(),
            f"a kernel at {self.shots:,} shots is {matrix.round(3)}, not {expected.round(3)}",
        )

    def test_packed_and_mitigated_kernel_job(self, bench: Bench) -> None:
        job = KernelJob("zz", _ROWS[:1], _ROWS[1:2], shots=self.shots // 2, estimator="pauli")
        noise, result = self._noise(bench, _overlap()), _plain(bench).run(job)
        assert result.standard_error is not None
        allowed = tolerance.standard_errors_allowed(1) * result.standard_error.item() + noise
        require(
            abs((entry := result.matrix.item()) - (expected := _kernel()[0, 1])) <= allowed,
            f"a kernel entry from Pauli settings is {entry:.3f}, not {expected:.3f} "
            f"to within {allowed:.3f}",
        )

    def test_sampled_hhl_job(self, bench: Bench) -> None:
        clock: dict[str, Any] = {"textbook": True, "clock_qubits": 2, "time": 3 * np.pi / 4}
        job = HHLJob(_MATRIX, [1, -2], np.inf, shots=4 * self.shots, **clock)
        require_qubits(bench, hhl_circuit(job).num_qubits + 1)  # one more is its reference
        loss = self._loss(bench, Case(hhl_circuit(job), np.empty((1, 0))).measured())
        if loss > _DEEPEST:
            pytest.skip(f"by its declared error rates, {loss:.0%} of HHL's shots would be junk")
        result, x = _plain(bench).run(job), np.linalg.solve(job.A, job.b)
        assert result.standard_error is not None
        allowed = tolerance.standard_errors_allowed(len(x)) * result.standard_error
        allowed += self._allowance(bench, loss) * np.linalg.norm(x)
        require(
            (np.abs(result.x - x) <= allowed).all(),
            f"HHL at {job.shots:,} shots gives {result.x}, not {x} to within {allowed.round(2)}",
        )


def _plain(bench: Bench) -> Bench:
    """The backend with nothing but `sample`, so that a job's shots really come from there."""
    declared = replace(bench.backend.capabilities, exact_qubits=0, ideal=False, shortcuts=())
    return bench.altered(capabilities=declared)


def _overlap() -> Case:
    """The circuit of one kernel entry, for its noise."""
    first, second = (zz_feature_map(2, reps=2, parameter_prefix=prefix) for prefix in "xy")
    return Case(first.compose(second.inverse()), np.empty((0, 4))).measured()


def _kernel() -> Floats:
    states = Case(zz_feature_map(2, reps=2), _ROWS).states()
    return np.abs(states.conj() @ states.T) ** 2
