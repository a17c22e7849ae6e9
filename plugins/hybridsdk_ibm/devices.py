"""Chooses one of an instance's devices."""

from typing import TYPE_CHECKING, Any

from hybridsdk.plugin import Unavailable
from hybridsdk_ibm.usage import USUAL_REP_DELAY

if TYPE_CHECKING:
    from hybridsdk_ibm.connection import Connection

# A shorter queue is worth shots that cost this many times the cheapest device's, and no more.
_DEAREST = 1.25


def open_device(connection: "Connection", name: str | None) -> Any:
    """The client's backend of that name, or else the least busy of the cheapest ones online."""
    api = connection.api
    devices = [one for one in api.list_backends() if one.get("class") != "mock"]
    if name is None:
        name = _choose(api, devices)
    elif name not in (names := sorted(one["name"] for one in devices)):
        raise Unavailable(f"this instance has no {name!r}; it has: {', '.join(names) or 'none'}")
    api.backend_configuration(name)  # `backend` would hide an error in this
    device = connection.service.backend(name)
    device.properties()  # the client would otherwise fetch these later, outside `Connection.call`
    return device


def _choose(api: Any, devices: list[dict[str, Any]]) -> str:
    """Most of a shot's cost is the device's repetition delay, which differs up to 16 times."""
    queues: dict[str, int] = {
        one["name"]: one["queue_length"] for one in devices if one["status"]["name"] == "online"
    }
    if not queues:
        raise Unavailable("no device of this instance is online")
    microseconds = {
        name: api.backend_configuration(name).get("default_rep_delay") or 1e6 * USUAL_REP_DELAY
        for name in queues
    }
    dearest = _DEAREST * min(microseconds.values())
    return min((name for name in queues if microseconds[name] <= dearest), key=queues.__getitem__)
