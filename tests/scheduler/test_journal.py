import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hybridsdk import HybridError, QuboJob, Scheduler
from hybridsdk.scheduler.journal import FORMAT, Journal
from hybridsdk.scheduler.upkeep import Upkeep
from tests.scheduler.toys import exit_code, kernel_job, overlaps


def stored_run(service, journal):
    """The run in `journal-format-1.sql`, which was interrupted while its QUBO was queued."""
    scheduler = Scheduler(service.gate(), service.annealer(), journal=journal)
    X = np.array([[3.0, 3.1, 3.2, 3.3], [3.2, 3.0, 3.1, 3.1], [2.9, 3.3, 3.0, 3.2]])
    with scheduler.resumable(lambda: {"X": X, "C": 1.5}) as run:
        tuned = run.remember("tuned", lambda: float(np.random.default_rng().random()))
        kernel = scheduler.run(overlaps(X, shots=20))
        return tuned, kernel, scheduler.run(QuboJob(np.diag([-1, 2])))


def test_a_journal_of_format_1_is_resumed(service):
    with closing(sqlite3.connect("old.sqlite")) as db:
        db.executescript(Path(__file__).with_name("journal-format-1.sql").read_text())
        job_id, mask = db.execute(
            "SELECT job_id, json_extract(memo, '$.mask') FROM submissions WHERE state = 'queued'"
        ).fetchone()
        (stored,) = db.execute("SELECT value FROM memories WHERE name LIKE '%tuned%'").fetchone()
    service.save({"id": job_id, "device": "a", "state": "queued"})
    np.save(service.folder / job_id, np.tile(np.uint8([1, 0]), (4, 1)) ^ mask)

    tuned, kernel, qubo = stored_run(service, "old.sqlite")
    assert tuned == float(stored)
    assert (kernel.source, qubo.source, qubo.energy) == ("replayed", "replayed", -1)
    assert kernel.matrix[np.triu_indices(3, 1)].tolist() == [0.8, 0.95, 0.7]
    assert len(service.jobs) == 1


def test_the_journal_is_private(service):
    Scheduler(gate=service.gate()).run(kernel_job())
    path = Upkeep().journal.path
    assert path.is_relative_to(Path.home())
    for one in (path.parent, *path.parent.rglob("*")):
        assert stat.S_IMODE(one.stat().st_mode) & 0o077 == 0, one


def _newer(path):
    with Journal(path).transaction() as db:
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
