import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import Path

import pytest

from hybridsdk import HybridError, Scheduler
from hybridsdk.cli.jobs import maintenance
from hybridsdk.journal.store import Journal
from hybridsdk.journal.tables import FORMAT
from tests.scheduler.toys import exit_code, kernel_job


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
