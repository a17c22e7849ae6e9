"""D-Wave's annealers and hybrid solver, through Ocean, and an offline rehearsal of a QPU."""

from hybridsdk_leap.backend import LeapBackend

__all__ = ["LeapBackend"]
