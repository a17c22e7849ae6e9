"""Our own simulated annealer, as a backend and as a dimod sampler."""

from typing import TYPE_CHECKING, Any

from hybridsdk_native.anneal.backend import NativeAnnealer

if TYPE_CHECKING:
    from hybridsdk_native.anneal.sampler import NativeSampler

__all__ = ["NativeAnnealer", "NativeSampler"]


def __getattr__(name: str) -> Any:
    if name != "NativeSampler":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from hybridsdk_native.anneal.sampler import NativeSampler  # the backend has no need of dimod

    return NativeSampler
