import itertools
import pickle

import numpy as np
import pytest
from scipy import sparse

from hybridsdk import QuboJob, Scheduler
from hybridsdk.plugin import ConfigurationError, QuboRequest
from hybridsdk_neal import NealBackend


def random_qubo(size, seed=0):
    Q = np.random.default_rng(seed).normal(size=(size, size))
    return Q + Q.T


def mean_energy(sweeps=None, **options):
    scheduler = Scheduler(anneal="neal", options={"neal": options})
    return scheduler.run(QuboJob(random_qubo(40), reads=20, sweeps=sweeps, seed=0)).energies.mean()


def test_diagonal_qubo():
    result = Scheduler(anneal="neal").run(QuboJob(np.diag([-1.0, 2.0]), seed=0))
    assert (result.best.tolist(), result.energy) == ([1, 0], -1)
    assert (result.backend, result.source, result.chain_breaks) == ("neal", "simulated", None)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_finds_the_optimum_of_enumeration(form, seed):
    Q = random_qubo(12, seed)
    bits = np.array(list(itertools.product((0, 1), repeat=12)))
    result = Scheduler(anneal="neal").run(QuboJob(form(Q), seed=seed))
    assert result.best.tolist() == bits[((bits @ Q) * bits).sum(1).argmin()].tolist()


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:dimod.sampleset")  # on NumPy 2.5
def test_zero_qubo_gives_every_read_without_a_warning():
    assert NealBackend().sample(QuboRequest(np.zeros((3, 3)), 7, 0)).bits.shape == (7, 3)


@pytest.mark.parametrize("seed", [0, 2**31, 2**63 - 2])
def test_a_seed_of_any_size_fixes_the_reads(seed):
    backend = NealBackend(sweeps=2)
    first, again, other = (
        one.sample(QuboRequest(random_qubo(30), 5, value)).bits
        for one, value in [
            (backend, seed),
            (pickle.loads(pickle.dumps(backend)), seed),
            (backend, seed + 1),
        ]
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_jobs_sweeps_beat_the_option():
    assert mean_energy(sweeps=2) > mean_energy()
    scheduler = Scheduler(anneal=NealBackend(sweeps=2))
    result = scheduler.run(QuboJob(random_qubo(40), reads=20, seed=0))
    assert result.energies.mean() == mean_energy(sweeps=2)
    longer = scheduler.run(QuboJob(random_qubo(40), reads=20, sweeps=1000, seed=0))
    assert longer.energies.mean() == mean_energy()


def test_temperatures_and_schedule_reach_neal():
    assert mean_energy(beta_range=(0.01, 0.02)) > mean_energy() / 2
    assert mean_energy(sweeps=5, schedule="linear") != mean_energy(sweeps=5)


@pytest.mark.parametrize("options", [{"num_sweeps": 5}, {"sweeps": 0}, {"beta_range": (0, 1)}])
def test_bad_options_are_refused(options):
    with pytest.raises(ConfigurationError, match=next(iter(options))):
        NealBackend(**options)
