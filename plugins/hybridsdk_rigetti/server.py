"""The QVM server that QCS's settings name."""

import pickle
import subprocess
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from hybridsdk.plugin import Bits, HybridError, Seeds, Unavailable, after_fork, derive_seed
from hybridsdk_rigetti import exchange
from hybridsdk_rigetti.quil import REGISTER

MAX_SHOTS = 2**16 - 1
_GREETING_SECONDS = 3.0

# The client's threads do not survive a fork. A call would then hang, past any time limit.
_orphaned: list[bool] = []
after_fork(lambda: _orphaned.append("qcs_sdk" in sys.modules))


class Server:
    """Nothing connects until a method is called."""

    def __init__(self, timeout: float) -> None:
        from qcs_sdk import QCSClient

        self.url: str = QCSClient.load().qvm_url
        self._timeout = timeout

    def greet(self) -> None:
        """Raise `Unavailable` unless a server answers promptly."""
        timeout = min(self._timeout, _GREETING_SECONDS)
        if isinstance(self._exchange(timeout, None), str):
            raise Unavailable(
                f"no QVM server answers at {self.url}; start one with `docker run --rm -p "
                "127.0.0.1:5000:5000 rigetti/qvm -S`, set QCS_SETTINGS_APPLICATIONS_QVM_URL to "
                "another, or use 'rigetti:local', which needs none"
            )

    def run(self, programs: Iterable[str], shots: int, seeds: Seeds) -> Bits:
        """Each program's readout register, shaped (programs, shots, bits)."""
        runs = (
            (quil, REGISTER, shots, derive_seed(int(seed)) % 2**32)
            for quil, seed in zip(programs, seeds, strict=True)
        )
        answer = self._exchange(self._timeout, runs)
        if isinstance(answer, str):
            self.greet()  # the client words a dead server and a slow one alike
            raise HybridError(
                f"the QVM at {self.url} is up, but a program failed or took over "
                f"{self._timeout:g} s (the option `timeout`): {answer}"
            )
        return np.array(answer)

    def _exchange(self, timeout: float, runs: Iterable[Any] | None) -> Any:
        if not any(_orphaned):
            return exchange.exchange(self.url, timeout, runs)
        call = pickle.dumps((self.url, timeout, runs and list(runs)))
        command = [sys.executable, "-P", exchange.__file__]
        return pickle.loads(subprocess.check_output(command, input=call))
