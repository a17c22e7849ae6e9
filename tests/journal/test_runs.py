import contextlib
import secrets
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hybridsdk import HybridError, QuboJob, Scheduler
from hybridsdk.cli.jobs import maintenance
from tests.scheduler.toys import FORK, exit_code, kernel_job, wait_until


class Crash(Exception):
    pass


def twice(work):
    """Crash at the end of `work`'s run, then run it again."""

    def crash():
        raise Crash

    with pytest.raises(Crash):
        work(crash)
    return work(lambda: None)


@pytest.mark.parametrize("tuned_on", ["simulator", "hardware"])
def test_a_resumed_run_skips_tuning_and_keeps_its_steps(service, tuned_on):
    tunings = []

    def fit(end):
        scheduler = Scheduler(gate=service.gate())

        def tune():
            tuner = scheduler.simulator if tuned_on == "simulator" else scheduler
            with tuner.resumable(lambda: "a fold"):
                tuner.run(kernel_job(2))
            scheduler.run(QuboJob(np.eye(2)))
            tunings.append({"data": secrets.randbits(30), "angles": np.ones(2)})
            return tunings[-1]

        with scheduler.resumable(lambda: "fit") as run:
            settings = run.remember("settings", tune)
            assert settings["angles"] == [1, 1]
            result = scheduler.run(kernel_job(data=settings["data"]))
            end()
        return result

    assert twice(fit).source == "replayed"
    assert len(tunings) == 1
    assert len(service.jobs) == 3 + (tuned_on == "hardware")


def test_names_belong_to_their_block_and_the_outermost_finishes_the_run(service):
    drawn = []

    def train(end):
        scheduler = Scheduler(gate=service.gate())
        with scheduler.resumable(lambda: "train") as outer:
            seeds = [outer.remember("seed", secrets.token_hex)]
            for _ in range(2):
                with scheduler.resumable(lambda: "fit") as inner:
                    seeds.append(inner.remember("seed", secrets.token_hex))
            drawn.append(seeds)
            end()

    twice(train)
    train(lambda: None)
    assert drawn[0] == drawn[1]
    assert len({*drawn[0], *drawn[2]}) == 6


def test_another_key_or_backend_is_another_run(service):
    def seed(key, device):
        with contextlib.suppress(Crash), Scheduler(service.gate(device)).resumable(key) as run:
            value = run.remember("seed", secrets.token_hex)
            raise Crash
        return value

    assert seed(list, "a") == seed(list, "a") != seed(dict, "a")
    assert seed(list, "a") != seed(list, "b")


def test_an_offline_block_is_journalled_if_its_key_holds_a_remote_scheduler(service):
    def fit(end):
        kernel = {"scheduler": Scheduler(gate=service.gate())}
        with Scheduler().resumable(lambda: kernel) as run:
            job = kernel_job(seed=run.remember("seed", lambda: secrets.randbits(30)))
            run.reserve(lambda: kernel["scheduler"].plan(job))
            result = kernel["scheduler"].run(job)
            end()
        return result

    assert twice(fit).source == "replayed"
    assert len(service.jobs) == 3


def test_equal_jobs_without_a_seed_stay_separate_measurements(service):
    def fit(end):
        scheduler = Scheduler(gate=service.gate())
        with scheduler.resumable(list):
            futures = [scheduler.submit(kernel_job()) for _ in range(3)]
            matrices.append([future.result().matrix for future in futures])
            end()

    matrices = []
    twice(fit)
    np.testing.assert_array_equal(*matrices)
    assert len(np.unique(matrices[0], axis=0)) == 3
    assert len(service.jobs) == 9


@pytest.mark.parametrize(("change", "source"), [(1e-13, "replayed"), (1e-6, "measured")])
def test_an_answer_is_replayed_only_for_the_same_round(service, recwarn, change, source):
    diagonals = iter([[-1, 2, 1e-7], [-1, 2, 1e-7 - change]])

    def fit(end):
        scheduler = Scheduler(anneal=service.annealer())
        with scheduler.resumable(list):
            result = scheduler.run(QuboJob(np.diag(next(diagonals)), seed=0))
            end()
        return result

    result = twice(fit)
    assert result.source == source
    assert result.best.tolist() == [1, 0, source == "measured"]
    assert any("went unused" in str(one.message) for one in recwarn) == (source == "measured")


