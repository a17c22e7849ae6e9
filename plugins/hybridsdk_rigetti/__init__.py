"""Rigetti's Quantum Virtual Machine, and pyQuil's reference simulator, as gate backends."""

from hybridsdk_rigetti.backend import RigettiBackend

__all__ = ["RigettiBackend"]
