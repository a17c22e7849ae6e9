"""Rows that a job borrows from the submission of another, which broke off or has yet to be rerun.

Only the lender has its whole request, so the borrower changes nothing in the lender's entry.
"""

from dataclasses import replace

import numpy as np

from hybridsdk.arrays import Bits
from hybridsdk.backends.requests import SampleRequest
from hybridsdk.journal.budget import Payer
from hybridsdk.journal.entries import Entry, announce_replay
from hybridsdk.journal.fingerprint import fingerprint
from hybridsdk.journal.remote import Remote


class Loans:
    """What one job may borrow. `scope` is its listed backend, its device and its seed."""

    def __init__(self, payer: Payer, remote: Remote, scope: object) -> None:
        self._payer, self._remote, self._scope = payer, remote, scope

    def circuit(self, request: SampleRequest) -> str:
        """Among the submissions with one such key, a row's seed identifies what is measured."""
        return fingerprint((self._scope, request.template, request.blocks, request.shots))

    def lenders(self, request: SampleRequest, since: float) -> list[Entry]:
        """The submissions of open runs that hold some of these rows, and have not failed."""
        payer, journal = self._payer, self._payer.journal
        with journal.transaction() as db:
            entries = [
                entry
                for entry, owner in db.lenders(self.circuit(request), payer.owner, payer.program)
                if owner == payer.owner or not (payer.fresh or journal.is_held(entry.run))
                if entry.submitted > since and np.isin(entry.seeds, request.seeds).any()
            ]
        return [entry for entry in entries if entry.state == "done" or self._remote.is_alive(entry)]

    def collect(self, lender: Entry, request: SampleRequest) -> Bits:
        """Wait for a lender's answer, and take this request's rows from it."""
        announce_replay([lender])
        order = np.argsort(lender.seeds)
        rows = order[lender.seeds[order].searchsorted(request.seeds)]
        with self._payer.journal.transaction() as db:
            db.lend(lender.run, self._payer.program)
            bits: Bits | None = db.answer(lender) if lender.state == "done" else None
        if bits is None:
            values = np.zeros((len(lender.seeds), request.values.shape[1]))
            values[rows] = request.values
            whole = replace(request, values=values, seeds=lender.seeds)
            ((_, bits),) = self._remote.wait({lender: whole})
        assert bits is not None
        return bits[rows]
