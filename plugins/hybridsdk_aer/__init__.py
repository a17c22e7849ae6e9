"""Qiskit Aer as a gate backend: exact states, shots and noise models."""

from hybridsdk_aer.backend import AerBackend

__all__ = ["AerBackend"]
