"""Requests to a QVM, through the client that pyQuil's deprecated `QVM` class wraps.

It also runs as a script, with a pickled call on its input, so it imports nothing of hybridsdk.
"""

import pickle
import sys
from collections.abc import Iterable
from typing import Any


def exchange(
    url: str, timeout: float, runs: Iterable[tuple[str, str, int, int]] | None
) -> list[Any] | str:
    """The register of each run (Quil, register, shots, seed), or the client's error as text.

    With no runs, it only asks for the server's version.
    """
    from qcs_sdk import qvm

    client, options = qvm.QVMClient.new_http(url), qvm.QVMOptions(timeout)
    registers = []
    try:
        if runs is None:
            qvm.api.get_version_info(client, options)
        for quil, register, shots, seed in runs or ():
            wanted = {register: qvm.api.AddressRequest.include_all()}
            result = qvm.run(quil, shots, wanted, {}, client, rng_seed=seed, options=options)
            registers.append(result.memory[register].as_ndarray().astype("uint8"))
    except qvm.QVMError as error:
        return str(error)
    return registers


if __name__ == "__main__":
    pickle.dump(exchange(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
