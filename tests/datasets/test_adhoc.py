import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Pauli, Statevector
from scipy.stats import unitary_group

from hybridsdk.datasets import adhoc


@pytest.mark.parametrize(("features", "gap"), [(2, 0.6), (3, 0.4)])
def test_labels_are_the_parity_of_qiskits_state(features, gap):
    X, y = adhoc(21, features, gap, problem=4, seed=0)
    unitary, circuit = unitary_group.rvs(2**features, random_state=4), zz_feature_map(features)
    for row, label in zip(X, y, strict=True):
        state = Statevector(circuit.assign_parameters(row)).evolve(unitary)
        assert label * state.expectation_value(Pauli("Z" * features)).real > gap
    assert sorted(np.unique(y, return_counts=True)[1]) == [10, 11]


def test_a_seed_repeats_and_rows_do_not():
    first, again, other = (adhoc(200, 3, seed=seed) for seed in (5, 5, 6))
    np.testing.assert_array_equal(np.column_stack(first), np.column_stack(again))
    assert len(np.unique(np.vstack([first[0], other[0]]), axis=0)) == 400


@pytest.mark.parametrize("options", [{"gap": 1.1}, {"gap": 0.95, "n_features": 4}])
def test_a_gap_that_cannot_be_had_is_refused(options):
    with pytest.raises(ValueError, match="gap"):
        adhoc(10, **options)
