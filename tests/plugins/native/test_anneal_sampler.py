import subprocess
import sys
import unittest

import dimod
import dimod.testing
import numpy as np
import pytest

from hybridsdk_native.anneal import NativeSampler


@dimod.testing.load_sampler_bqm_tests(NativeSampler)
class TestDimodsOwnSuite(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(NativeSampler())


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_finds_the_exact_solvers_minimum(vartype):
    labels = ["z", ("a", 1), 3, 0, *"bcdefg"]
    bqm = dimod.generators.gnp_random_bqm(labels, 0.7, vartype, random_state=1)
    bqm.add_linear_from((label, -0.9) for label in labels)
    found = NativeSampler().sample(bqm, num_reads=7, seed=0)
    exact = dimod.ExactSolver().sample(bqm).first
    assert len(found) == 7
    assert found.first.sample == exact.sample
    assert found.first.energy == pytest.approx(exact.energy)


def test_a_seed_fixes_the_samples_and_none_does_not():
    bqm = dimod.generators.ran_r(1, 60, seed=0)
    first, again, fresh, other = (
        NativeSampler().sample(bqm, num_sweeps=2, seed=seed).record.sample
        for seed in (0, 0, None, None)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(fresh, other)


def test_works_inside_a_composite():
    sampler = dimod.TruncateComposite(NativeSampler(), 1)
    found = sampler.sample_ising({"a": 1}, {("a", "b"): -1})
    assert list(found.samples()) == [{"a": -1, "b": -1}]


def test_refuses_bad_input_and_warns_of_unknown_parameters():
    with pytest.raises(ValueError, match="NaN"):
        NativeSampler().sample_qubo({(0, 1): np.nan})
    with pytest.raises(ValueError, match="reads must be at least 1"):
        NativeSampler().sample_qubo({(0, 1): 1}, num_reads=0)
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="beta_range"):
        NativeSampler().sample_qubo({(0, 1): 1}, beta_range=(1, 2))


def test_the_backend_alone_does_not_import_dimod():
    script = "import sys, hybridsdk_native.anneal; sys.exit('dimod' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
