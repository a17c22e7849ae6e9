"""The job type is found by its entry point, so install this package before running these."""

import pytest
from hybridsdk_ghz import GhzJob
from hybridsdk_qulacs import QulacsBackend
from qiskit.quantum_info import DensityMatrix, Kraus, Statevector, state_fidelity
from qiskit_aer.noise import NoiseModel, depolarizing_error

from hybridsdk import Billing, BudgetExceeded, Scheduler
from hybridsdk.plugin import GateCapabilities


class Paid(QulacsBackend):
    """Takes one circuit a submission, charges a cent a shot, and can be interrupted."""

    billing = Billing(price_per_execution=0.01)
    capabilities = GateCapabilities(max_qubits=5, max_rows=1, basis_gates=("h", "ry", "rz", "cx"))
    shots_run, interrupt_at = 0, None

    def sample(self, request):
        if self.shots_run == self.interrupt_at:
            raise KeyboardInterrupt
        self.shots_run += request.executions
        return super().sample(request)


@pytest.fixture(autouse=True)
def own_journal(monkeypatch, tmp_path):
    monkeypatch.setenv("HYBRIDSDK_JOURNAL", str(tmp_path / "journal.sqlite"))


@pytest.mark.parametrize("gate", ["qulacs", "native"])
def test_a_simulator_prepares_the_state_perfectly(gate):
    result = Scheduler(gate=gate).run(GhzJob(5))
    assert (result.fidelity, result.backend) == (1, gate)


def test_under_noise_it_finds_the_fidelity_of_the_density_matrix():
    error, noise = depolarizing_error(0.3, 2), NoiseModel()
    noise.add_all_qubit_quantum_error(error, "cx")
    bell = Statevector([0.5**0.5, 0, 0, 0.5**0.5])
    expected = state_fidelity(bell, DensityMatrix(bell).evolve(Kraus(error.to_quantumchannel())))
    scheduler = Scheduler(gate="aer", options={"aer": {"noise_model": noise}})
    assert scheduler.run(GhzJob(2, 20_000, seed=0)).fidelity == pytest.approx(expected, abs=0.01)


def test_it_is_priced_and_budgeted():
    backend, job = Paid(), GhzJob(3, shots=100)
    plan = Scheduler(gate=backend).plan(job)
    assert (plan.submissions, plan.executions, plan.cost) == (4, 400, pytest.approx(4))
    with pytest.raises(BudgetExceeded):
        Scheduler(gate=backend, max_cost=3).run(job)
    assert backend.shots_run == 0


def test_an_interrupted_run_resumes_without_paying_twice():
    backend, job = Paid(), GhzJob(3, shots=100)
    backend.interrupt_at = 200
    with pytest.raises(KeyboardInterrupt):
        Scheduler(gate=backend, max_cost=5).run(job)
    backend.interrupt_at = None
    assert Scheduler(gate=backend, max_cost=5).run(job).fidelity == 1
    assert backend.shots_run == 400
