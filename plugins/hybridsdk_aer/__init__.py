"""Qiskit Aer as a gate backend: exact states, shots and noise models."""

from hybridsdk_aer.backend import AerBackend
from hybridsdk_aer.noise import DeviceNoise
from hybridsdk_aer.simulator import Simulator

__all__ = ["AerBackend", "DeviceNoise", "Simulator"]
