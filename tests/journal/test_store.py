import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hybridsdk import HybridError, QuboJob, Scheduler
from hybridsdk.cli.jobs import maintenance
from hybridsdk.journal.store import Journal
from hybridsdk.journal.tables import FORMAT
from tests.scheduler.toys import exit_code, kernel_job, repeat_history


def test_the_journal_is_private(service):
    Scheduler(gate=service.gate()).run(kernel_job())
    path = maintenance().journal.path
    assert path.is_relative_to(Path.home())
    for one in (path.parent, *path.parent.rglob("*")):
        assert stat.S_IMODE(one.stat().st_mode) & 0o077 == 0, one


def _newer(path):
    with Journal(path).transaction():
        pass
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")


def _foreign(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE patients (name)")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (_newer, "upgrade hybridsdk"),
        (_foreign, "another program's database"),
        (lambda path: path.write_text("a,b\n1,2\n" * 99), "not a database"),
    ],
)
def test_a_file_that_cannot_be_the_journal_is_left_alone_and_nothing_is_sent(service, make, cause):
    make(path := Path("file").resolve())
    before = path.read_bytes()
    with pytest.raises(HybridError, match=f"{path}.*{cause}"):
        Scheduler(gate=service.gate(), journal=path).run(kernel_job())
    assert (path.read_bytes(), service.jobs) == (before, [])


def test_a_folder_that_cannot_be_made_is_named(service):
    Path("file").touch()
    with pytest.raises(HybridError, match=r"file/journal cannot be used.*HYBRIDSDK_JOURNAL"):
        Scheduler(gate=service.gate(), journal="file/journal").run(kernel_job())


def test_a_child_forked_during_a_transaction_can_use_the_journal():
    journal, inside = Journal(Path("journal").resolve()), threading.Event()

    def use(seconds=0.0):
        with journal.transaction():
            inside.set()
            threading.Event().wait(seconds)

    threading.Thread(target=use, args=[0.2]).start()
    inside.wait()
    assert exit_code(use) == 0


@pytest.fixture
def old_journal(monkeypatch):
    with closing(sqlite3.connect("old.sqlite")) as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text())
    monkeypatch.setenv("HYBRIDSDK_JOURNAL", "old.sqlite")
    return Path("old.sqlite").resolve()


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_a_journal_of_format_1_keeps_its_jobs_answers_and_charges(old_journal):
    jobs = query(
        old_journal, "SELECT job_id, state, executions, qpu_seconds, cost FROM submissions"
    )
    ((account,),) = query(old_journal, "SELECT DISTINCT budget FROM charges")
    before = old_journal.read_bytes()
    states, entries = maintenance().read()
    assert states == {1: "finished", 2: "unfinished"}
    assert [(e.job_id, e.state, e.executions, e.qpu_seconds, e.cost) for e in entries] == jobs
    with Journal(old_journal).transaction() as db:
        assert db.answer(entries[0]).shape == (3, 50, 4)
        assert db.answer(entries[1]).bits.tolist() == [[1, 0]] * 5
        assert db.spent((account, "toy", "cost")) == 0.5
        assert db.spent((account, "annealer", "qpu_seconds")) == 2
    assert Journal(old_journal).backup.read_bytes() == before
    assert maintenance().prune() == [1]


def test_an_upgraded_journal_has_the_tables_of_a_new_one(old_journal):
    def layout(path):
        with Journal(path).transaction():
            pass
        tables = "sqlite_master AS m LEFT JOIN pragma_table_info(m.name) AS c"
        return set(query(path, f"SELECT m.name, c.name, c.type, c.dflt_value, c.pk FROM {tables}"))

    assert layout(old_journal) == layout(Path("new.sqlite").resolve())


def test_the_user_hears_of_a_run_that_cannot_be_resumed_before_anything_is_paid(
    service, old_journal
):
    job = QuboJob(np.diag([-1, 2]), reads=10)
    with pytest.raises(HybridError, match=r"2 jobs on annealer:a.*cannot resume.*prune --run 2"):
        Scheduler(anneal=service.annealer()).run(job)
    assert service.jobs == []
    assert Scheduler(gate=service.gate()).run(kernel_job(2)).source == "measured"
    assert Scheduler(anneal=service.annealer(), fresh=True).run(job).source == "measured"
    maintenance().prune([2], force=True)
    assert Scheduler(anneal=service.annealer()).run(job).source == "measured"


def test_a_long_history_adds_no_work_to_a_job_and_is_pruned_in_proportion(service, monkeypatch):
    """Work is counted in steps of SQLite's virtual machine, which a busy computer cannot skew."""
    connect, steps = sqlite3.connect, []

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(None), 10)
        return connection

    def work_after(runs):
        monkeypatch.setenv("HYBRIDSDK_JOURNAL", f"{runs}.sqlite")
        Scheduler(gate=service.gate(), max_qpu_seconds=9).run(kernel_job(2))
        repeat_history(maintenance().journal.path, runs)
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", counting)
            steps.clear()
            Scheduler(gate=service.gate(), max_qpu_seconds=9).run(kernel_job(2))
            job = len(steps)
            assert len(maintenance().prune()) == runs + 2
        return job, len(steps) - job

    (short_job, short_prune), (long_job, long_prune) = work_after(1000), work_after(10_000)
    assert long_job == short_job < 1000
    assert long_prune < 11 * short_prune
