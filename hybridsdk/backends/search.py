"""What every search of a QUBO keeps track of: its best reads, its target and its time."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numba.core import event

from hybridsdk.arrays import Bits, Floats
from hybridsdk.backends.requests import Reads, SearchRequest
from hybridsdk.jobs.qubo import qubo_energies

_progress = logging.getLogger("hybridsdk.progress")

# Numba holds this lock both to compile and to load what it compiled before.
_compiling = event.TimingListener()  # type: ignore[no-untyped-call]
event.register("numba:compiler_lock", _compiling)  # type: ignore[no-untyped-call]


def clock() -> float:
    """Seconds on a clock that stands still while Numba compiles."""
    return time.monotonic() - float(_compiling.duration if _compiling.done else 0)


class Search:
    """The state of the search that a `SearchRequest` asks for. Its clock starts when it is made.

    Parameters
    ----------
    request : SearchRequest
        The problem and its limits. Its initial state, if any, is the first read.

    Attributes
    ----------
    bits : ndarray of shape (reads, variables)
        The best reads so far, lowest first, and no more of them than the request asks for.
    energies : ndarray of shape (reads,)
        The value of x'Qx for each of them.
    interrupted : bool
        Whether the user has pressed Ctrl-C.

    Examples
    --------
    >>> import numpy as np
    >>> from hybridsdk.plugin import Reads, Search, SearchRequest
    >>> search = Search(SearchRequest(np.diag([-1.0, 2.0]), 1, 0, time_limit=60, target=-1))
    >>> search.add(Reads(np.array([[1, 1], [1, 0]], np.uint8)))
    >>> search.finished, search.best_reads().bits.tolist()
    (True, [[1, 0]])
    """

    def __init__(self, request: SearchRequest) -> None:
        self.request, self.interrupted = request, False
        self.bits: Bits = np.zeros((0, request.variables), np.uint8)
        self.energies: Floats = np.zeros(0)
        self._breaks: Floats = np.zeros(0)
        self._embedded = False
        self._start, self._next_report = clock(), 0.0
        if request.initial is not None:
            self.add(Reads(request.initial[None]))

    @property
    def elapsed(self) -> float:
        """The seconds since the start, apart from those spent compiling."""
        return clock() - self._start

    @property
    def seconds_left(self) -> float:
        """The seconds until the time limit, or 0 after Ctrl-C."""
        if self.interrupted:
            return 0.0
        return max((self.request.time_limit or math.inf) - self.elapsed, 0.0)

    @property
    def finished(self) -> bool:
        """Whether the time is up or the target is reached."""
        return not self.seconds_left or self.reaches_target(self.energies.min(initial=math.inf))

    def reaches_target(self, energy: float) -> bool:
        """Compare an energy with the target.

        Parameters
        ----------
        energy : float
            A value of x'Qx, without the offset.

        Returns
        -------
        bool
            Whether there is a target, and the energy is at or below it but for rounding.
        """
        target = self.request.target
        if target is None:
            return False
        return bool(energy + self.request.offset <= target + 1e-12 * abs(target))

    def add(self, reads: Reads, energies: Floats | None = None) -> None:
        """Keep the reads that are among the best, and report progress.

        Parameters
        ----------
        reads : Reads
            New samples.
        energies : ndarray of shape (reads,), optional
            Their values of x'Qx, which are otherwise computed.
        """
        if energies is None:
            energies = qubo_energies(self.request.matrix, reads.bits)
        self._embedded |= reads.chain_breaks is not None
        breaks = np.zeros(len(energies)) if reads.chain_breaks is None else reads.chain_breaks
        energies = np.concatenate([self.energies, energies])
        kept = np.argsort(energies, kind="stable")[: self.request.reads]
        self.bits = np.concatenate([self.bits, reads.bits])[kept]
        self.energies, self._breaks = energies[kept], np.concatenate([self._breaks, breaks])[kept]
        self.report()

    def report(self) -> None:
        """Log the lowest energy and the time to `hybridsdk.progress`, at most once a second."""
        if len(self.energies) and self.elapsed >= self._next_report:
            self._next_report = math.floor(self.elapsed) + 1
            lowest = self.energies[0] + self.request.offset
            _progress.info(
                "Annealing: the lowest energy after %.0f s is %.10g", self.elapsed, lowest
            )

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Let Ctrl-C end a `with` block and the search.

        Yields
        ------
        None
            The block's `KeyboardInterrupt` is raised only if there is no read to keep.
        """
        try:
            yield
        except KeyboardInterrupt:
            self.interrupted = True
            if not len(self.energies):
                raise

    def best_reads(self) -> Reads:
        """Gather the outcome.

        Returns
        -------
        Reads
            The best reads so far, lowest first. They may be fewer than the request asks for.
        """
        return Reads(self.bits, self._breaks if self._embedded else None, self.interrupted)
