"""The conformance suite of gate backends."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector

from hybridsdk.algorithms.hhl import hhl_circuit
from hybridsdk.algorithms.kernel.placement import Chip, best_lines
from hybridsdk.arrays import Floats, Indices, Seeds
from hybridsdk.backends.bloch import bloch_vectors
from hybridsdk.backends.capabilities import GateCapabilities
from hybridsdk.backends.checks import checked_compilation
from hybridsdk.backends.draws import split_measurements
from hybridsdk.backends.interfaces import GateBackend
from hybridsdk.backends.qaoa import QaoaShortcut
from hybridsdk.backends.requests import Blocks, SampleRequest, Shortcut, StateRequest
from hybridsdk.backends.shortcuts import (
    BlochShortcut,
    ChainShortcut,
    GradientShortcut,
    HHLShortcut,
    KernelShortcut,
    PauliShortcut,
)
from hybridsdk.jobs.circuit import CircuitJob
from hybridsdk.jobs.circuits.normal_form import unitary_form
from hybridsdk.jobs.hhl import HHLJob
from hybridsdk.jobs.kernel import KernelJob
from hybridsdk.jobs.template import Template
from hybridsdk.seeds import mix
from hybridsdk.testing import circuits, tolerance
from hybridsdk.testing.bench import Bench, require
from hybridsdk.testing.circuits import Case, mirrored
from hybridsdk.testing.queue import QueueSuite

_KERNEL_SHORTCUTS = KernelShortcut, BlochShortcut, PauliShortcut, GradientShortcut
_EXACT = 1e-5  # which single precision meets
_FEW_SHOTS = 128  # enough where each row has one right outcome
_ROWS = np.array([[0.3, 2.1], [0.35, 2.18], [2.9, 1.0], [3.3, 2.8]])
_MATRIX = np.array([[1, -1 / 3], [-1 / 3, 1]])  # a clock of two qubits holds its eigenvalues
_DEEPEST = 0.6  # the declared loss beyond which no signal of HHL's is left to check


class GateSuite(QueueSuite):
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

    shots: ClassVar[int] = 2000
    noise: ClassVar[float] = 0.2

    def _exercise(self, bench: Bench) -> None:
        case = circuits.flips([[1, 0], [0, 0]]).measured()
        self._sample(bench, case, _FEW_SHOTS, "flipping qubit 0 in the first of two rows")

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

    def test_bit_order(self, bench: Bench) -> None:
        case = circuits.flips([[1, 0, 0], [1, 1, 0], [0, 1, 0]]).measured()
        self._sample(bench, case, _FEW_SHOTS, "flipping the qubits 0; 0 and 1; 1")

    def test_measurements_go_to_their_clbits(self, bench: Bench) -> None:
        doing = "measuring qubit 2 into clbit 0 and qubit 0 into clbit 1"
        self._sample(bench, circuits.crossed_readout(), _FEW_SHOTS, doing)

    def test_parameter_order(self, bench: Bench) -> None:
        doing = "binding each row's values in the order of circuit.parameters"
        self._sample(bench, circuits.shuffled_parameters().measured(), _FEW_SHOTS, doing)

    def test_gates(self, bench: Bench) -> None:
        doing = "running many kinds of gate (check signs, half angles and which qubit controls)"
        self._sample(bench, circuits.many_gates(4).measured(), self.shots, doing)

    def test_every_standard_gate(self, bench: Bench) -> None:
        case = circuits.standard_gates().measured()
        require(
            np.allclose(case.on(_compiled(bench, case)).chances(), case.chances(), 0, _EXACT),
            "compile() changed the outcomes of a circuit with each of Qiskit's standard gates",
        )
        if not bench.backend.capabilities.noisy:  # or nothing would be left of so deep a circuit
            self._sample(bench, case, self.shots, "running each of Qiskit's standard gates")

    def test_circuit_job(self, bench: Bench) -> None:
        case = circuits.as_users_build()
        job = CircuitJob(case.circuit, case.values, self.shots // 2, blocks=1)
        _require_qubits(bench, job.qubits)
        noise = self._noise(bench, Case(unitary_form(case.circuit), case.values).measured())
        bits = _plain(bench).run(job).bits
        assert bits is not None
        counts, expected = circuits.count_outcomes(bits), np.abs(case.states()) ** 2
        require(
            not tolerance.strays(counts, self.shots // 2, expected, noise).any(),
            f"a CircuitJob counted {counts.tolist()}, with chances {expected.round(2).tolist()}",
        )

    def test_one_shot_of_an_empty_circuit(self, bench: Bench) -> None:
        self._sample(bench, circuits.fixed_flips([0]).measured(), 1, "only measuring one qubit")

    def test_rows_are_independent(self, bench: Bench) -> None:
        counts = self._sample(bench, circuits.coins(8).measured(), _FEW_SHOTS, "tossing coins")
        require(
            (counts != counts[0]).any(),
            "eight equal rows got the very same shots: use each row's own seed in request.seeds",
        )

    def test_seeds(self, bench: Bench) -> None:
        if not bench.backend.capabilities.seeded:
            pytest.skip("it declares seeded=False")
        case, seeds = circuits.coins(8).measured(), _seeds(8)
        first, again, other, backwards = (
            _counts(bench, case, _FEW_SHOTS, each)
            for each in (seeds, seeds, mix(seeds, 1), seeds[::-1])
        )
        advice = "seed each row with its entry of request.seeds, or declare seeded=False"
        require(np.array_equal(again, first), f"equal seeds gave other shots: {advice}")
        require(not np.array_equal(other, first), f"other seeds gave the same shots: {advice}")
        require(np.array_equal(backwards[::-1], first), f"a row's place sets its shots: {advice}")

    def test_shot_limit(self, bench: Bench) -> None:
        # The scheduler splits what is over a declared limit, so a refusal means a wrong limit.
        shots = 2 * self.shots if bench.backend.billing.metered else 20_000
        self._sample(bench, circuits.coins(1).measured(), shots, f"taking {shots:,} shots")

    def test_row_limit(self, bench: Bench) -> None:
        rows = min(320, 2 * (bench.backend.capabilities.max_rows or 320))
        bits = np.random.default_rng(0).integers(2, size=(rows, 1))
        case = circuits.flips(bits.tolist()).measured()
        right = np.take_along_axis(_counts(bench, case, 1), bits, axis=1).sum(keepdims=True)
        require(
            not tolerance.strays(right, rows, np.ones(1), self._noise(bench, case)).any(),
            f"only {right.item()} of {rows} rows came back right: keep them in the order given",
        )

    def test_qubit_limit(self, bench: Bench) -> None:
        # Wider circuits take a simulator too long. Ten qubits still fill more than a byte.
        bits = [1, 1, 0, 1, 0, 0, 0, 1, 0, 1][: bench.backend.capabilities.max_qubits]
        case = circuits.fixed_flips(bits).measured()
        ones = _counts(bench, case, _FEW_SHOTS) @ _bit_table(len(bits))
        wrong = tolerance.strays(ones, _FEW_SHOTS, np.array([bits]), self._noise(bench, case))
        require(not wrong.any(), f"of {len(bits)} qubits, {np.flatnonzero(wrong)} read wrongly")

    def test_compile_keeps_the_meaning(self, bench: Bench) -> None:
        case = circuits.many_gates(4).measured()
        compiled = _compiled(bench, case)
        require(
            np.allclose(case.on(compiled).chances(), case.chances(), rtol=0, atol=_EXACT),
            "compile() gave a circuit with other outcomes (by the definitions of its gates)",
        )

    def test_compile_gives_declared_gates(self, bench: Bench) -> None:
        target, basis = bench.backend.capabilities.target, bench.backend.capabilities.basis_gates
        if target is None and basis is None:
            pytest.skip("it declares neither a target nor basis_gates")
        compiled = _compiled(bench, circuits.many_gates(1).measured())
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
        readout = split_measurements(_compiled(bench, case.measured(), blocks))[1]
        require(
            readout == dict(enumerate(qubits)),
            f"compile() was given the qubits {qubits}, and measures {tuple(readout.values())}",
        )
        self._sample(bench, case.measured(), _FEW_SHOTS, f"running on qubits {blocks}", blocks)

    def test_states(self, bench: Bench) -> None:
        for case in (circuits.fixed_flips([0]), circuits.many_gates(4)):
            _require_qubits(bench, case.circuit.num_qubits, "exact_qubits")
            states = bench.send(StateRequest(Template(case.circuit), case.values))
            if not np.allclose(states, expected := case.states(), rtol=0, atol=_EXACT):
                pytest.fail(f"states() is wrong: {_state_fault(states, expected)}", pytrace=False)

    def test_hhl_shortcut(self, bench: Bench) -> None:
        if HHLShortcut not in bench.backend.capabilities.shortcuts:
            pytest.skip("it declares no HHLShortcut")
        for matrix in (np.array([[2, 0.5j], [-0.5j, 1]]), np.array([[2, 0.7], [-0.2, 1]])):
            # So coarse a clock is far from the solution, which a shortcut must not improve on.
            job = HHLJob(matrix, [1, -2], np.inf, textbook=True, clock_qubits=3)
            require(
                np.allclose(x := bench.run(job).x, plain := _circuit_x(job), rtol=0, atol=_EXACT),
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
            np.allclose(overlaps, 1, rtol=0, atol=_EXACT),
            f"run(ChainShortcut) is wrong: {_state_fault(states, case.states())}",
        )

    def test_kernel_shortcuts(self, bench: Bench) -> None:
        if not (declared := set(bench.backend.capabilities.shortcuts) & set(_KERNEL_SHORTCUTS)):
            pytest.skip("it declares no shortcut for kernels")
        for request, expected in _shortcut_answers(circuits.many_gates(4)):
            if (kind := type(request)) in declared:
                error = np.abs(bench.send(request) - expected).max()
                require(error < 10 * _EXACT, f"run({kind.__name__}) is off by {error:.2g}")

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

    def test_exact_jobs(self, bench: Bench) -> None:
        job = HHLJob(_MATRIX, [1, -2], tolerance=1e-3)
        _require_qubits(bench, hhl_circuit(job).num_qubits, "exact_qubits")
        bench = bench.altered(capabilities=replace(bench.backend.capabilities, shortcuts=()))
        error = np.abs(bench.run(KernelJob("zz", _ROWS)).matrix - _kernel()).max()
        require(error < 10 * _EXACT, f"an exact kernel is off by {error:.2g}")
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
        _require_qubits(bench, hhl_circuit(job).num_qubits + 1)  # one more is its reference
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

    def _sample(
        self, bench: Bench, case: Case, shots: int, doing: str, blocks: Blocks | None = None
    ) -> Indices:
        """Run a case, and fail unless its counts are plausible."""
        counts, chances = _counts(bench, case, shots, blocks=blocks), case.chances()
        noise = self._noise(bench, case, blocks)
        if (wrong := tolerance.strays(counts, shots, chances, noise)).any():
            row, outcome = np.unravel_index(
                (wrong * np.abs(counts / shots - chances)).argmax(), wrong.shape
            )
            bits = _bit_table(case.circuit.num_clbits)[outcome].tolist()
            fault = (
                f"wrong outcomes when {doing}: in row {row}, {counts[row, outcome]} of {shots} "
                f"shots read {bits} (clbit 0 first), and about {shots * chances[row, outcome]:.0f} "
                f"should, with {noise:.0%} allowed for declared noise"
            )
            guesses: dict[str, Any] = {
                "The bits look reversed: Qiskit's strings put clbit 0 last": mirrored(chances),
                "The rows look reversed": chances[::-1],
            }
            for guess, meant in guesses.items():
                if not tolerance.strays(counts, shots, meant, noise).any():
                    fault += f". {guess}"
            pytest.fail(fault, pytrace=False)
        return counts

    def _noise(self, bench: Bench, case: Case, blocks: Blocks | None = None) -> float:
        return min(self._allowance(bench, self._loss(bench, case, blocks)), tolerance.MOST_NOISE)

    def _loss(self, bench: Bench, case: Case, blocks: Blocks | None = None) -> float:
        declared = bench.backend.capabilities
        if not declared.noisy:
            return 0.0
        return tolerance.declared_loss(_compiled(bench, case, blocks), declared.target)

    def _allowance(self, bench: Bench, loss: float) -> float:
        if not bench.backend.capabilities.noisy:
            return 0.0
        return tolerance.allowed_noise(loss) if loss else self.noise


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


def _require_qubits(bench: Bench, qubits: int, limit: str = "max_qubits") -> None:
    if (declared := getattr(bench.backend.capabilities, limit)) < qubits:
        pytest.skip(f"it declares {limit}={declared}, and this takes {qubits}")


def _seeds(rows: int) -> Seeds:
    return mix(np.arange(rows, dtype=np.uint64), 0)


def _counts(
    bench: Bench, case: Case, shots: int, seeds: Seeds | None = None, blocks: Blocks | None = None
) -> Indices:
    _require_qubits(bench, case.circuit.num_qubits)
    seeds = _seeds(len(case.values)) if seeds is None else seeds
    template, values = Template(case.circuit), case.values.copy()
    counts: Indices = bench.send(
        SampleRequest(template, values, shots, seeds, blocks, circuits.count_outcomes)
    )
    return counts


def _compiled(bench: Bench, case: Case, blocks: Blocks | None = None) -> QuantumCircuit:
    _require_qubits(bench, case.circuit.num_qubits)
    compiled = bench.backend.compile(case.circuit.copy(), blocks and sum(blocks, ()))
    return checked_compilation(bench.backend, case.circuit, compiled)


def _plain(bench: Bench) -> Bench:
    """The backend with nothing but `sample`, so that a job's shots really come from there."""
    declared = replace(bench.backend.capabilities, exact_qubits=0, ideal=False, shortcuts=())
    return bench.altered(capabilities=declared)


def _bit_table(clbits: int) -> Indices:
    table: Indices = np.arange(2**clbits)[:, None] >> np.arange(clbits) & 1
    return table


def _overlap() -> Case:
    """The circuit of one kernel entry, for its noise."""
    first, second = (zz_feature_map(2, reps=2, parameter_prefix=prefix) for prefix in "xy")
    return Case(first.compose(second.inverse()), np.empty((0, 4))).measured()


def _kernel() -> Floats:
    states = Case(zz_feature_map(2, reps=2), _ROWS).states()
    return np.abs(states.conj() @ states.T) ** 2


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
        if (np.abs(np.einsum("ra,ra->r", states, meant.conj())) > 1 - _EXACT).all():
            return guess
    return f"an amplitude differs from Qiskit's by {np.abs(states - expected).max():.2g}"
