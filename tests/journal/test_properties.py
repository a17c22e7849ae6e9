"""Random programs, with faults, kills and reruns, execute nothing twice nor past their budget."""

import pickle

import numpy as np
import pytest

from hybridsdk import QuboJob, Scheduler
from hybridsdk.plugin import RateLimited, TransientError
from tests.scheduler.toys import FORK, Sampler, Service, as_program, die, overlaps, paid_model, rows

X = rows(7)
WAYS = "run", "submit", "run_all", "fit", "workers"


def random_job(random):
    first, count = random.integers(4), random.integers(2, 5)
    match random.integers(3):
        case 0:  # These share rows with each other.
            return overlaps(X[first : first + count], shots=8, seed=1)
        case 1:  # Equal ones among these are separate measurements.
            return overlaps(X[:count], shots=8)
    return QuboJob(np.diag([-1.0, first]), reads=int(3 * count))


def _run_pickled(pickled, job):
    return pickle.loads(pickled).run(job)


def random_program(seed, service, budget, after_step):
    random = np.random.default_rng(seed)
    own = {"max_qpu_seconds": budget} if seed % 2 else {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYBRIDSDK_MAX_QPU_SECONDS", str(budget))
        scheduler = Scheduler(service.gate(most=3), service.annealer(), **own)
    for step, way in enumerate(random.choice(WAYS, 4)):
        jobs = [random_job(random) for _ in range(3)]
        if way == "run":
            list(map(scheduler.run, jobs))
        elif way == "submit":
            [future.result() for future in [scheduler.submit(job) for job in jobs]]
        elif way == "run_all":
            scheduler.run_all(jobs)
        elif way == "fit":
            data = rows(6, seed=step + 1)
            paid_model(scheduler).fit(data[:4], [0, 1, 0, 1])
            paid_model(scheduler).fit(data[2:], [0, 1, 0, 1])
            paid_model(scheduler, random_state=0).fit(data[:3], [0, 1, 0]).predict(data[3:])
        else:
            with FORK.Pool(2) as pool:
                pool.starmap(_run_pickled, [(pickle.dumps(scheduler), job) for job in jobs], 1)
        after_step()


def add_faults(random):
    """Passing faults anywhere, and perhaps one that ends the program."""
    Service.faults.clear()
    methods = ["prepare", "submit", "accepted", "status", "fetch"]
    for method in methods:
        passing = [None, TransientError("503"), RateLimited("429", 0.001)]
        chances = [0.85, 0.15, 0] if method == "accepted" else [0.8, 0.1, 0.1]
        Service.faults[method] = [passing[i] for i in random.choice(3, 12, p=chances)]
    match random.integers(4):
        case 0 | 1:
            Service.faults[random.choice(methods)][random.integers(12)] = die
        case 2:
            Service.faults["step"] = [None] * random.integers(4) + [ZeroDivisionError()]


@pytest.fixture(scope="module", autouse=True)
def _loaded():
    """Every program is forked from this process, and would otherwise load the solvers anew."""
    paid_model(Scheduler.offline()).fit(X[:4], [0, 1, 0, 1]).predict(X)
    Scheduler(Sampler()).run(overlaps(X[:2], shots=8))


@pytest.mark.parametrize("seed", range(8))
def test_a_program_that_is_rerun_until_it_ends_executes_what_one_clean_run_does(service, seed):
    def attempt(service, budget):
        return as_program(
            lambda: random_program(seed, service, budget, lambda: service.fault("step"))
        )

    untroubled = Service("untroubled")
    assert attempt(untroubled, 1000) == 0

    random = np.random.default_rng([seed, 1])
    for tries in range(5):
        budget = 1000 if tries == 4 else int(random.choice([3, 8, 15, 1000]))
        add_faults(random) if tries < 4 else Service.faults.clear()
        before = len(service.jobs)
        code = attempt(service, budget)
        on_gates = [job["kind"] == "gate" for job in service.jobs[before:]]
        assert max(on_gates.count(True), on_gates.count(False)) <= budget
        if code == 0:
            break
    assert code == 0
    assert len(set(service.rows)) == len(service.rows) == len(untroubled.rows)
    assert service.executions == untroubled.executions
    assert len(service.ran) == len(service.jobs)
