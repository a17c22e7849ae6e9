"""Offline stand-ins for IBM's devices, from the calibrations that its client ships."""

import functools
from typing import Any

from hybridsdk.plugin import ConfigurationError
from hybridsdk_aer import DeviceNoise, Simulator

PREFIX = "fake_"


def snapshot_class(name: str) -> Any:
    """The client's class for a name such as `fake_fez`."""
    from qiskit_ibm_runtime import fake_provider

    classes = {
        known: cls
        for cls in vars(fake_provider).values()
        if isinstance(known := getattr(cls, "backend_name", None), str)
    }
    if name not in classes:
        raise ConfigurationError(
            f"IBM's client has no snapshot {name!r}; it has: {', '.join(sorted(classes))}"
        )
    return classes[name]


@functools.cache
def snapshot_device(name: str) -> Any:
    """The client's fake backend of that name."""
    return snapshot_class(name)()


@functools.cache
def snapshot_simulator(name: str) -> Simulator:
    return Simulator(DeviceNoise(snapshot_device(name).target))
