import numpy as np
import pytest

from hybridsdk import KernelJob, TomographyJob

X = np.array([[0.5, 1.0], [1.5, 0.2]])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"X": [[np.nan, 1.0]]}, ValueError, "NaN"),
        ({"X": [1.0, 2.0]}, ValueError, "2 dimensions"),
        ({"X": np.empty((3, 0))}, ValueError, "no features"),
        ({"Y": np.ones((2, 3))}, ValueError, "X has 2 features but Y has 3"),
        ({"feature_map": "zzz"}, ValueError, "unknown feature map"),
        ({"angles": [1.0]}, ValueError, "2 trainable angles, got 1"),
        ({"shots": 0}, ValueError, "shots"),
        ({"estimator": "nystrom"}, ValueError, "estimator must be one of"),
        ({"estimator": "pauli", "X": np.ones((2, 7))}, ValueError, "at most 6 qubits"),
        ({"mitigation": "off"}, TypeError, "mitigation"),
        ({"diagnosis": None}, TypeError, "diagnosis"),
        ({"blocks": 0}, ValueError, "blocks"),
        ({"blocks": []}, ValueError, "disjoint lists of 2"),
        ({"blocks": [5, 6]}, ValueError, "disjoint lists of 2"),
        ({"blocks": [[0, 1], [1, 2]]}, ValueError, "disjoint lists of 2"),
        ({"blocks": [[0, 1, 2]]}, ValueError, "disjoint lists of 2"),
        ({"blocks": [[0, -1]]}, ValueError, "a qubit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, error, message):
    with pytest.raises(error, match=message):
        KernelJob(**{"feature_map": "zz", "X": X} | options)


def test_a_job_keeps_its_own_copy_and_cannot_be_changed():
    given, blocks = X.copy(), [[5, 6]]
    job = KernelJob("zz", given, blocks=blocks)
    given[0, 0] = blocks[0][0] = 9
    assert (job.X[0, 0], job.blocks) == (0.5, ((5, 6),))
    with pytest.raises(AttributeError):
        job.shots = 10


def test_zero_angles_add_no_gates():
    assert KernelJob("zz", X, angles=[0, 0]).template == KernelJob("zz", X).template


def test_only_reduced_tomography_takes_wide_maps():
    assert TomographyJob("zz", np.ones((1, 40)), reduced=True).qubits == 40
    with pytest.raises(ValueError, match="at most 6 qubits"):
        TomographyJob("zz", np.ones((1, 7)))
