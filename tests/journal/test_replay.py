"""Paid answers outlive the call that bought them, until their program has ended cleanly."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC
from typer.testing import CliRunner

from hybridsdk import (
    BudgetExceeded,
    HybridError,
    HybridSVC,
    QuantumKernel,
    QuboJob,
    Scheduler,
    save,
)
from hybridsdk.cli import app
from hybridsdk.cli.jobs import maintenance
from hybridsdk.journal import program, tables
from hybridsdk.journal.sending import JournalledSender
from hybridsdk.plugin import Billing
from hybridsdk_native.anneal import NativeAnnealer
from tests.scheduler.toys import (
    FORK,
    PLAIN,
    as_program,
    die,
    install,
    kernel_job,
    overlaps,
    paid_model,
    rows,
)

X, y, NEW = rows(6), np.arange(6) % 2, rows(4, seed=1)
FIT = 15 * 16


def fit(service, **settings):
    return paid_model(Scheduler(gate=service.gate(most=15), **settings)).fit(X, y)


@pytest.mark.parametrize(
    ("mishap", "code"),
    [
        (lambda model: model.predict(NEW), 1),
        (lambda model: save(model, "no such folder/model.hsdk"), 1),
        (lambda model: 1 / 0, 1),
        (lambda model: sys.exit(2), 2),
        (lambda model: die(), -signal.SIGKILL),
    ],
    ids=["refused", "cannot save", "raises", "exits with an error", "killed"],
)
def test_a_fit_is_paid_once_whatever_ends_its_program_later(service, mishap, code):
    for _ in range(2):
        assert as_program(lambda: mishap(fit(service, max_qpu_seconds=1))) == code
        assert service.executions == FIT
    assert as_program(lambda: fit(service)) == 0
    assert service.executions == FIT
    assert as_program(lambda: fit(service)) == 0
    assert service.executions == 2 * FIT


def test_an_exit_with_status_0_is_a_clean_end(service):
    assert as_program(lambda: (fit(service), sys.exit(0))) == 0
    assert not fit(service).usage_.replayed


PAID_SCRIPT = """
import sys
from hybridsdk import Billing, QuboJob, Scheduler
from hybridsdk_neal import NealBackend

class Priced(NealBackend):
    billing = Billing(price_per_execution=0.01)

def main():
    print(Scheduler(anneal=Priced()).run(QuboJob([[-1]], reads=2)).source)
    return int(sys.argv[1])
