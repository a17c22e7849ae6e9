"""Finds the user's credentials in IBM's own store, and the instance that they may be spent on."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hybridsdk.plugin import Unavailable

# The client would fix this path when it is imported.
STORE = "~/.qiskit/qiskit-ibm.json"
_FREE_PRICING = ("free", "trial")
_PREPAID_PLANS = ("flex", "premium", "on-prem")
_HOW = (
    "set QISKIT_IBM_TOKEN to an API key from https://quantum.cloud.ibm.com, or save one with "
    "qiskit_ibm_runtime.QiskitRuntimeService.save_account(token=...)"
)


@dataclass(frozen=True)
class Instance:
    """One of an account's instances, with its plan as IBM Cloud's catalogue describes it."""

    crn: str
    name: str
    plan: str
    pricing_type: str

    @property
    def free(self) -> bool:
        return self.pricing_type in _FREE_PRICING

    @property
    def billed_by_use(self) -> bool:
        """Whether a job adds to a bill. A plan that is not known is taken to do so."""
        prepaid = self.pricing_type == "subscription" or self.plan.startswith(_PREPAID_PLANS)
        return not (self.free or prepaid)

    @property
    def batch_lifetime(self) -> float:
        """The seconds from a batch's first job until IBM fails those still in its queue."""
        return 600 if self.free else 8 * 3600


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


def choose_instance(
    listed: list[dict[str, Any]], wanted: str | None, region: str | None
) -> Instance:
    """The instance that is wanted, or else a free one: the same one every time."""
    instances = [Instance(i["crn"], i["name"], i["plan"], i["pricing_type"]) for i in listed]
    known = ", ".join(sorted(f"{one.name} ({one.plan} plan)" for one in instances)) or "none"
    if wanted in (None, "", "auto"):
        if free := [one for one in instances if one.free and (region or "") in one.crn]:
            return min(free, key=lambda one: one.crn)
        problem = "no IBM instance is chosen, and none is on a free plan"
    else:
        matches = [one for one in instances if wanted in (one.crn, one.name)]
        if len(matches) == 1:
            return matches[0]
        problem = f"{len(matches) or 'no'} IBM instances match {wanted!r}"
    raise Unavailable(
        f"{problem}; set QISKIT_IBM_INSTANCE, or the option `instance`, to the name or CRN of one "
        f"to use (this key has: {known})"
    )
