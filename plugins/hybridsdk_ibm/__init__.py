"""IBM Quantum as a gate backend, and offline rehearsals of its devices."""

from hybridsdk_ibm.backend import IbmBackend

__all__ = ["IbmBackend"]
