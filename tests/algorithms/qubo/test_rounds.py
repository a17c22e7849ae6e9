import numpy as np
import pytest

from hybridsdk import QuboJob, Scheduler
from hybridsdk.backends import search as search_module
from hybridsdk.plugin import Billing, QuboRequest
from tests.qubos import Plain, energies, gaussian, guess, lowest_energy

PAID = Billing(metered=True, price_per_execution=0.001)


def interrupting(after):
    """Guesses, until Ctrl-C comes during the request after this many."""
    answers = iter([guess] * after)

    def answer(request):
        if next(answers, None) is None:
            raise KeyboardInterrupt
        return guess(request)

    return answer


def test_rounds_stop_at_the_target_and_keep_the_best_reads():
    Q, backend = gaussian(8), Plain(guess)
    result = Scheduler(anneal=backend).run(QuboJob(Q, target=lowest_energy(Q), seed=0))
    assert result.energy == pytest.approx(lowest_energy(Q))
    assert {type(request) for request in backend.requests} == {QuboRequest}
    assert len({request.seed for request in backend.requests}) == len(backend.requests) > 1
    assert len(result.samples) == 16
    assert result.usage.executions == sum(request.reads for request in backend.requests)


@pytest.mark.parametrize(("overhead", "per_read"), [(0, 0.3), (0.2, 0.001), (0.05, 0.1)])
@pytest.mark.parametrize(
    ("settings", "limit"), [({"time_limit": 5}, 5), ({"target": -1e9}, 60)], ids=["limit", "target"]
)
def test_rounds_fill_the_time_without_passing_it(overhead, per_read, settings, limit, monkeypatch):
    now = [0.0]

    def slow(request):
        now[0] += overhead + per_read * request.reads
        return guess(request)

    monkeypatch.setattr(search_module, "clock", lambda: now[0])
    Scheduler(anneal=Plain(slow)).run(QuboJob(gaussian(8), **settings))
    assert 0.9 * limit < now[0] < 1.01 * limit


def test_an_initial_state_is_kept_if_nothing_beats_it():
    Q, backend = -np.eye(40), Plain(guess)
    scheduler = Scheduler(anneal=backend)
    assert scheduler.run(QuboJob(Q, initial=np.ones(40))).energy == -40
    assert len(backend.requests) == 1
    assert scheduler.run(QuboJob(Q, initial=np.ones(40), target=-40)).usage.submissions == 0


@pytest.mark.parametrize("settings", [{"time_limit": 1000}, {"target": -1e9}])
def test_paid_rounds_are_counted_and_planned(settings):
    scheduler, job = Scheduler(anneal=Plain(guess, PAID)), QuboJob(gaussian(8), **settings)
    plan = scheduler.plan(job)
    assert plan.notes == ("at most 10 rounds of reads",)
    assert plan.executions == scheduler.run(job).usage.executions == 160


def test_ctrl_c_keeps_the_best_of_free_rounds():
    Q, backend = gaussian(30), Plain(interrupting(after=3))
    with pytest.warns(RuntimeWarning, match="best so far"):
        result = Scheduler(anneal=backend).run(QuboJob(Q, time_limit=1000))
    seen = np.concatenate([guess(request).bits for request in backend.requests[:3]])
    assert result.interrupted
    assert result.energy == pytest.approx(energies(Q, seen).min())


@pytest.mark.parametrize(("after", "billing"), [(0, None), (3, PAID)], ids=["no read", "paid"])
def test_ctrl_c_is_raised_with_no_read_to_keep_or_a_run_to_resume(after, billing):
    scheduler = Scheduler(anneal=Plain(interrupting(after), billing))
    with pytest.raises(KeyboardInterrupt):
        scheduler.run(QuboJob(gaussian(8), time_limit=1000))


def test_neal_reaches_a_target():
    pytest.importorskip("neal")
    Q = gaussian(10)
    result = Scheduler(anneal="neal").run(QuboJob(Q, target=lowest_energy(Q), seed=0))
    assert result.energy == pytest.approx(lowest_energy(Q))
