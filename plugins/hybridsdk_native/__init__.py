"""Our own simulators, in Numba: a gate backend and an annealer."""
