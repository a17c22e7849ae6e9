"""Our own simulated annealer."""

from hybridsdk_native.anneal.backend import NativeAnnealer

__all__ = ["NativeAnnealer"]
