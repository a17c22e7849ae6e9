"""Handles of one scheduler in several processes, which meet only in the journal."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hybridsdk import Scheduler
from tests.scheduler.toys import FORK, Sampler, overlaps, rows, wait_until

X = rows(6)


def _measure(pickled, first):
    return pickle.loads(pickled).run(overlaps(X[first : first + 5], shots=50, seed=1)).matrix


@pytest.mark.parametrize("workers", [lambda: FORK.Pool(4), lambda: ThreadPoolExecutor(4)])
def test_workers_that_start_together_measure_no_pair_twice(service, workers):
    scheduler = Scheduler(gate=service.gate())
    tasks = [(pickle.dumps(scheduler), first) for first in (0, 1, 0, 1)]
    with workers() as pool:
        if isinstance(pool, ThreadPoolExecutor):
            matrices = list(pool.map(_measure, *zip(*tasks, strict=True)))
        else:
            matrices = pool.starmap_async(_measure, tasks, 1).get(60)
    assert service.executions == 14 * 50  # all pairs but that of the first row and the last

    job = overlaps(X, shots=50, seed=1)
    assert scheduler.plan(job).executions == scheduler.run(job).usage.executions == 50
    alone = pickle.dumps(Scheduler(gate=service.gate()))
    for matrix, (_, first) in zip(matrices, tasks, strict=True):
        np.testing.assert_array_equal(matrix, _measure(alone, first))
    assert service.executions == (15 + 14) * 50  # another scheduler measures afresh


def test_a_pickled_scheduler_keeps_to_the_device_that_it_picked(service):
    scheduler = Scheduler(gate=service.gate())
    pickled = pickle.dumps(scheduler)
    with FORK.Pool(1) as pool:
        pool.apply_async(_measure, (pickled, 0)).get(60)
    service.set("least busy", "b")
    assert scheduler.run(overlaps(X, shots=50)).backend == "toy:a"
    assert Scheduler(gate=service.gate()).run(overlaps(X, shots=50)).backend == "toy:b"


@pytest.mark.parametrize("paid", [True, False])
@pytest.mark.parametrize("way", ["submit", "run_all"])
def test_jobs_that_share_rows_execute_together_what_they_do_in_turn(service, way, paid):
    scheduler = Scheduler(gate=service.gate() if paid else Sampler())
    jobs = [overlaps(X[first : first + 5], shots=50, seed=1) for first in (0, 1, 0)]
    if way == "submit":
        results = [future.result() for future in [scheduler.submit(job) for job in jobs]]
    else:
        results = scheduler.run_all(jobs)
    executed = service.executions if paid else sum(one.usage.executions for one in results)
    assert executed == 14 * 50


def test_jobs_with_one_seed_that_share_no_rows_still_queue_together(service):
    scheduler = Scheduler(gate=service.gate())
    service.set("hold")
    futures = [scheduler.submit(overlaps(X[at : at + 2], shots=50, seed=1)) for at in (0, 2, 4)]
    wait_until(lambda: len(service.jobs) == 3)
    service.set("hold", None)
    assert [future.result().usage.executions for future in futures] == [50] * 3