"""


@pytest.mark.quick
@pytest.mark.skipif(sys.version_info < (3, 12), reason="Python 3.11 hides these exits' status")
@pytest.mark.parametrize("ending", ["sys.exit(main())", "raise SystemExit(main())"])
def test_the_status_that_main_returns_says_whether_the_end_was_clean(ending):
    def is_replayed(status):
        command = [sys.executable, "-c", PAID_SCRIPT + ending, str(status)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return "replayed" in done.stdout

    assert [is_replayed(status) for status in (3, 0, 0)] == [False, True, False]


def test_a_cell_that_fails_is_replayed_and_the_cells_before_it_are_not(service, monkeypatch):
    hooks = {}
    shell = SimpleNamespace(events=SimpleNamespace(register=hooks.__setitem__))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    program._watch_for_mishaps.cache_clear()
    scheduler = Scheduler(anneal=service.annealer())

    def cell(weight, success):
        result = scheduler.run(QuboJob([[weight]]))
        hooks["post_run_cell"](SimpleNamespace(success=success))
        return result.source

    assert [cell(1, True), cell(2, False), cell(1, True)] == ["measured"] * 3
    assert [cell(2, False), cell(2, True), cell(2, True)] == ["replayed", "replayed", "measured"]
    assert len(service.jobs) == 4


def test_a_prediction_onto_a_full_disk_is_paid_once(service, monkeypatch):
    if not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    install(monkeypatch, "toy", lambda: service.gate(most=50))
    np.savetxt("train.csv", np.c_[X, y], delimiter=",", header="a,b,c,d,y", comments="")
    np.savetxt("new.csv", NEW, delimiter=",", header="a,b,c,d", comments="")
    train = "train train.csv --kernel zz --method classical --no-tune --shots 16 -o model.hsdk"
    assert CliRunner().invoke(app, train).exit_code == 0

    def predict(path):
        sys.stdout = Path(path).open("w")  # noqa: SIM115
        app(["predict", "model.hsdk", "new.csv", "--gate", "toy"])

    assert as_program(lambda: predict("/dev/full")) == 1
    assert (paid := service.executions) > 0
    assert as_program(lambda: predict("out.csv")) == 0
    assert service.executions == paid
    assert len(Path("out.csv").read_text().splitlines()) == 1 + len(NEW)


def test_jobs_that_share_a_replayed_submission_do_not_send_it_again(service, monkeypatch):
    jobs = [overlaps(X[:count], shots=8, seed=1) for count in (2, 3)]

    def script(ending):
        scheduler = Scheduler(service.gate())
        with scheduler.resumable(lambda: "both"):
            ending(scheduler)
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        script(lambda scheduler: list(map(scheduler.run, jobs)))
    # Both jobs find the first submission unclaimed before either of them claims it.
    send, together = JournalledSender.send, threading.Barrier(2, timeout=60)
    monkeypatch.setattr(JournalledSender, "send", lambda *given: (together.wait(), send(*given)))
    with pytest.raises(ZeroDivisionError):
        script(lambda scheduler: scheduler.run_all(jobs))
    assert len(service.rows) == 3


def test_a_program_that_catches_its_refusal_is_replayed_too(service):
    def script(seconds):
        with contextlib.suppress(BudgetExceeded):
            fit(service, max_qpu_seconds=seconds).predict(NEW)

    assert as_program(lambda: script(1)) == as_program(lambda: script(60)) == 0
    assert len(service.jobs) == 1 + 2


@pytest.mark.parametrize("one_run", [False, True])
@pytest.mark.parametrize("mishap", ["refused", "backend fails"])
def test_a_caught_failure_keeps_every_answer_of_its_program_on_offer(service, mishap, one_run):
    def script():
        def new(**settings):
            return Scheduler(anneal=service.annealer(), **settings)

        with new().resumable(lambda: "all") if one_run else contextlib.nullcontext():
            new().run(QuboJob([[1]]))
            service.faults["submit"] = [HybridError("no")] if mishap == "backend fails" else []
            with pytest.raises(HybridError):
                new(max_qpu_seconds=0 if mishap == "refused" else 60).run(QuboJob([[2]]))
            new().run(QuboJob([[3]]))
        raise SystemExit(7)

    assert as_program(script) == as_program(script) == 7
    assert len(service.ran) == 2


def test_a_caught_error_that_sent_nothing_does_not_spoil_a_clean_end(service):
    def script():
        model = fit(service)
        with contextlib.suppress(ZeroDivisionError), model.scheduler.resumable(lambda: "other"):
            raise ZeroDivisionError

    assert as_program(script) == 0
    assert not fit(service).usage_.replayed


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_output_that_cannot_be_written_at_exit_is_no_clean_end(service):
    def script():
        sys.stdout = Path("/dev/full").open("w")  # noqa: SIM115
        print(fit(service).predict(NEW))

    as_program(script)
    assert fit(service).usage_.replayed


def test_a_program_that_got_over_its_refusal_has_ended_cleanly(service):
    def script():
        with pytest.raises(BudgetExceeded):
            fit(service, max_qpu_seconds=1).predict(NEW)
        fit(service).predict(NEW)

    assert as_program(script) == 0
    assert fit(service).usage_.replayed == ()


def test_a_refused_cell_is_rerun_with_the_budget_that_the_error_advises(service, capsys):
    with pytest.raises(BudgetExceeded, match=r"Scheduler\(max_qpu_seconds=4\)"):
        fit(service, max_qpu_seconds=1).predict(NEW)
    model = fit(service, max_qpu_seconds=4)
    model.predict(NEW)
    assert model.usage_.replayed
    assert len(service.jobs) == 3
    assert "replaying 1 job on toy:a" in capsys.readouterr().err
    assert not fit(service).usage_.replayed


def test_the_advice_also_serves_a_model_that_had_no_scheduler(service, monkeypatch):
    install(monkeypatch, "toy", lambda: service.gate(most=15))
    monkeypatch.setenv("HYBRIDSDK_GATE", "toy")
    monkeypatch.setenv("HYBRIDSDK_MAX_QPU_SECONDS", "1")
    with pytest.raises(BudgetExceeded):
        paid_model(None).fit(X, y).predict(NEW)
    assert paid_model(Scheduler(max_qpu_seconds=3)).fit(X, y).usage_.replayed


def test_a_backend_instance_that_has_since_picked_its_device_is_the_same_backend(service):
    gate = service.gate(most=15)
    with pytest.raises(BudgetExceeded):
        paid_model(Scheduler(gate, max_qpu_seconds=1)).fit(X, y).predict(NEW)
    assert paid_model(Scheduler(gate)).fit(X, y).usage_.replayed


def test_a_loop_that_repeats_a_refused_job_is_given_no_earlier_measurement(service, monkeypatch):
    monkeypatch.setenv("HYBRIDSDK_MAX_QPU_SECONDS", "10")
    sources = []
    for _ in range(6):
        with contextlib.suppress(BudgetExceeded):
            sources.append(Scheduler(gate=service.gate()).run(kernel_job()).source)
    assert (sources, len(service.jobs)) == (["measured"] * 3, 9)


def test_a_replay_is_announced_with_its_age_and_offered_for_a_week(service, monkeypatch, capsys):
    def later(days):
        now = time.time
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now() + days * 86400)
            return fit(service)

    assert as_program(lambda: (fit(service), die()))
    assert later(6).usage_.replayed
    assert "from an earlier try, 6 days ago; Scheduler(fresh=True)" in capsys.readouterr().err
    assert as_program(lambda: (fit(service), die()))
    assert not later(7.1).usage_.replayed


def test_a_job_that_is_still_queued_never_expires(service, monkeypatch):
    service.faults["status"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        fit(service)
    monkeypatch.setattr(tables, "OFFER_SECONDS", -1)
    assert fit(service).usage_.replayed


def test_fresh_declines_a_replay_for_good_and_still_resumes_its_own_work(service):
    assert as_program(lambda: (fit(service), die()))
    scheduler = Scheduler(gate=service.gate(most=15), fresh=True)
    service.faults["status"] = [KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        paid_model(scheduler).fit(X, y)
    paid_model(scheduler).fit(X, y)
    assert service.executions == 2 * FIT
    assert not fit(service).usage_.replayed


def test_a_file_in_the_working_directory_cannot_decline_replays():
    Path("hybridsdk.toml").write_text("fresh = true")
    with pytest.raises(HybridError, match="may not decline a replay"):
        Scheduler()


def test_a_program_that_is_still_running_keeps_its_finished_runs_to_itself(service):
    fit(service)
    assert as_program(lambda: fit(service)) == 0
    assert service.executions == 2 * FIT
    assert as_program(maintenance().prune) == 0
    assert maintenance().read()[0] == {1: "finished"}


@pytest.mark.parametrize("change", [{"pulse": 2.0}, {}, {"token": "renewed", "price": 0.1}])
def test_a_changed_option_makes_a_run_of_its_own_unless_it_measures_the_same(service, change):
    service.faults["submit"] = [None, KeyboardInterrupt()]
    with pytest.raises(KeyboardInterrupt):
        Scheduler(anneal=service.annealer(token="old")).run(job := QuboJob(np.eye(2), reads=10))
    result = Scheduler(anneal=service.annealer(**{"token": "old"} | change)).run(job)
    assert result.source == ("measured" if "pulse" in change else "replayed")


class PaidAnnealer(NativeAnnealer):
    billing = Billing(seconds_per_submission=0.01)
    stops = False

    def sample(self, request):
        if self.stops:
            raise KeyboardInterrupt
        return super().sample(request)


def test_a_fit_with_another_closure_does_not_take_the_first_ones_tuning():
    def make(gamma):
        def kernel(A, B):
            return rbf_kernel(A, B, gamma=gamma)

        return kernel

    data = np.random.default_rng(0).normal(size=(40, 2))
    labels, annealer = np.hypot(*data.T) > 1.1, PaidAnnealer()

    def model(gamma):
        scheduler = Scheduler(anneal=annealer)
        return HybridSVC(make(gamma), scheduler=scheduler, random_state=0).fit(data, labels)

    annealer.stops = True
    with pytest.raises(KeyboardInterrupt):
        model(1)
    annealer.stops = False
    offline = HybridSVC(make(500), random_state=0).fit(data, labels)
    assert model(500).history_ == offline.history_ != model(1).history_


def _measure(gate):
    Scheduler(gate).run(kernel_job(2))


@pytest.mark.parametrize("crash", [False, True])
def test_what_only_workers_paid_for_ends_with_their_program(service, crash):
    def script():
        with FORK.Pool(1) as pool:
            pool.apply(_measure, [service.gate()])
        assert not crash

    assert as_program(script) == crash
    assert as_program(lambda: _measure(service.gate())) == 0
    assert len(service.jobs) == 2 - crash


def test_a_pickle_in_a_later_program_takes_that_programs_budget_and_measures_anew(service):
    def first():
        scheduler = Scheduler(gate=service.gate())
        scheduler.run(kernel_job(seed=0))
        Path("scheduler").write_bytes(pickle.dumps(scheduler))

    assert as_program(first) == 0
    pickle.loads(Path("scheduler").read_bytes()).run(kernel_job(seed=0))
    assert len(service.jobs) == 2 * 3
    with pytest.raises(BudgetExceeded, match="60 for the whole program, of which 3 is spent"):
        Scheduler(gate=service.gate()).run(kernel_job(25))


def test_a_worker_on_another_machine_spends_from_its_programs_budget(service):
    pickled = pickle.dumps(Scheduler(gate=service.gate()))
    assert as_program(lambda: pickle.loads(pickled).run(kernel_job())) == 0
    with pytest.raises(BudgetExceeded, match="3 is spent"):
        Scheduler(gate=service.gate()).run(kernel_job(25))


SCRIPT = """
import sys
from hybridsdk import Scheduler
from tests.scheduler.toys import Service, kernel_job, wait_until

