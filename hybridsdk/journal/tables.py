"""All of the journal's SQL. It holds plain values, JSON and arrays, and never a pickle."""

import dataclasses
import io
import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hybridsdk.arrays import Seeds
from hybridsdk.backends.requests import Reads
from hybridsdk.jobs.classical import Solution
from hybridsdk.journal.entries import Entry
from hybridsdk.journal.fingerprint import RoundedFingerprint
from hybridsdk.seeds import fresh_seed

FORMAT = 2
OFFER_SECONDS = 7 * 24 * 3600
"""For how long after its last answer a run can be replayed."""
TO_ITS_OWNER_TOO = 2
"""A run's `offered`, where 1 would offer it to other schedulers alone."""

_APPLICATION = int.from_bytes(b"hsdk")
_OF_RUN = "run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE"
_AMOUNT = "account TEXT NOT NULL, provider TEXT NOT NULL, unit TEXT NOT NULL, amount REAL NOT NULL"
_OPEN = "(finished IS NULL OR offered)"
_PENDING = "state IN ('sending', 'queued')"
_USABLE = "state NOT IN ('failed', 'cancelled')"
# An answer that has yet to be fetched has no time, and keeps its run from expiring.
_LAST_ANSWER = f"""coalesce((SELECT max(coalesce(submissions.finished, 9e99)) FROM submissions
    WHERE run = id AND {_USABLE}), started)"""

# Charges outlive their runs, or pruning would refill a budget that is still in use.
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS programs (id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, owner TEXT NOT NULL,
    seed INTEGER NOT NULL, started REAL NOT NULL, finished REAL, program TEXT NOT NULL DEFAULT '',
    offered INTEGER NOT NULL DEFAULT 0, shared_seed INTEGER, borrower TEXT);
CREATE TABLE IF NOT EXISTS memories (
    {_OF_RUN}, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (run, name));
CREATE TABLE IF NOT EXISTS submissions (
    tag TEXT PRIMARY KEY, {_OF_RUN}, step TEXT NOT NULL, task TEXT NOT NULL, kind TEXT NOT NULL,
    backend TEXT NOT NULL, executions INTEGER NOT NULL, qpu_seconds REAL NOT NULL,
    cost REAL NOT NULL, submitted REAL NOT NULL, state TEXT NOT NULL, job_id TEXT, finished REAL,
    detail TEXT NOT NULL, request TEXT NOT NULL, memo TEXT NOT NULL, seeds BLOB NOT NULL,
    route TEXT NOT NULL DEFAULT '', circuits INTEGER NOT NULL DEFAULT 0,
    estimated INTEGER NOT NULL DEFAULT 0, circuit TEXT NOT NULL DEFAULT '');
