"""The checks on a gate backend's `sample`: bit order, parameters, gates, seeds and limits."""

from typing import Any, ClassVar

import numpy as np
import pytest
from qiskit import QuantumCircuit

from hybridsdk.arrays import Indices, Seeds
from hybridsdk.backends.checks import checked_compilation
from hybridsdk.backends.requests import Blocks, SampleRequest
from hybridsdk.jobs.template import Template
from hybridsdk.seeds import mix
from hybridsdk.testing import circuits, tolerance
from hybridsdk.testing.bench import Bench, require
from hybridsdk.testing.circuits import Case, mirrored
from hybridsdk.testing.queue import QueueSuite

FEW_SHOTS = 128  # enough where each row has one right outcome
EXACT = 1e-5  # which single precision meets


class SamplingSuite(QueueSuite):
    """Counts must be plausible, given the shots and the noise that the backend declares."""

    shots: ClassVar[int] = 2000
    noise: ClassVar[float] = 0.2

    def _exercise(self, bench: Bench) -> None:
        case = circuits.flips([[1, 0], [0, 0]]).measured()
        self._sample(bench, case, FEW_SHOTS, "flipping qubit 0 in the first of two rows")

    def test_bit_order(self, bench: Bench) -> None:
        case = circuits.flips([[1, 0, 0], [1, 1, 0], [0, 1, 0]]).measured()
        self._sample(bench, case, FEW_SHOTS, "flipping the qubits 0; 0 and 1; 1")

    def test_measurements_go_to_their_clbits(self, bench: Bench) -> None:
        doing = "measuring qubit 2 into clbit 0 and qubit 0 into clbit 1"
        self._sample(bench, circuits.crossed_readout(), FEW_SHOTS, doing)

    def test_parameter_order(self, bench: Bench) -> None:
        doing = "binding each row's values in the order of circuit.parameters"
        self._sample(bench, circuits.shuffled_parameters().measured(), FEW_SHOTS, doing)

    def test_gates(self, bench: Bench) -> None:
        doing = "running many kinds of gate (check signs, half angles and which qubit controls)"
        self._sample(bench, circuits.many_gates(4).measured(), self.shots, doing)

    def test_every_standard_gate(self, bench: Bench) -> None:
        case = circuits.standard_gates().measured()
        require(
            np.allclose(case.on(compiled_case(bench, case)).chances(), case.chances(), 0, EXACT),
            "compile() changed the outcomes of a circuit with each of Qiskit's standard gates",
        )
        if not bench.backend.capabilities.noisy:  # or nothing would be left of so deep a circuit
            self._sample(bench, case, self.shots, "running each of Qiskit's standard gates")

    def test_one_shot_of_an_empty_circuit(self, bench: Bench) -> None:
        self._sample(bench, circuits.fixed_flips([0]).measured(), 1, "only measuring one qubit")

    def test_rows_are_independent(self, bench: Bench) -> None:
        counts = self._sample(bench, circuits.coins(8).measured(), FEW_SHOTS, "tossing coins")
        require(
            (counts != counts[0]).any(),
            "eight equal rows got the very same shots: use each row's own seed in request.seeds",
        )

    def test_seeds(self, bench: Bench) -> None:
        if not bench.backend.capabilities.seeded:
            pytest.skip("it declares seeded=False")
        case, seeds = circuits.coins(8).measured(), _seeds(8)
        first, again, other, backwards = (
            _counts(bench, case, FEW_SHOTS, each)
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
        ones = _counts(bench, case, FEW_SHOTS) @ _bit_table(len(bits))
        wrong = tolerance.strays(ones, FEW_SHOTS, np.array([bits]), self._noise(bench, case))
        require(not wrong.any(), f"of {len(bits)} qubits, {np.flatnonzero(wrong)} read wrongly")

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
        return tolerance.declared_loss(compiled_case(bench, case, blocks), declared.target)

    def _allowance(self, bench: Bench, loss: float) -> float:
        if not bench.backend.capabilities.noisy:
            return 0.0
        return tolerance.allowed_noise(loss) if loss else self.noise


def require_qubits(bench: Bench, qubits: int, limit: str = "max_qubits") -> None:
    if (declared := getattr(bench.backend.capabilities, limit)) < qubits:
        pytest.skip(f"it declares {limit}={declared}, and this takes {qubits}")


def _seeds(rows: int) -> Seeds:
    return mix(np.arange(rows, dtype=np.uint64), 0)


def _counts(
    bench: Bench, case: Case, shots: int, seeds: Seeds | None = None, blocks: Blocks | None = None
) -> Indices:
    require_qubits(bench, case.circuit.num_qubits)
    seeds = _seeds(len(case.values)) if seeds is None else seeds
    template, values = Template(case.circuit), case.values.copy()
    counts: Indices = bench.send(
        SampleRequest(template, values, shots, seeds, blocks, circuits.count_outcomes)
    )
    return counts


def compiled_case(bench: Bench, case: Case, blocks: Blocks | None = None) -> QuantumCircuit:
    require_qubits(bench, case.circuit.num_qubits)
    compiled = bench.backend.compile(case.circuit.copy(), blocks and sum(blocks, ()))
    return checked_compilation(bench.backend, case.circuit, compiled)


def _bit_table(clbits: int) -> Indices:
    table: Indices = np.arange(2**clbits)[:, None] >> np.arange(clbits) & 1
    return table
