"""The stand-in serves Ocean's own samplers too, so it is not shaped round the plugin alone."""

import pytest

from tests.plugins.leap.qubos import dense, optimum, request

system = pytest.importorskip("dwave.system", reason="needs the dwave extra")


def test_oceans_samplers_get_right_answers(leap):
    model, least = request().to_bqm(), pytest.approx(optimum(dense(10)))
    with system.DWaveCliqueSampler(config_file=False) as qpu:
        assert qpu.sample(model, num_reads=100).first.energy == least
    with system.LeapHybridSampler(config_file=False) as hybrid:
        assert hybrid.sample(model).first.energy == least
    assert (leap.problems_run, leap.reads_run) == (2, 101)


@pytest.mark.parametrize(
    ("parameters", "limit"),
    [
        ({"num_reads": 10_001}, "num_reads"),
        ({"annealing_time": 2001}, "annealing_time"),
        ({"num_reads": 1000, "annealing_time": 1000}, "QPU access time"),
    ],
)
def test_limits_are_enforced(leap, parameters, limit):
    from dwave.cloud.exceptions import SolverFailureError

    with system.DWaveSampler(config_file=False) as qpu:
        answer = qpu.sample_ising({qpu.nodelist[0]: 1}, {}, **parameters)
        with pytest.raises(SolverFailureError, match=limit):
            answer.resolve()
    assert not leap.problems