service = Service("service")
scheduler = Scheduler(gate=service.gate())
print(scheduler.run(kernel_job(2)).source)
if sys.argv[1] == "crash":
    service.set("hold")
scheduler.submit(kernel_job(3))
wait_until(lambda: len(service.jobs) >= 2)
assert sys.argv[1] != "crash"
"""


def test_real_programs_end_at_once_when_they_crash_and_otherwise_wait(service, pytestconfig):
    def script(ending):
        environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
        command = [sys.executable, "-c", SCRIPT, ending]
        place = {"cwd": service.folder.parent, "env": environment}
        done = subprocess.run(command, **place, capture_output=True, text=True, timeout=120)
        return done.returncode, done.stdout.strip()

    assert script("crash") == (1, "measured")
    service.set("hold", None)
    assert script("return") == (0, "replayed")
    assert len(service.ran) == len(service.jobs) == 2
    assert Scheduler(gate=service.gate()).run(kernel_job(2)).source == "measured"


def plain_svc(scheduler):
    return SVC(kernel=QuantumKernel(shots=16, seed=0, scheduler=scheduler, **PLAIN))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("estimator", [paid_model, plain_svc])
def test_after_one_refusal_the_later_fits_of_a_search_spend_nothing(service, estimator):
    def search(seconds):
        model = estimator(Scheduler(gate=service.gate(), max_qpu_seconds=seconds))
        # The first fold's prediction is too dear, though the second fold would fit.
        folds = [(np.arange(4), np.arange(4, 30)), (np.arange(4, 8), np.arange(8, 10))]
        return model, cross_val_score(model, rows(30), np.arange(30) % 2, cv=folds)

    model, scores = search(8)
    assert np.isnan(scores).all()
    assert len(service.jobs) == 2
    model.fit(rows(2, seed=3), [0, 1])  # The estimator itself is no part of the search.
    assert not np.isnan(search(60)[1]).any()
    assert len(set(service.rows)) == len(service.rows)
    assert service.executions <= (2 * 6 + 1 + 28 * 4) * 16


def test_a_searchs_best_model_still_predicts_after_a_refusal(service):
    model = paid_model(Scheduler(gate=service.gate(most=50), max_qpu_seconds=9))
    search = GridSearchCV(model, {"C": [1]}, cv=2).fit(X, y)
    with pytest.raises(BudgetExceeded):
        search.predict(rows(500, seed=2))
    assert len(search.predict(NEW)) == 4
