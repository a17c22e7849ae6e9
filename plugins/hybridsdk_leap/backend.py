"""The `leap` backend. The modules that import Ocean are imported on use."""

import functools
from typing import TYPE_CHECKING, Any

from hybridsdk.plugin import (
    AnnealBackend,
    AnnealCapabilities,
    Billing,
    ForkSafeLock,
    QuboRequest,
    Reads,
    require_module,
    submit_and_wait,
)
from hybridsdk_leap.options import LeapOptions
from hybridsdk_leap.queue import LeapQueue

if TYPE_CHECKING:
    from hybridsdk_leap.service import Service
    from hybridsdk_leap.solvers import Solver


class LeapBackend(AnnealBackend):
    """D-Wave's quantum annealers and hybrid solver, and an offline rehearsal of an annealer.

    It holds no token, thread or connection between calls, so there is nothing to close.

    Parameters
    ----------
    target : str, optional
        A solver's name, ``"hybrid"`` for the latest hybrid solver, or ``"mock"`` to rehearse. By
        default it is the QPU with the most working qubits among those online.
    **options
        The fields of `LeapOptions`, which ``hybridsdk backends leap`` lists.

    Examples
    --------
    >>> LeapBackend("mock", noise=0.01).billing.metered
    False
    """

    Options = LeapOptions
    options: LeapOptions
    takes_target = True
    plugin = "leap"

    def __init__(self, target: str | None = None, /, **options: Any) -> None:
        super().__init__(target, **options)
        self._offline = target == "mock"
        self._chosen: Solver | None = None
        self._queue = None if self._offline else LeapQueue(self)
        self._lock = ForkSafeLock()

    def check(self) -> None:
        self._require_ocean()
        if not self._offline:
            from hybridsdk_leap.account import read_account

            read_account()

    @property
    def billing(self) -> Billing:
        """Leap draws time from a quota that is paid for in advance, so a problem costs 0."""
        # The typical time to program a chip marks the mock as a rehearsal.
        return Billing(metered=not self._offline, seconds_per_submission=0.014)

    @property
    def capabilities(self) -> AnnealCapabilities:
        return self.solver.capabilities

    def max_reads(self, request: QuboRequest) -> int:
        return self.solver.max_reads(request)

    def qpu_seconds(self, request: QuboRequest) -> float:
        return self.solver.seconds(request)

    def sample(self, request: QuboRequest) -> Reads:
        if self._queue is not None:
            reads: Reads = submit_and_wait(self, request)
            return reads
        self._require_ocean()
        from hybridsdk_leap.mock import rehearse

        return rehearse(self.solver, request)

    @property
    def queue(self) -> LeapQueue | None:
        return self._queue

    @functools.cached_property
    def service(self) -> "Service":
        self._require_ocean()
        from hybridsdk_leap.service import Service

        return Service(self.options.timeout)

    @property
    def solver(self) -> "Solver":
        """The solver in use. The first call chooses it, and names the backend after it."""
        with self._lock:
            if self._chosen is None:
                self._require_ocean()
                if self._offline:
                    from hybridsdk_leap.mock import mock_qpu

                    self._chosen = mock_qpu(self.options)
                else:
                    from hybridsdk_leap.solvers import choose_solver

                    self._chosen = choose_solver(self.service, self.target, self.options)
                    self.target = self._chosen.identity.name
            return self._chosen

    def forget_solver(self) -> None:
        """Read the solver's description again when it is next needed."""
        self._chosen = None

    def __getstate__(self) -> dict[str, Any]:
        # A description is megabytes, and `target` is enough to fetch it again.
        return vars(self) | {"_chosen": None}

    @staticmethod
    def _require_ocean() -> None:
        for module in ("dwave.cloud", "dwave.graphs", "minorminer"):
            require_module(module, "dwave")