def test_a_queued_job_that_the_rerun_does_not_ask_for_is_cancelled(service):
    def fit(Q):
        scheduler = Scheduler(anneal=service.annealer())
        with scheduler.resumable(list):
            scheduler.run(QuboJob(Q))

    service.faults["status"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        fit(np.eye(2))
    with pytest.warns(RuntimeWarning, match="got cancelled"):
        fit(-np.eye(2))
    assert [job["state"] for job in service.jobs] == ["cancelled", "done"]


def test_a_script_that_dies_while_predicting_does_not_pay_for_its_fit_again(service):
    def script():
        scheduler = Scheduler(gate=service.gate())
        return [scheduler.run(kernel_job(data=data)).source for data in (0, 1)]

    service.faults["status"] = [None] * 3 + [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        script()
    assert maintenance().prune() == []
    assert script() == ["replayed", "replayed"]
    assert len(service.jobs) == 6
    assert script() == ["measured", "measured"]


def test_a_job_retried_within_a_block_picks_up_its_own_submissions(service):
    scheduler = Scheduler(gate=service.gate(), timeout=0.02, max_qpu_seconds=3)
    with scheduler.resumable(list):
        service.set("hold")
        with pytest.raises(HybridError, match="timed out"):
            scheduler.run(kernel_job(seed=0))
        service.set("hold", None)
        scheduler.run(kernel_job(seed=0))
    assert len(service.jobs) == 3


def test_a_block_waits_for_its_background_jobs_or_stops_them(service):
    def fit(end):
        scheduler = Scheduler(gate=service.gate())
        with scheduler.resumable(list):
            futures.append(scheduler.submit(kernel_job()))
            wait_until(lambda: len(service.jobs) == 3)
            end()
            service.set("hold", None)

    futures = []
    service.set("hold")
    twice(fit)
    assert "broken off" in str(futures[0].exception(0))
    assert futures[1].result(0).source == "replayed"


def test_submitted_jobs_queue_together(service):
    scheduler = Scheduler(gate=service.gate())
    service.set("hold")
    futures = [scheduler.submit(kernel_job(3, shots=1000)) for _ in range(12)]
    wait_until(lambda: len(service.jobs) == 12)
    service.set("hold", None)
    assert len(np.unique([future.result().matrix for future in futures], axis=0)) == 12


def test_ctrl_c_ends_a_script_whose_jobs_wait_in_the_background(service):
    def script():
        Scheduler(gate=service.gate()).submit(kernel_job())
        wait_until(lambda: len(service.jobs) == 3)
        # What Python does with an uncaught exception, before it waits for its threads.
        sys.last_value = KeyboardInterrupt()

    service.set("hold")
    assert exit_code(script) == 0
    assert maintenance().read()[0] == {1: "unfinished"}


def _measure(service):
    return Scheduler(gate=service.gate()).run(kernel_job())


@pytest.mark.parametrize("workers", ["threads", "processes"])
def test_the_same_run_started_twice_at_once_is_paid_once(service, workers, capfd):
    service.set("hold")
    with ThreadPoolExecutor(3) if workers == "threads" else FORK.Pool(3) as pool:
        if workers == "threads":
            outcomes = [pool.submit(_measure, service).result for _ in range(3)]
        else:
            outcomes = [pool.apply_async(_measure, [service]).get for _ in range(3)]
        said = []
        try:
            wait_until(
                lambda: said.append(capfd.readouterr().err) or "".join(said).count("wait") > 1
            )
        finally:
            service.set("hold", None)
        results = [outcome(30) for outcome in outcomes]
    assert sorted(result.source for result in results) == ["measured", "replayed", "replayed"]
    assert len(np.unique([result.matrix for result in results], axis=0)) == 1
    assert len(service.jobs) == 3


def test_a_child_forked_inside_a_block_has_runs_of_its_own(service):
    scheduler = Scheduler(gate=service.gate())
    with scheduler.resumable(list):
        assert exit_code(lambda: scheduler.run(kernel_job())) == 0
        assert maintenance().read()[0] == {1: "active", 2: "finished"}


def test_interrupted_run_all_says_what_is_queued_and_resumes_on_the_same_scheduler(service, capfd):
    scheduler, jobs = Scheduler(gate=service.gate()), [kernel_job(3, data=one) for one in (0, 1)]

    def interrupt():
        wait_until(lambda: len(service.jobs) == 2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    service.set("hold")
    with ThreadPoolExecutor(1) as user, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        user.submit(interrupt)
        scheduler.run_all(jobs)
    assert "2 jobs on toy:a" in capfd.readouterr().err
    service.set("hold", None)
    assert [result.source for result in scheduler.run_all(jobs)] == ["replayed"] * 2
    assert len(service.jobs) == 2
