"""Sampled rows in the journal, so that a scheduler's workers and reruns measure none twice."""

import functools
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hybridsdk.arrays import Seeds
from hybridsdk.journal.budget import Payer
from hybridsdk.journal.fingerprint import fingerprint
from hybridsdk.journal.runs import Step
from hybridsdk.journal.tables import Tables
from hybridsdk.journal.waiting import pauses


class JournalledRows:
    """The cache of a paid or remote backend. With no step it serves a plan, and only reads."""

    def __init__(self, payer: Payer, route: str, step: Step | None) -> None:
        self._journal, self._owner, self._step = payer.journal, payer.owner, step
        self._key = functools.cache(lambda circuit: fingerprint((route, circuit)))

    def get(self, circuit: Hashable, seeds: Seeds) -> dict[int, bytes]:
        if not self._journal.path.exists():  # A plan creates none.
            return {}
        with self._journal.transaction() as db:
            return db.measured_rows(self._owner, self._key(circuit), seeds)

    def put(self, circuit: Hashable, seeds: Seeds, records: Sequence[bytes]) -> None:
        assert self._step is not None
        with self._journal.transaction() as db:
            db.add_rows(self._step.ledger.run, self._owner, self._key(circuit), seeds, records)

    @contextmanager
    def claiming(self, wanted: Sequence[tuple[Hashable, Seeds]]) -> Iterator[bool]:
        """Wait until no other job is measuring any of these rows, and then hold others off.

        The body learns whether it had to wait, in which case some of the rows are now cached.
        """
        step = self._step
        assert step is not None
        waited, waits = False, pauses(longest=1.0)
        while not self._claim(step, wanted):  # The other job's `timeout` bounds this wait.
            waited = True
            step.ledger.sleep(next(waits))
        try:
            yield waited
        finally:
            with self._journal.transaction() as db:
                db.drop_claims(step.ledger.run, step.path)

    def _claim(self, step: Step, wanted: Sequence[tuple[Hashable, Seeds]]) -> bool:
        with self._journal.transaction() as db:
            if any(self._is_claimed(db, step, *rows) for rows in wanted):
                return False
            for circuit, seeds in wanted:
                db.claim(step.ledger.run, step.path, self._key(circuit), seeds)
        return True

    def _is_claimed(self, db: Tables, step: Step, circuit: Hashable, seeds: Seeds) -> bool:
        return any(
            np.isin(seeds, theirs).any()
            and self._journal.is_held(run)
            and not (run == step.ledger.run and step.path.startswith(path))
            for run, path, theirs in db.claims(self._owner, self._key(circuit))
        )