CREATE TABLE IF NOT EXISTS answers (
    tag TEXT PRIMARY KEY REFERENCES submissions ON DELETE CASCADE, arrays BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS measured_rows (
    {_OF_RUN}, owner TEXT NOT NULL, circuit TEXT NOT NULL, seed INTEGER NOT NULL,
    record BLOB NOT NULL, PRIMARY KEY (owner, circuit, seed));
CREATE TABLE IF NOT EXISTS claimed_rows (
    {_OF_RUN}, step TEXT NOT NULL, circuit TEXT NOT NULL, seeds BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS devices (
    scheduler TEXT, route TEXT, device TEXT NOT NULL, PRIMARY KEY (scheduler, route));
CREATE TABLE IF NOT EXISTS reservations (
    {_OF_RUN}, {_AMOUNT}, PRIMARY KEY (run, account, provider, unit));
CREATE TABLE IF NOT EXISTS charges (tag TEXT NOT NULL, {_AMOUNT}, PRIMARY KEY (tag, unit));
CREATE TABLE IF NOT EXISTS refused_searches (search TEXT PRIMARY KEY);
CREATE INDEX open_runs ON runs (key) WHERE {_OPEN};
CREATE INDEX runs_by_owner ON runs (owner);
CREATE INDEX runs_by_program ON runs (program);
CREATE INDEX runs_by_borrower ON runs (borrower);
CREATE INDEX submissions_by_run ON submissions (run);
CREATE INDEX submissions_by_circuit ON submissions (circuit);
CREATE INDEX pending_submissions ON submissions (tag) WHERE {_PENDING};
CREATE INDEX estimated_submissions ON submissions (route, finished) WHERE estimated;
CREATE INDEX rows_by_run ON measured_rows (run);
CREATE INDEX charges_by_account ON charges (account, provider, unit, amount);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT}"""

# Format 1 knew its runs by keys that left out closures and options, so none can be matched.
_FROM_FORMAT_1 = f"""
DROP INDEX index_0; DROP INDEX index_1; DROP INDEX index_2; DROP INDEX index_3;
DROP TABLE reservations;
ALTER TABLE runs RENAME budget TO owner;
ALTER TABLE runs ADD program TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD offered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD shared_seed INTEGER;
ALTER TABLE runs ADD borrower TEXT;
UPDATE runs SET key = 'format 1';
ALTER TABLE submissions RENAME sketch TO request;
ALTER TABLE submissions ADD route TEXT NOT NULL DEFAULT '';
ALTER TABLE submissions ADD circuits INTEGER NOT NULL DEFAULT 0;
ALTER TABLE submissions ADD estimated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE submissions ADD circuit TEXT NOT NULL DEFAULT '';
ALTER TABLE charges RENAME TO old_charges;
{_SCHEMA};
INSERT INTO charges SELECT tag, budget, provider, 'qpu_seconds', qpu_seconds FROM old_charges;
INSERT INTO charges SELECT tag, budget, provider, 'cost', cost FROM old_charges;
DROP TABLE old_charges"""

Account = tuple[str, str, str]
"""Whose budget, with which provider, and in which unit."""


class Tables:
    """The journal's content, within one transaction."""

    def __init__(self, connection: sqlite3.Connection, new: bool) -> None:
        self._connection, connection.row_factory = connection, sqlite3.Row
        self._run("PRAGMA foreign_keys = ON")
        if new:
            self._run("PRAGMA auto_vacuum = FULL")  # This lets pruning shrink the file.
        self._run("BEGIN IMMEDIATE")

    def format(self) -> int:
        """The file's format, or 0 if it is empty."""
        if self._value("PRAGMA application_id") == _APPLICATION:
            return int(self._value("PRAGMA user_version"))
        if self._value("SELECT 1 FROM sqlite_master"):
            raise sqlite3.DatabaseError("it is another program's database")
        return 0

    def upgrade(self, old_format: int) -> None:
        for statement in (_FROM_FORMAT_1 if old_format else _SCHEMA).split(";"):
            self._run(statement)

    def has_unfinished_runs(self) -> bool:
        return bool(self._value("SELECT 1 FROM runs WHERE finished IS NULL"))

    # Programs

    def programs(self) -> list[str]:
        """The programs that have begun paid work, and are not known to have ended."""
        return [program for (program,) in self._run("SELECT id FROM programs")]

    def add_program(self, program: str) -> None:
        self._run("INSERT OR IGNORE INTO programs VALUES (?)", program)

    def offer(self, *, program: str | None = None, owner: str | None = None) -> None:
        """Let a rerun replay the runs that a program, or one of its schedulers, has finished."""
        sql = """UPDATE runs SET offered = 1
            WHERE (program = ? OR owner = ?) AND finished NOT NULL AND NOT offered"""
        self._run(sql, program, owner)

    def offer_again(self, program: str, since: float) -> None:
        """Let even their own schedulers replay the runs that a program has lately finished."""
        sql = "UPDATE runs SET offered = ? WHERE program = ? AND finished >= ?"
        self._run(sql, TO_ITS_OWNER_TOO, program, since)

    def end_program(self, program: str, cleanly: bool) -> None:
        """After a clean end that leaves no run unfinished, the next program measures afresh."""
        unfinished = "SELECT 1 FROM runs WHERE program = ? AND finished IS NULL"
        if not cleanly or self._value(unfinished, program):
            self.offer(program=program)
        else:
            self._run("UPDATE runs SET offered = 0 WHERE program = ?", program)
            self._run("UPDATE runs SET borrower = 'none' WHERE borrower = ?", program)
        self._run("UPDATE runs SET program = '' WHERE program = ?", program)
        self._run("DELETE FROM programs WHERE id = ?", program)

    # Runs

    def runs(self) -> list[sqlite3.Row]:
        """Every run, and whether it is `replayable` and has `usable` or `pending` submissions."""
        sql = f"""SELECT *, {_OPEN} AND (key = 'format 1' OR {_LAST_ANSWER} > ?) AS replayable,
            EXISTS (SELECT 1 FROM submissions WHERE run = id AND {_USABLE}) AS usable,
            EXISTS (SELECT 1 FROM submissions WHERE run = id AND {_PENDING}) AS pending FROM runs"""
        return self._run(sql, time.time() - OFFER_SECONDS).fetchall()

    def run(self, run: int) -> sqlite3.Row | None:
        found: sqlite3.Row | None = self._run("SELECT * FROM runs WHERE id = ?", run).fetchone()
        return found

    def open_runs(self, key: str, program: str) -> list[sqlite3.Row]:
        """The runs with this key that are unfinished or on offer, oldest first.

        A program's own finished runs come last: one that repeats a job after a refusal wants the
        refused measurement, and not an earlier one again.
        """
        sql = f"""SELECT * FROM runs WHERE key = ? AND {_OPEN} AND {_LAST_ANSWER} > ?
            ORDER BY program = ? AND offered, id"""
        return self._run(sql, key, time.time() - OFFER_SECONDS, program).fetchall()

    def begin_run(self, key: str, owner: str, shared_seed: int) -> int:
        sql = """INSERT INTO runs (key, owner, shared_seed, seed, started) VALUES (?, ?, ?, ?, ?)"""
        return self._run(sql, key, owner, shared_seed, fresh_seed(), time.time()).lastrowid or 0

    def take_run(self, run: int, owner: str, program: str) -> None:
        """Make a run this scheduler's, with all the rows that its earlier scheduler measured."""
        if (earlier := self._value("SELECT owner FROM runs WHERE id = ?", run)) != owner:
            self._run(
                "UPDATE OR IGNORE measured_rows SET owner = ? WHERE owner = ?", owner, earlier
            )
        sql = "UPDATE runs SET owner = ?, program = ?, finished = NULL, offered = 0 WHERE id = ?"
        self._run(sql, owner, program, run)
        self.release(run)

    def finish_run(self, run: int) -> None:
        self._run("UPDATE runs SET finished = ?, offered = 0 WHERE id = ?", time.time(), run)

    def disown(self, run: int) -> None:
        self._run("UPDATE runs SET program = '' WHERE id = ?", run)

    def release(self, run: int) -> None:
        """Free the budget that a run reserved and did not spend, and the rows that it claimed."""
        self._run("DELETE FROM reservations WHERE run = ?", run)
        self._run("DELETE FROM claimed_rows WHERE run = ?", run)

    def forget_runs(self, runs: Iterable[int]) -> None:
        self._connection.executemany("DELETE FROM runs WHERE id = ?", zip(runs))

    def shared_seed(self, owner: str) -> int:
        """That of the scheduler's oldest run, which may be one that it took over."""
        return int(self._value("SELECT shared_seed FROM runs WHERE owner = ? ORDER BY id", owner))

    def memories(self, run: int) -> dict[str, str]:
        return dict(self._run("SELECT name, value FROM memories WHERE run = ?", run).fetchall())

    def remember(self, run: int, name: str, text: str) -> None:
        self._run("REPLACE INTO memories VALUES (?, ?, ?)", run, name, text)

    def device(self, scheduler: str, route: str) -> str | None:
        """The device that a scheduler last used for one of its listed backends."""
        sql = "SELECT device FROM devices WHERE scheduler = ? AND route = ?"
        return self._value(sql, scheduler, route) or None

    def set_device(self, scheduler: str, route: str, device: str) -> None:
        if self.device(scheduler, route) != device:
            self._run("REPLACE INTO devices VALUES (?, ?, ?)", scheduler, route, device)

    # Submissions

    def entries(self, run: int | None = None) -> list[Entry]:
        """The submissions of one run, or of all, oldest first."""
        if run is None:
            return self._entries("ORDER BY rowid")
        return self._entries("WHERE run = ? ORDER BY rowid", run)

    def estimated_entries(self, route: str, since: float) -> list[Entry]:
        """The latest jobs to end on a backend, of those whose charge is still an estimate."""
        where = "WHERE estimated AND route = ? AND finished > ? ORDER BY finished DESC LIMIT 20"
        return self._entries(where, route, since)

    def lenders(self, circuit: str, owner: str, program: str) -> list[tuple[Entry, str]]:
        """A circuit's submissions in open runs, with their owners.

        What a program has finished, it does not lend to itself, and a run lends no more once a
        borrower has ended cleanly.
        """
        sql = f"""SELECT tag, owner FROM submissions CROSS JOIN runs ON run = id
            WHERE circuit = ? AND {_USABLE} AND submitted > ?
            AND (runs.finished IS NULL OR offered AND program != ?)
            AND (owner = ? OR borrower IS NOT 'none') ORDER BY submitted"""
        rows = self._run(sql, circuit, time.time() - OFFER_SECONDS, program, owner).fetchall()
        return [(self._entries("WHERE tag = ?", tag)[0], whose) for tag, whose in rows]

    def lend(self, run: int, program: str) -> None:
        self._run("UPDATE runs SET borrower = ? WHERE id = ?", program, run)

    def stranded_entries(self) -> list[Entry]:
        """The paid work in the runs that were unfinished when the journal had format 1."""
        runs = f"SELECT id FROM runs WHERE key = 'format 1' AND {_OPEN}"
        return self._entries(f"WHERE run IN ({runs}) AND {_USABLE} ORDER BY rowid")

    def save(self, entry: Entry, answer: Any = None) -> None:
        """Write a new or changed entry. Once it has ended, it is charged what it says it used."""
        row = vars(entry) | {
            "request": json.dumps(dataclasses.asdict(entry.request)),
            "memo": json.dumps(entry.memo),
            "seeds": _seed_bytes(entry.seeds),
        }
        names, slots = ", ".join(row), ", ".join("?" * len(row))
        changes = ", ".join(f"{name} = excluded.{name}" for name in row if name != "tag")
        sql = f"INSERT INTO submissions ({names}) VALUES ({slots}) ON CONFLICT (tag) DO UPDATE SET "
        self._run(sql + changes, *row.values())
        for unit in () if entry.pending else ("qpu_seconds", "cost"):
            sql = "UPDATE charges SET amount = ? WHERE tag = ? AND unit = ?"
            self._run(sql, row[unit], entry.tag, unit)
        if answer is not None:
            self._run("REPLACE INTO answers VALUES (?, ?)", entry.tag, _packed(answer))

    def answer(self, entry: Entry) -> Any:
        return _unpacked(self._value("SELECT arrays FROM answers WHERE tag = ?", entry.tag))

    # Sampled rows

    def measured_rows(self, owner: str, circuit: str, seeds: Seeds) -> dict[int, bytes]:
        """The records of the rows that are known, by position in `seeds`."""
        sql = """SELECT wanted.key, record FROM json_each(?) AS wanted CROSS JOIN measured_rows
            WHERE owner = ? AND circuit = ? AND seed = wanted.value"""
        return dict(self._run(sql, json.dumps(_signed(seeds)), owner, circuit).fetchall())

    def add_rows(
        self, run: int, owner: str, circuit: str, seeds: Seeds, records: Sequence[bytes]
    ) -> None:
        rows = ((run, owner, circuit, *row) for row in zip(_signed(seeds), records, strict=True))
        self._connection.executemany("REPLACE INTO measured_rows VALUES (?, ?, ?, ?, ?)", rows)

    def claims(self, owner: str, circuit: str) -> list[tuple[int, str, Seeds]]:
        """The runs and steps of a scheduler that are measuring rows of a circuit, and the rows."""
        sql = """SELECT run, step, seeds FROM claimed_rows CROSS JOIN runs ON run = id
            WHERE owner = ? AND circuit = ?"""
        rows = self._run(sql, owner, circuit)
        return [(run, step, np.frombuffer(seeds, "<u8")) for run, step, seeds in rows]

    def claim(self, run: int, step: str, circuit: str, seeds: Seeds) -> None:
        sql = "INSERT INTO claimed_rows VALUES (?, ?, ?, ?)"
        self._run(sql, run, step, circuit, _seed_bytes(seeds))

    def drop_claims(self, run: int, step: str) -> None:
        self._run("DELETE FROM claimed_rows WHERE run = ? AND step = ?", run, step)

    # Budgets

    def spent(self, account: Account) -> float:
        sql = "SELECT total(amount) FROM charges WHERE (account, provider, unit) = (?, ?, ?)"
        return float(self._value(sql, *account))

    def queued(self, account: Account) -> float:
        """The part of what is spent that stands for jobs which have yet to end."""
        sql = f"""SELECT total(amount) FROM submissions CROSS JOIN charges USING (tag)
            WHERE {_PENDING} AND (account, provider, unit) = (?, ?, ?)"""
        return float(self._value(sql, *account))

    def reservations(self, account: Account) -> dict[int, float]:
        sql = "SELECT run, amount FROM reservations WHERE (account, provider, unit) = (?, ?, ?)"
        return dict(self._run(sql, *account).fetchall())

    def reserve(self, run: int, account: Account, amount: float) -> None:
        self._run("REPLACE INTO reservations VALUES (?, ?, ?, ?, ?)", run, *account, amount)

    def charge(self, tag: str, account: Account, amount: float) -> None:
        self._run("INSERT INTO charges VALUES (?, ?, ?, ?, ?)", tag, *account, amount)

    def refuse_search(self, search: str) -> None:
        self._run("INSERT OR IGNORE INTO refused_searches VALUES (?)", search)

    def is_refused(self, search: str) -> bool:
        return bool(self._value("SELECT 1 FROM refused_searches WHERE search = ?", search))

    def _run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self._connection.execute(sql, values)

    def _value(self, sql: str, *values: Any) -> Any:
        row = self._run(sql, *values).fetchone()
        return None if row is None else row[0]

    def _entries(self, clause: str, *values: Any) -> list[Entry]:
        return [
            _entry(dict(row)) for row in self._run(f"SELECT * FROM submissions {clause}", *values)
        ]


def _entry(row: dict[str, Any]) -> Entry:
    request = json.loads(row["request"])
    row["request"] = RoundedFingerprint(request["structure"], request["summaries"])
    row["memo"], row["seeds"] = json.loads(row["memo"]), np.frombuffer(row["seeds"], "<u8")
    return Entry(**row)


def _seed_bytes(seeds: Seeds) -> bytes:
    return seeds.astype("<u8").tobytes()


def _signed(seeds: Seeds) -> list[int]:
    """SQLite's integers are signed."""
    return list(seeds.astype(np.int64).tolist())


def _packed(answer: Any) -> bytes:
    arrays: dict[str, Any]
    match answer:
        case Reads():
            arrays = {"bits": answer.bits, "chain_breaks": answer.chain_breaks}
        case Solution():
            arrays = {"x": answer.x, "converged": answer.converged, "bound": answer.bound}
        case _:
            arrays = {"array": answer}
    file = io.BytesIO()
    given = {name: array for name, array in arrays.items() if array is not None}
    np.savez_compressed(file, allow_pickle=False, **given)
    return file.getvalue()


def _unpacked(packed: bytes) -> Any:
    with np.load(io.BytesIO(packed), allow_pickle=False) as file:
        arrays = dict(file)
    if "bits" in arrays:
        return Reads(**arrays)
    if "x" in arrays:
        return Solution(arrays.pop("x"), **{name: one.item() for name, one in arrays.items()})
    return arrays["array"]
