"""The kernel that an estimator's `kernel=` stands for."""

from typing import Any

from qiskit import QuantumCircuit

from hybridsdk.jobs.feature_maps import NAMED_MAPS, FeatureMap
from hybridsdk.kernels.base import Kernel
from hybridsdk.kernels.classical import FunctionKernel, LinearKernel, RbfKernel
from hybridsdk.kernels.projected import ProjectedKernel
from hybridsdk.kernels.quantum import QuantumKernel

NAMED_KERNELS: dict[str, Kernel] = {
    **{name: QuantumKernel(name) for name in NAMED_MAPS},
    "projected": ProjectedKernel("zz"),
    "linear": LinearKernel(),
    "rbf": RbfKernel(),
}


def as_kernel(value: Any) -> Kernel:
    """The kernel itself. Where there is no tuning to choose one, "auto" is the ZZ kernel."""
    if isinstance(value, str):
        value = "zz" if value == "auto" else value
        if value not in NAMED_KERNELS:
            names = ", ".join(["auto", *NAMED_KERNELS, "precomputed"])
            raise ValueError(f"unknown kernel {value!r}; the named ones are {names}")
        return NAMED_KERNELS[value].having()
    if isinstance(value, Kernel):
        return value
    if isinstance(value, QuantumCircuit | FeatureMap):
        return QuantumKernel(value)
    if callable(value):
        return FunctionKernel(value)
    raise TypeError(f"kernel must be a name, a kernel, a circuit or a callable, got {value!r}")
