"""Finds the user's credentials in IBM's own store, and the instance that they may be spent on."""

import os
from pathlib import Path
from typing import Any

from hybridsdk.plugin import Unavailable

# The client would fix this path when it is imported.
STORE = "~/.qiskit/qiskit-ibm.json"
_FREE_PLANS = ("free", "trial")
_HOW = (
    "set QISKIT_IBM_TOKEN to an API key from https://quantum.cloud.ibm.com, or save one with "
    "qiskit_ibm_runtime.QiskitRuntimeService.save_account(token=...)"
)


def require_credentials(name: str | None) -> None:
    """Raise `Unavailable` if there are none. The client is imported only to read a saved file."""
    if name is not None or not os.environ.get("QISKIT_IBM_TOKEN"):
        load_account(name)
    # IBM's SDK takes its endpoints from this file, and sends an access token to them.
    local = Path("ibm-credentials.env")
    if local.is_file() and Path.cwd() != Path.home() and b"GLOBAL_" in local.read_bytes():
        raise Unavailable(
            f"{local} in the working directory would redirect IBM's sign-in; remove its GLOBAL_* "
            "lines, or set them in the environment"
        )


def load_account(name: str | None) -> Any:
    """The named account, else the one in the environment, else the saved default."""
    from_environment = name is None and os.environ.get("QISKIT_IBM_TOKEN")
    missing = "no IBM credentials" if name is None else f"no saved IBM account is named {name!r}"
    # The client creates the file if it looks for it.
    if from_environment or Path(STORE).expanduser().is_file():
        from qiskit_ibm_runtime.accounts import AccountManager, AccountNotFoundError

        try:
            return AccountManager.get(filename=STORE, name=name)
        except AccountNotFoundError:
            pass
        except Exception as error:
            # Only the type is shown: a parser's error holds the text that it read.
            source = "the QISKIT_IBM_* variables" if from_environment else STORE
            missing = f"{source} could not be read ({type(error).__name__})"
    raise Unavailable(f"{missing}; {_HOW}")


def choose_instance(instances: list[dict[str, Any]], wanted: str | None, region: str | None) -> str:
    """The CRN of the instance that is wanted, or else of a free one: the same one every time."""
    known = ", ".join(sorted(f"{one['name']} ({one['plan']} plan)" for one in instances)) or "none"
    if wanted in (None, "", "auto"):
        crns = [
            one["crn"]
            for one in instances
            if one["pricing_type"] in _FREE_PLANS and (region or "") in one["crn"]
        ]
        if crns:
            return str(min(crns))
        problem = "no IBM instance is chosen, and none is on a free plan"
    else:
        crns = [one["crn"] for one in instances if wanted in (one["crn"], one["name"])]
        if len(crns) == 1:
            return str(crns[0])
        problem = f"{len(crns) or 'no'} IBM instances match {wanted!r}"
    raise Unavailable(
        f"{problem}; set QISKIT_IBM_INSTANCE, or the option `instance`, to the name or CRN of one "
        f"to use (this key has: {known})"
    )
