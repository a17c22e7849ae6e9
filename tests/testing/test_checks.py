"""What the scheduler refuses to take from a plugin."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from hybridsdk import HybridError, plugin
from hybridsdk.backends import checks
from tests.testing.plugins import Gates

CIRCUIT = QuantumCircuit(1, 1)
SHOTS = plugin.SampleRequest(plugin.Template(CIRCUIT), np.empty((1, 0)), 2, np.zeros(1, np.uint64))
STATE = plugin.StateRequest(plugin.Template(CIRCUIT), np.empty((1, 0)))
QUBO = plugin.QuboRequest(np.eye(1), 1, 0)
SYSTEM = plugin.LinearSystem([[1.0]], [1.0])


@pytest.mark.parametrize(
    ("asked", "answer", "fault"),
    [
        (SHOTS, None, "got NoneType"),
        (SHOTS, {"0": 2}, "got dict"),
        (SHOTS, [[[0]]], r"expected shape \(1, 2, 1\)"),
        (SHOTS, [[[0], [0.5]]], "not all 0 or 1"),
        (SHOTS, [[["0"], ["1"]]], "not all 0 or 1"),
        (STATE, [[np.nan, 0]], "not finite"),
        (STATE, [[1, 1]], "norm 1"),
        (QUBO, [[1]], "expected Reads"),
        (QUBO, plugin.Reads([[1]], [np.nan]), "fractions"),
        (SYSTEM, plugin.Solution([np.inf]), "not finite"),
        (SYSTEM, plugin.Solution([1j]), "complex"),
        (SYSTEM, plugin.Solution([10**400]), "too large"),
    ],
)
def test_a_bad_answer_is_blamed_on_its_plugin(asked, answer, fault):
    with pytest.raises(HybridError, match=f"backend 'Gates' gave a bad answer: .*{fault}"):
        checks.checked(Gates(), asked, answer)


def test_a_compiled_circuit_keeps_its_clbits_and_names():
    renamed = CIRCUIT.copy()
    renamed.rx(Parameter("new"), 0)
    for compiled, fault in [(None, "NoneType"), (QuantumCircuit(1), "clbits"), (renamed, "'new'")]:
        with pytest.raises(HybridError, match=f"'Gates' gave a bad compiled circuit: .*{fault}"):
            checks.checked_compilation(Gates(), CIRCUIT, compiled)
    assert checks.checked_compilation(Gates(), renamed, CIRCUIT) is CIRCUIT


@pytest.mark.parametrize("amount", [-1, np.nan, np.inf, None])
def test_a_budget_counts_only_sound_figures(amount):
    with pytest.raises(HybridError, match="'Gates' gave a bad charge"):
        checks.checked_amount(Gates(), "charge", amount)
